"""A conversation with an agent's process: what a run gives it, and what it may ask of it.

`drivers.open_session` opens one. A session tells its run things through events, and asks it through the gate.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, TypeVar

from deputize.agents.agent import Agent
from deputize.agents.briefing import FLAGGED, FORGOTTEN, QUESTION_RAISED
from deputize.agents.events import Asked, ConversationOpened, Emit, Flagged, Notice, ProcessStarted
from deputize.agents.images import Image, read_image
from deputize.agents.meter import Meter
from deputize.agents.process import started
from deputize.agents.quota import keep_quota
from deputize.agents.records import Account, Quota
from deputize.agents.speech import Speech, fit_output
from deputize.errors import DeputizeError
from deputize.launch.launcher import Launcher
from deputize.policy.actions import Action
from deputize.policy.rights import Rights

T = TypeVar("T")
Heard = Callable[[], None]
TOOL_SERVER = "deputize_worker"
"""The name under which a worker is given the tools of its own task."""


@dataclass(frozen=True)
class Assignment:
    conversation: str | None
    """The agent's own id of the conversation to go on with. None starts one."""
    rights: Rights
    max_turns: int | None
    environment: Mapping[str, str]
    launcher: Launcher
    tool_server: list[str]
    """The command of the MCP server with the worker's own tools."""
    scratch: Path
    """A folder of ours that lasts as long as the run."""
    state: Path
    """A folder of ours that outlasts it, for all agents: `Home.agent_state_dir`. It may not exist yet."""
    has_a_fallback: bool = False
    """If so, a rate limit is not worth waiting out."""
    needs_saved_prompts: bool = False
    """If so, `Session.saved_prompts` will be called."""
    is_in_doubt: bool = False
    """Whether the conversation's last prompt was never confirmed, so that only its record can tell."""
    hidden: tuple[str, ...] = ()
    """The secret variables that its commands should not get."""
    mask: Callable[[str, str], str] = lambda action, output: output
    """Give what its model should see of an action's output, for an agent that lets us change that."""
    is_masked: Callable[[str], bool] = lambda action: False
    """Tell whether a permitted action could print a secret."""
    output_filter: Sequence[str] = ()
    """The command of `agents/output_filter.py`, for an agent whose shell does not run it by itself."""

    @property
    def hiding_script(self) -> str:
        """For the start of its shell."""
        return "".join(f"unset {name}\n" for name in self.hidden)

    def file(self, name: str, text: str) -> str:
        """Write a file into the scratch folder, and return its path."""
        (self.scratch / name).write_bytes(text.encode())
        return str(self.scratch / name)


class Gatekeeper(Protocol):
    async def permit(self, action: Action) -> str | None:
        """Say why it is refused, or None. It may wait for a person. Asking twice is harmless."""

    def began(self, action: Action) -> None:
        """Note that it may be running, although it has not been asked about."""

    async def left_running(self, action: Action) -> None:
        """Note that a command goes on in the background."""

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        """Note its end. The agent's next message is not read until this returns.

        A call that failed may never have run: agents turn some down themselves.
        """

    def turn_began(self) -> bool:
        """Count a turn, and say whether it is within the limit. For agents that tell where turns begin."""


class Session(ABC):
    """Each protocol has a subclass. All failures are `DeputizeError`s, raised by opening or by `prompt`."""

    def __init__(self, agent: Agent, assignment: Assignment, gate: Gatekeeper, emit: Emit) -> None:
        self.agent, self.assignment, self.gate, self.emit = agent, assignment, gate, emit
        self.conversation = ""
        self.is_resumed = False
        """Whether the agent remembers the assignment's conversation. If not, it needs the whole brief."""
        self.speech, self.meter = Speech(emit), Meter(emit)
        self.quota: dict[str, Quota] = {}
        self._finishing = asyncio.Lock()
        self._unheard: list[Heard] = []
        self.is_in_a_turn = False

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Session"]:
        """Start the process, and open or resume the conversation. Leaving the block leaves no process."""
        async with self._started():
            self.emit(ProcessStarted(self._process.child.pid))
            async with self._process.handshake():
                self.conversation = await self._open()
            if self.assignment.conversation and not self.is_resumed:
                self.emit(Notice(FORGOTTEN))
            self.emit(ConversationOpened(self.conversation))
            yield self
            await self._leave()

    async def inspect(self) -> Account:
        """Start the agent only to ask about its account. No model is called."""
        async with self._started():
            return await self._inspect()

    @asynccontextmanager
    async def _started(self) -> AsyncIterator[None]:
        launcher, cwd = self.assignment.launcher, self.assignment.rights.cwd
        try:
            async with started(self.agent, launcher, self.flags(), cwd, self.environment()) as self._process:
                yield
        finally:
            if self.quota:
                keep_quota(self.assignment.state, self.agent.id, self.quota.values())

    async def prompt(self, text: str, images: Sequence[Path] = (), heard: Heard = lambda: None) -> str:
        """Do one turn, and return the agent's last message. `heard` is called once it has kept the text."""
        pictures = [read_image(path) for path in images]
        self.speech.forget()
        self.is_in_a_turn, self._unheard = True, [heard]
        try:
            await self._take_turn(text, pictures)
            if heard in self._unheard:
                self.took_up()
        except DeputizeError:
            self.speech.end_message()
            raise
        finally:
            self.is_in_a_turn = False
        return self.speech.latest

    async def message(self, text: str, images: Sequence[Path] = (), heard: Heard = lambda: None) -> bool:
        """Steer the live turn. False means that the agent did not get the text, and never will."""
        pictures = [read_image(path) for path in images]
        if not self.is_in_a_turn:
            return False
        self._unheard.append(heard)
        with suppress(DeputizeError):  # It has died, which `prompt` reports.
            if await self._steer(text, pictures):
                return True
        if is_lost := heard in self._unheard:
            self._unheard.remove(heard)
        return not is_lost

    def saved_prompts(self) -> str:
        """Read all that was said to the agent from its own record of the conversation. It blocks."""
        return ""

    def took_up(self) -> None:
        """Note that the oldest prompt or message that was outstanding is now in the conversation."""
        if self._unheard:
            self._unheard.pop(0)()

    async def answer_hook(self, call: Mapping[str, Any]) -> str:
        """Answer a hook of the agent's, which reaches the service as a call of the tool `worker_hook`."""
        return "{}"

    def flags(self) -> list[str]:
        return []

    def environment(self) -> Mapping[str, str]:
        return self.assignment.environment

    @abstractmethod
    async def _open(self) -> str:
        """Shake hands, set `is_resumed`, and return the conversation's id."""

    @abstractmethod
    async def _take_turn(self, text: str, images: Sequence[Image]) -> None: ...

    async def _steer(self, text: str, images: Sequence[Image]) -> bool:
        return False

    async def _leave(self) -> None:
        await self._process.let_leave()

    async def _inspect(self) -> Account:
        return Account()

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        return self._process.in_background(work)

    def use_worker_tool(self, name: str, given: Mapping[str, Any]) -> str:
        """Do what one of `WORKER_TOOLS` does, for an agent that can call us without an MCP server."""
        texts = {key: value for key, value in given.items() if isinstance(value, str) and value.strip()}
        match name, texts:
            case "worker_raise_question", {"question": question}:
                self.emit(Asked(question, texts.get("whyBlocked"), texts.get("whatIsNeeded")))
                return QUESTION_RAISED
            case "worker_flag_result", {"reason": reason}:
                self.emit(Flagged(reason))
                return FLAGGED
        return "Nothing was done, as a required text is missing."

    def rate_limited(self, said: str) -> DeputizeError:
        """Make the error, with the time at which all the windows that are used up will have been reset."""
        ends = [each.resets_at for each in self.quota.values() if each.used_percent >= 100 and each.resets_at]
        return self.agent.rate_limited(said, datetime.fromisoformat(max(ends)) if ends else None)

    async def permit(self, action: Action) -> str | None:
        """Put an action to the gate, after whatever the agent said before it."""
        async with self._finishing:  # A hook comes by another way, and could overtake the last action's end.
            self.speech.end_message()
        return await self.gate.permit(action)

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        async with self._finishing:
            await self.gate.finished(action, exit_code, fit_output(output), surely_ran=surely_ran)

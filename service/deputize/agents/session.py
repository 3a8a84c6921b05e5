"""A conversation with an agent's process: what a run gives it, and what it may ask of it.

`drivers.open_session` opens one. A session tells its run things through events, and asks it through the gate.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from deputize.agents.agent import Agent
from deputize.agents.briefing import FORGOTTEN
from deputize.agents.events import ConversationOpened, Emit, Notice, ProcessStarted
from deputize.agents.process import started
from deputize.agents.speech import Speech, fit_output
from deputize.errors import DeputizeError
from deputize.launch.launcher import Launcher
from deputize.policy.actions import Action
from deputize.policy.rights import Rights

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

    def file(self, name: str, text: str) -> str:
        """Write a file into the scratch folder, and return its path."""
        (self.scratch / name).write_bytes(text.encode())
        return str(self.scratch / name)


class Gatekeeper(Protocol):
    async def permit(self, action: Action) -> str | None:
        """Say why it is refused, or None. It may wait for a person. Asking twice is harmless."""

    def began(self, action: Action) -> None:
        """Note that it may be running, although it has not been asked about."""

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
        self.speech = Speech(emit)
        self._finishing = asyncio.Lock()
        self.is_in_a_turn = self._is_interrupted = False

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Session"]:
        """Start the process, and open or resume the conversation. Leaving the block leaves no process."""
        launcher, cwd = self.assignment.launcher, self.assignment.rights.cwd
        async with started(self.agent, launcher, self.flags(), cwd, self.environment()) as self._process:
            self.emit(ProcessStarted(self._process.child.pid))
            async with self._process.handshake():
                self.conversation = await self._open()
            if self.assignment.conversation and not self.is_resumed:
                self.emit(Notice(FORGOTTEN))
            self.emit(ConversationOpened(self.conversation))
            yield self

    async def prompt(self, text: str) -> str:
        """Do one turn, and return the agent's last message."""
        self.speech.forget()
        self.is_in_a_turn, self._is_interrupted = True, False
        try:
            await self._take_turn(text)
        except DeputizeError:
            if not self._is_interrupted:  # Agents report an interruption as a failure.
                self.speech.end_message()
                raise
        finally:
            self.is_in_a_turn = False
        return self.speech.latest

    async def message(self, text: str) -> bool:
        """Steer the live turn. False means that the agent did not get the text, and never will."""
        return self.is_in_a_turn and not self._is_interrupted and await self._steer(text)

    async def interrupt(self) -> None:
        """Ask the agent to end its turn early. `prompt` then returns what it last said."""
        if self.is_in_a_turn and not self._is_interrupted:
            self._is_interrupted = True
            with suppress(DeputizeError):  # It is gone already.
                await self._interrupt()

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
    async def _take_turn(self, text: str) -> None: ...

    @abstractmethod
    async def _interrupt(self) -> None: ...

    async def _steer(self, text: str) -> bool:
        return False

    async def permit(self, action: Action) -> str | None:
        """Put an action to the gate, after whatever the agent said before it."""
        async with self._finishing:  # A hook comes by another way, and could overtake the last action's end.
            self.speech.end_message()
        return await self.gate.permit(action)

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        async with self._finishing:
            await self.gate.finished(action, exit_code, fit_output(output), surely_ran=surely_ran)

"""What the task engine asks of a worker, and what it is told back."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, Protocol

from deputize.errors import DeputizeError
from deputize.policy.rights import Rights, Shell
from deputize.system.environment import find_program
from deputize.system.shims import real_command
from deputize.workers.records import Gating, Refusal, Usage

TOOL_SERVER = "deputize_worker"
"""The name under which a worker is given the tools of its own task."""

_RATE_LIMITED = re.compile(
    r"\b(429|529)\b|rate.?limit|too many requests|(usage|session|weekly|your) limit|quota|overloaded"
    r"|resource.exhausted|insufficient balance|balance is too low",
    re.IGNORECASE,
)

Hook = Callable[[Mapping[str, Any]], Awaitable[str]]


@dataclass(frozen=True)
class Assignment:
    prompt: str
    prompt_if_forgotten: str
    """For when `conversation` cannot be reopened: it also holds what was said there."""
    conversation: str | None
    """The agent's own id of the conversation to go on with. None starts one."""
    rights: Rights
    max_turns: int | None
    environment: Mapping[str, str]
    tool_server: list[str]
    """The command of the MCP server with the worker's own tools."""
    scratch: Path
    """A folder of ours that lasts as long as the run."""
    has_a_fallback: bool = False
    """If so, a rate limit is not worth waiting out."""

    def file(self, name: str, text: str) -> str:
        (self.scratch / name).write_bytes(text.encode())
        return str(self.scratch / name)


class Kind(Enum):
    COMMAND = auto()
    READ = auto()
    SEARCH = auto()
    WRITE = auto()
    HARMLESS = auto()
    FORBIDDEN = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Action:
    """One tool call, in the terms that the policy judges."""

    id: str
    kind: Kind
    text: str
    """The command, or else what to call it."""
    paths: tuple[str, ...] = ()
    glob: str | None = None
    shell: Shell = Shell.BASH
    cwd: str | None = None


class Gatekeeper(Protocol):
    async def permit(self, action: Action) -> str | None:
        """Why it is refused, or None. It may wait for a person. Asking again about one action is harmless."""

    def began(self, action: Action) -> None:
        """It may be running, although it has not been asked about."""

    def finished(self, action: Action, exit_code: int | None, *, surely_ran: bool) -> None:
        """A call that failed may never have run: agents turn some down themselves."""

    def turn_began(self) -> bool:
        """Whether it is within the limit. For the agents that tell where their turns begin."""


class Observer(Protocol):
    @property
    def gate(self) -> Gatekeeper: ...
    def process_started(self, pid: int) -> None: ...
    def conversation_opened(self, conversation: str) -> None: ...
    def active(self) -> None:
        """A sign of life that is not worth an event."""

    def progressed(self, summary: str) -> None: ...
    def give_up(self, error: DeputizeError) -> None:
        """Ends the run, from where nothing can be raised."""

    def refused(self, refusal: Refusal) -> None: ...
    def used(self, usage: Usage) -> None:
        """Adds to the task's usage."""

    def raise_question(self, question: str, why_blocked: str | None, what_is_needed: str | None) -> None: ...
    def flag_result(self, reason: str) -> None: ...
    def take_hooks_with(self, hook: Hook) -> None: ...


class Worker(Protocol):
    async def run(self) -> str:
        """Do one turn of work and return its answer, or raise `DeputizeError`.

        However it ends, cancellation included, it leaves no process running.
        """


class TurnLimitError(DeputizeError):
    def __init__(self) -> None:
        super().__init__("The worker reached its limit of turns (maxTurns).")


class UnavailableError(DeputizeError):
    """No fault of the task's, so another agent may do it."""

    def __init__(
        self, why: Literal["rate_limited", "signed_out", "missing"], cause: str, remedy: str
    ) -> None:
        super().__init__(cause, remedy)
        self.why = why


class FloodError(DeputizeError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"The worker flooded its output with {what}, so it was stopped.",
            "Update the agent, or split the task.",
        )


class GateError(DeputizeError):
    def __init__(self, title: str, why: str) -> None:
        super().__init__(
            f"{title} cannot be held to the policy, so it was not left to run: {why}.",
            "Its version may be newer than this Deputize knows. Update Deputize, or use another agent.",
        )


@dataclass(frozen=True)
class Agent:
    id: str
    title: str
    worker: Callable[["Agent", Assignment, Observer], Worker]
    gating: Gating
    gating_note: str
    command: str | None = None
    """None for an agent that needs no program."""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None
    """None leaves it to the agent's own settings."""
    takes_a_model: bool = False
    effort: str | None = None
    efforts: tuple[str, ...] = ()
    """The levels of reasoning that it can be set to."""
    provider: str | None = None
    """Whose API key it is given."""
    counts_its_turns: bool = False
    package: str | None = None
    """On npm."""
    needs: tuple[str, ...] = ()
    """Other programs: `node`, or `bash` for Git Bash on Windows."""
    sign_in: tuple[str, ...] = ()
    """The command with which a person signs in."""
    how_to_install: str = ""

    @property
    def install_remedy(self) -> str:
        by_npm = f"Run `deputize agents install {self.id}`, or `npm install -g {self.package}`."
        return self.how_to_install or (by_npm if self.package else "")

    @property
    def sign_in_remedy(self) -> str:
        ways = [f"`deputize agents login {self.id}` (`{' '.join(self.sign_in)}`)"] if self.sign_in else []
        ways += [f"`deputize agents key {self.provider}`"] if self.provider else []
        return f"Run {' or '.join(ways) or 'its own program to sign in'}, then delegate again."

    def command_line(self, environment: Mapping[str, str]) -> list[str]:
        """Raises, with the remedy, if the agent is not installed."""
        if self.command is None:
            return []
        program = find_program(self.command, environment)
        if program is None:
            raise UnavailableError(
                "missing", f"{self.title} cannot start: `{self.command}` was not found.", self.install_remedy
            )
        return [*real_command(program, environment), *self.args]

    def problem(self, environment: Mapping[str, str]) -> str | None:
        try:
            self.command_line(environment)
        except DeputizeError as error:
            return str(error)
        return None

    def signed_out(self, said: str) -> DeputizeError:
        return UnavailableError("signed_out", f"{self.title} is not signed in ({said}).", self.sign_in_remedy)

    def reported(self, said: str) -> DeputizeError:
        if is_a_rate_limit(said):
            return self.rate_limited(said)
        return DeputizeError(f"{self.title} reported an error: {said}")

    def rate_limited(self, said: str) -> DeputizeError:
        remedy = "Try again later, or name fallbackAgents."
        return UnavailableError("rate_limited", f"{self.title} is rate-limited ({said}).", remedy)


def is_a_rate_limit(said: str) -> bool:
    return _RATE_LIMITED.search(said) is not None

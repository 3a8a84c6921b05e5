"""What the task engine asks of a worker, and what it is told back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from deputize.errors import DeputizeError
from deputize.policy.rights import Rights
from deputize.system.environment import find_program
from deputize.system.shims import real_command
from deputize.workers.records import Gating, Refusal, Usage


@dataclass(frozen=True)
class Assignment:
    prompt: str
    rights: Rights
    environment: Mapping[str, str]
    conversation: str | None
    """The agent's own id of the conversation to go on with. None starts one."""


class Observer(Protocol):
    def process_started(self, pid: int) -> None: ...

    def conversation_opened(self, conversation: str) -> None: ...

    def active(self) -> None:
        """A sign of life that is not worth an event."""

    def progressed(self, summary: str) -> None: ...

    def refused(self, refusal: Refusal) -> None: ...

    def used(self, usage: Usage) -> None: ...


class Worker(Protocol):
    async def run(self) -> str:
        """Do one turn of work and return its answer, or raise `DeputizeError`.

        However it ends, cancellation included, it leaves no process running.
        """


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
    how_to_install: str = ""
    how_to_sign_in: str = ""

    def command_line(self, environment: Mapping[str, str]) -> list[str]:
        """Raises, with the remedy, if the agent is not installed."""
        if self.command is None:
            return []
        program = find_program(self.command, environment)
        if program is None:
            raise DeputizeError(
                f"{self.title} cannot start: `{self.command}` was not found.", self.how_to_install
            )
        return [*real_command(program, environment), *self.args]

    def problem(self, environment: Mapping[str, str]) -> str | None:
        try:
            self.command_line(environment)
        except DeputizeError as error:
            return str(error)
        return None

"""What is kept of a task's runs: their evidence, their transcript and how they ended."""

from datetime import datetime
from typing import Literal, NamedTuple

from deputize.records import Record
from deputize.tasks.model import BlockedReason, Message, NewRun, Status
from deputize.tasks.options import RunOptions


class Evidence(Record):
    """What the service saw of one run."""

    changed: tuple[str, ...] = ()
    unattributed: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    """The tests that the worker ran, until a review has dealt with them."""
    doubts: tuple[str, ...] = ()
    """Each contests the task's result, until a review has dealt with it."""
    standing: tuple[str, ...] | None = None
    """Doubts about the task's whole work as this run left it. A later run can remove their cause."""
    accepted: tuple[str, ...] = ()
    """Those of `standing` that a review has accepted."""
    outside: tuple[str, ...] = ()
    """What changed beyond its scope, until a review has dealt with it."""
    was_discarded: bool = False
    gave_up: str | None = None
    """Why its agent was unavailable."""
    resets_at: str | None = None
    """When the rate limit that stopped it ends."""
    is_unheard: bool = False
    """Its conversation was opened, but the agent never took its prompt up."""
    messages: tuple[Message, ...] = ()
    """Those that the agent took up in this run."""
    remembered: tuple[str, ...] = ()
    """A digest of each request that was approved for the rest of the task."""


class StoredRun(Record):
    number: int
    agent: str
    prompt: str
    options: RunOptions
    is_answer: bool
    cause: str | None = None
    evidence: Evidence = Evidence()
    conversation: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    outcome: Status | None = None

    def followed_by(self, prompt: str, cause: Literal["check"] | None = None) -> NewRun:
        """Make the next run, on the same options. With no prompt it only brings the waiting messages."""
        options = self.options.model_copy(update={"images": ()})
        return NewRun(self.agent, prompt, options, is_answer=True, cause=cause)

    @property
    def was_heard(self) -> bool:
        return self.conversation is not None and not self.evidence.is_unheard

    @property
    def seconds(self) -> float:
        if not (self.started_at and self.ended_at):
            return 0
        return (
            datetime.fromisoformat(self.ended_at) - datetime.fromisoformat(self.started_at)
        ).total_seconds()


class TranscriptItem(Record):
    seq: int = 0
    run: int
    at: str = ""
    kind: Literal[
        "brief",
        "answer",
        "instruction",
        "message",
        "question",
        "command",
        "action",
        "output",
        "check",
        "notice",
        "result",
        "error",
    ]
    """An instruction is a prompt of the service's own, and a notice its remark."""
    text: str
    action: str | None = None
    """The id that ties an output to its command or action."""
    verdict: str | None = None
    """The policy's on a command or an action, or a check's status."""
    reason: str | None = None
    """For the verdict. A check has its command here, and its output as the text."""
    exit_code: int | None = None


class Ending(NamedTuple):
    """How a run ended."""

    status: Status
    text: str | None = None
    """The result, the error, or why it is blocked."""
    reason: BlockedReason | None = None

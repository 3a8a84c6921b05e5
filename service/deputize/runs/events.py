"""What a run tells its subscriber: its session's events, and these of its own. All text in them is masked."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal, TypeVar

from deputize.agents import events as session
from deputize.agents.records import Refusal
from deputize.policy.actions import Kind
from deputize.tasks.model import Check
from deputize.tasks.options import Budget

Verdict = Literal["allowed", "approved", "refused", "unasked"]


@dataclass(frozen=True)
class WorktreeReady:
    path: str


@dataclass(frozen=True)
class SandboxChosen:
    state: str
    """`on`, `off` or `unavailable`."""


@dataclass(frozen=True)
class ActionJudged:
    action: str
    """Its id."""
    kind: Kind
    text: str
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class ActionFinished:
    action: str
    text: str
    exit_code: int | None
    output: str
    test: Literal["passed", "failed", "unknown"] | None
    """How it went, if it ran a test, a build or a linter."""


@dataclass(frozen=True)
class ApprovalNeeded:
    command: str
    reason: str


@dataclass(frozen=True)
class ApprovalSettled:
    objection: str | None


@dataclass(frozen=True)
class Doubted:
    """Something has happened that contests the result."""

    reason: str


@dataclass(frozen=True)
class Silence:
    """The worker has fallen silent, or is active again."""

    text: str
    is_stuck: bool


@dataclass(frozen=True)
class CheckRan:
    check: Check


@dataclass(frozen=True)
class Heard:
    """The agent has taken a prompt or a message into its conversation."""

    message_ids: tuple[str, ...]


@dataclass(frozen=True)
class Remembered:
    """A request is approved for the rest of the task."""

    digest: str


@dataclass(frozen=True)
class BudgetSet:
    budget: Budget


RunEvent = (
    session.Event
    | WorktreeReady
    | SandboxChosen
    | ActionJudged
    | ActionFinished
    | ApprovalNeeded
    | ApprovalSettled
    | Doubted
    | Silence
    | CheckRan
    | Heard
    | Remembered
    | BudgetSet
)
Emit = Callable[[RunEvent], None]
_E = TypeVar("_E", bound=RunEvent)


def masked(event: _E, redact: Callable[[str], str]) -> _E:
    """Pass every text in an event through `redact`."""
    changes: dict[str, object] = {}
    for field in fields(event):
        if isinstance(value := getattr(event, field.name), str):
            changes[field.name] = redact(value)
        elif isinstance(value, Refusal):
            changes[field.name] = Refusal(command=redact(value.command), reason=redact(value.reason))
        elif isinstance(value, Check):
            changes[field.name] = value.model_copy(update={"output": redact(value.output)})
    return replace(event, **changes) if changes else event  # type: ignore[arg-type]

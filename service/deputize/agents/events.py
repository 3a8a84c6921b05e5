"""What a session tells its run. No text in an event is masked yet."""

from collections.abc import Callable
from dataclasses import dataclass

from deputize.agents.records import Refusal, Usage


@dataclass(frozen=True)
class ProcessStarted:
    pid: int


@dataclass(frozen=True)
class ConversationOpened:
    conversation: str
    """The agent's own id for it."""


@dataclass(frozen=True)
class ModelChosen:
    """The agent has said which model does the work."""

    model: str


@dataclass(frozen=True)
class Alive:
    """The agent has sent something, so it is not stalled."""


@dataclass(frozen=True)
class Notice:
    """A remark of our own about the run."""

    text: str


@dataclass(frozen=True)
class Spoke:
    """A whole message of the agent's, on its way. The one that ends a turn is what `prompt` returns."""

    text: str


@dataclass(frozen=True)
class Used:
    usage: Usage
    """An increment, and only of what this session used."""


@dataclass(frozen=True)
class Unpriced:
    """An agent that usually tells its cost does not know the price of this model."""


@dataclass(frozen=True)
class Asked:
    """The agent cannot go on without an answer."""

    question: str
    why_blocked: str | None = None
    what_is_needed: str | None = None


@dataclass(frozen=True)
class Flagged:
    """The result should not be trusted without a review."""

    reason: str


@dataclass(frozen=True)
class Refused:
    """Something other than the gate has stopped an action."""

    refusal: Refusal


Event = (
    ProcessStarted
    | ConversationOpened
    | ModelChosen
    | Alive
    | Notice
    | Spoke
    | Used
    | Unpriced
    | Asked
    | Flagged
    | Refused
)
Emit = Callable[[Event], None]

"""Tasks, their events, and the moves between statuses."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from deputize.records import Record
from deputize.workers.records import Gating, Refusal, Usage

EVENTS_PER_REPLY = 100


class Status(StrEnum):
    PENDING = "pending"
    QUEUED = "queued"
    RUNNING = "running"
    NEEDS_CONFIRMATION = "needs_confirmation"
    WAITING_FOR_HUMAN = "waiting_for_human"
    BLOCKED = "blocked"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_terminal(self) -> bool:
        return self in (Status.COMPLETED, Status.FAILED, Status.CANCELLED)

    @property
    def needs_attention(self) -> bool:
        return self in (Status.NEEDS_CONFIRMATION, Status.WAITING_FOR_HUMAN, Status.BLOCKED)


UNFINISHED = tuple(status for status in Status if not status.is_terminal)

TRANSITIONS = {
    Status.QUEUED: {Status.RUNNING, Status.CANCELLED},
    Status.RUNNING: {Status.COMPLETED, Status.FAILED, Status.CANCELLED, Status.BLOCKED},
    Status.BLOCKED: {Status.CANCELLED},
}


class BlockedReason(StrEnum):
    INTERRUPTED = "interrupted"


class EventType(StrEnum):
    CREATED = "created"
    PROGRESS = "progress"
    STATUS_CHANGED = "status_changed"
    ATTENTION_REQUIRED = "attention_required"
    CANCEL_REQUESTED = "cancel_requested"


class Event(Record):
    seq: int
    at: str
    type: EventType
    status: Status | None = None
    summary: str | None = None


class TaskRow(Record):
    """What a list shows of a task."""

    task_id: str
    status: Status
    target_agent: str
    role: str | None = None
    cwd: str
    group_id: str | None = None
    coordinator: str
    summary: str
    last_progress_summary: str | None = None
    blocked_reason: BlockedReason | None = None
    created_at: str
    updated_at: str


class Task(TaskRow):
    result_text: str | None = None
    error: str | None = None
    refused: tuple[Refusal, ...] = ()
    usage: Usage | None = None
    prompt: str | None = None
    """Only when asked for, as it can be a mebibyte."""


class Change(Record):
    """An event, numbered across all tasks, with its task as it is now."""

    seq: int
    event: Event
    task: TaskRow


class NewTask(Record):
    agent: str | None = None
    """None picks the default agent."""
    prompt: str
    directory: str
    role: str | None = None
    group_id: str | None = None
    parallel: bool = False


class TaskQuery(Record):
    coordinator: str | None = None
    status: Status | None = None
    stuck: bool | None = None
    sort: Literal["updatedAt", "createdAt"] = "updatedAt"
    order: Literal["asc", "desc"] = "desc"
    limit: int = Field(20, ge=1, le=500)
    cursor: str | None = None


class TaskPage(Record):
    tasks: list[TaskRow]
    next_cursor: str | None = None


class Outcome(StrEnum):
    TERMINAL = "terminal"
    ATTENTION_REQUIRED = "attention_required"
    EVENT = "event"
    TIMEOUT = "timeout"
    NOT_FOUND = "not_found"


class Watch(Record):
    after_seq: int = Field(0, ge=0, lt=2**31)
    mode: Literal["next_event", "until_attention_or_terminal"] = "until_attention_or_terminal"
    include_progress: bool = True


class News(Record):
    status: Outcome
    task: Task | None
    events: list[Event]
    next_after_seq: int

    @property
    def is_complete(self) -> bool:
        """False if more events may be waiting after `next_after_seq`."""
        return len(self.events) < EVENTS_PER_REPLY


class AgentState(Record):
    id: str
    title: str
    ready: bool
    problem: str | None = None
    running: int
    queued: int
    slots: int
    gating: Gating
    gating_note: str


class LiveWorker(Record):
    task_id: str
    agent: str
    pid: int | None = None

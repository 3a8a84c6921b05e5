"""What callers ask about tasks, and the answers: lists, watches and figures."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from deputize.agents.records import Usage
from deputize.checkout.records import Freed
from deputize.records import Record
from deputize.tasks.cards import Stage
from deputize.tasks.model import Event, Status, Task, TaskRow
from deputize.tasks.run_records import TranscriptItem

EVENTS_PER_REPLY = 100


class TaskQuery(Record):
    coordinator: str | None = None
    cwd: str | None = None
    group_id: str | None = None
    workspace_id: str | None = None
    stage: Stage | None = None
    scheduled: bool = False
    text: str | None = Field(None, max_length=200)
    """Part of its id, agent, directory, briefs, result or changed files' names."""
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
    tasks: list[TaskRow] | None = None
    """Of a group, whose events are numbered across all tasks."""

    @property
    def is_complete(self) -> bool:
        """False if more events may be waiting after `next_after_seq`."""
        return len(self.events) < EVENTS_PER_REPLY


class Change(Record):
    """An event, numbered across all tasks, with its task as it is now."""

    seq: int
    event: Event
    task: TaskRow


class TranscriptPage(Record):
    items: list[TranscriptItem]
    next_after_seq: int | None = None
    """Set if more items follow."""


class Cleaning(Record):
    freed: list[Freed]
    kept: list[Freed]
    was_busy: bool = False
    """Tasks were running, so the checkpoint store was left as it is."""


class DayOfUsage(Usage):
    day: str
    """In local time."""
    agent: str
    tasks: int


class Conversation(Record):
    """What a person needs to go on with a worker's conversation by hand."""

    agent: str
    conversation: str
    folder: str
    model: str | None = None


class LiveWorker(Record):
    task_id: str
    agent: str
    pid: int | None = None

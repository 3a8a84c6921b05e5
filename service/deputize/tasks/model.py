"""Tasks, their events, and the moves between statuses."""

from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import Field

from deputize.agents.records import Refusal, Usage
from deputize.records import Record
from deputize.repos.records import Conflict
from deputize.system.settings import ModelName
from deputize.tasks.terms import Terms

PERSON = "person"
"""The owner of tasks started from the command line or the window."""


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

_ENDS = {Status.COMPLETED, Status.FAILED, Status.CANCELLED, Status.BLOCKED}
_NEW_RUN = {Status.QUEUED, Status.NEEDS_CONFIRMATION}
TRANSITIONS = {
    Status.PENDING: {Status.CANCELLED, Status.BLOCKED, *_NEW_RUN},
    Status.QUEUED: {Status.RUNNING, Status.CANCELLED, Status.BLOCKED},
    Status.RUNNING: {Status.QUEUED, Status.NEEDS_CONFIRMATION, Status.WAITING_FOR_HUMAN, *_ENDS},
    Status.NEEDS_CONFIRMATION: {Status.QUEUED, Status.RUNNING, *_ENDS},
    Status.WAITING_FOR_HUMAN: {Status.CANCELLED, Status.BLOCKED, *_NEW_RUN},
    Status.BLOCKED: {Status.CANCELLED, Status.COMPLETED, *_NEW_RUN},
    Status.COMPLETED: {Status.BLOCKED, Status.CANCELLED, *_NEW_RUN},
    Status.FAILED: {Status.COMPLETED, *_NEW_RUN},
    Status.CANCELLED: {Status.COMPLETED, *_NEW_RUN},
}
AT_WORK = (Status.QUEUED, Status.RUNNING, Status.NEEDS_CONFIRMATION)


class BlockedReason(StrEnum):
    INTERRUPTED = "interrupted"
    STALLED = "stalled"
    MAX_TURNS = "max_turns"
    DISCARDED = "result_discarded"
    KEY_NEEDED = "key_needed"
    STOPPED = "stopped"
    MISSED = "missed"


class Stage(StrEnum):
    """A task's column on its workspace's board."""

    TODO = "todo"
    EXECUTING = "executing"
    COMPLETED = "completed"
    VERIFIED = "verified"


Priority = Literal["low", "medium", "high"]


class Card(Record):
    """What a board task was asked to be."""

    title: str = Field(pattern=r"\S", max_length=200)
    description: str = ""
    acceptance_criteria: str = ""
    model_name: str | None = None
    project_id: str | None = Field(None, max_length=200)


class CardEdit(Record):
    """What is left out stays as it is."""

    description: str | None = None
    acceptance_criteria: str | None = None
    priority: Priority | None = None
    model_name: ModelName | None = None
    working_directory: str | None = None
    project_id: str | None = Field(None, max_length=200)
    title: str | None = Field(None, pattern=r"\S", max_length=200)
    agent_type: str | None = None


class Verification(Record):
    passed: bool
    note: str | None = Field(None, max_length=8000)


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
    verdict: Literal["allowed", "approved", "refused", "unasked"] | None = None
    """What the policy made of the action that this reports."""
    task_id: str | None = None
    """Only among a group's events."""


class Question(Record):
    question_id: str
    question: str
    why_blocked: str | None = None
    what_is_needed: str | None = None


class Approval(Record):
    request_id: str
    command: str
    reason: str
    kind: Literal["command", "task"] = "command"


class Review(Record):
    review_id: str
    reason: str


class CheckRun(Record):
    command: str
    status: Literal["passed", "failed", "unknown"]


class Check(Record):
    """One of `verify`, as the service itself ran it."""

    command: str
    status: Literal["passed", "failed", "refused"]
    exit_code: int | None = None
    output: str = ""
    """Its end, or why it was refused."""
    seconds: float = 0


class Attempt(Record):
    """One agent's share in a task that fell back on another."""

    agent: str
    changed_files: tuple[str, ...]
    gave_up: str | None = None


class Landing(StrEnum):
    """Where a task's changes are. Those made in place have none until they are undone."""

    UNAPPLIED = "unapplied"
    APPLIED = "applied"
    UNDONE = "undone"
    DISCARDED = "discarded"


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
    review_pending: Review | None = None
    stuck: bool | None = None
    """Set while it is running but silent."""
    workspace_id: str | None = None
    stage: Stage | None = None
    priority: Priority | None = None
    due_at: str | None = None
    isolation: Literal["worktree"] | None = None
    landing: Landing | None = None
    race: Literal["running", "won", "lost"] | None = None
    created_at: str
    updated_at: str

    @property
    def needs_attention(self) -> bool:
        return self.status.needs_attention or self.review_pending is not None

    @property
    def is_settled(self) -> bool:
        return self.status.is_terminal and self.review_pending is None


class Task(TaskRow):
    result_text: str | None = None
    error: str | None = None
    open_question: Question | None = None
    open_approval: Approval | None = None
    changed_files: tuple[str, ...] = ()
    artifact_files: tuple[str, ...] = ()
    unattributed_files: tuple[str, ...] = ()
    tests: tuple[CheckRun, ...] = ()
    refused: tuple[Refusal, ...] = ()
    usage: Usage | None = None
    model: str | None = None
    """The one chosen for this task, if any; else its agent uses its usual one."""
    worked_seconds: float | None = None
    checks: tuple[Check, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    worktree: str | None = None
    """Its directory in the copy, while there is one."""
    conflicts: tuple[Conflict, ...] = ()
    """What stopped its latest apply or undo."""
    card: Card | None = None
    verification: Verification | None = None
    prompt: str | None = None
    """Only when asked for, as it can be a mebibyte."""

    @property
    def can_be_redone(self) -> bool:
        return (
            bool(self.conflicts and self.isolation)
            and self.landing is not Landing.APPLIED
            and self.status not in AT_WORK
        )


class NewTask(Record):
    agent: str | None = None
    """None picks the default agent."""
    prompt: str
    directory: str
    role: str | None = None
    group_id: str | None = None
    parallel: bool = False
    isolation: Literal["none", "worktree"] = "none"
    races: bool = False
    """Against the rest of its group."""
    terms: Terms = Terms()


class Ending(NamedTuple):
    """How a run ended."""

    status: Status
    text: str | None = None
    """The result, the error, or why it is blocked."""
    reason: BlockedReason | None = None


class Group(Record):
    group_id: str
    title: str | None = None
    coordinator: str

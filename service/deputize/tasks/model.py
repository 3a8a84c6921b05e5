"""Tasks, their events, and the moves between statuses."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import Field, computed_field

from deputize.agents.records import Refusal, Usage
from deputize.checkout.records import Conflict, Operation
from deputize.checkout.records import Landing as Landing
from deputize.limits import MAX_BATCH_TASKS
from deputize.records import Record
from deputize.tasks.cards import Card, Priority, SignOff, Stage
from deputize.tasks.options import Budget, RunOptions
from deputize.text import name_some

PERSON = "person"
"""The owner of tasks started from the command line or the window."""
NEEDS_FORCE = "Send it back to its worker, which also runs the checks again; or apply it with force."
"""The remedy of each refusal that `force` overrides."""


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
    OVER_BUDGET = "over_budget"
    DEPENDENCY_FAILED = "dependency_failed"


WaitingFor = Literal["slot", "lane", "dependencies", "rate_limit"]
Delivery = Literal["steered", "queued", "resumed"]
DELIVERIES: dict[Delivery, str] = {
    "steered": "The worker reads it before its next step.",
    "queued": "The worker gets it with its next run, which starts by itself.",
    "resumed": "It starts the task's next run, in the same conversation.",
}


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


class Message(Record):
    """Words for a worker that it has not been given yet."""

    message_id: str
    text: str
    images: tuple[str, ...] = ()
    run: int
    """The task's latest when it was sent."""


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
    stale: bool | None = None
    """Set once the task's files differ from those that it ran on."""


class Attempt(Record):
    """One agent's share in a task that fell back on another."""

    agent: str
    changed_files: tuple[str, ...]
    gave_up: str | None = None


class TaskAction(StrEnum):
    """Something that can be done with a task now."""

    CANCEL = "cancel"
    APPROVE = "approve"
    ANSWER = "answer"
    REVIEW = "review"
    FOLLOW_UP = "follow_up"
    MESSAGE = "message"
    OPEN = "open"
    ASK_FOR_REVIEW = "ask_for_review"
    WAIT_FOR_LIMIT = "wait_for_limit"
    COMMIT = "commit"
    """Or put it on a new branch."""
    APPLY = "apply"
    UNDO = "undo"
    DISCARD = "discard"
    REDO = "redo"
    # On a board:
    EDIT = "edit"
    DELETE = "delete"
    EXECUTE = "execute"
    STOP = "stop"
    RESUME = "resume"
    COMPLETE = "complete"
    SIGN_OFF = "verify"


_BY_STAGE = {
    Stage.TODO: (TaskAction.EXECUTE,),
    Stage.EXECUTING: (TaskAction.COMPLETE, TaskAction.RESUME),
    Stage.COMPLETED: (TaskAction.RESUME, TaskAction.SIGN_OFF),
    Stage.VERIFIED: (TaskAction.RESUME,),
}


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
    branch: str | None = None
    """The new branch that has its work."""
    race: Literal["running", "won", "lost"] | None = None
    depends_on: tuple[str, ...] | None = None
    review_of: str | None = None
    waiting_for: WaitingFor | None = None
    resumes_at: str | None = None
    """When the rate limit that it waits for ends."""
    usage: Usage | None = None
    created_at: str
    updated_at: str

    @property
    def needs_attention(self) -> bool:
        return self.status.needs_attention or self.review_pending is not None

    @property
    def follows(self) -> tuple[str, ...]:
        """The tasks that it waits for."""
        return (*(self.depends_on or ()), *filter(None, [self.review_of]))

    @property
    def is_settled(self) -> bool:
        return self.status.is_terminal and self.review_pending is None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def actions(self) -> list[TaskAction]:
        """What can be done with it now. Clients are sent this, so that none repeats a rule."""
        return [action for action, is_allowed in self._allowed().items() if is_allowed]

    def _allowed(self) -> dict[TaskAction, object]:
        status, is_draft = self.status, self.stage is Stage.TODO
        allowed: dict[TaskAction, object] = {
            TaskAction.CANCEL: not status.is_terminal and not is_draft,
            TaskAction.APPROVE: status is Status.NEEDS_CONFIRMATION,
            TaskAction.ANSWER: status in (Status.WAITING_FOR_HUMAN, Status.BLOCKED),
            TaskAction.REVIEW: self.review_pending,
            TaskAction.FOLLOW_UP: self.is_settled and not is_draft,
            TaskAction.MESSAGE: not is_draft,
        }
        if self.stage:
            is_live = status in (*AT_WORK, Status.WAITING_FOR_HUMAN)
            steps = (TaskAction.STOP,) if is_live else (TaskAction.DELETE, *_BY_STAGE[self.stage])
            allowed |= dict.fromkeys((TaskAction.EDIT, *steps), True)
        return allowed


class Task(TaskRow):
    result_text: str | None = None
    error: str | None = None
    open_question: Question | None = None
    open_approval: Approval | None = None
    waiting_messages: tuple[Message, ...] | None = None
    rate_limited: bool | None = None
    """Set if that is why it failed."""
    changed_files: tuple[str, ...] = ()
    artifact_files: tuple[str, ...] = ()
    unattributed_files: tuple[str, ...] = ()
    tests: tuple[CheckRun, ...] = ()
    refused: tuple[Refusal, ...] = ()
    tracking_gaps: tuple[str, ...] | None = None
    """Sentences on where its changes could not be seen."""
    budget: Budget | None = None
    model: str | None = None
    """The one that its agent said it uses, or until then any that was chosen for this task."""
    sandbox: Literal["on", "off", "unavailable"] | None = None
    """Whether its latest run was in the OS sandbox. `off` is the user's choice."""
    worked_seconds: float | None = None
    checks: tuple[Check, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    worktree: str | None = None
    """Its directory in the copy, while there is one."""
    conflicts: tuple[Conflict, ...] = ()
    """What stopped its latest apply or undo."""
    card: Card | None = None
    verification: SignOff | None = None
    prompt: str | None = None
    """Only when asked for, as it can be a mebibyte."""

    briefs: tuple[str, ...] | None = None
    """Every brief that it was given, oldest first. Only for people."""
    operation: Operation | None = None
    """Only in the answer to an apply or an undo."""

    @property
    def apply_notes(self) -> list[str]:
        """What whoever has just applied it should know besides the files."""
        done = self.operation or Operation()
        notes = {
            "No file was written: the directory already has all of this work.": not (
                done.files or done.commit
            ),
            "Only a part has landed, and the checks ran on the whole.": done.is_partial and self.checks,
            "The checks ran with the user's uncommitted edits, which the commit does not have.": (
                done.leaves_edits and self.checks
            ),
            f"Left out of the commit, as ignored or secret: {name_some(done.not_committed)}.": (
                done.not_committed
            ),
            f"These have newer work that it was not built on: {name_some(done.ahead)}.": done.ahead,
            "The directory had changed meanwhile, so the checks ran before this merge.": done.is_merged
            and self.checks,
            "The files that were left out were there when the checks ran.": done.not_applied and self.checks,
            "Its checks are stale, so they say nothing of what was applied.": any(
                each.stale for each in self.checks
            ),
        }
        return [*(note for note, applies in notes.items() if applies), *(self.tracking_gaps or ())]

    def _allowed(self) -> dict[TaskAction, object]:
        is_at_rest, is_in_tree = self.status not in AT_WORK, self.landing in (None, Landing.APPLIED)
        has_changed = self.changed_files or self.unattributed_files or self.artifact_files
        can_be_undone = (has_changed and is_in_tree) or self.unattributed_files
        has_work = self.changed_files and self.landing not in (Landing.UNDONE, Landing.DISCARDED)
        return super()._allowed() | {
            TaskAction.OPEN: is_at_rest and self.worked_seconds,
            TaskAction.ASK_FOR_REVIEW: has_work and self.status is Status.COMPLETED,
            TaskAction.WAIT_FOR_LIMIT: self.rate_limited,
            TaskAction.COMMIT: is_at_rest and has_work and not self.review_pending,
            TaskAction.APPLY: is_at_rest and has_changed and not is_in_tree and not self.review_pending,
            TaskAction.DISCARD: is_at_rest and self.landing is Landing.UNAPPLIED,
            TaskAction.UNDO: is_at_rest
            and (self.landing is Landing.APPLIED if self.isolation else can_be_undone),
            TaskAction.REDO: is_at_rest
            and self.conflicts
            and self.isolation
            and self.landing is not Landing.APPLIED,
        }


@dataclass(frozen=True)
class NewRun:
    agent: str
    prompt: str
    options: RunOptions
    is_answer: bool = False
    """It adds to the latest brief, instead of replacing it."""
    cause: Literal["check", "fallback", "limit"] | None = None
    """Why the service adds it, if it does."""


class NewTask(Record):
    agent: str | None = None
    """None picks the default agent."""
    prompt: str
    directory: str = ""
    """A review takes that of the task under review."""
    role: str | None = None
    group_id: str | None = None
    parallel: bool = False
    isolation: Literal["none", "worktree"] = "none"
    races: bool = False
    """Against the rest of its group."""
    depends_on: tuple[str, ...] = Field((), max_length=MAX_BATCH_TASKS)
    review_of: str | None = None
    options: RunOptions = Field(default=RunOptions(), validation_alias="terms", serialization_alias="terms")

    @property
    def first_run(self) -> NewRun:
        return NewRun(self.agent or "", self.prompt, self.options)


class Claim(NamedTuple):
    """What a task occupies while it runs: one of its agent's slots, and its lane unless it is parallel."""

    task_id: str
    agent: str
    lane: str | None
    waiting_for: WaitingFor | None = None
    resumes_at: str | None = None
    follows_others: bool = False


class Group(Record):
    group_id: str
    title: str | None = None
    coordinator: str

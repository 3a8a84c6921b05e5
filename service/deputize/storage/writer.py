"""Writing tasks. A change and its event are one commit, after which waiters are woken."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, TypedDict, Unpack

from pydantic_core import to_json

from deputize.agents.records import Refusal, Usage
from deputize.checkout.records import Conflict, Landing
from deputize.records import now
from deputize.storage.database import StorageError, can_pass
from deputize.storage.events import ChangeSignal
from deputize.storage.overlay import Overlay
from deputize.storage.reader import JSON_COLUMNS
from deputize.storage.reserve import Reserve, Statement
from deputize.system.keys import mask_keys
from deputize.system.processes import ProcessId
from deputize.tasks.cards import Card, Priority, SignOff, Stage
from deputize.tasks.model import (
    PERSON,
    Approval,
    Attempt,
    BlockedReason,
    Check,
    CheckRun,
    EventType,
    Group,
    Message,
    NewRun,
    Question,
    Review,
    Status,
    Task,
    WaitingFor,
)
from deputize.tasks.options import Budget, RunOptions
from deputize.tasks.run_records import Evidence, TranscriptItem
from deputize.text import shorten

log = logging.getLogger(__name__)

SUMMARY_LENGTH = 240
_REMOVALS_KEPT = 100
_LOCK_MILLISECONDS = 5000


class TaskUpdate(TypedDict, total=False):
    status: Status
    target_agent: str
    role: str | None
    cwd: str
    group_id: str | None
    coordinator: str
    lane: str | None
    summary: str
    last_progress_summary: str | None
    blocked_reason: BlockedReason | None
    stuck: bool | None
    due_at: str
    isolation: Literal["worktree"] | None
    race: Literal["running", "won", "lost"] | None
    updated_at: str
    depends_on: Sequence[str] | None
    review_of: str | None
    budget: Budget | None
    waiting_messages: Sequence[Message] | None
    # What it awaits:
    waiting_for: WaitingFor | None
    resumes_at: str | None
    open_question: Question | None
    open_approval: Approval | None
    review_pending: Review | None
    # Its result:
    result_text: str | None
    error: str | None
    rate_limited: bool | None
    tests: Sequence[CheckRun]
    checks: Sequence[Check]
    refused: Sequence[Refusal]
    attempts: Sequence[Attempt]
    usage: Usage
    model: str | None
    sandbox: str
    worked_seconds: float
    # Its files:
    changed_files: Sequence[str]
    artifact_files: Sequence[str]
    unattributed_files: Sequence[str]
    tracking_gaps: Sequence[str] | None
    worktree: str | None
    landing: Landing | None
    branch: str | None
    landing_after: str | None
    """Not None while an apply or undo is under way, which the fields above have yet to show."""
    conflicts: Sequence[Conflict]
    # On a board:
    workspace_id: str
    stage: Stage
    priority: Priority | None
    card: Card
    card_edited: bool
    verification: SignOff | None


class RunUpdate(TypedDict, total=False):
    started_at: str
    ended_at: str
    outcome: Status
    conversation: str
    evidence: Evidence
    options: RunOptions


class Writer:
    """Each method that writes must be called inside a `transaction`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.changes = ChangeSignal()
        self.removed: tuple[str, ...] = ()
        """The latest tasks to be deleted, which leave no event to say so."""
        self.on_behind: Callable[[], None] = lambda: None
        """Is told when a change has to wait for `catch_up`."""
        self._database = database
        self._reserve: Reserve | None = None
        self._overlay: Overlay | None = None
        self._waiting: list[Statement] = []
        self._statements: list[Statement] = []
        """Those of the transaction that is under way."""
        self._can_wait = self._is_failing = False

    def keep_in(self, reserve: Reserve) -> None:
        """Take up what waited there when the service last ended, and keep there what waits from now on."""
        try:
            with self.transaction(None, can_wait=True):
                for statement in reserve.read():
                    self.execute(*statement)
        except sqlite3.IntegrityError:  # The service ended between committing them and clearing it.
            self._waiting = []
        self._reserve = reserve
        if not self._waiting:
            reserve.clear()

    @contextmanager
    def transaction(
        self, task_id: str | None, *, durable: bool = True, can_wait: bool = False
    ) -> Iterator[None]:
        """Commit all or nothing. Every commit survives a crash, and a durable one a power cut too.

        If the database is locked or full, one that `can_wait` is shown and kept all the same. That suits
        what has happened anyway. Any other raises `StorageError`.
        """
        if not can_wait:
            self.catch_up()
        self._statements, self._can_wait = [], can_wait
        self._prepare(durable=durable, is_patient=not can_wait)
        with self._database:
            yield
            with self._or_in_the_overlay():
                self._database.commit()
        if not self._overlay:
            self._is_failing &= not self._statements
        elif self._statements:
            self._waiting += self._statements
            if self._reserve:
                self._reserve.append(self._statements, durable=durable)
        self.changes.wake(task_id)

    @property
    def is_behind(self) -> bool:
        return self._overlay is not None

    def catch_up(self) -> None:
        """Commit what waits, or raise `StorageError`."""
        if self._overlay:
            self._prepare(durable=True, is_patient=False)
            try:
                self._overlay.replace_with(self._waiting)
            except sqlite3.OperationalError as error:
                raise self._failure(error) from error
            self._overlay, self._waiting, self._is_failing = None, [], False
            if self._reserve:
                self._reserve.clear()

    def execute(self, sql: str, values: Sequence[object]) -> None:
        self._statements.append((sql, values))
        with self._or_in_the_overlay():
            (self._overlay or self._database).execute(sql, values)

    def _prepare(self, *, durable: bool, is_patient: bool) -> None:
        # The whole service stands still while it waits for a lock.
        patience = _LOCK_MILLISECONDS if is_patient and not self._is_failing else 0
        self._database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._database.execute(f"PRAGMA busy_timeout = {patience}")

    @contextmanager
    def _or_in_the_overlay(self) -> Iterator[None]:
        """Move the transaction so far there, if the database fails it."""
        try:
            yield
        except sqlite3.OperationalError as error:
            failure = self._failure(error)
            if self._overlay or not self._can_wait:
                raise failure from error
            self._database.rollback()
            self._overlay = Overlay(self._database)
            self.on_behind()
            for statement in self._statements:
                self._overlay.execute(*statement)

    def _failure(self, error: sqlite3.OperationalError) -> StorageError:
        if not can_pass(error):
            raise error
        if not self._is_failing:  # Once for each spell, since every retry comes here.
            log.warning("Changes cannot be recorded for now: %s", StorageError(error))
        self._is_failing = True
        return StorageError(error)

    def insert(self, task_id: str, **columns: Unpack[TaskUpdate]) -> None:
        self._insert("tasks", {"task_id": task_id, "created_at": now(), "updated_at": now(), **columns})

    def update(self, task_id: str, **columns: Unpack[TaskUpdate]) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._write(f"UPDATE tasks SET {assignments} WHERE task_id = ?", columns, task_id)

    def add_event(
        self,
        task_id: str,
        kind: EventType,
        status: Status | None = None,
        summary: str | None = None,
        verdict: str | None = None,
    ) -> None:
        summary = summary and shorten(mask_keys(summary), SUMMARY_LENGTH)
        event = {"at": (at := now()), "type": kind, "status": status, "summary": summary, "verdict": verdict}
        self._append("events", "seq", task_id, event)
        self.update(task_id, updated_at=at)

    def add_item(self, task_id: str, item: TranscriptItem) -> None:
        self._append(
            "transcript", "seq", task_id, {**item.model_dump(by_alias=False, exclude={"seq"}), "at": now()}
        )

    def add_run(self, task_id: str, run: NewRun) -> int:
        """Return its number."""
        row = {"agent": run.agent, "prompt": run.prompt, "is_answer": run.is_answer, "cause": run.cause}
        return self._append("runs", "number", task_id, {**row, "options": run.options})

    def update_run(self, task_id: str, number: int, **columns: Unpack[RunUpdate]) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._write(
            f"UPDATE runs SET {assignments} WHERE task_id = ? AND number = ?", columns, task_id, number
        )

    def delete_runs(self, task_id: str) -> None:
        self.execute("DELETE FROM runs WHERE task_id = ?", [task_id])

    def keep_for_handles(self, task: Task) -> None:
        """Let a task's MCP Tasks handles go on showing it as it is now."""
        sql = "UPDATE handles SET final = ? WHERE task_id = ? AND final IS NULL"
        self.execute(sql, [task.model_dump_json(), task.task_id])

    def join_lane(self, task_id: str, conversation: str) -> None:
        sql = "REPLACE INTO lanes SELECT lane, ? FROM tasks WHERE task_id = ? AND lane IS NOT NULL"
        self.execute(sql, [conversation, task_id])

    def leave_lane(self, task_id: str) -> None:
        sql = "DELETE FROM lanes WHERE conversation IN (SELECT conversation FROM runs WHERE task_id = ?)"
        self.execute(sql, [task_id])

    def put_group(self, group: Group) -> None:
        self._write("REPLACE INTO groups VALUES (?, ?, ?)", dict(group))

    def put_bridge(self, bridge: ProcessId, coordinator: str, gone: Sequence[ProcessId]) -> None:
        for each in gone:
            self.execute("DELETE FROM bridges WHERE pid = ? AND started = ?", each)
        self.execute("REPLACE INTO bridges VALUES (?, ?, ?)", [*bridge, coordinator])

    def delete(self, task_ids: Sequence[str]) -> None:
        sql = "DELETE FROM handles WHERE handle IN (SELECT handle FROM handles WHERE task_id = ?)"
        for task_id in task_ids:
            self.execute(sql, [task_id])  # A batch's is of no use in part.
            self.execute("DELETE FROM tasks WHERE task_id = ?", [task_id])
        self.removed = (*self.removed, *task_ids)[-_REMOVALS_KEPT:]

    def delete_leftovers(self) -> None:
        """Delete groups and lanes that no task is in. A person's group stays, as it may be new."""
        self.execute(
            "DELETE FROM groups WHERE coordinator != ? AND group_id NOT IN "
            "(SELECT group_id FROM tasks WHERE group_id IS NOT NULL)",
            [PERSON],
        )
        self.execute(
            "DELETE FROM lanes WHERE lane NOT IN (SELECT lane FROM tasks WHERE lane IS NOT NULL)", ()
        )

    def _append(self, table: str, counter: str, task_id: str, row: Mapping[str, object]) -> int:
        sql = f"SELECT coalesce(max({counter}), 0) + 1 FROM {table} WHERE task_id = ?"
        number = int(self._database.execute(sql, [task_id]).fetchone()[0])
        self._insert(table, {"task_id": task_id, counter: number, **row})
        return number

    def _insert(self, table: str, row: Mapping[str, object]) -> None:
        self._write(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", row)

    def _write(self, sql: str, columns: Mapping[str, object], *keys: object) -> None:
        values = (
            to_json(value).decode() if name in JSON_COLUMNS and value is not None else value
            for name, value in columns.items()
        )
        self.execute(sql, [*(mask_keys(each) if isinstance(each, str) else each for each in values), *keys])

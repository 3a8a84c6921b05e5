"""The one place a task changes. A change and its event are one commit, and then waiters are woken."""

import asyncio
import json
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pydantic_core import to_json

from deputize.errors import DeputizeError
from deputize.records import now
from deputize.tasks.evidence import Evidence
from deputize.tasks.model import (
    TRANSITIONS,
    Approval,
    BlockedReason,
    CheckRun,
    Ending,
    EventType,
    Group,
    NewTask,
    Question,
    Review,
    Status,
)
from deputize.tasks.store import JSON_COLUMNS, Store
from deputize.workers.records import Refusal, Usage

_SUMMARY_LENGTH = 120
_PROGRESS_LENGTH = 240
_REFUSALS_KEPT = 50
_CHECKS_KEPT = 50
_ONE_RUN = "task_id = ?1 AND number = ?2"
_OF_ONE_BRIEF = ("changed_files", "artifact_files", "unattributed_files", "tests", "refused")
"""An answer carries these on, and a new brief starts them afresh."""


def new_id() -> str:
    return secrets.token_hex(6)


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.on_milestone: Callable[[str], None] = lambda _: None
        """Called after each change but mere progress, before any waiter sees it."""
        self._database = database
        self._store = Store(database)
        self._waiters: dict[asyncio.Event, str | None] = {}

    def create(self, new: NewTask, coordinator: str, approval: Approval | None = None) -> str:
        task_id, status = new_id(), Status.NEEDS_CONFIRMATION if approval else Status.QUEUED
        lane = None if new.parallel else json.dumps([coordinator, new.directory, new.agent, new.role])
        summary = shorten(new.terms.plan.description if new.terms.plan else new.prompt, _SUMMARY_LENGTH)
        with self._changing(task_id):
            self._database.execute(
                "INSERT INTO tasks (task_id, status, target_agent, role, cwd, group_id, coordinator, lane, "
                "summary, created_at, updated_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10)",
                [
                    task_id,
                    status,
                    new.agent,
                    new.role,
                    new.directory,
                    new.group_id,
                    coordinator,
                    lane,
                    summary,
                    now(),
                ],
            )
            self._insert_run(task_id, new, is_answer=False)
            self._append(task_id, EventType.CREATED, status)
            if approval:
                self._open(task_id, approval.reason, open_approval=approval)
        return task_id

    def put_group(self, group: Group) -> None:
        with self._changing(None):
            self._database.execute(
                "REPLACE INTO groups VALUES (?, ?, ?)", [group.group_id, group.title, group.coordinator]
            )

    def add_run(self, task_id: str, new: NewTask, approval: Approval | None, *, is_answer: bool) -> None:
        with self._changing(task_id):
            if (task := self._store.require(task_id)).is_settled:  # Its handles keep what it was.
                sql = "UPDATE handles SET final = ? WHERE task_id = ? AND final IS NULL"
                self._database.execute(sql, [task.model_dump_json(), task_id])
            self._insert_run(task_id, new, is_answer=is_answer)
            self._move(task_id, Status.NEEDS_CONFIRMATION if approval else Status.QUEUED)
            outdated = [
                "result_text",
                "error",
                "last_progress_summary",
                *(() if is_answer else _OF_ONE_BRIEF),
            ]
            self._set(task_id, role=new.role, **dict.fromkeys(outdated))
            if approval:
                self._open(task_id, approval.reason, open_approval=approval)

    def start(self, task_id: str, number: int) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.RUNNING)
            self._database.execute(
                f"UPDATE runs SET started_at = ?3 WHERE {_ONE_RUN}", [task_id, number, now()]
            )

    def move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        with self._changing(task_id):
            self._move(task_id, status, summary)

    def end_run(self, task_id: str, number: int, ending: Ending, review: Review | None = None) -> None:
        """A worker that has asked a question leaves its task waiting, or queued if it has its answer."""
        with self._changing(task_id):
            self._database.execute(
                f"UPDATE runs SET ended_at = ?3, outcome = ?4 WHERE {_ONE_RUN}",
                [task_id, number, now(), ending.status],
            )
            is_latest = self._store.runs(task_id)[-1].number == number
            has_asked = not is_latest or self._store.status(task_id) is Status.WAITING_FOR_HUMAN
            if has_asked and ending.status is not Status.CANCELLED:
                is_clean = ending.status is Status.COMPLETED
                self._progress(
                    task_id,
                    "The worker has ended its turn." if is_clean else f"Its turn broke off. {ending.text}",
                )
            elif ending.reason:
                self._block(task_id, ending.reason, ending.text or "")
            else:
                error = ending.text if ending.status is Status.FAILED else None
                self._move(task_id, ending.status, error)
                self._set(task_id, result_text=None if error else ending.text, error=error)
                if review:
                    self._open(task_id, review.reason, review_pending=review)

    def block(self, task_id: str, reason: BlockedReason, explanation: str) -> None:
        with self._changing(task_id):
            self._block(task_id, reason, explanation)

    def open_approval(self, task_id: str, approval: Approval) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.NEEDS_CONFIRMATION)
            self._open(task_id, approval.reason, open_approval=approval)

    def open_question(self, task_id: str, question: Question) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.WAITING_FOR_HUMAN)
            self._open(task_id, question.question, open_question=question)
            self._leave_the_lane(task_id)

    def close_review(self, task_id: str, *, accept: bool) -> None:
        with self._changing(task_id):
            sql = "UPDATE runs SET evidence = json_remove(evidence, '$.doubts', '$.checks') WHERE task_id = ?"
            self._database.execute(sql, [task_id])
            if accept:
                self._set(task_id, review_pending=None)
                self._append(task_id, EventType.STATUS_CHANGED, Status.COMPLETED, "The result was accepted.")
            else:
                self._set(task_id, result_text=None)
                self._block(
                    task_id, BlockedReason.DISCARDED, "The result was discarded. Its edits are still there."
                )

    def request_cancel(self, task_id: str) -> None:
        with self._changing(task_id):
            self._append(task_id, EventType.CANCEL_REQUESTED)

    def hand_over(self, task_id: str, coordinator: str) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, coordinator=coordinator)

    def note_progress(self, task_id: str, text: str, verdict: str | None = None) -> None:
        with self._changing(task_id, durable=False):
            self._progress(task_id, text, verdict)

    def note_stuck(self, task_id: str, text: str, *, stuck: bool) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, stuck=stuck or None)
            self._progress(task_id, text)

    def note_refusal(self, task_id: str, refusal: Refusal) -> None:
        command, reason = (shorten(text, _PROGRESS_LENGTH) for text in (refusal.command, refusal.reason))
        refused = [*self._store.require(task_id).refused, Refusal(command=command, reason=reason)]
        with self._changing(task_id, durable=False):
            self._set(task_id, refused=refused[-_REFUSALS_KEPT:])
            self._progress(task_id, f"Refused {command}: {reason}", "refused")

    def note_check(self, task_id: str, check: CheckRun) -> None:
        """Only the latest outcome of a command counts."""
        others = [each for each in self._store.require(task_id).tests if each.command != check.command]
        with self._changing(task_id, durable=False):
            self._set(task_id, tests=[*others, check][-_CHECKS_KEPT:])

    def note_usage(self, task_id: str, usage: Usage) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, usage=usage.plus(self._store.require(task_id).usage))

    def note_evidence(self, task_id: str, number: int, evidence: Evidence) -> None:
        with self._changing(task_id, durable=False):
            sql = f"UPDATE runs SET evidence = ?3 WHERE {_ONE_RUN}"
            self._database.execute(sql, [task_id, number, evidence.model_dump_json()])
            if evidence.after:
                task = self._store.require(task_id)
                self._set(
                    task_id,
                    changed_files=sorted({*task.changed_files, *evidence.changed}),
                    artifact_files=sorted({*task.artifact_files, *evidence.artifacts}),
                    unattributed_files=sorted({*task.unattributed_files, *evidence.unattributed}),
                )

    def note_conversation(self, task_id: str, number: int, conversation: str) -> None:
        with self._changing(task_id, durable=False):
            self._database.execute(
                f"UPDATE runs SET conversation = ?3 WHERE {_ONE_RUN}", [task_id, number, conversation]
            )
            if number == 1:  # Later runs go on with the task's own, which its lane has left.
                sql = "REPLACE INTO lanes SELECT lane, ? FROM tasks WHERE task_id = ? AND lane IS NOT NULL"
                self._database.execute(sql, [conversation, task_id])

    async def changed(self, task_id: str | None, seconds: float) -> None:
        """Wait until that task changes, or any task if None, but no longer than `seconds`."""
        signal = asyncio.Event()
        self._waiters[signal] = task_id
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await signal.wait()
        finally:
            del self._waiters[signal]

    def wake(self, task_id: str | None = None) -> None:
        for signal, awaited in self._waiters.items():
            if task_id is None or awaited in (None, task_id):
                signal.set()

    @contextmanager
    def _changing(self, task_id: str | None, *, durable: bool = True) -> Iterator[None]:
        """Every commit survives a crash. A durable one survives a power cut too, for the price of a sync."""
        try:
            self._database.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
            with self._database:
                yield
        except sqlite3.OperationalError as error:
            raise DeputizeError(
                f"The task database cannot be written ({error}).", "Check the disk."
            ) from error
        if durable and task_id:
            self.on_milestone(task_id)
        self.wake(task_id)

    def _insert_run(self, task_id: str, new: NewTask, *, is_answer: bool) -> None:
        self._database.execute(
            "INSERT INTO runs (task_id, number, prompt, terms, is_answer) "
            "SELECT ?1, count(*) + 1, ?2, ?3, ?4 FROM runs WHERE task_id = ?1",
            [task_id, new.prompt, new.terms.model_dump_json(), is_answer],
        )

    def _move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        """Whatever was open belongs to the status that is left."""
        current = self._store.status(task_id)
        if status not in TRANSITIONS.get(current, ()):
            raise ValueError(f"task {task_id} cannot go from {current} to {status}")
        closed = ("open_question", "open_approval", "review_pending", "blocked_reason", "stuck")
        self._set(task_id, status=status, **dict.fromkeys(closed))
        self._append(task_id, EventType.STATUS_CHANGED, status, summary)

    def _open(self, task_id: str, summary: str, **request: object) -> None:
        self._set(task_id, **request)
        self._append(task_id, EventType.ATTENTION_REQUIRED, self._store.status(task_id), summary)

    def _block(self, task_id: str, reason: BlockedReason, explanation: str) -> None:
        self._move(task_id, Status.BLOCKED)
        self._open(task_id, explanation, blocked_reason=reason, last_progress_summary=explanation)
        self._leave_the_lane(task_id)

    def _leave_the_lane(self, task_id: str) -> None:
        """A paused task keeps its conversation, so its lane must start another."""
        sql = "DELETE FROM lanes WHERE conversation IN (SELECT conversation FROM runs WHERE task_id = ?)"
        self._database.execute(sql, [task_id])

    def _progress(self, task_id: str, text: str, verdict: str | None = None) -> None:
        self._set(task_id, last_progress_summary=shorten(text, _PROGRESS_LENGTH))
        self._append(task_id, EventType.PROGRESS, summary=text, verdict=verdict)

    def _set(self, task_id: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        values = [
            to_json(value).decode() if column in JSON_COLUMNS and value is not None else value
            for column, value in columns.items()
        ]
        self._database.execute(f"UPDATE tasks SET {assignments} WHERE task_id = ?", [*values, task_id])

    def _append(
        self,
        task_id: str,
        kind: EventType,
        status: Status | None = None,
        summary: str | None = None,
        verdict: str | None = None,
    ) -> None:
        at, summary = now(), summary and shorten(summary, _PROGRESS_LENGTH)
        self._database.execute(
            "INSERT INTO events (task_id, seq, at, type, status, summary, verdict) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            [task_id, self._store.last_seq(task_id) + 1, at, kind, status, summary, verdict],
        )
        self._set(task_id, updated_at=at)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters. Unlike `textwrap`, it copes with text that has no spaces."""
    line = " ".join(text.split(maxsplit=length)[:length])
    return line if len(line) <= length else line[: length - 1] + "…"

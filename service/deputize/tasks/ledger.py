"""The one place a task changes. A change and its event are one commit, and then waiters are woken."""

import asyncio
import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from deputize.errors import DeputizeError
from deputize.records import now
from deputize.tasks.model import TRANSITIONS, BlockedReason, EventType, NewTask, Status, Task
from deputize.tasks.store import Store
from deputize.workers.records import Refusal, Usage

_SUMMARY_LENGTH = 120
_PROGRESS_LENGTH = 240
_REFUSALS_KEPT = 50
_LATEST_RUN = "task_id = ?1 AND number = (SELECT max(number) FROM runs WHERE task_id = ?1)"


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._store = Store(database)
        self._waiters: dict[asyncio.Event, str | None] = {}

    def create(self, new: NewTask, agent: str, coordinator: str) -> Task:
        task_id = secrets.token_hex(6)
        lane = None if new.parallel else json.dumps([coordinator, new.directory, agent, new.role])
        summary = shorten(new.prompt, _SUMMARY_LENGTH)
        with self._changing(task_id):
            self._database.execute(
                "INSERT INTO tasks (task_id, status, target_agent, role, cwd, group_id, coordinator, lane, "
                "summary, created_at, updated_at) VALUES (?1, 'queued', ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9)",
                [task_id, agent, new.role, new.directory, new.group_id, coordinator, lane, summary, now()],
            )
            self._database.execute(
                "INSERT INTO runs (task_id, number, prompt) VALUES (?, 1, ?)", [task_id, new.prompt]
            )
            self._append(task_id, EventType.CREATED, Status.QUEUED)
        return self._store.require(task_id)

    def start(self, task_id: str) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.RUNNING)
            self._database.execute(f"UPDATE runs SET started_at = ?2 WHERE {_LATEST_RUN}", [task_id, now()])

    def finish(
        self, task_id: str, status: Status, *, result: str | None = None, error: str | None = None
    ) -> None:
        with self._changing(task_id):
            self._move(task_id, status, error)
            self._set(task_id, result_text=result, error=error, blocked_reason=None)
            self._end_run(task_id, status)

    def block(self, task_id: str, reason: BlockedReason, explanation: str) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.BLOCKED)
            self._append(task_id, EventType.ATTENTION_REQUIRED, Status.BLOCKED, explanation)
            self._set(task_id, blocked_reason=reason, last_progress_summary=explanation)
            self._end_run(task_id, Status.BLOCKED)
            # A paused task keeps its conversation, so its lane must start another.
            sql = "DELETE FROM lanes WHERE lane = (SELECT lane FROM tasks WHERE task_id = ?)"
            self._database.execute(sql, [task_id])

    def request_cancel(self, task_id: str) -> None:
        with self._changing(task_id):
            self._append(task_id, EventType.CANCEL_REQUESTED)

    def hand_over(self, task_id: str, coordinator: str) -> None:
        with self._changing(task_id):
            self._set(task_id, coordinator=coordinator)

    def note_progress(self, task_id: str, text: str) -> None:
        with self._changing(task_id, durable=False):
            self._progress(task_id, text)

    def note_refusal(self, task_id: str, refusal: Refusal) -> None:
        command, reason = (shorten(text, _PROGRESS_LENGTH) for text in (refusal.command, refusal.reason))
        refused = [*self._store.require(task_id).refused, Refusal(command=command, reason=reason)]
        with self._changing(task_id, durable=False):
            self._set(task_id, refused=json.dumps([each.to_json() for each in refused[-_REFUSALS_KEPT:]]))
            self._progress(task_id, f"Refused {command}: {reason}")

    def note_usage(self, task_id: str, usage: Usage) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, usage=usage.model_dump_json())

    def note_conversation(self, task_id: str, conversation: str) -> None:
        with self._changing(task_id, durable=False):
            self._database.execute(
                f"UPDATE runs SET conversation = ?2 WHERE {_LATEST_RUN}", [task_id, conversation]
            )
            self._database.execute(
                "REPLACE INTO lanes SELECT lane, ? FROM tasks WHERE task_id = ? AND lane IS NOT NULL",
                [conversation, task_id],
            )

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
    def _changing(self, task_id: str, *, durable: bool = True) -> Iterator[None]:
        """Every commit survives a crash. A durable one survives a power cut too, for the price of a sync."""
        try:
            self._database.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
            with self._database:
                yield
        except sqlite3.OperationalError as error:
            raise DeputizeError(
                f"The task database cannot be written ({error}).", "Check the disk."
            ) from error
        self.wake(task_id)

    def _move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        current = self._store.require(task_id).status
        if status not in TRANSITIONS.get(current, ()):
            raise ValueError(f"task {task_id} cannot go from {current} to {status}")
        self._set(task_id, status=status)
        self._append(
            task_id, EventType.STATUS_CHANGED, status, summary and shorten(summary, _PROGRESS_LENGTH)
        )

    def _progress(self, task_id: str, text: str) -> None:
        summary = shorten(text, _PROGRESS_LENGTH)
        self._set(task_id, last_progress_summary=summary)
        self._append(task_id, EventType.PROGRESS, summary=summary)

    def _end_run(self, task_id: str, outcome: Status) -> None:
        self._database.execute(
            f"UPDATE runs SET ended_at = ?2, outcome = ?3 WHERE {_LATEST_RUN} AND ended_at IS NULL",
            [task_id, now(), outcome],
        )

    def _set(self, task_id: str, **columns: str | None) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._database.execute(
            f"UPDATE tasks SET {assignments} WHERE task_id = ?", [*columns.values(), task_id]
        )

    def _append(
        self, task_id: str, kind: EventType, status: Status | None = None, summary: str | None = None
    ) -> None:
        at = now()
        self._database.execute(
            "INSERT INTO events (task_id, seq, at, type, status, summary) VALUES (?, ?, ?, ?, ?, ?)",
            [task_id, self._store.last_seq(task_id) + 1, at, kind, status, summary],
        )
        self._set(task_id, updated_at=at)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters. Unlike `textwrap`, it copes with text that has no spaces."""
    line = " ".join(text.split(maxsplit=length)[:length])
    return line if len(line) <= length else line[: length - 1] + "…"

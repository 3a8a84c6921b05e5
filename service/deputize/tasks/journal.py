"""How the ledger writes: a change and its event are one commit, and then waiters are woken."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pydantic_core import to_json

from deputize.records import now
from deputize.system.keys import mask_keys
from deputize.tasks.database import StorageError, can_pass
from deputize.tasks.model import TRANSITIONS, EventType, Stage, Status
from deputize.tasks.store import JSON_COLUMNS, Store
from deputize.text import shorten

log = logging.getLogger(__name__)

PROGRESS_LENGTH = 240


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.on_milestone: Callable[[str], None] = lambda _: None
        """Called after each change but mere progress, before any waiter sees it."""
        self._database = database
        self._store = Store(database)
        self._waiters: dict[asyncio.Event, str | None] = {}
        self._is_failing = False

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
    def _changing(
        self, task_id: str | None, *, durable: bool = True, is_dispensable: bool = True
    ) -> Iterator[None]:
        """Every commit survives a crash. A durable one survives a power cut too, for the price of a sync.

        On a full disk, what is neither durable nor needed for the result is dropped, so that workers go on.
        """
        try:
            self._database.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
            with self._database:
                yield
        except sqlite3.OperationalError as error:
            if not can_pass(error):
                raise
            if not self._is_failing:  # Once for each spell, since every retry comes here.
                log.warning("Changes cannot be recorded for now: %s", StorageError(error))
            self._is_failing = True
            if durable or not is_dispensable:
                raise StorageError(error) from error
            return
        self._is_failing = False
        if durable and task_id:
            self.on_milestone(task_id)
        self.wake(task_id)

    def _move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        """Whatever was open belongs to the status that is left."""
        task = self._store.require(task_id)
        if status not in TRANSITIONS[task.status]:
            raise ValueError(f"task {task_id} cannot go from {task.status} to {status}")
        if task.is_settled:  # Its MCP Tasks handles keep what it was.
            sql = "UPDATE handles SET final = ? WHERE task_id = ? AND final IS NULL"
            self._database.execute(sql, [task.model_dump_json(), task_id])
        if task.stage and not (task.stage is Stage.TODO and status is Status.CANCELLED):
            stage = Stage.COMPLETED if status is Status.COMPLETED else Stage.EXECUTING
            self._set(task_id, stage=stage, verification=None)
        closed = ("open_question", "open_approval", "review_pending", "blocked_reason", "stuck")
        self._set(task_id, status=status, **dict.fromkeys(closed))
        self._append(task_id, EventType.STATUS_CHANGED, status, summary)

    def _progress(self, task_id: str, text: str, verdict: str | None = None) -> None:
        self._set(task_id, last_progress_summary=shorten(mask_keys(text), PROGRESS_LENGTH))
        self._append(task_id, EventType.PROGRESS, summary=text, verdict=verdict)

    def _write(self, sql: str, *values: object) -> None:
        self._database.execute(sql, [mask_keys(each) if isinstance(each, str) else each for each in values])

    def _set(self, task_id: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        values = [
            to_json(value).decode() if column in JSON_COLUMNS and value is not None else value
            for column, value in columns.items()
        ]
        self._write(f"UPDATE tasks SET {assignments} WHERE task_id = ?", *values, task_id)

    def _append(
        self,
        task_id: str,
        kind: EventType,
        status: Status | None = None,
        summary: str | None = None,
        verdict: str | None = None,
    ) -> None:
        at, summary = now(), summary and shorten(mask_keys(summary), PROGRESS_LENGTH)
        self._database.execute(
            "INSERT INTO events (task_id, seq, at, type, status, summary, verdict) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            [task_id, self._store.last_seq(task_id) + 1, at, kind, status, summary, verdict],
        )
        self._set(task_id, updated_at=at)

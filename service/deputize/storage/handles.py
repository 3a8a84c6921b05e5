"""MCP Tasks handles. They are stored, so they outlast the service."""

import sqlite3
from typing import NamedTuple

from deputize.records import Record, new_id, now
from deputize.storage.reader import Reader
from deputize.storage.writer import Writer
from deputize.system.keys import mask_keys
from deputize.tasks.model import Task

Entry = tuple[str | None, str | None]
"""One task that a call asked for: its id, or else the error for which it has none."""


class Origin(Record):
    """The call that a handle stands for."""

    tool: str
    created_at: str
    group_id: str | None = None
    entries: tuple[Entry, ...] = ()
    is_closed: bool = False
    """It has ended early, to report that a task needs attention."""


class Handle(NamedTuple):
    id: str
    origin: Origin
    tasks: list[Task]
    """One that has been reopened is as it was before."""


class Handles:
    def __init__(self, database: sqlite3.Connection, writer: Writer) -> None:
        self._database, self._writer = database, writer
        self._reader = Reader(database)

    def create(self, tool: str, entries: list[Entry], group_id: str | None) -> Handle:
        """The first handle of a task or group has its id, so either can be used with the tools."""
        ids = [task_id for task_id, _ in entries if task_id]
        name = group_id or ids[0]
        name = f"{name}-{new_id()}" if self.find(name) else name
        origin = Origin(tool=tool, created_at=now(), group_id=group_id, entries=tuple(entries))
        with self._writer.transaction(ids[0], can_wait=True):
            for place, task_id in enumerate(ids):
                details = "" if place else mask_keys(origin.model_dump_json())
                self._writer.execute("INSERT INTO handles VALUES (?, ?, ?, NULL)", [name, task_id, details])
        return Handle(name, origin, list(map(self._reader.require, ids)))

    def close(self, handle: Handle) -> None:
        """Let it go on showing its tasks as they are now."""
        if not handle.origin.is_closed:
            origin = mask_keys(handle.origin.model_copy(update={"is_closed": True}).model_dump_json())
            sql = (
                "UPDATE handles SET final = ?, details = iif(details = '', '', ?) "
                "WHERE handle = ? AND task_id = ?"
            )
            with self._writer.transaction(None, can_wait=True):
                for task in handle.tasks:
                    self._writer.execute(sql, [task.model_dump_json(), origin, handle.id, task.task_id])

    def find(self, name: str) -> Handle | None:
        rows = self._database.execute(
            "SELECT * FROM handles WHERE handle = ? ORDER BY rowid", [name]
        ).fetchall()
        tasks = [
            Task.model_validate_json(row["final"]) if row["final"] else self._reader.require(row["task_id"])
            for row in rows
        ]
        return Handle(name, Origin.model_validate_json(rows[0]["details"]), tasks) if rows else None

    def names_of(self, coordinator: str, skip: int, limit: int) -> list[str]:
        rows = self._database.execute(
            "SELECT handle FROM handles JOIN tasks USING (task_id) WHERE coordinator = ? AND details != '' "
            "ORDER BY handles.rowid LIMIT ? OFFSET ?",
            [coordinator, limit, skip],
        )
        return [row[0] for row in rows]

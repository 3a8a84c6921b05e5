"""Reading tasks. Only `ledger.py` changes them."""

import base64
import json
import sqlite3
from collections.abc import Collection

from deputize.errors import DeputizeError, UnknownTaskError
from deputize.tasks.model import UNFINISHED, Change, Event, Status, Task, TaskPage, TaskQuery, TaskRow
from deputize.tasks.scheduler import Claim

_ROW_COLUMNS = ", ".join(f"tasks.{name}" for name in TaskRow.model_fields)
_SORT_COLUMNS = {"updatedAt": "updated_at", "createdAt": "created_at"}
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def task(self, task_id: str, *, with_prompt: bool = False) -> Task | None:
        row = self._database.execute("SELECT * FROM tasks WHERE task_id = ?", [task_id]).fetchone()
        if row is None:
            return None
        fields = {**row, "refused": json.loads(row["refused"]), "usage": json.loads(row["usage"] or "null")}
        return Task(**fields, prompt=self.prompt(task_id) if with_prompt else None)

    def require(self, task_id: str, *, with_prompt: bool = False) -> Task:
        task = self.task(task_id, with_prompt=with_prompt)
        if task is None:
            raise UnknownTaskError(task_id)
        return task

    def prompt(self, task_id: str) -> str:
        sql = "SELECT prompt FROM runs WHERE task_id = ? AND number = 1"
        return str(self._database.execute(sql, [task_id]).fetchone()[0])

    def page(self, query: TaskQuery, stuck_ids: Collection[str] = ()) -> TaskPage:
        column = _SORT_COLUMNS[query.sort]
        direction, beyond = ("ASC", ">") if query.order == "asc" else ("DESC", "<")
        filters: dict[str, list[object]] = {"TRUE": []}
        if query.coordinator is not None:
            filters["coordinator = ?"] = [query.coordinator]
        if query.status is not None:
            filters["status = ?"] = [query.status]
        if query.stuck is not None:
            filters[f"task_id {'' if query.stuck else 'NOT'} {_IN_LIST}"] = [json.dumps(list(stuck_ids))]
        if query.cursor:
            filters[f"({column}, number) {beyond} (?, ?)"] = _read_cursor(query.cursor)
        rows = self._database.execute(
            f"SELECT number, {_ROW_COLUMNS} FROM tasks WHERE {' AND '.join(filters)} "
            f"ORDER BY {column} {direction}, number {direction} LIMIT ?",
            [*(value for values in filters.values() for value in values), query.limit + 1],
        ).fetchall()
        shown = rows[: query.limit]
        cursor = _write_cursor(shown[-1][column], shown[-1]["number"]) if len(rows) > query.limit else None
        return TaskPage(tasks=[TaskRow(**row) for row in shown], next_cursor=cursor)

    def unfinished_and_latest(self, latest: int) -> list[TaskRow]:
        """Oldest first."""
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE status {_IN_LIST} "
            "OR number IN (SELECT number FROM tasks ORDER BY number DESC LIMIT ?) ORDER BY number",
            [json.dumps(UNFINISHED), latest],
        )
        return [TaskRow(**row) for row in rows]

    def count_unfinished(self) -> int:
        sql = f"SELECT count(*) FROM tasks WHERE status {_IN_LIST}"
        return int(self._database.execute(sql, [json.dumps(UNFINISHED)]).fetchone()[0])

    def claims(self, status: Status) -> list[Claim]:
        """Oldest first."""
        sql = "SELECT task_id, target_agent, lane FROM tasks WHERE status = ? ORDER BY number"
        return [Claim(*row) for row in self._database.execute(sql, [status])]

    def lane_conversation(self, lane: str | None) -> str | None:
        row = self._database.execute("SELECT conversation FROM lanes WHERE lane = ?", [lane]).fetchone()
        return row[0] if row else None

    def events(self, task_id: str, after: int, limit: int, *, with_progress: bool = True) -> list[Event]:
        rows = self._database.execute(
            "SELECT * FROM events WHERE task_id = ? AND seq > ? AND (? OR type != 'progress') "
            "ORDER BY seq LIMIT ?",
            [task_id, after, with_progress, limit],
        )
        return [Event(**row) for row in rows]

    def last_seq(self, task_id: str) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM events WHERE task_id = ?"
        return int(self._database.execute(sql, [task_id]).fetchone()[0])

    def last_position(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(position), 0) FROM events").fetchone()[0])

    def changes(self, after: int, limit: int) -> list[Change]:
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS}, position, seq, at, type, "
            "events.status AS event_status, events.summary AS event_summary "
            "FROM events JOIN tasks USING (task_id) WHERE position > ? ORDER BY position LIMIT ?",
            [after, limit],
        )
        return [
            Change(
                seq=row["position"],
                event=Event(**{**row, "status": row["event_status"], "summary": row["event_summary"]}),
                task=TaskRow(**row),
            )
            for row in rows
        ]


def _write_cursor(moment: str, number: int) -> str:
    return base64.urlsafe_b64encode(f"{moment} {number}".encode()).decode()


def _read_cursor(cursor: str) -> list[object]:
    try:
        moment, number = base64.urlsafe_b64decode(cursor).decode().split(" ")
        return [moment, float(number)]
    except ValueError:
        raise DeputizeError(
            "cursor is not one that a list returned.", "Leave it out to start again."
        ) from None

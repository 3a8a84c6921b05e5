"""Reading tasks."""

import base64
import json
import sqlite3
from collections.abc import Collection
from typing import Any

from pydantic_core import from_json

from deputize.errors import DeputizeError, UnknownTaskError
from deputize.limits import MIB
from deputize.system.processes import ProcessId
from deputize.tasks.model import UNFINISHED, Claim, Event, Group, Status, Task, TaskRow
from deputize.tasks.options import RunOptions
from deputize.tasks.queries import Change, DayOfUsage, TaskPage, TaskQuery, TranscriptPage
from deputize.tasks.run_records import StoredRun, TranscriptItem

JSON_COLUMNS = {
    *("review_pending", "stuck", "open_question", "open_approval", "tests", "refused", "usage"),
    *("changed_files", "artifact_files", "unattributed_files", "tracking_gaps", "card", "verification"),
    *("checks", "attempts", "conflicts", "options", "evidence"),
    *("depends_on", "rate_limited", "budget", "waiting_messages"),
}
_ROW_COLUMNS = ", ".join(f"tasks.{name}" for name in TaskRow.model_fields)
_TASK_COLUMNS = ", ".join(name for name in Task.model_fields if name not in ("prompt", "briefs", "operation"))
_SORT_COLUMNS = {"updatedAt": "updated_at", "createdAt": "created_at"}
_IN_LIST = "IN (SELECT value FROM json_each(?))"
_PAGE_CHARACTERS = MIB


def _fields(row: sqlite3.Row) -> dict[str, Any]:
    cells = zip(row.keys(), row, strict=True)
    return {
        name: from_json(value) if name in JSON_COLUMNS else value
        for name, value in cells
        if value is not None
    }


class Reader:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def task(self, task_id: str, *, with_prompt: bool = False) -> Task | None:
        row = self._database.execute(
            f"SELECT {_TASK_COLUMNS} FROM tasks WHERE task_id = ?", [task_id]
        ).fetchone()
        return row and Task(**_fields(row), prompt=self.prompt(task_id) if with_prompt else None)

    def status(self, task_id: str) -> Status:
        return Status(
            self._database.execute("SELECT status FROM tasks WHERE task_id = ?", [task_id]).fetchone()[0]
        )

    def runs(self, task_id: str) -> list[StoredRun]:
        rows = self._database.execute("SELECT * FROM runs WHERE task_id = ? ORDER BY number", [task_id])
        return [StoredRun(**_fields(row)) for row in rows]

    def options(self, task_id: str) -> RunOptions:
        """Give those of its latest run."""
        sql = "SELECT options FROM runs WHERE task_id = ? ORDER BY number DESC LIMIT 1"
        return RunOptions.model_validate_json(self._database.execute(sql, [task_id]).fetchone()[0])

    def transcript(self, task_id: str, after: int, limit: int) -> TranscriptPage:
        """Give up to `limit` items, and about a mebibyte."""
        items, room = list[TranscriptItem](), _PAGE_CHARACTERS
        sql = "SELECT * FROM transcript WHERE task_id = ? AND seq > ? ORDER BY seq LIMIT ?"
        for row in self._database.execute(sql, [task_id, after, limit + 1]):
            if len(items) == limit or room < 0:
                return TranscriptPage(items=items, next_after_seq=items[-1].seq)
            items.append(TranscriptItem(**_fields(row)))
            room -= len(row["text"])
        return TranscriptPage(items=items)

    def transcript_before(self, task_id: str, before: int | None, limit: int) -> list[TranscriptItem]:
        """Give the last items before that one, or of all: up to `limit`, and about a mebibyte."""
        items, room = list[TranscriptItem](), _PAGE_CHARACTERS
        sql = "SELECT * FROM transcript WHERE task_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        for row in self._database.execute(sql, [task_id, before or 2**31, limit]):
            items.append(TranscriptItem(**_fields(row)))
            if (room := room - len(row["text"])) < 0:
                break
        return items[::-1]

    def attention_since(self, task_id: str) -> str | None:
        """Tell when it last came to need attention."""
        sql = "SELECT at FROM events WHERE task_id = ? AND type = 'attention_required' ORDER BY seq DESC"
        return next((str(row[0]) for row in self._database.execute(f"{sql} LIMIT 1", [task_id])), None)

    def awaiting_an_apply(self) -> list[TaskRow]:
        """List the completed tasks whose changes are only in their worktrees, and that no other carries on.

        The losers of races, and work that is on a branch, are left out.
        """
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE landing = 'unapplied' AND +status = 'completed' "
            "AND json_array_length(changed_files) AND race IS NOT 'lost' AND branch IS NULL "
            "AND task_id NOT IN (SELECT value FROM tasks AS later, json_each(later.depends_on) "
            "WHERE coalesce(later.depends_on, later.review_of) IS NOT NULL "
            "AND later.status NOT IN ('failed', 'cancelled') AND later.landing IS NOT 'discarded') "
            "ORDER BY number"
        )
        return [TaskRow(**_fields(row)) for row in rows]

    def commands_run(self, task_id: str) -> list[str]:
        sql = (
            "SELECT text FROM transcript "
            "WHERE task_id = ? AND kind = 'command' AND verdict != 'refused' ORDER BY seq"
        )
        return [row[0] for row in self._database.execute(sql, [task_id])]

    def is_card_edited(self, task_id: str) -> bool:
        """Tell whether a card has changed since its worker was last briefed."""
        return bool(
            self._database.execute("SELECT card_edited FROM tasks WHERE task_id = ?", [task_id]).fetchone()[0]
        )

    def bridges(self) -> list[tuple[str, ProcessId]]:
        rows = self._database.execute("SELECT coordinator, pid, started FROM bridges")
        return [(coordinator, ProcessId(pid, started)) for coordinator, pid, started in rows]

    def unended_runs(self) -> list[tuple[str, int]]:
        sql = (
            "SELECT task_id, runs.number FROM tasks JOIN runs USING (task_id) "
            f"WHERE status {_IN_LIST} AND started_at IS NOT NULL AND ended_at IS NULL"
        )
        return [(row[0], row[1]) for row in self._database.execute(sql, [json.dumps(UNFINISHED)])]

    def group(self, group_id: str) -> Group | None:
        row = self._database.execute("SELECT * FROM groups WHERE group_id = ?", [group_id]).fetchone()
        return row and Group(**row)

    def latest_groups(self, limit: int) -> list[Group]:
        return [
            Group(**row)
            for row in self._database.execute("SELECT * FROM groups ORDER BY rowid DESC LIMIT ?", [limit])
        ]

    def usage_by_day(self, days: int) -> list[DayOfUsage]:
        rows = self._database.execute(
            "SELECT date(created_at, 'localtime') AS day, target_agent AS agent, count(*) AS tasks, "
            "sum(json_extract(usage, '$.inputTokens')) AS input_tokens, "
            "sum(json_extract(usage, '$.outputTokens')) AS output_tokens, "
            "sum(json_extract(usage, '$.costUsd')) AS cost_usd "
            "FROM tasks WHERE created_at >= date('now', ?) GROUP BY day, agent ORDER BY day",
            [f"-{days} days"],
        )
        return [DayOfUsage(**row) for row in rows]

    def members(self, group_id: str) -> list[TaskRow]:
        sql = f"SELECT {_ROW_COLUMNS} FROM tasks WHERE group_id = ? ORDER BY number"
        return [TaskRow(**_fields(row)) for row in self._database.execute(sql, [group_id])]

    def require(self, task_id: str, *, with_prompt: bool = False) -> Task:
        task = self.task(task_id, with_prompt=with_prompt)
        if task is None:
            raise UnknownTaskError(task_id)
        return task

    def prompt(self, task_id: str) -> str:
        sql = "SELECT prompt FROM runs WHERE task_id = ? AND NOT is_answer ORDER BY number DESC LIMIT 1"
        return str(self._database.execute(sql, [task_id]).fetchone()[0])

    def page(self, query: TaskQuery) -> TaskPage:
        column = _SORT_COLUMNS[query.sort]
        direction, beyond = ("ASC", ">") if query.order == "asc" else ("DESC", "<")
        filters: dict[str, list[object]] = {"TRUE": []}
        for name in ("coordinator", "cwd", "group_id", "workspace_id", "stage"):
            if (value := getattr(query, name)) is not None:
                filters[f"{name} = ?"] = [value]
        if query.status:
            # Most tasks have ended, so for those the `+` keeps SQLite off the index of statuses.
            filters["+status = ?" if query.status.is_terminal else "status = ?"] = [query.status]
        if query.scheduled:
            filters["due_at IS NOT NULL"] = []
        if query.text:
            searched = (
                "task_id || ' ' || summary || ' ' || target_agent || ' ' || cwd || ' ' "
                "|| coalesce(changed_files, '') || ' ' || coalesce(result_text, '')"
            )
            briefs = (
                "SELECT 1 FROM runs WHERE runs.task_id = tasks.task_id AND instr(lower(prompt), lower(?))"
            )
            filters[f"(instr(lower({searched}), lower(?)) OR EXISTS ({briefs}))"] = [query.text] * 2
        if query.stuck is not None:
            filters["status = 'running' AND stuck IS NOT NULL" if query.stuck else "stuck IS NULL"] = []
        if query.cursor:
            filters[f"({column}, number) {beyond} (?, ?)"] = _read_cursor(query.cursor)
        rows = self._database.execute(
            f"SELECT number, {_ROW_COLUMNS} FROM tasks WHERE {' AND '.join(filters)} "
            f"ORDER BY {column} {direction}, number {direction} LIMIT ?",
            [*(value for values in filters.values() for value in values), query.limit + 1],
        ).fetchall()
        shown = rows[: query.limit]
        cursor = _write_cursor(shown[-1][column], shown[-1]["number"]) if len(rows) > query.limit else None
        return TaskPage(tasks=[TaskRow(**_fields(row)) for row in shown], next_cursor=cursor)

    def unfinished_and_latest(self, latest: int) -> list[TaskRow]:
        """List them, oldest first."""
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE status {_IN_LIST} "
            "OR number IN (SELECT number FROM tasks WHERE review_pending IS NOT NULL) "
            "OR number IN (SELECT number FROM tasks ORDER BY number DESC LIMIT ?) ORDER BY number",
            [json.dumps(UNFINISHED), latest],
        )
        return [TaskRow(**_fields(row)) for row in rows]

    def count_unfinished(self) -> int:
        sql = f"SELECT count(*) FROM tasks WHERE status {_IN_LIST}"
        return int(self._database.execute(sql, [json.dumps(UNFINISHED)]).fetchone()[0])

    def claims(self, status: Status) -> list[Claim]:
        """List them, oldest first."""
        sql = (
            "SELECT task_id, target_agent, lane, waiting_for, resumes_at, "
            "coalesce(depends_on, review_of) IS NOT NULL FROM tasks WHERE status = ? ORDER BY number"
        )
        return [Claim(*row) for row in self._database.execute(sql, [status])]

    def rows(self, task_ids: Collection[str]) -> dict[str, TaskRow]:
        """Find those of the tasks that still exist."""
        sql = f"SELECT {_ROW_COLUMNS} FROM tasks WHERE task_id {_IN_LIST}"
        found = self._database.execute(sql, [json.dumps([*task_ids])])
        return {row["task_id"]: TaskRow(**_fields(row)) for row in found}

    def followers(self, task_ids: Collection[str]) -> list[TaskRow]:
        sql = (
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE coalesce(depends_on, review_of) IS NOT NULL "
            f"AND (review_of {_IN_LIST} "
            f"OR EXISTS (SELECT 1 FROM json_each(depends_on) WHERE value {_IN_LIST}))"
        )
        return [TaskRow(**_fields(row)) for row in self._database.execute(sql, [json.dumps([*task_ids])] * 2)]

    def let_down(self) -> list[str]:
        """List the tasks that are blocked because one that they wait for did not complete."""
        sql = "SELECT task_id FROM tasks WHERE blocked_reason = 'dependency_failed' ORDER BY number"
        return [row[0] for row in self._database.execute(sql)]

    def images_in_use(self) -> set[str]:
        sql = (
            "SELECT atom FROM (SELECT options AS record FROM runs UNION ALL SELECT evidence FROM runs "
            "UNION ALL SELECT waiting_messages FROM tasks UNION ALL SELECT card FROM tasks), "
            "json_tree(record) WHERE instr(record, '\"images\":[\"') AND path LIKE '%.images'"
        )
        return {row[0] for row in self._database.execute(sql)}

    def next_scheduled(self) -> TaskRow | None:
        row = self._database.execute(
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE status = 'pending' AND due_at IS NOT NULL "
            "ORDER BY due_at LIMIT 1"
        ).fetchone()
        return row and TaskRow(**_fields(row))

    def done_with(self, before: str, limit: int, but: Collection[str]) -> list[str]:
        """List tasks that ended before then, with no review, worktree or sign-off outstanding."""
        rows = self._database.execute(
            f"SELECT task_id FROM tasks WHERE updated_at < ? AND NOT status {_IN_LIST} "
            f"AND review_pending IS NULL AND worktree IS NULL AND NOT task_id {_IN_LIST} "
            "AND NOT (landing IS 'unapplied' AND coalesce(changed_files, '[]') != '[]') "
            "AND coalesce(stage, 'verified') = 'verified' LIMIT ?",
            [before, json.dumps(UNFINISHED), json.dumps([*but]), limit],
        )
        return [row[0] for row in rows]

    def racing(self) -> list[str]:
        return [row[0] for row in self._database.execute("SELECT task_id FROM tasks WHERE race = 'running'")]

    def operations_under_way(self) -> list[str]:
        return [
            row[0]
            for row in self._database.execute("SELECT task_id FROM tasks WHERE landing_after IS NOT NULL")
        ]

    def unfinished_or_unapplied(self) -> list[TaskRow]:
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS} FROM tasks WHERE status {_IN_LIST} "
            "OR number IN (SELECT number FROM tasks WHERE review_pending IS NOT NULL) "
            "OR number IN (SELECT number FROM tasks WHERE landing = 'unapplied' "
            "AND (worktree IS NOT NULL OR changed_files != '[]'))",
            [json.dumps(UNFINISHED)],
        )
        return [TaskRow(**_fields(row)) for row in rows]

    def lane_conversation(self, lane: str | None) -> str | None:
        row = self._database.execute("SELECT conversation FROM lanes WHERE lane = ?", [lane]).fetchone()
        return row[0] if row else None

    def events(self, task_id: str, after: int, limit: int, *, with_progress: bool = True) -> list[Event]:
        rows = self._database.execute(
            "SELECT * FROM events WHERE task_id = ? AND seq > ? AND (? OR type != 'progress') "
            "ORDER BY seq LIMIT ?",
            [task_id, after, with_progress, limit],
        )
        return [Event(**{**row, "task_id": None}) for row in rows]

    def group_events(self, group_id: str, after: int, limit: int, *, with_progress: bool) -> list[Event]:
        rows = self._database.execute(
            "SELECT events.* FROM tasks JOIN events USING (task_id) WHERE group_id = ? AND position > ? "
            "AND (? OR type != 'progress') ORDER BY position LIMIT ?",
            [group_id, after, with_progress, limit],
        )
        return [Event(**{**row, "seq": row["position"]}) for row in rows]

    def last_seq(self, task_id: str) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM events WHERE task_id = ?"
        return int(self._database.execute(sql, [task_id]).fetchone()[0])

    def last_position(self) -> int:
        sql = "SELECT position FROM events ORDER BY position DESC LIMIT 1"
        return next((int(row[0]) for row in self._database.execute(sql)), 0)

    def changes(self, after: int, limit: int) -> list[Change]:
        rows = self._database.execute(
            f"SELECT {_ROW_COLUMNS}, position, seq, at, type, verdict, "
            "events.status AS event_status, events.summary AS event_summary "
            "FROM events JOIN tasks USING (task_id) WHERE position > ? ORDER BY position LIMIT ?",
            [after, limit],
        )
        return [
            Change(
                seq=row["position"],
                event=Event(
                    **{**row, "status": row["event_status"], "summary": row["event_summary"], "task_id": None}
                ),
                task=TaskRow(**_fields(row)),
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

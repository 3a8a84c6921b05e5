"""Writing a planned task's record into `.delegate/`, for people to read. The database is the truth."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.runs.handoff import as_json, write_text
from deputize.storage.reader import Reader
from deputize.tasks.model import Status
from deputize.tasks.options import FOLDER, session_folder
from deputize.tasks.queries import TaskQuery

log = logging.getLogger(__name__)

_MOST_EVENTS = 100_000
_TASKS_LISTED = 500


class TaskFiles:
    """Writes in a thread of its own, with its own connection, so that the event loop never waits."""

    def __init__(self, database: Path) -> None:
        self._database, self._thread = database, ThreadPoolExecutor(1, "task-files")
        self._latest: dict[str, asyncio.Future[None]] = {}

    def refresh(self, task_id: str, redact: Callable[[str], str]) -> None:
        def forget(done: asyncio.Future[None]) -> None:
            if self._latest.get(task_id) is done:
                del self._latest[task_id]

        self._latest[task_id] = asyncio.wrap_future(self._thread.submit(self._write, task_id, redact))
        self._latest[task_id].add_done_callback(forget)

    async def written(self, task_id: str | None = None) -> None:
        """Wait until that task's files, or every task's, show all that has been recorded."""
        if pending := [job for name, job in self._latest.items() if task_id in (None, name)]:
            await asyncio.wait(pending)

    def _write(self, task_id: str, redact: Callable[[str], str]) -> None:
        try:
            with closing(sqlite3.connect(self._database)) as database:
                database.row_factory = sqlite3.Row
                cwd, files = _contents(Reader(database), task_id)
            for path, text in files.items():
                write_text(cwd, path, redact(text))
        except (OSError, DeputizeError, sqlite3.Error) as error:
            log.warning("The files of task %s were not written: %s", task_id, error)


def _contents(reader: Reader, task_id: str) -> tuple[Path, dict[Path, str]]:
    task = reader.require(task_id)
    cwd, folder = Path(task.cwd), session_folder(task.cwd, task_id)
    if task.status is Status.RUNNING or not (folder / "assignment.md").exists():
        return cwd, {}
    events = (
        json.dumps(each.to_json(), ensure_ascii=False) for each in reader.events(task_id, 0, _MOST_EVENTS)
    )
    for_people = {
        "commandsRun": reader.commands_run(task_id),
        "sessionId": reader.runs(task_id)[-1].conversation,
    }
    listed = reader.page(TaskQuery(cwd=task.cwd, limit=_TASKS_LISTED)).tasks
    files = {
        folder / "events.jsonl": "".join(f"{line}\n" for line in events),
        folder / "result.json": as_json(task.to_json() | for_people),
        cwd / FOLDER / "tasks.json": as_json({"format": 1, "tasks": [each.to_json() for each in listed]}),
    }
    if (
        task.result_text is not None
        and (folder / "handoff").is_dir()
        and not (folder / "handoff.md").exists()
    ):
        files[folder / "handoff.md"] = (
            f"The worker wrote no handoff. Its last message:\n\n{task.result_text}\n"
        )
    return cwd, files

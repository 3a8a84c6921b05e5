"""Tasks that start once, later. One whose time passed unseen is missed, never run late."""

import logging
from datetime import UTC, datetime, timedelta

from deputize.errors import DeputizeError
from deputize.records import as_text, local_time
from deputize.runs.environment import Environment
from deputize.tasks.admission import Admission
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import BlockedReason, NewTask, Status, Task, TaskRow
from deputize.tasks.queue import Queue
from deputize.tasks.run_records import Ending

log = logging.getLogger(__name__)

_LOOK_SECONDS = 20.0
"""Timers stand still while a laptop sleeps, and the clock does not."""
_TIMETABLE = "timetable"
"""Awaited in place of a task's id, so that no task's progress wakes it."""
_LATENESS = timedelta(minutes=2)


class Scheduled:
    def __init__(self, lifecycle: Lifecycle, queue: Queue, admission: Admission) -> None:
        self._lifecycle, self._reader, self._queue, self._admission = (
            lifecycle,
            lifecycle.reader,
            queue,
            admission,
        )

    def add(self, new: NewTask, due: datetime, coordinator: str, caller_env: Environment) -> Task:
        new = self._admission.checked(new, caller_env)
        task = self._admission.draft(new, coordinator, caller_env, due_at=as_text(due))
        self._lifecycle.writer.changes.wake(_TIMETABLE)
        return task

    async def keep_time(self, switched_on: datetime) -> None:
        while not self._queue.is_closed:
            try:
                seconds = self.start_what_is_due(datetime.now(UTC), switched_on)
            except DeputizeError as error:
                log.warning("A scheduled task could not be recorded: %s", error)
                seconds = _LOOK_SECONDS
            await self._lifecycle.writer.changes.wait(_TIMETABLE, seconds)

    def start_what_is_due(self, now: datetime, switched_on: datetime) -> float:
        """Return the seconds until it should look again."""
        while task := self._reader.next_scheduled():
            due = datetime.fromisoformat(task.due_at or "")
            if due > now:
                return min((due - now).total_seconds(), _LOOK_SECONDS)
            if due < switched_on:
                self._miss(task, "The service was off.")
            elif due < now - _LATENESS:
                self._miss(task, "The computer was asleep.")
            else:
                whole = self._reader.require(task.task_id, with_prompt=True)
                try:
                    self._admission.send(whole, whole.prompt or "", {}, is_brief=True)
                except DeputizeError as error:
                    self._miss(task, str(error))
        return _LOOK_SECONDS

    def _miss(self, task: TaskRow, why: str) -> None:
        text = f"It was due at {local_time(task.due_at or '')}, and did not start. {why}"
        self._lifecycle.end(task.task_id, Ending(Status.BLOCKED, text, BlockedReason.MISSED))

"""Tasks that start once, later. One whose time passed unseen is missed, never run late."""

import logging
from datetime import UTC, datetime, timedelta

from deputize.errors import DeputizeError
from deputize.records import as_text, local_time
from deputize.tasks.database import explained
from deputize.tasks.engine import Engine
from deputize.tasks.model import BlockedReason, NewTask, Task, TaskRow
from deputize.tasks.outfitter import Environment

log = logging.getLogger(__name__)

_LOOK_SECONDS = 20.0
"""Timers stand still while a laptop sleeps, and the clock does not."""
_TIMETABLE = "timetable"
"""Awaited in place of a task's id, so that no task's progress wakes it."""
_LATENESS = timedelta(minutes=2)


def schedule(engine: Engine, new: NewTask, due: datetime, coordinator: str, callers: Environment) -> Task:
    task = engine.draft(engine.checked(new, callers), coordinator, callers, due_at=as_text(due))
    engine.ledger.wake(_TIMETABLE)
    return task


async def keep_time(engine: Engine, switched_on: datetime) -> None:
    while not engine.is_closed:
        try:
            with explained(engine.home.database):
                seconds = start_what_is_due(engine, datetime.now(UTC), switched_on)
        except DeputizeError as error:
            log.warning("A scheduled task could not be recorded: %s", error)
            seconds = _LOOK_SECONDS
        await engine.ledger.changed(_TIMETABLE, seconds)


def start_what_is_due(engine: Engine, now: datetime, switched_on: datetime) -> float:
    """Returns the seconds until it should look again."""
    while task := engine.store.next_scheduled():
        due = datetime.fromisoformat(task.due_at or "")
        if due > now:
            return min((due - now).total_seconds(), _LOOK_SECONDS)
        if due < switched_on:
            _miss(engine, task, "The service was off.")
        elif due < now - _LATENESS:
            _miss(engine, task, "The computer was asleep.")
        else:
            _start(engine, task)
    return _LOOK_SECONDS


def _start(engine: Engine, task: TaskRow) -> None:
    (run,) = engine.store.runs(task.task_id)
    new = NewTask(agent=task.target_agent, prompt=run.prompt, directory=task.cwd, terms=run.terms)
    try:
        engine.release(task.task_id, new, {})
    except DeputizeError as error:
        _miss(engine, task, str(error))


def _miss(engine: Engine, task: TaskRow, why: str) -> None:
    text = f"It was due at {local_time(task.due_at or '')}, and did not start. {why}"
    engine.ledger.block(task.task_id, BlockedReason.MISSED, text)

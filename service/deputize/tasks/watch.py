"""Waiting for a task to have news."""

import time
from collections.abc import Awaitable, Callable

from deputize.tasks.engine import Engine
from deputize.tasks.model import EVENTS_PER_REPLY, News, Outcome, Task, Watch

_PROGRESS_SECONDS = 8.0
"""The longest silence towards a waiting caller. The contract promises 10."""


async def wait_for_news(
    engine: Engine,
    task_id: str,
    watch: Watch,
    seconds: float,
    still_waiting: Callable[[Task], Awaitable[None]] | None = None,
) -> News:
    """Judged on the task as it is now, never on replayed events."""
    deadline = time.monotonic() + seconds
    while True:
        task = engine.store.require(task_id)
        outcome = _outcome(engine, task, watch)
        if outcome or engine.is_closed or time.monotonic() >= deadline:
            break
        seen = engine.store.last_seq(task_id)
        if still_waiting:
            await still_waiting(task)
        if engine.store.last_seq(task_id) == seen and not engine.is_closed:  # Nothing happened meanwhile.
            await engine.ledger.changed(task_id, min(_PROGRESS_SECONDS, deadline - time.monotonic()))
    events = engine.store.events(
        task_id, watch.after_seq, EVENTS_PER_REPLY, with_progress=watch.include_progress
    )
    next_after_seq = events[-1].seq if len(events) == EVENTS_PER_REPLY else engine.store.last_seq(task_id)
    return News(status=outcome or Outcome.TIMEOUT, task=task, events=events, next_after_seq=next_after_seq)


def _outcome(engine: Engine, task: Task, watch: Watch) -> Outcome | None:
    if task.status.is_terminal:
        return Outcome.TERMINAL
    if task.status.needs_attention:
        return Outcome.ATTENTION_REQUIRED
    if watch.mode == "next_event" and engine.store.events(
        task.task_id, watch.after_seq, 1, with_progress=watch.include_progress
    ):
        return Outcome.EVENT
    return None

"""Waiting for a task or group to have news. It is judged as it is now, never on replayed events."""

import time
from collections.abc import Awaitable, Callable, Sequence

from deputize.tasks.engine import Engine
from deputize.tasks.model import AT_WORK, Event, TaskRow
from deputize.tasks.queries import EVENTS_PER_REPLY, News, Outcome, Watch

_PROGRESS_SECONDS = 8.0
"""The longest silence towards a waiting caller. The contract promises 10."""

StillWaiting = Callable[[Sequence[TaskRow]], Awaitable[None]]


def outcome_of(tasks: Sequence[TaskRow]) -> Outcome | None:
    # While a race is open, an entry whose checks failed is merely behind.
    is_open_race = any(task.race and task.status in AT_WORK for task in tasks)
    if any(task.needs_attention and not (is_open_race and task.review_pending) for task in tasks):
        return Outcome.ATTENTION_REQUIRED
    return Outcome.TERMINAL if all(task.is_settled for task in tasks) else None


async def wait_for_news(
    engine: Engine,
    watched: str,
    watch: Watch,
    seconds: float,
    still_waiting: StillWaiting | None = None,
    *,
    is_group: bool = False,
) -> News:
    store, deadline = engine.store, time.monotonic() + seconds
    last = store.last_position if is_group else lambda: store.last_seq(watched)

    def events(limit: int) -> list[Event]:
        read = store.group_events if is_group else store.events
        return read(watched, watch.after_seq, limit, with_progress=watch.include_progress)

    while True:
        task = None if is_group else store.require(watched)
        tasks = [task] if task else store.members(watched)
        outcome = outcome_of(tasks) or (Outcome.EVENT if watch.mode == "next_event" and events(1) else None)
        if outcome or engine.is_closed or time.monotonic() >= deadline:
            break
        seen = last()
        if still_waiting:
            await still_waiting(tasks)
        if last() == seen and not engine.is_closed:  # Nothing happened meanwhile.
            await engine.ledger.changed(
                None if is_group else watched, min(_PROGRESS_SECONDS, deadline - time.monotonic())
            )
    page = events(EVENTS_PER_REPLY)
    return News(
        status=outcome or Outcome.TIMEOUT,
        task=task,
        tasks=None if task else tasks,
        events=page,
        next_after_seq=page[-1].seq if len(page) == EVENTS_PER_REPLY else last(),
    )

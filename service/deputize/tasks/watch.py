"""Waiting for a task or group to have news. It is judged as it is now, never on replayed events."""

import time
from collections.abc import Awaitable, Callable, Sequence

from deputize.storage.reader import Reader
from deputize.storage.writer import Writer
from deputize.tasks.model import AT_WORK, Event, TaskRow
from deputize.tasks.queries import EVENTS_PER_REPLY, News, Outcome, Watch
from deputize.tasks.queue import Queue

_PROGRESS_SECONDS = 8.0
"""The longest silence towards a waiting caller. The contract promises 10."""

StillWaiting = Callable[[Sequence[TaskRow]], Awaitable[None]]


def outcome_of(tasks: Sequence[TaskRow]) -> Outcome | None:
    # While a race is open, an entry whose checks failed is merely behind.
    is_open_race = any(task.race and task.status in AT_WORK for task in tasks)
    if any(task.needs_attention and not (is_open_race and task.review_pending) for task in tasks):
        return Outcome.ATTENTION_REQUIRED
    return Outcome.TERMINAL if all(task.is_settled for task in tasks) else None


class Watches:
    def __init__(self, reader: Reader, writer: Writer, queue: Queue) -> None:
        self._reader, self._writer, self._queue = reader, writer, queue

    @property
    def is_closed(self) -> bool:
        return self._queue.is_closed

    @property
    def removed(self) -> tuple[str, ...]:
        """The latest tasks to be deleted."""
        return self._writer.removed

    async def change(self, task_id: str | None, seconds: float) -> None:
        """Wait until that task changes, or any task if None, but no longer than `seconds`."""
        await self._writer.changes.wait(task_id, seconds)

    async def files_written(self, task_id: str | None = None) -> None:
        """Wait until `.delegate/` shows what has been recorded."""
        await self._queue.files.written(task_id)

    async def news(
        self,
        watched: str,
        watch: Watch,
        seconds: float,
        still_waiting: StillWaiting | None = None,
        *,
        is_group: bool = False,
    ) -> News:
        """Wait until a task or group ends, needs attention or has the events that are asked for."""
        reader, deadline, task_id = self._reader, time.monotonic() + seconds, None if is_group else watched
        last = reader.last_position if is_group else lambda: reader.last_seq(watched)

        def events(limit: int) -> list[Event]:
            read = reader.group_events if is_group else reader.events
            return read(watched, watch.after_seq, limit, with_progress=watch.include_progress)

        while True:
            await self.files_written(watched)
            task = reader.require(task_id) if task_id else None
            tasks = [task] if task else reader.members(watched)
            outcome = outcome_of(tasks) or (
                Outcome.EVENT if watch.mode == "next_event" and events(1) else None
            )
            if outcome or self.is_closed or time.monotonic() >= deadline:
                break
            seen = last()
            if still_waiting:
                await still_waiting(tasks)
            if last() == seen and not self.is_closed:  # Nothing happened meanwhile.
                await self.change(task_id, min(_PROGRESS_SECONDS, deadline - time.monotonic()))
        page = events(EVENTS_PER_REPLY)
        return News(
            status=outcome or Outcome.TIMEOUT,
            task=task,
            tasks=None if task else tasks,
            events=page,
            next_after_seq=page[-1].seq if len(page) == EVENTS_PER_REPLY else last(),
        )

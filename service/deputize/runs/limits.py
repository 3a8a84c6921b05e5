"""Stopping a worker that has fallen silent."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deputize.runs.events import Emit, Silence
from deputize.system.settings import Settings
from deputize.tasks.model import BlockedReason, Ending, Status

_LONGEST_TICK_SECONDS = 5.0


class StallTimer:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._stuck_after, self._stop_after = settings.stuck_after_seconds, settings.stop_silent_after_seconds
        self._emit = emit
        self._silence = 0.0
        self._pauses = 0

    def reset(self) -> None:
        was_stuck, self._silence = self._silence >= self._stuck_after, 0
        if was_stuck:
            self._emit(Silence("The worker is active again.", is_stuck=False))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pause the timer while the service or a person, not the worker, is busy."""
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    async def watch(self, work: asyncio.Future[str], stop: Callable[[Ending], None]) -> None:
        """Return once the work is done. It counts in ticks, so a laptop's sleep adds one at most."""
        tick = min(_LONGEST_TICK_SECONDS, self._stuck_after / 4, self._stop_after / 4)
        while not (await asyncio.wait([work], timeout=tick))[0]:
            if self._pauses:
                continue
            self._silence += tick
            silence = f"The worker has been silent for {self._silence:.0f} s"
            if self._silence >= self._stop_after:
                stop(Ending(Status.BLOCKED, f"{silence}, so it was stopped.", BlockedReason.STALLED))
            elif self._silence - tick < self._stuck_after <= self._silence:
                self._emit(Silence(f"{silence}.", is_stuck=True))

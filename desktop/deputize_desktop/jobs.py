"""Work that runs beside the window, and ends with it."""

import asyncio
from collections.abc import Coroutine

_CANCEL_AGAIN_SECONDS = 2.0


class Jobs:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        job = asyncio.ensure_future(work)
        self._running.add(job)
        job.add_done_callback(self._running.discard)
        return job

    async def close(self) -> None:
        # Again and again: a cancel that meets the HTTP client's own, as it connects, is swallowed.
        while self._running:
            for job in self._running:
                job.cancel()
            await asyncio.wait(self._running, timeout=_CANCEL_AGAIN_SECONDS)

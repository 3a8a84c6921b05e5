"""Work that runs beside the window, and ends with it."""

import asyncio
from collections.abc import Coroutine


class Jobs:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def spawn(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None] | None":
        if self._is_closed:  # Qt's timers and events outlive the loop.
            work.close()
            return None
        job = asyncio.ensure_future(work)
        self._running.add(job)
        job.add_done_callback(self._running.discard)
        return job

    async def close(self) -> None:
        self._is_closed = True
        while self._running:
            for job in self._running:
                job.cancel()
            await asyncio.wait(self._running, timeout=1)

"""Waiting for a task to change."""

import asyncio
from contextlib import suppress


class ChangeSignal:
    def __init__(self) -> None:
        self._waiters: dict[asyncio.Event, str | None] = {}

    async def wait(self, task_id: str | None, seconds: float) -> None:
        """Wait until that task changes, or any task if None, but no longer than `seconds`."""
        signal = asyncio.Event()
        self._waiters[signal] = task_id
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await signal.wait()
        finally:
            del self._waiters[signal]

    def wake(self, task_id: str | None = None) -> None:
        for signal, awaited in self._waiters.items():
            if task_id is None or awaited in (None, task_id):
                signal.set()

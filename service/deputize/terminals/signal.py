"""Waking whoever waits for a change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


class Signal:
    """Wakes all who wait, and counts."""

    def __init__(self) -> None:
        self.count = 0
        self._event = asyncio.Event()

    def send(self) -> None:
        self.count += 1
        self._event.set()
        self._event = asyncio.Event()

    async def until(self, condition: Callable[[], bool], seconds: float | None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._event.wait()
                return True
        return False

"""The processor time and memory that workers' process trees take."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Load(NamedTuple):
    percent: float | None
    """Of one core. None at first sight."""
    memory: int


class LoadMeter:
    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}
        self._at = 0.0

    def measure(self, roots: Iterable[int]) -> dict[int, Load]:
        """Since the last call. It reads the process table, so call it off the UI thread."""
        now, seconds, loads = time.monotonic(), {}, {}
        for root in roots:
            used, memory = 0.0, 0
            with suppress(psutil.Error, OSError):
                top = psutil.Process(root)
                for process in (top, *top.children(recursive=True)):
                    with suppress(psutil.Error, OSError):
                        used += sum(process.cpu_times()[:4])
                        memory += process.memory_info().rss
            before, seconds[root] = self._seconds.get(root), used
            percent = None if before is None else max(0, 100 * (used - before) / max(now - self._at, 0.001))
            loads[root] = Load(percent, memory)
        self._seconds, self._at = seconds, now
        return loads

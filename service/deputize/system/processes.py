"""Naming a process so that a reused PID is never mistaken for it, and ending processes."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import psutil

T = TypeVar("T")

SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "cmd", "powershell", "pwsh"}

_EXIT_POLL_SECONDS = 0.01
_KILL_SECONDS = 5.0
"""How long a killed process may take to go. One stuck in the kernel is given up on."""


class ProcessId(NamedTuple):
    pid: int
    started: float
    """Comparable between processes of one machine; not a date on every system."""

    @classmethod
    def of(cls, process: psutil.Process) -> "ProcessId":
        if sys.platform in ("linux", "darwin"):
            # Here `create_time()` moves when the clock is set, as after a laptop's sleep.
            return cls(process.pid, process._proc.create_time(monotonic=True))  # type: ignore[attr-defined]
        return cls(process.pid, process.create_time())

    def find(self) -> psutil.Process | None:
        """The process, if it is still this one and has not exited."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            with process.oneshot():  # The bridge asks before every message.
                if ProcessId.of(process) == self and not _is_a_zombie(process):
                    return process
        return None

    def is_alive(self) -> bool:
        return self.find() is not None


def has_exited(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or _is_a_zombie(process)
    except psutil.NoSuchProcess:
        return True


def _is_a_zombie(process: psutil.Process) -> bool:
    # Windows has none, and `status()` there reads the whole process table.
    return sys.platform != "win32" and process.status() == psutil.STATUS_ZOMBIE


def ancestors(pid: int) -> Iterator[psutil.Process]:
    """Yield the parent, then its parent, and so on. One that is gone ends it, even if its PID is reused."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid).parent()
        while parent is not None:
            yield parent
            parent = parent.parent()


def nearest_root(pid: int, roots: Mapping[int, T]) -> T | None:
    """What `roots` has for this process, or else for its nearest ancestor."""
    line = [pid, *(process.pid for process in ancestors(pid))] if roots else []
    return next((roots[each] for each in line if each in roots), None)


def terminate(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()


def end_processes(
    find: Callable[[], Iterable[psutil.Process]],
    grace_seconds: float,
    ask: Callable[[Sequence[psutil.Process]], None] = terminate,
) -> None:
    """Ask what `find` returns to stop, then force it. It is asked again, as they may be forking."""
    asked: set[psutil.Process] = set()
    force_at = time.monotonic() + grace_seconds
    while time.monotonic() < force_at + _KILL_SECONDS:
        remaining = [process for process in find() if not has_exited(process)]
        if not remaining:
            return
        if time.monotonic() >= force_at:
            for process in remaining:
                with suppress(psutil.Error):
                    process.kill()
        elif not_yet_asked := [process for process in remaining if process not in asked]:
            ask(not_yet_asked)
        asked.update(remaining)
        time.sleep(_EXIT_POLL_SECONDS)

"""The asyncio loop that runs inside Qt's."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import qasync

_SWITCH_SECONDS = 0.0002
_MOST_THREADS = 10


class EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync's loop. It refuses the `context` that Python 3.15 passes, and would then read no socket."""

    def __init__(self, application: object) -> None:
        super().__init__(application)
        self.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))  # qasync's starts all of them at once.
        # Calls into Qt give up the GIL, and each would then wait 5 ms for a busy thread.
        sys.setswitchinterval(_SWITCH_SECONDS)

    def _add_reader(
        self, fd: int, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> None:
        super()._add_reader(fd, callback, *args)

    def _add_writer(
        self, fd: int, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> None:
        super()._add_writer(fd, callback, *args)

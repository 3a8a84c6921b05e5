"""The asyncio loop that runs inside Qt's."""

from collections.abc import Callable
from contextvars import Context

import qasync


class EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync's loop. It refuses the `context` that Python 3.15 passes, and would then read no socket."""

    def _add_reader(
        self, fd: int, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> None:
        super()._add_reader(fd, callback, *args)

    def _add_writer(
        self, fd: int, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> None:
        super()._add_writer(fd, callback, *args)

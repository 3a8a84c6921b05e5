"""Doing something once for a burst of reasons."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


class Delayed(QTimer):
    """Calls `act` after a delay. `start` begins the delay afresh, and `soon` leaves one that has begun."""

    def __init__(self, parent: QObject, milliseconds: int, act: Callable[[], object]) -> None:
        super().__init__(parent, singleShot=True, interval=milliseconds)
        self.timeout.connect(act)

    def soon(self, *_: object) -> None:
        if not self.isActive():
            self.start()

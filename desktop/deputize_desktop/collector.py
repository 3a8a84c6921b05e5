"""Keeps Python's collection of cycles on the UI thread."""

import gc

from PySide6.QtCore import QObject, QTimer

_LOOK_MILLISECONDS = 1000


class Collector(QObject):
    """Left to itself, Python collects on whichever thread allocates next. A Qt object that is destroyed on
    another thread than its own leaves its timers and events behind, and they later crash the process."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [generation for generation, (count, most) in enumerate(counts) if count > most]
        if 0 in due:
            gc.collect(due[-1])

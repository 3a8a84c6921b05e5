"""One app for each home. An OS lock decides, and a second launch knocks by leaving an empty folder."""

from contextlib import suppress

import filelock
from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from deputize.system.home import Home


class Instance(QObject):
    knocked = Signal()

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._lock = filelock.FileLock(home.data_dir / "app.lock", blocking=False)
        self._knock = home.data_dir / "app.knock"

    def claim(self) -> bool:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            return False
        self._answer()  # One left over from an earlier run, which nobody is listening for yet.
        QFileSystemWatcher([str(self._knock.parent)], self).directoryChanged.connect(self._answer)
        return True

    def knock(self) -> None:
        self._knock.mkdir(exist_ok=True)  # Unlike a file, it is never open, so Windows can remove it at once.

    def _answer(self) -> None:
        with suppress(OSError):
            self._knock.rmdir()
            self.knocked.emit()

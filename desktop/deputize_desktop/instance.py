"""One app for each home. An OS lock decides, and a second launch knocks by writing to a file."""

import filelock
from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from deputize.system.home import Home
from deputize_desktop.preferences import app_folder


class Instance(QObject):
    knocked = Signal()

    def __init__(self, home: Home) -> None:
        super().__init__()
        folder = app_folder(home)
        folder.mkdir(exist_ok=True)
        self._lock, self._door = filelock.FileLock(folder / "lock", blocking=False), folder / "knock"

    def claim(self) -> bool:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            return False
        self._door.write_bytes(b"")
        QFileSystemWatcher([str(self._door)], self).fileChanged.connect(self.knocked)
        return True

    def knock(self) -> None:
        with self._door.open("ab") as door:
            door.write(b".")

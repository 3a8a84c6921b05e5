"""Fetches a task's diff a batch of files at a time, since one reply is bounded."""

import asyncio
from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from deputize.api.client import Client
from deputize.api.reading import ReadingClient
from deputize.errors import DeputizeError
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.review.patch import CUT, FileChange, split_files

_FILES_AT_ONCE = 500
_FEW = 50
"""So few are fetched in one go. Of more, the one in view comes first, alone."""


class Changes(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, connection: Connection) -> None:
        super().__init__(parent)
        self._connection = connection
        self.files: dict[str, FileChange] = {}
        self.problem: DeputizeError | None = None
        self.wanted = ""
        """The path to fetch next."""

    def load(self, task_id: str, paths: Sequence[str]) -> None:
        self.files = files = {path: FileChange(path) for path in sorted(paths)}
        self.problem = None

        async def loading(client: Client) -> None:
            batch = _FILES_AT_ONCE
            while self.files is files and isValid(self):
                if not (missing := [path for path, file in files.items() if file.patch is None]):
                    return
                is_urgent = len(missing) > _FEW and self.wanted in files and files[self.wanted].patch is None
                asked = [self.wanted] if is_urgent else missing[:batch]
                parts = await asyncio.to_thread(split_files, await ReadingClient(client).diff(task_id, asked))
                batch = _FILES_AT_ONCE if _take(files, asked, parts) else 1
                if self.files is files and isValid(self):
                    self.arrived.emit()

        def fail(error: DeputizeError) -> None:
            if self.files is files and isValid(self):
                self.problem = error
                self.arrived.emit()

        if files:
            self._connection.ask(loading, lambda _: None, fail)


def _take(files: dict[str, FileChange], asked: Sequence[str], parts: list[tuple[str, str]]) -> bool:
    """Give each file its part of a reply, and say whether any is now complete."""
    is_cut = bool(parts) and parts[-1][1].rstrip("\n").rpartition("\n")[2].startswith(CUT)
    if is_cut and len(asked) > 1:  # The file in which it was cut is asked for again.
        parts = [part for part in parts if part[0] != parts[-1][0]]
    for path in dict(parts):
        files[path] = FileChange(path)
    for path, patch in parts:
        files[path].add(patch)
    for path in () if is_cut and len(asked) > 1 else asked:
        if path in files and files[path].patch is None:
            files[path].patch = ""
    for source in {files[path].source for path, _ in parts} - dict(parts).keys():
        files.pop(source, None)
    return bool(parts) or not is_cut

"""Notices the secret files that are made or replaced during a run. No mount covers those."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from deputize.policy.secrets import may_be_secret, names_a_secret_file

_MOST_FILES = 500


class Arrivals:
    """It looks only in the folders that it is given, as a walk before each command would be slow."""

    def __init__(self) -> None:
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._folders: set[Path] = set()

    def watch(self, files: Iterable[Path], folders: Iterable[Path] = ()) -> None:
        self._stamps = {file: _stamp(file) for file in files} | self._stamps
        self._folders.update(folders)

    def take(self) -> list[Path]:
        """Give those that are new or changed since the last call. It blocks."""
        files = list(self._stamps)[:_MOST_FILES]
        for folder in self._folders:
            with suppress(OSError):
                names = filter(may_be_secret, os.listdir(folder))  # noqa: PTH208
                files += (folder / name for name in names if names_a_secret_file(name))
        stamps = {file: _stamp(file) for file in files}
        changed = [file for file, stamp in stamps.items() if stamp and stamp != self._stamps.get(file)]
        self._stamps = self._stamps | stamps
        return changed


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_ino, status.st_mtime_ns
    return None

"""The files under one folder, reached without following any link."""

import io
import os
import shutil
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deputize.repos.names import join
from deputize.repos.versions import MAX_LOADED_BYTES, Blobs, Version, identify

SETTLED_NS = 2 * 10**9
"""The coarsest file times in use. An edit this soon after another may leave the same ones."""
_JUNCTION = 0xA0000003
_SMALL_BYTES = 256 * 1024
# Windows makes up an executable bit from the file's name.
_REAL_BITS = 0o666 if os.name == "nt" else 0o777
# A file may have become a link or a pipe since it was examined.
CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def is_file(status: os.stat_result) -> bool:
    """Or a symbolic link, which git treats as one."""
    return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)


def is_folder(status: os.stat_result) -> bool:
    """Not a Windows junction, which leads elsewhere as a link does."""
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def version_of(path: Path, keep: Blobs | None = None, *, durably: bool = True) -> Version | None:
    """None for anything but a file or a link."""
    if not (status := status_of(path)) or not is_file(status):
        return None
    source, size = _open(path, status)
    mode = stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else stat.S_IFREG | status.st_mode & _REAL_BITS
    with source:
        if keep:
            return keep.take(source, mode, size, durably=durably)
        return Version(mode, identify(source, size), size)


def content_of(path: Path) -> bytes | None:
    """None also if it is too large to load."""
    if not (status := status_of(path)) or not is_file(status) or status.st_size > MAX_LOADED_BYTES:
        return None
    with _open(path, status)[0] as source:
        return source.read()


def _open(path: Path, status: os.stat_result) -> tuple[BinaryIO, int]:
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(path))  # noqa: PTH115 (`Path` would tidy it)
        return io.BytesIO(target), len(target)
    return open(path, "rb", opener=lambda at, flags: os.open(at, flags | CAREFULLY)), status.st_size


def delete(path: Path) -> None:
    """Whatever is there, read-only or not. Of a link or a junction, only itself."""
    if not (status := status_of(path)):
        return
    if is_folder(status):
        if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
            path.chmod(stat.S_IRWXU)
        with suppress(OSError):
            shutil.rmtree(path)
            return
        for child in list(path.iterdir()):
            delete(child)
        path.rmdir()
        return
    try:
        path.unlink()
    except PermissionError:
        if not stat.S_ISREG(status.st_mode):
            raise
        path.chmod(stat.S_IWRITE)  # Windows.
        path.unlink()


def copy_file(source: str | Path, target: str | Path) -> None:
    """To a new file, with its mode and times, which build tools go by. A link is copied as a link."""
    status = os.lstat(source)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _SMALL_BYTES:
        shutil.copy2(source, target, follow_symlinks=False)
        return
    # Most are small, and for those `shutil` spends its time on checks.
    with open(source, "rb", 0) as old, open(target, "xb") as new:  # noqa: PTH123
        new.write(old.read())
    with suppress(PermissionError):  # Not every file system has modes.
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.chmod(target, stat.S_IMODE(status.st_mode))  # noqa: PTH101


class Disk:
    """One look: it remembers the folders that it has listed."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._names: dict[str, frozenset[str]] = {}

    def status(self, path: str) -> os.stat_result | None:
        """None also behind a link, and where only a name in another case exists."""
        folder, _, name = path.rpartition("/")
        names = self.names(folder)
        # On macOS, git composes the accents in a name and the file system may not.
        is_listed = name in names or unicodedata.normalize("NFD", name) in names
        return status_of(self.top / path) if is_listed else None

    def is_folder(self, path: str) -> bool:
        return not path or bool((status := self.status(path)) and is_folder(status))

    def names(self, folder: str) -> frozenset[str]:
        if folder not in self._names:
            self._names[folder] = frozenset()
            if self.is_folder(folder):
                with suppress(FileNotFoundError):
                    self._names[folder] = frozenset(os.listdir(self.top / folder))  # noqa: PTH208 (faster)
        return self._names[folder]

    def version(self, path: str, keep: Blobs | None = None, *, durably: bool = True) -> Version | None:
        return version_of(self.top / path, keep, durably=durably) if self.status(path) else None

    def below(self, folder: str) -> Iterator[str]:
        """Every file and folder in it."""
        for name in self.names(folder):
            yield (path := join(folder, name))
            yield from self.below(path)

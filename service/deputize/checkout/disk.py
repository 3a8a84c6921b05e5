"""Files on disk, reached without following any link."""

import errno
import hashlib
import io
import os
import shutil
import stat
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deputize.checkout.names import join
from deputize.limits import MIB

_JUNCTION = 0xA0000003
_SMALL_BYTES = 64 * 1024
_FICLONE = 0x40049409
# Windows makes up an executable bit from the file's name.
_REAL_BITS = 0o666 if os.name == "nt" else 0o777
_BINARY = getattr(os, "O_BINARY", 0)
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
_TAKES_DESCRIPTORS = {os.utime, os.chmod} <= os.supports_fd
# A file may have become a link or a pipe since it was examined.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def is_file(mode: int) -> bool:
    """Tell a file or a symbolic link, which git treats as one, from a folder, a pipe or a device."""
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def is_folder(status: os.stat_result) -> bool:
    """Tell a real folder from a Windows junction, which leads elsewhere as a link does."""
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def file_mode(mode: int) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(mode) else stat.S_IFREG | mode & _REAL_BITS


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def open_file(path: str | Path, mode: int) -> BinaryIO:
    """Open a file to read. The content of a link is its target."""
    if stat.S_ISLNK(mode):
        return io.BytesIO(os.fsencode(os.readlink(path)))  # noqa: PTH115 (`Path` would tidy it)
    return open(path, "rb", 0, opener=lambda at, flags: os.open(at, flags | _CAREFULLY))


def read_file(path: str | Path, mode: int, size: int) -> bytes:
    """Read a whole file whose size was just seen, in as few system calls as can be."""
    if not stat.S_ISLNK(mode):
        descriptor = os.open(path, _BINARY | _CAREFULLY)
        try:
            if len(content := os.read(descriptor, size + 1)) == size:
                return content
        finally:
            os.close(descriptor)
    with open_file(path, mode) as file:
        return file.read()


def below(top: Path, paths: Iterable[Path]) -> set[str]:
    """Give those of the absolute paths that lie below `top`, named from there."""
    return {path.relative_to(top).as_posix() for path in paths if top in path.parents}


def read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def object_id(content: bytes, kind: bytes = b"blob") -> str:
    digest = hashlib.sha1(b"%b %d\0" % (kind, len(content)), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def hash_file(path: str | Path, mode: int) -> str:
    """Give git's id for the content of a file of any size."""
    with open_file(path, mode) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
        while chunk := file.read(min(size + 1, MIB)):
            digest.update(chunk)
    return digest.hexdigest()


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def delete(path: Path) -> None:
    """Delete whatever is there, read-only or not. Of a link or a junction, only itself goes."""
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


def clone(source: str | Path, target: str | Path) -> None:
    """Copy content to a new file, sharing its blocks where the file system can (Btrfs, XFS, APFS)."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), open(source, "rb") as old, open(target, "wb") as new:  # noqa: PTH123
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return
    elif sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0:
            os.chmod(target, 0o600)  # noqa: PTH101 (the clone has the mode of its source)
            return
    shutil.copyfile(source, target)


def copy_file(
    source: str | Path, target: str | Path, status: os.stat_result | None = None
) -> tuple[os.stat_result, bytes | None]:
    """Copy to a new file, with the mode and the times, which build tools go by. A link stays a link.

    It gives the new file's status, and the content of a small one.
    """
    status, content = status or os.lstat(source), None
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target, os.path.isdir(source))  # noqa: PTH112, PTH115, PTH211
        return os.lstat(target), None
    if status.st_size > _SMALL_BYTES:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
        clone(source, target)
    else:  # Most are small, and for those a clone saves nothing.
        rest = content = read_file(source, status.st_mode, status.st_size)
        descriptor = os.open(target, _NEW_FILE, status.st_mode & 0o777 | 0o600)
        try:
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if _TAKES_DESCRIPTORS:
                return _make_like(descriptor, status), content
        finally:
            os.close(descriptor)
    return _make_like(target, status), content


def _make_like(file: int | str | Path, status: os.stat_result) -> os.stat_result:
    try:
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        if (found := os.stat(file)).st_mode == status.st_mode:  # noqa: PTH116
            return found
        os.chmod(file, stat.S_IMODE(status.st_mode))  # noqa: PTH101
    except PermissionError:  # Not every file system has modes.
        pass
    return os.stat(file)  # noqa: PTH116


def make_link(new: Path, place: Path, text: str, *, may_copy: bool = True) -> None:
    """Link `new` to `place` by `text`. Without the privilege, Windows gets a junction or a copy."""
    try:
        new.symlink_to(text, target_is_directory=place.is_dir())
    except OSError:
        if may_copy and place.is_file():
            copy_file(place.resolve(), new)
        elif sys.platform == "win32" and place.is_dir():
            import _winapi

            _winapi.CreateJunction(str(place), str(new))


def size_of(top: Path) -> int:
    """Add up the bytes of the files below a folder."""
    total = 0
    with suppress(OSError), os.scandir(top) as entries:
        for entry in entries:
            status = entry.stat(follow_symlinks=False)
            total += size_of(Path(entry.path)) if is_folder(status) else status.st_size
    return total


class Disk:
    """One look at the files below `top`. It remembers the folders that it has listed."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._names: dict[str, frozenset[str]] = {}
        self._spellings = {"": ""}
        self._by_lower_case: dict[str, dict[str, str]] = {}

    def status(self, path: str) -> os.stat_result | None:
        """Give None also behind a link, and where only a name in another case exists."""
        folder, _, name = path.rpartition("/")
        names = self.names(folder)
        # On macOS, git composes the accents in a name and the file system may not.
        is_listed = name in names or unicodedata.normalize("NFD", name) in names
        return status_of(self.top / path) if is_listed else None

    def spelling(self, path: str) -> str:
        """Give the path in the case that it has on disk, or as it is if it is not there."""
        above, _, name = path.rpartition("/")
        if above not in self._spellings:
            self._spellings[above] = self.spelling(above)
        names = self.names(folder := self._spellings[above])
        if name not in names:
            if folder not in self._by_lower_case:
                self._by_lower_case[folder] = {each.lower(): each for each in names}
            name = self._by_lower_case[folder].get(name.lower(), name)
        return join(folder, name)

    def is_folder(self, path: str) -> bool:
        return not path or bool((status := self.status(path)) and is_folder(status))

    def names(self, folder: str) -> frozenset[str]:
        if folder not in self._names:
            self._names[folder] = frozenset()
            if self.is_folder(folder):
                with suppress(FileNotFoundError):
                    self._names[folder] = frozenset(os.listdir(self.top / folder))  # noqa: PTH208 (faster)
        return self._names[folder]

    def below(self, folder: str) -> Iterator[str]:
        """Yield every file and folder in it."""
        for name in self.names(folder):
            yield (path := join(folder, name))
            yield from self.below(path)

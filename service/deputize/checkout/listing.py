"""What one folder holds, and on Linux whether anything in it has been written since it was listed."""

import ctypes
import os
import stat
import sys
import weakref
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from deputize.checkout.disk import is_folder
from deputize.system import change_times

Stamp = tuple[int, int, int, int]
_stamp_of = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns")
_links_of = attrgetter("st_nlink")

_IN_ANY_WRITE, _IN_ONLYDIR, _IN_MASK_ADD, _IN_ONESHOT = 0x3CE, 1 << 24, 1 << 29, 1 << 31
_LOCAL = {0xEF53, 0x9123683E, 0x58465342, 0x2FC12FC1, 0xF2F52010, 0x01021994, 0x794C7630}
"""ext4, Btrfs, XFS, ZFS, F2FS, tmpfs and overlayfs. On others, a writer may bypass this kernel."""
_SHARE_OF_WATCHES = 32
"""The user's editor draws on the same limit."""


class Listing(NamedTuple):
    files: dict[str, Stamp]
    folders: frozenset[str]
    has_hard_links: bool


def list_folder(path: str) -> Listing:
    """Look at each entry. Nearly all the time of a checkpoint goes here."""
    found = _statuses(path)
    folders = [(name, each) for name, each in found.items() if stat.S_ISDIR(each.st_mode)]
    for name, _ in folders:
        del found[name]
    stamps = dict(zip(found, map(_stamp_of, found.values()), strict=True))
    if sys.platform == "win32":
        times = change_times.change_times_in(path)
        stamps = {name: (*stamp[:3], times.get(name, 0)) for name, stamp in stamps.items()}
    return Listing(
        stamps,
        frozenset(name for name, each in folders if is_folder(each)),
        max(map(_links_of, found.values()), default=1) > 1,
    )


def stamp_of(file: Path, status: os.stat_result) -> Stamp:
    changed = status.st_ctime_ns
    if sys.platform == "win32":
        changed = change_times.change_time(str(file))
    return status.st_mode, status.st_size, status.st_mtime_ns, changed


def _statuses(path: str) -> dict[str, os.stat_result]:
    if os.scandir in os.supports_fd:  # Through a descriptor, each `stat` is a fifth faster.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            with suppress(FileNotFoundError):  # Then one has just gone.
                return {name: os.lstat(name, dir_fd=descriptor) for name in os.listdir(descriptor)}  # noqa: PTH208
        finally:
            os.close(descriptor)
    found = {}
    with os.scandir(path) as entries:  # On Windows, this has each status already.
        for entry in entries:
            with suppress(FileNotFoundError):
                found[entry.name] = entry.stat(follow_symlinks=False)
    return found


class Watches:
    """One-shot inotify watches. The first write in a folder ends its watch, so no event need be read."""

    def __init__(self) -> None:
        self.most, self._descriptor = 0, -1
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            with suppress(OSError):
                limit = int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes())
                if (descriptor := self._libc.inotify_init1(os.O_CLOEXEC)) >= 0:
                    self.most, self._descriptor = limit // _SHARE_OF_WATCHES, descriptor
                    weakref.finalize(self, os.close, descriptor)

    def number(self, folder: str) -> int | None:
        """Give a number that lasts until the folder is written in or replaced, if that can be told."""
        if sys.platform == "linux":
            path, system = os.fsencode(folder), (ctypes.c_ulong * 32)()
            if self._libc.statfs(path, system) == 0 and system[0] in _LOCAL:
                mask = ctypes.c_uint32(_IN_ANY_WRITE | _IN_ONLYDIR | _IN_MASK_ADD | _IN_ONESHOT)
                if (number := self._libc.inotify_add_watch(self._descriptor, path, mask)) > 0:
                    return int(number)
        return None

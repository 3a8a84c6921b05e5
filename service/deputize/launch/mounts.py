"""Changes the mounts of a running bubblewrap sandbox, through the helper `deputize _mounts`.

Linux drops a mount when somebody outside replaces the file under it, as editors and git do on saving.
A helper is needed because only a process with one thread can enter a namespace.
"""

import ctypes
import json
import os
import re
import struct
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from deputize.launch.limits import Access, Limits
from deputize.system.launch import own_command, run_briefly

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # The same on every architecture.
_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = 1, 4
_READ_ONLY, _NO_DEVICES, _MS_PRIVATE, _MNT_DETACH = 1, 4, 1 << 18, 2
_NS_GET_USERNS, _CLONE_NEWNS = 0xB701, 0x20000


def renew(root: psutil.Process, limits: Limits, lifted: Collection[Path] = ()) -> str:
    """Hold the sandbox under the process `root` to the limits, except on the paths in `lifted`.

    Give what went wrong, if anything. It blocks.
    """
    with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError, StopIteration):  # It ended.
        members = sorted(root.children(recursive=True), key=psutil.Process.create_time)
        pid = next(each.pid for each in members if not _shares_our_mounts(each.pid))
        mounted = _mount_points(pid)
        order = {
            "lift": [str(path) for path in lifted if path in mounted],
            "cover": [
                (str(path), str(limits.stand_ins.get(path, "")), access is Access.HIDDEN)
                for path, access in limits.outermost_first()
                if access in (Access.READ, Access.HIDDEN) and path not in mounted and path not in lifted
                if str(path) == os.path.realpath(path) and os.path.exists(f"/proc/{pid}/root{path}")  # noqa: PTH110
            ],
        }
        if any(order.values()):
            done = run_briefly([*own_command(), "_mounts", str(pid)], os.environ, json.dumps(order).encode())
            return done.stderr.decode(errors="replace").strip() if done.returncode else ""
    return ""


def _shares_our_mounts(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/ns/mnt").samefile("/proc/self/ns/mnt")
    return True


def _mount_points(pid: int) -> set[Path]:
    fields = (line.split(b" ")[4] for line in Path(f"/proc/{pid}/mountinfo").read_bytes().splitlines())
    plain = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), each) for each in fields)
    return {Path(os.fsdecode(each)) for each in plain}


def main() -> None:
    order = json.load(sys.stdin)
    try:
        _apply(int(sys.argv[2]), order["lift"], order["cover"])
    except OSError as error:
        sys.exit(str(error))


def _apply(pid: int, lift: list[str], cover: list[tuple[str, str, bool]]) -> None:
    namespace = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    owner = _call("ioctl", namespace, _NS_GET_USERNS)
    if not os.path.samestat(os.fstat(owner), Path("/proc/self/ns/user").stat()):
        _call("setns", owner, 0)
        _call("unshare", _CLONE_NEWNS)  # Only in a namespace of its own may it copy a mount.
    copies = {path: _copy_of(stand_in) for path, stand_in, _ in cover if stand_in}
    _call("setns", namespace, 0)
    for path in lift:
        _call("umount2", path, _MNT_DETACH)
    for path, _, is_hidden in cover:
        with suppress(FileNotFoundError):
            if path not in copies and is_hidden and Path(path).is_dir():
                _call("mount", "tmpfs", path, "tmpfs", _READ_ONLY, 0)
            else:
                copy = copies.get(path) or _copy_of(os.devnull if is_hidden else path)
                _call("syscall", _MOVE_MOUNT, copy, "", _AT_FDCWD, path, _MOVE_MOUNT_F_EMPTY_PATH)


def _copy_of(path: str) -> int:
    """Make a read-only mount of it that is attached nowhere yet."""
    copy = _call("syscall", _OPEN_TREE, _AT_FDCWD, path, _OPEN_TREE_CLONE | _AT_RECURSIVE)
    options = struct.pack("4Q", _READ_ONLY | _NO_DEVICES, 0, _MS_PRIVATE, 0)
    _call("syscall", _MOUNT_SETATTR, copy, "", _AT_EMPTY_PATH, options, len(options))
    return copy


def _call(function: str, *arguments: int | str | bytes) -> int:
    given = (ctypes.c_long(each) if isinstance(each, int) else os.fsencode(each) for each in arguments)
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*given)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result

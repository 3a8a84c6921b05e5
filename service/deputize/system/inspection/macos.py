"""macOS, through libproc."""

import ctypes
import struct

import psutil

from deputize.system.inspection.common import End, Stdio, judge_by_kinds, portable_rows

_PROC_PIDLISTFDS, _SOCKET, _PIPE = 1, 2, 6
_RUSAGE_INFO_V0, _RUSAGE_BYTES, _FOOTPRINT_OFFSET = 0, 96, 72
_libproc = ctypes.CDLL("/usr/lib/libproc.dylib")

rows = portable_rows


def stdio(pid: int) -> Stdio:
    lowest = ctypes.create_string_buffer(8 * 8)
    size = _libproc.proc_pidinfo(pid, _PROC_PIDLISTFDS, ctypes.c_uint64(0), lowest, len(lowest))
    if size <= 0:
        return Stdio(is_piped=None)
    kinds = dict(struct.iter_unpack("=iI", lowest.raw[:size]))
    return judge_by_kinds(*(kinds.get(number) in (_SOCKET, _PIPE) for number in (0, 1)))


def is_closed(pid: int, number: int, end: End) -> bool | None:
    """Not needed here: only launchd adopts orphans."""
    return None


def memory(pid: int) -> int:
    """The footprint, which counts compressed and swapped pages, as Activity Monitor does."""
    usage = ctypes.create_string_buffer(_RUSAGE_BYTES)
    if _libproc.proc_pid_rusage(pid, _RUSAGE_INFO_V0, usage) != 0:
        return psutil.Process(pid).memory_info().rss
    return int(struct.unpack_from("=Q", usage, _FOOTPRINT_OFFSET)[0])

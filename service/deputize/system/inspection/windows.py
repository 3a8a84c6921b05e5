"""Windows, through the process's parameter block, which is also where psutil reads its environment."""

import ctypes
import struct
import sys
from typing import Any

import psutil
import pywintypes
import win32api
import win32con
import win32file
import win32process

from deputize.system.inspection.common import End, Stdio, judge_by_kinds, portable_rows

assert sys.platform == "win32"

_ACCESS = win32con.PROCESS_QUERY_INFORMATION | win32con.PROCESS_VM_READ | win32con.PROCESS_DUP_HANDLE
# Offsets in a 64-bit process. A 32-bit one has these structures too.
_BASIC_INFORMATION_BYTES, _PEB_OFFSET, _PARAMETERS_OFFSET, _HANDLES_OFFSET = 48, 0x08, 0x20, 0x20

rows = portable_rows


def stdio(pid: int) -> Stdio:
    try:
        process: Any = win32api.OpenProcess(_ACCESS, False, pid)
        basics = ctypes.create_string_buffer(_BASIC_INFORMATION_BYTES)
        ctypes.windll.ntdll.NtQueryInformationProcess(
            ctypes.c_void_p(int(process)), 0, basics, len(basics), None
        )
        (peb,) = struct.unpack_from("=Q", basics, _PEB_OFFSET)
        (parameters,) = struct.unpack(
            "=Q", win32process.ReadProcessMemory(process, peb + _PARAMETERS_OFFSET, 8)
        )
        handles = struct.unpack(
            "=2q", win32process.ReadProcessMemory(process, parameters + _HANDLES_OFFSET, 16)
        )
    except pywintypes.error:
        return Stdio(is_piped=None)
    return judge_by_kinds(*(_is_a_pipe(process, handle) for handle in handles))


def is_closed(pid: int, number: int, end: End) -> bool | None:
    """Not needed here, as nobody adopts orphans; and asking a pipe that is being read would block."""
    return None


def memory(pid: int) -> int:
    """Committed private memory counts what is paged out."""
    counters = psutil.Process(pid).memory_info()
    return max(counters.private, counters.rss)


def _is_a_pipe(process: Any, handle: int) -> bool:
    try:
        ours = win32api.GetCurrentProcess()
        copy = win32api.DuplicateHandle(process, handle, ours, 0, False, win32con.DUPLICATE_SAME_ACCESS)
        return bool(win32file.GetFileType(copy) == win32file.FILE_TYPE_PIPE)
    except pywintypes.error:  # It has no such handle, as with a windowed program.
        return False

"""When a file was last changed in any way. On Windows, `os.stat` gives the time of its creation instead.

Unlike the modification time, an archiver or a copy does not set it back.
"""

import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_BASIC_INFO, _FOLDER_INFO = 0, 10
_BASIC = struct.Struct("<24xq8x")
"""Of FILE_BASIC_INFO, the time."""
_ENTRY = struct.Struct("<I28xq20xI40x")
"""Of FILE_ID_BOTH_DIR_INFO, the offset of the next, the time, and the length of the name that follows."""
_LIST, _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x1, 0x80, 0x7, 3
_ALSO_FOLDERS, _NOT_THROUGH_A_LINK = 0x02000000, 0x00200000

if sys.platform == "win32":
    import _winapi
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _open, _ask = _kernel.CreateFileW, _kernel.GetFileInformationByHandleEx
    _open.restype = wintypes.HANDLE
    _ask.argtypes = wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD

    @contextmanager
    def _opened(path: str, access: int, flags: int = 0) -> Iterator[int]:
        """A handle that could not be opened fails each question."""
        handle = _open(path, access, _SHARE_ALL, None, _OPEN_EXISTING, _ALSO_FOLDERS | flags, None)
        try:
            yield handle
        finally:
            with suppress(OSError):
                _winapi.CloseHandle(handle)

    def change_time(path: str) -> int:
        """Give 0 where the file system keeps none."""
        answer = ctypes.create_string_buffer(_BASIC.size)
        with _opened(path, _READ_ATTRIBUTES, _NOT_THROUGH_A_LINK) as file:
            _ask(file, _BASIC_INFO, answer, len(answer))
        return int(_BASIC.unpack(answer)[0])

    def change_times_in(folder: str) -> dict[str, int]:
        answer, times = ctypes.create_string_buffer(2**16), {}
        with _opened(folder, _LIST) as handle:
            while _ask(handle, _FOLDER_INFO, answer, len(answer)):
                entries, at, step = answer.raw, 0, 1
                while step:
                    step, time, length = _ENTRY.unpack_from(entries, at)
                    name = entries[at + _ENTRY.size : at + _ENTRY.size + length]
                    times[name.decode("utf-16-le", "surrogatepass")] = time
                    at += step
        return times

"""Lifting Windows' limit of 260 characters on a path, for this process."""

import sys

_FLAGS_OFFSET, _LONG_PATH_AWARE = 3, 0x80


def allow_long_paths() -> None:
    """Make every file operation of this process take a long path, on Windows 10 1703 or later.

    Windows sets this flag only where an administrator has switched long paths on. Microsoft does not
    document setting it directly, but the Go runtime does so in every program. The documented way, a prefix
    on each path, would leak into what workers, git and the user are shown.
    """
    if sys.platform == "win32":
        import ctypes

        process_block = ctypes.WINFUNCTYPE(ctypes.c_void_p)(("RtlGetCurrentPeb", ctypes.windll.ntdll))()
        ctypes.c_ubyte.from_address(process_block + _FLAGS_OFFSET).value |= _LONG_PATH_AWARE

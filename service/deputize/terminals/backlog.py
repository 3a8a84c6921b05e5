"""Output that the screen has yet to show. A program can print a hundred times faster than pyte draws."""

import re

from deputize.terminals.records import MAX_ROWS, SCROLLBACK_LINES

_KEPT_LINES = SCROLLBACK_LINES + MAX_ROWS
"""Any before these would only be drawn to be scrolled away."""
_KEPT_BYTES = 384 * 1024
"""Enough to fill the scrollback and the screen with lines of ordinary length."""
_MODE = re.compile(rb"\x1b\[\?[\d;]{1,40}[hl]")
_MODES_KEPT = 32
GAP = "[output skipped]"


class Backlog:
    def __init__(self) -> None:
        self._bytes = bytearray()
        self._lines = 0
        self.received = 0

    def __bool__(self) -> bool:
        return bool(self._bytes)

    @property
    def dealt_with(self) -> int:
        return self.received - len(self._bytes)

    def add(self, data: bytes) -> bytes:
        """Returns the older output that had to be dropped for it, if any."""
        self._bytes += data
        self.received += len(data)
        self._lines += data.count(b"\n")
        cut = 0
        if len(self._bytes) > 2 * _KEPT_BYTES:
            cut = len(self._bytes) - _KEPT_BYTES
            # Not in the middle of a line, a sequence or a character, where that can be helped.
            starts = (self._bytes.find(mark, cut, cut + 4096) for mark in (b"\n", b"\r", b"\x1b"))
            cut = next((start for start in starts if start >= 0), cut)
        if self._lines > 2 * _KEPT_LINES:
            cut = max(cut, len(self._bytes.rsplit(b"\n", _KEPT_LINES)[0]))
        return self.take(cut)

    def take(self, count: int) -> bytes:
        taken = bytes(self._bytes[:count])
        del self._bytes[:count]
        self._lines -= taken.count(b"\n")
        return taken


def lasting_effects(dropped: bytes) -> bytes:
    """The last switch of each mode, such as leaving the alternate screen, in their order."""
    last = {switch[:-1]: (order, switch) for order, switch in enumerate(_MODE.findall(dropped))}
    return b"".join(switch for _, switch in sorted(last.values())[-_MODES_KEPT:]) + b"\x1b[m"

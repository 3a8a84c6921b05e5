"""Linux, through /proc and the kernel's socket diagnostics."""

import os
import re
import select
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

import psutil

from deputize.system.inspection.common import End, Row, Stdio

assert sys.platform == "linux"

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_PIPES = ("pipe:", "socket:")
_LAST_MOVED_DESCRIPTOR = 24
_MEMORY = re.compile(rb"\nVm(?:RSS|Swap):\s+(\d+)")
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_UDIAG_SHOW_PEER, _UNIX_DIAG_PEER, _ANY = 4, 2, 0xFFFFFFFF


def rows() -> Iterator[Row]:
    """List the processes with one read each, where psutil would make three."""
    for pid in psutil.pids():
        try:
            image, _, rest = _read(pid, "stat").rpartition(b") ")
        except OSError:
            continue
        fields = rest.split(b" ", 20)
        if rest and fields[0] != b"Z":
            yield Row(pid, float(fields[19]) / _TICKS_PER_SECOND, int(fields[1]), image)


def stdio(pid: int) -> Stdio:
    try:
        numbers = (0, 1)
        if _descriptor(pid, 0) == os.devnull and _descriptor(pid, 1) == _descriptor(pid, 2):
            numbers = _moved_pipes(pid) or numbers
        ends = [_descriptor(pid, number) for number in numbers]
    except FileNotFoundError:
        return Stdio(is_piped=False)
    return Stdio(all(end.startswith(_PIPES) for end in ends), ends[0], numbers)


def _moved_pipes(pid: int) -> tuple[int, int] | None:
    """The first two that block, as an event loop's own do not."""
    found: list[tuple[int, str]] = []
    for number in range(3, _LAST_MOVED_DESCRIPTOR):
        with suppress(FileNotFoundError):
            if (end := _descriptor(pid, number)).startswith(_PIPES):
                flags = int(_read(pid, f"fdinfo/{number}").split()[3], 8)
                if not flags & os.O_NONBLOCK and end not in (other for _, other in found):
                    found.append((number, end))
    return (found[0][0], found[1][0]) if len(found) > 1 else None


def is_closed(pid: int, number: int, end: End) -> bool | None:
    """Whether nobody is left at the other end. This holds whoever has adopted the process."""
    kind, _, inode = _descriptor(pid, number).partition(":")
    if kind == "socket":  # Hosts on Node and Bun use socket pairs.
        return _has_lost_its_peer(int(inode.strip("[]")))
    if kind != "pipe":
        return None
    mode = os.O_RDONLY if end is End.INPUT else os.O_WRONLY  # Nothing is read or written.
    pipe = os.open(f"/proc/{pid}/fd/{number}", mode | os.O_NONBLOCK)
    try:
        poll = select.poll()
        poll.register(pipe, select.POLLHUP | select.POLLERR)
        return bool(poll.poll(0))
    finally:
        os.close(pipe)


def memory(pid: int) -> int:
    return sum(map(int, _MEMORY.findall(_read(pid, "status")))) * 1024


def _has_lost_its_peer(inode: int) -> bool | None:
    request = struct.pack("=B3x5I", socket.AF_UNIX, _ANY, inode, _UDIAG_SHOW_PEER, _ANY, _ANY)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST) + request)
        reply = kernel.recv(4096)
    # The header and the socket's own record take 16 bytes each; the first attribute follows.
    kind, attribute, peer = struct.unpack_from("=4xH26x2xHI", reply.ljust(40, b"\0"))
    return peer == 0 if (kind, attribute) == (_SOCK_DIAG_BY_FAMILY, _UNIX_DIAG_PEER) else None


def _descriptor(pid: int, number: int) -> str:
    return os.readlink(f"/proc/{pid}/fd/{number}")  # noqa: PTH115


def _read(pid: int, name: str) -> bytes:
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)

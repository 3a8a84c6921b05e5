"""Linux, through /proc and the kernel's socket diagnostics."""

import os
import re
import select
import socket
import struct
import sys
from collections.abc import Iterator

import psutil

from deputize.system.inspection.common import Row, Stdio

assert sys.platform == "linux"

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_MEMORY = re.compile(rb"\nVm(?:RSS|Swap):\s+(\d+)")
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_UDIAG_SHOW_PEER, _UNIX_DIAG_PEER, _ANY = 4, 2, 0xFFFFFFFF


def rows() -> Iterator[Row]:
    """One read a process, where psutil would make three."""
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
        ends = [_descriptor(pid, number) for number in (0, 1)]
    except FileNotFoundError:
        return Stdio(is_piped=False)
    return Stdio(all(end.startswith(("pipe:", "socket:")) for end in ends), ends[0])


def input_is_closed(pid: int) -> bool | None:
    """Whether nobody is left who could write to it. This holds whoever has adopted the process."""
    kind, _, inode = _descriptor(pid, 0).partition(":")
    if kind == "socket":  # Hosts on Node and Bun use socket pairs.
        return _has_lost_its_peer(int(inode.strip("[]")))
    if kind != "pipe":
        return None
    pipe = os.open(f"/proc/{pid}/fd/0", os.O_RDONLY | os.O_NONBLOCK)  # Nothing is read from it.
    try:
        poll = select.poll()
        poll.register(pipe, select.POLLHUP)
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

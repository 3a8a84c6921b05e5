"""Every process on the machine. Reading it again is cheap, as each is examined only while it is new."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

import psutil

from deputize.system.inspection import native
from deputize.system.inspection.common import End, Row, Stdio
from deputize.system.processes import ProcessId

T = TypeVar("T")

_NOT_PIPED = Stdio(is_piped=False)
SETTLING_SECONDS = 20.0
"""A younger process may still change its title, redirect its stdio or open a port."""


@dataclass(frozen=True, slots=True)
class Process:
    id: ProcessId
    parent: int
    """On Windows this may be a dead parent's PID, even one that is in use again."""
    command: tuple[str, ...] = ()
    is_mine: bool = False
    created: float = 0.0
    stdio: Stdio = _NOT_PIPED
    cwd: str = ""
    variables: Mapping[str, str] | None = field(default=None, compare=False)
    """Those that the table was asked to keep. None if they could not be read."""


class Snapshot:
    def __init__(self, processes: Iterable[Process]) -> None:
        self.by_pid = {process.id.pid: process for process in processes}
        self._children: dict[int, list[Process]] = {}
        for process in self.by_pid.values():
            if self.parent_of(process):
                self._children.setdefault(process.parent, []).append(process)

    def parent_of(self, process: Process) -> Process | None:
        """Give the parent, unless it is gone. One with its PID that started after the child is not it."""
        parent = self.by_pid.get(process.parent)
        return (
            parent if parent and parent is not process and parent.id.started <= process.id.started else None
        )

    def children_of(self, process: Process) -> list[Process]:
        return self._children.get(process.id.pid, [])

    def tree(self, root: Process, descend: Callable[[Process], bool] = lambda _: True) -> list[Process]:
        """The root first."""
        members = [root]
        for member in members:
            if descend(member):
                members += [child for child in self.children_of(member) if child is not root]
        return members


class ProcessTable:
    def __init__(self, variables: Iterable[str] = ()) -> None:
        self._variables = tuple(variables)
        self._me = _owner(psutil.Process())
        self._settled: dict[Row, Process] = {}
        self._listening: dict[ProcessId, bool] = {}

    def read(self) -> Snapshot:
        known, self._settled = self._settled, {}
        snapshot = Snapshot(self._processes(known))
        self._listening = {key: does for key, does in self._listening.items() if key.pid in snapshot.by_pid}
        return snapshot

    def listens(self, process: Process) -> bool:
        if (known := self._listening.get(process.id)) is not None:
            return known
        sockets = _attempt(lambda: psutil.Process(process.id.pid).net_connections("tcp"))
        if sockets is None:
            return True  # In doubt it is no stdio server.
        listens = any(each.status == psutil.CONN_LISTEN for each in sockets)
        if listens or _has_settled(process):
            self._listening[process.id] = listens
        return listens

    def is_closed(self, process: Process, end: End) -> bool | None:
        return _attempt(lambda: native.is_closed(process.id.pid, process.stdio.descriptors[end], end))

    def memory(self, process: Process) -> int:
        """Give its memory in bytes, with what is swapped out."""
        return _attempt(lambda: native.memory(process.id.pid)) or 0

    def _processes(self, known: Mapping[Row, Process]) -> Iterator[Process]:
        for row in native.rows():
            process = known.get(row) or self._examine(row)
            if row in known or _has_settled(process):
                self._settled[row] = process
            yield process

    def _examine(self, row: Row) -> Process:
        """Read a process's details. One that denies access is kept without them, as it may be a parent."""
        bare = Process(ProcessId(row.pid, row.started), row.parent)
        with suppress(psutil.Error, OSError):
            process = psutil.Process(row.pid)
            bare = replace(bare, created=process.create_time(), command=tuple(process.cmdline()))
            if _owner(process) != self._me:
                return bare
            stdio = _attempt(lambda: native.stdio(row.pid)) or Stdio(is_piped=None)
            if stdio.is_piped is False:
                return replace(bare, is_mine=True)
            everything = _attempt(process.environ)
            variables = everything and {
                name: everything[name] for name in self._variables if name in everything
            }
            return replace(
                bare, is_mine=True, stdio=stdio, cwd=_attempt(process.cwd) or "", variables=variables
            )
        return bare


def _has_settled(process: Process) -> bool:
    return time.time() - process.created > SETTLING_SECONDS


def _owner(process: psutil.Process) -> object:
    if sys.platform == "win32":
        return process.username()
    return tuple(process.uids())[:2]


def _attempt(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except (psutil.Error, OSError):
        return None

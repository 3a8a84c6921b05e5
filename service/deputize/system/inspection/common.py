"""What the systems' modules share."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from deputize.system.processes import ProcessId


class Row(NamedTuple):
    """What is read of every process on every scan."""

    pid: int
    started: float
    parent: int
    image: bytes = b""
    """Changes when the process becomes another program, where the system tells that cheaply."""


class Stdio(NamedTuple):
    is_piped: bool | None
    """Whether input and output are both pipes or sockets. None if that cannot be found out."""
    input_id: str = ""
    """The same for processes that share their input, where the system tells."""


def portable_rows() -> Iterator[Row]:
    # On Windows, each call of the public `ppid()` reads the whole process table.
    for pid, parent in psutil._ppid_map().items():  # type: ignore[attr-defined]
        with suppress(psutil.Error, OSError):
            yield Row(*ProcessId.of(psutil.Process(pid)), parent)

"""What the systems' modules share."""

from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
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
    descriptors: tuple[int, int] = (0, 1)
    """The Python SDK moves its pipes elsewhere while it serves, so that a stray `print` does no harm."""


class End(IntEnum):
    INPUT = 0
    OUTPUT = 1


def portable_rows() -> Iterator[Row]:
    # On Windows, each call of the public `ppid()` reads the whole process table.
    for pid, parent in psutil._ppid_map().items():  # type: ignore[attr-defined]
        with suppress(psutil.Error, OSError):
            yield Row(*ProcessId.of(psutil.Process(pid)), parent)


def judge_by_kinds(input_is_a_pipe: bool, output_is_a_pipe: bool) -> Stdio:
    """Judge whether stdio is piped. A piped output alone may mean that the pipes were moved."""
    return Stdio(is_piped=output_is_a_pipe and (input_is_a_pipe or None))

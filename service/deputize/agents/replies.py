"""What an agent's own records say, such as of its model's last reply, which several do not tell over ACP."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deputize.agents.process import Json
from deputize.limits import MIB

_BLOCK_BYTES = MIB


class LastReply(NamedTuple):
    record: object = None
    """What it was read from, which tells it from the reply of the turn before."""
    model: str | None = None
    is_cut: bool = False
    """Whether it may have ended at the model's token limit."""
    error: str | None = None
    """Why the turn failed, if it did."""


def newest_first(files: Iterable[Path]) -> Iterator[Json]:
    """Yield the JSON lines of the newest of these files, from its end. What cannot be read is passed over."""
    with (
        suppress(OSError, ValueError),
        max(files, key=lambda each: each.stat().st_mtime).open("rb") as file,
    ):
        begun = b""
        for start in reversed(range(0, file.seek(0, os.SEEK_END), _BLOCK_BYTES)):
            file.seek(start)
            lines = (file.read(_BLOCK_BYTES) + begun).split(b"\n")
            begun = lines.pop(0) if start else b""
            for line in reversed(lines):
                with suppress(ValueError):
                    if isinstance(record := json.loads(line), dict):
                        yield record

"""Fitting text for a reader."""

import re
from collections.abc import Sequence
from pathlib import Path

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters. Unlike `textwrap`, it copes with text that has no spaces."""
    line = " ".join(text.split(maxsplit=length)[:length])
    return line if len(line) <= length else line[: length - 1] + "…"


def name_some(names: Sequence[str | Path], count: int = 5) -> str:
    rest = f" and {len(names) - count} more" if len(names) > count else ""
    return ", ".join(map(str, names[:count])) + rest


def without_escapes(text: str) -> str:
    """Without a terminal's colours and cursor movements."""
    return _ESCAPE_SEQUENCE.sub("", text)

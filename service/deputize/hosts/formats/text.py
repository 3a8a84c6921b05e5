"""Finding places in text."""

import hashlib
import re
from os.path import commonprefix

BOM = "\ufeff"
_BLOCK = 1 << 16
_INDENT = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r?\n|\Z)")


def differing_span(old: str, new: str) -> tuple[int, int, int]:
    """Where the two begin to differ, and where that ends in each. Quick on many megabytes."""
    shortest = min(len(old), len(new))
    start = 0
    while start < shortest and old[start : start + _BLOCK] == new[start : start + _BLOCK]:
        start = min(start + _BLOCK, shortest)
    start += _shared_length(old[start : start + _BLOCK], new[start : start + _BLOCK])
    old_end, new_end = len(old), len(new)
    while size := min(_BLOCK, old_end - start, new_end - start):
        one, other = old[old_end - size : old_end], new[new_end - size : new_end]
        same = size if one == other else _shared_length(one[::-1], other[::-1])
        old_end, new_end = old_end - same, new_end - same
        if same < size:
            break
    return start, old_end, new_end


def _shared_length(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 (these are not paths)


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1 or int(text.startswith(BOM))


def skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    """The offset after `pattern`, if it is there."""
    found = pattern.match(text, offset)
    return found.end() if found else offset


def indent_at(text: str, offset: int) -> str:
    start = line_start(text, offset)
    return text[start : skip(_INDENT, text, start)]


def with_its_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """The span grown to whole lines if nothing else is on them."""
    first = line_start(text, start)
    rest = _REST_OF_LINE.match(text, end)
    return (first, rest.end()) if rest and skip(_INDENT, text, first) == start else (start, end)


def member_spans(
    text: str, start: int, end: int, comma_before: int | None, comma_after: int | None
) -> list[tuple[int, int]]:
    """What to cut to take a member, and one comma, out of a list in braces. Comments around it stay."""
    if comma_after is not None and not text[end:comma_after].strip():
        whole = with_its_lines(text, start, comma_after + 1)
        return [whole if whole != (start, comma_after + 1) else (start, skip(_INDENT, text, comma_after + 1))]
    comma = comma_before if comma_after is None else comma_after
    return [with_its_lines(text, start, end), *([] if comma is None else [(comma, comma + 1)])]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()

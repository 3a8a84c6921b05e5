"""Comparing and merging texts line by line, with or without git installed."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_OURS, _THEIRS = b"<<<<<<< the user's version (Deputize)", b">>>>>>> this task's version (Deputize)"
_MARKER = re.compile(rb"^(?:%b|%b)\r?$" % (re.escape(_OURS), re.escape(_THEIRS)), re.MULTILINE)
_LF, _CRLF, _MIXED = b"\n", b"\r\n", b"mixed"
_MAX_COMPARED_LINES = 30_000
"""Matching lines takes quadratic time at worst. A longer changed stretch counts as replaced whole."""


class Hunk(NamedTuple):
    """The lines that take the place of `start` to `end` in the older text."""

    start: int
    end: int
    lines: list[bytes]


class Merged(NamedTuple):
    content: bytes
    is_clean: bool


def split(text: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", text)


def hunks(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        return [Hunk(head, head + len(old), new)]
    return [
        Hunk(head + start, head + end, new[first:last])
        for action, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if action != "equal"
    ]


def has_markers(content: bytes) -> bool:
    """Look only for our own conflict markers: a project may have others on purpose."""
    return bool(_MARKER.search(content))


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> Merged | None:
    """Merge two edits of a text, or give None if it is binary.

    Unlike git, it merges edits to neighbouring lines, and takes a change of line endings as an edit apart.
    """
    texts = [ours, base, theirs]
    if any(b"\0" in text for text in texts):
        return None
    our_ending, base_ending, their_ending = map(_ending, texts)
    ending = our_ending if their_ending in (base_ending, None) or our_ending != base_ending else their_ending
    ending = ending or their_ending
    if ending != _MIXED:
        texts = [text.replace(_CRLF, _LF) for text in texts]
    # The last line's ending is an edit apart too, so that a line can be added after one that has none.
    our_end, base_end, their_end = (bool(text) and not text.endswith(_LF) for text in texts)
    our_lines, old, their_lines = (split(text.removesuffix(_LF) + _LF) if text else [] for text in texts)
    merged, position, is_clean = list[bytes](), 0, True
    for start, end, sides in _clashes(hunks(old, our_lines), hunks(old, their_lines)):
        mine, other = (_edited(old, start, end, side) for side in sides)
        merged += old[position:start]
        if all(sides) and mine != other:
            merged += [_OURS + _LF, *mine, b"=======\n", *other, _THEIRS + _LF]
            is_clean = False
        else:
            merged += mine if sides[0] else other
        position = end
    content = b"".join([*merged, *old[position:]])
    if is_clean and (their_end if our_end == base_end else our_end):
        content = content.removesuffix(_LF)
    return Merged(content.replace(_LF, _CRLF) if ending == _CRLF else content, is_clean)


def likeness(one: bytes, other: bytes) -> float:
    """Give the share of the larger file that is in lines of both, which is how git finds a rename."""
    ours, theirs = (Counter(text.splitlines()) for text in (one, other))

    def weight(lines: Counter[bytes]) -> int:
        return sum((len(line) + 1) * count for line, count in lines.items())

    return weight(ours & theirs) / max(weight(ours), weight(theirs), 1)


def _clashes(ours: list[Hunk], theirs: list[Hunk]) -> Iterator[tuple[int, int, list[list[Hunk]]]]:
    """Group the hunks that overlap, with each side's share."""
    group: list[list[Hunk]] = []
    start = end = 0
    for hunk, side in sorted([*((each, 0) for each in ours), *((each, 1) for each in theirs)]):
        rival = group[1 - side][-1] if group and group[1 - side] else None
        # Where two meet, their order must be plain, and a line that both add must not come twice.
        is_ambiguous = (
            rival
            and rival.end == hunk.start
            and (rival.start == hunk.end or not _words(rival.lines).isdisjoint(_words(hunk.lines)))
        )
        if not group or not (hunk.start < end or is_ambiguous):
            if group:
                yield start, end, group
            group, start = [[], []], hunk.start
        group[side].append(hunk)
        end = max(end, hunk.end)
    if group:
        yield start, end, group


def _words(lines: Sequence[bytes]) -> set[bytes]:
    return {line for line in lines if line.strip()}


def _edited(old: list[bytes], start: int, end: int, edits: Sequence[Hunk]) -> list[bytes]:
    lines = []
    for hunk in edits:
        lines += [*old[start : hunk.start], *hunk.lines]
        start = hunk.end
    return [*lines, *old[start:end]]


def _common_start(old: list[bytes], new: list[bytes]) -> int:
    unlike = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unlike, min(len(old), len(new)))


def _ending(text: bytes) -> bytes | None:
    lines, crlf = text.count(_LF), text.count(_CRLF)
    if not lines:
        return None
    return {0: _LF, lines: _CRLF}.get(crlf, _MIXED)

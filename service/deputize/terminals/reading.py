"""A terminal as text, and telling a program's answer from the echo of what was typed."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from deputize.terminals.records import Row
from deputize.terminals.rows import unwrapped

_CONTEXT = 200
_ECHOES_KNOWN = 16


def as_text(rows: Sequence[Row], mask: Callable[[str], str], limit: int, *, ansi: bool) -> tuple[str, bool]:
    """The last `limit` characters, and whether there were more."""
    kept: list[str] = []
    size = -1
    lines = list(unwrapped(rows))
    plains = ["".join([run.text for run in runs]).rstrip() for runs in lines]
    shown = mask("\n".join(plains)).split("\n")  # At once, as a program may split a key over lines.
    for runs, plain, masked in reversed(list(zip(lines, plains, shown, strict=False))):
        if not plain and not kept:
            continue
        line = masked
        # A key may change colour halfway, so a line that holds one loses its colours.
        if ansi and masked == plain:
            line = "".join(f"\x1b[{run.style}m{run.text}\x1b[0m" if run.style else run.text for run in runs)
        if size + len(line) + 1 > limit:
            room = limit - size - 1
            return "\n".join([*([masked[-room:]] if room > 0 else []), *reversed(kept)]), True
        size += len(line) + 1
        kept.append(line)
    return "\n".join(reversed(kept)), False


def appears(wanted: str, shown: str, typed: str) -> bool:
    """Whether `wanted` is in `shown`, other than as part of the echo of `typed`."""
    echoes = list(islice(_surroundings(wanted, typed), _ECHOES_KNOWN))
    was_typed_alone = ("", "") in echoes
    for start in _places(wanted, shown):
        end = start + len(wanted)
        before = _squeezed(shown[max(start - 4 * _CONTEXT, 0) : start])
        after = shown[end : end + 4 * _CONTEXT].partition("\n")[0]
        is_last = not shown[end + len(after) :].strip()
        if any(
            before.endswith(lead) if lead else _continues_as(_squeezed(after), rest, is_last=is_last)
            for lead, rest in echoes
            if lead or rest
        ):
            continue
        if not was_typed_alone:
            return True
        was_typed_alone = False  # Nothing tells this echo from an answer, except that it comes first.
    return False


def _continues_as(after: str, rest: str, *, is_last: bool) -> bool:
    """The last line may be an echo that has not all arrived."""
    return after.startswith(rest) or (is_last and bool(after) and rest.startswith(after))


def _surroundings(wanted: str, typed: str) -> Iterator[tuple[str, str]]:
    for line in re.split(r"[\x00-\x08\x0a-\x1f]", typed):
        for start in _places(wanted, line):
            yield _squeezed(line[:start])[-_CONTEXT:], _squeezed(line[start + len(wanted) :])[:_CONTEXT]


def _places(wanted: str, text: str) -> Iterator[int]:
    return (found.start() for found in re.finditer(re.escape(wanted), text))


def _squeezed(text: str) -> str:
    """Remove all blanks, since line editors add some where they wrap."""
    return "".join(text.split())

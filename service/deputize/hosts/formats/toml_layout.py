"""Where each key of a TOML text is written. The text must already be known to be valid."""

import re
from enum import Enum, auto
from typing import NamedTuple

import tomli

from deputize.hosts.formats.document import KeyPath
from deputize.hosts.formats.text import skip

_BASIC, _LITERAL = r'"(?:[^"\\]|\\.)*+"', r"'[^']*+'"
_KEY_PART = rf"[ \t]*(?:[\w-]+|{_BASIC}|{_LITERAL})[ \t]*"
_KEY = re.compile(rf"{_KEY_PART}(?:\.{_KEY_PART})*")
_SCALAR = re.compile(
    rf'''"""(?:[^\\]|\\.)*?"{{3,5}}|\'\'\'.*?'{{3,5}}|{_BASIC}|{_LITERAL}|[^\s,\]}}#]+(?: \d[^\s,\]}}#]*)?''',
    re.DOTALL,
)
_GAP = re.compile(r"(?:[\s\ufeff]|#[^\n]*)*")
_OPENING, _CLOSING = re.compile(r"\[+"), re.compile(r"\]+")


class Kind(Enum):
    HEADER = auto()
    PAIR = auto()
    """A `key = value` on a line of its own."""
    MEMBER = auto()
    """One inside an inline table."""


class Item(NamedTuple):
    kind: Kind
    path: KeyPath
    start: int
    end: int
    value_start: int = 0
    table_depth: int = 0
    """How much of the path its table supplies. The rest is written in its own dotted key."""
    comma_before: int | None = None
    comma_after: int | None = None


def read_layout(text: str) -> list[Item]:
    """In the order written, so a table comes before its members."""
    items: list[Item] = []

    def key(at: int) -> tuple[KeyPath, int]:
        end = skip(_KEY, text, at)
        parts, level = [], tomli.loads(f"{text[at:end]}= 0")
        while level:
            ((part, level),) = level.items()
            parts.append(part)
        return tuple(parts), end

    def pair(kind: Kind, table: KeyPath | None, start: int, comma_before: int | None = None) -> int:
        own, equals = key(start)
        path = None if table is None else table + own
        value_start = skip(_GAP, text, equals + 1)
        end = value(path, value_start)
        if path is not None:
            after = skip(_GAP, text, end)
            comma_after = after if text.startswith(",", after) else None
            items.append(
                Item(kind, path, start, end, value_start, len(path) - len(own), comma_before, comma_after)
            )
        return end

    def value(path: KeyPath | None, at: int) -> int:
        """`path` is None inside an array, whose elements no key path reaches."""
        if text[at] not in "[{":
            return skip(_SCALAR, text, at)
        is_table, comma = text[at] == "{", None
        at = skip(_GAP, text, at + 1)
        while text[at] not in "]}":
            at = skip(_GAP, text, pair(Kind.MEMBER, path, at, comma) if is_table else value(None, at))
            if text[at] == ",":
                comma, at = at, skip(_GAP, text, at + 1)
        return at + 1

    table: KeyPath = ()
    at = 0
    while (start := skip(_GAP, text, at)) < len(text):
        if text[start] == "[":
            table, at = key(skip(_OPENING, text, start))
            at = skip(_CLOSING, text, at)
            items.append(Item(Kind.HEADER, table, start, at))
        else:
            at = pair(Kind.PAIR, table, start)
    return sorted(items, key=lambda item: item.start)

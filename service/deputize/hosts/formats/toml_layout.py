"""Where each key of a TOML text is written. The text must already be known to be valid."""

import re
from enum import Enum, auto
from typing import NamedTuple

import tomli

from deputize.hosts.formats.document import Element, KeyPath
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
    """List the headers and keys in the order written, so a table comes before its members."""
    reader, at = _Reader(text), 0
    table: KeyPath = ()
    while (start := skip(_GAP, text, at)) < len(text):
        if text[start] == "[":
            table, at = reader.key(skip(_OPENING, text, start))
            at = skip(_CLOSING, text, at)
            reader.items.append(Item(Kind.HEADER, table, start, at))
        else:
            at = reader.pair(Kind.PAIR, table, start)
    return sorted(reader.items, key=lambda item: item.start)


def read_elements(text: str, array_start: int) -> list[Element]:
    return _Reader(text).contents(None, array_start)[0]


def read_members(text: str, path: KeyPath, table_start: int) -> list[Item]:
    """Read an inline table that lies in an array, as if `path` led to it."""
    (reader := _Reader(text)).contents(path, table_start)
    return sorted(reader.items, key=lambda item: item.start)


def skip_gap(text: str, at: int) -> int:
    """Give the offset after any white space and comments."""
    return skip(_GAP, text, at)


class _Reader:
    """A path of None means inside an array, whose elements no key path reaches."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.items: list[Item] = []

    def key(self, at: int) -> tuple[KeyPath, int]:
        end = skip(_KEY, self._text, at)
        parts, level = [], tomli.loads(f"{self._text[at:end]}= 0")
        while level:
            ((part, level),) = level.items()
            parts.append(part)
        return tuple(parts), end

    def pair(self, kind: Kind, table: KeyPath | None, start: int, comma_before: int | None = None) -> int:
        own, equals = self.key(start)
        path = None if table is None else table + own
        value_start = skip(_GAP, self._text, equals + 1)
        end = self._value(path, value_start)
        if path is not None:
            depth = len(path) - len(own)
            self.items.append(
                Item(kind, path, start, end, value_start, depth, comma_before, self._comma_after(end))
            )
        return end

    def contents(self, path: KeyPath | None, opening: int) -> tuple[list[Element], int]:
        """What an array or inline table holds, and where it ends."""
        elements, comma, is_table = [], None, self._text[opening] == "{"
        at = skip(_GAP, self._text, opening + 1)
        while self._text[at] not in "]}":
            end = self.pair(Kind.MEMBER, path, at, comma) if is_table else self._value(None, at)
            comma = self._comma_after(end)
            elements.append(Element(at, end, comma))
            at = skip(_GAP, self._text, end if comma is None else comma + 1)
        return elements, at + 1

    def _value(self, path: KeyPath | None, at: int) -> int:
        return self.contents(path, at)[1] if self._text[at] in "[{" else skip(_SCALAR, self._text, at)

    def _comma_after(self, offset: int) -> int | None:
        at = skip(_GAP, self._text, offset)
        return at if self._text.startswith(",", at) else None

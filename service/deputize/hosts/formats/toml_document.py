"""TOML. `tomli` judges and reads it, and `toml_layout` says where each key is written.

tomlkit cannot do this job: it gives no positions, moves out-of-order tables and changes line ends.
"""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import tomli
import tomlkit

from deputize.hosts.formats.document import ABSENT, Document, DocumentError, Element, KeyPath, Splice, nested
from deputize.hosts.formats.text import BOM, indent_at, line_start, member_spans, skip, with_its_lines
from deputize.hosts.formats.toml_layout import Item, Kind, read_elements, read_layout, skip_gap

_TRAILING_COMMENT = re.compile(r"[ \t]*(?:#[^\r\n]*)?")
_SPACES = re.compile(r"[ \t]*")


class TomlDocument(Document):
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self.data = tomli.loads(text.removeprefix(BOM), parse_float=_comparable_float)
        except tomli.TOMLDecodeError as error:
            hint = (
                "; write a Windows path in 'single quotes'" if re.search("hex|Unescaped", error.msg) else ""
            )
            raise DocumentError(error.lineno, error.msg + hint) from None
        except (ValueError, RecursionError) as error:
            raise DocumentError(1, str(error)) from None

    def keys_under_headers(self, path: KeyPath) -> list[tuple[KeyPath, KeyPath]]:
        return [
            (item.path[: item.table_depth], item.path[item.table_depth :])
            for item in self._within(path)
            if item.kind is Kind.PAIR and item.table_depth >= len(path)
        ]

    def remove_but_keep(self, path: KeyPath, kept: Collection[KeyPath]) -> Self:
        """The kept lines join the table above, or become comments if they would clash or alter a sibling."""
        removed = self.remove(path)
        if not kept:
            return removed
        statements = [item for item in self._within(path) if item.kind is not Kind.MEMBER]
        cuts = [self._whole_statement(item) for item in statements if item.path not in kept]
        with suppress(DocumentError):
            edited = self._parse(self._spliced(cuts))
            if edited.get(path[:-1]) == removed.get(path[:-1]):
                return edited
        comments = [
            Splice(item.start, item.end, "# " + self.text[item.start : item.end].replace("\n", "\n# "))
            for item in statements
            if item.path in kept
        ]
        return self._checked(self._spliced([*cuts, *comments]), path, ABSENT)

    def _parse(self, text: str) -> Self:
        return type(self)(text)

    @cached_property
    def _items(self) -> list[Item]:
        return read_layout(self.text)

    def _within(self, path: KeyPath) -> list[Item]:
        return [item for item in self._items if item.path[: len(path)] == path]

    def _offset_of(self, path: KeyPath) -> int:
        items = self._within(path)
        return items[0].start if items else self._offset_of(path[:-1]) if path else 0

    def _insertion(self, path: KeyPath, value: Any) -> Splice:
        if splice := self._pair_insertion(path, value, only_if_closed=isinstance(value, dict)):
            return splice
        if not isinstance(value, dict):
            path, value = path[:-1], nested(path[-1:], value)
        return self._table_insertion(f"[{_key(path)}]", value)

    def _pair_insertion(self, path: KeyPath, value: Any, *, only_if_closed: bool = False) -> Splice | None:
        """Add a `key = value` to a table that is written already."""
        parents = [item for item in self._items if path[: len(item.path)] == item.path]
        if inline := next((item for item in parents[::-1] if item.kind is not Kind.HEADER), None):
            # An inline table is closed: nothing can be added to it from outside its braces.
            at = skip(_SPACES, self.text, inline.value_start + 1)
            pair = f"{_key(path[len(inline.path) :])} = {inline_value(value)}"
            return Splice(at, at, pair if self.text[skip_gap(self.text, at)] == "}" else f"{pair}, ")
        siblings = [item for item in self._items if item.kind is Kind.PAIR and item.path[:-1] == path[:-1]]
        headers = [item for item in parents if item.path == path[:-1]]
        if only_if_closed or not (siblings or headers):
            return None
        above, depth = (siblings[0], siblings[0].table_depth) if siblings else (headers[0], -1)
        at = skip(_TRAILING_COMMENT, self.text, above.end)
        pair = f"{_key(path[depth:])} = {inline_value(value)}"
        return Splice(at, at, f"{self.line_end}{indent_at(self.text, above.start)}{pair}")

    def _table_insertion(self, header: str, table: dict[str, Any]) -> Splice:
        lines = [header, *(f"{_key((key,))} = {inline_value(each)}" for key, each in table.items())]
        # The file ends as it did, with a line end or without.
        if line_start(self.text, len(self.text)) < len(self.text):
            lines = ["", "", *lines]
        else:
            lines = [*([""] if self.text.removeprefix(BOM) else []), *lines, ""]
        return Splice(len(self.text), len(self.text), self.line_end.join(lines))

    def _span_of(self, path: KeyPath) -> tuple[int, int]:
        item = self._within(path)[0]
        if item.path != path or item.kind is Kind.HEADER:
            raise self.error_at(path, f"`{'.'.join(path)}` must be a plain value, not a table")
        return item.value_start, item.end

    def _elements_of(self, path: KeyPath) -> list[Element]:
        return read_elements(self.text, self._span_of(path)[0])

    def _spelling(self, value: Any, in_place_of: KeyPath = ()) -> str:
        return inline_value(value)

    def _removal(self, path: KeyPath) -> list[Splice]:
        items = self._within(path)
        if items[0].kind is Kind.MEMBER:
            # One at a time, since neighbours share their commas.
            item = items[0]
            spans = member_spans(self.text, item.start, item.end, item.comma_before, item.comma_after)
            rest = self._parse(self._spliced([Splice(*span) for span in spans]))
            return [Splice(0, len(self.text), rest.remove(path).text)]
        return [self._whole_statement(item) for item in items if item.kind is not Kind.MEMBER]

    def _whole_statement(self, item: Item) -> Splice:
        # A comment after it is the user's, and keeps its line.
        start, end = with_its_lines(self.text, item.start, item.end)
        if item.kind is Kind.HEADER and end > item.end and self.text.endswith(self.line_end * 2, 0, start):
            start -= len(self.line_end)
        return Splice(start, end)


def _comparable_float(text: str) -> float:
    # Containers compare by identity first, so this one NaN equals itself.
    return math.nan if "nan" in text else float(text)


def _key(path: KeyPath) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in path)


def inline_value(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_key((key,))} = {inline_value(each)}" for key, each in value.items()) + " }"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(inline_value, value))}]"
    return str(tomlkit.item(value).as_string())

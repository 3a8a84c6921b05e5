"""What every format's editor does alike: each edit is parsed again, and must have changed only its target."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple, Self

from deputize.hosts.formats.text import differing_span, member_spans

KeyPath = tuple[str, ...]
ABSENT: Any = object()


class DocumentError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class Element(NamedTuple):
    """Where one item of a list is written."""

    start: int
    end: int
    comma_after: int | None


class Document(ABC):
    """Immutable. An edit returns a new document, or raises `DocumentError`."""

    text: str
    data: dict[str, Any]

    def get(self, path: KeyPath) -> Any:
        """The value at `path`, or `ABSENT`."""
        value = self.data
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                raise self.error_at(path[:depth], f"`{'.'.join(path[:depth])}` must hold names and values")
            if key not in value:
                return ABSENT
            value = value[key]
        return value

    def has(self, path: KeyPath) -> bool:
        return self.get(path) is not ABSENT

    def put(self, path: KeyPath, value: Any) -> Self:
        """Set a value. Adding one only ever inserts one run of text."""
        if (old := self.get(path)) == value:
            return self
        if old is ABSENT:
            splice = self._insertion(path, value)
        elif isinstance(old, list) and isinstance(value, list) and old and value:
            return self._checked(self._with_list_edited(path, old, value).text, path, value)
        else:
            splice = Splice(*self._span_of(path), self._spelling(value, path))
        return self._checked(self._spliced([splice]), path, value)

    def put_as_in(self, other: Self, path: KeyPath) -> Self:
        """The other document's value, with its spelling and the comments inside it."""
        value = other.get(path)
        if value is ABSENT or not self.has(path):
            return self.remove(path) if value is ABSENT else self.put(path, value)
        start, end = other._span_of(path)
        return self._checked(
            self._spliced([Splice(*self._span_of(path), other.text[start:end])]), path, value
        )

    def remove(self, path: KeyPath) -> Self:
        return self._checked(self._spliced(self._removal(path)), path, ABSENT) if self.has(path) else self

    def keys_under_headers(self, path: KeyPath) -> list[tuple[KeyPath, KeyPath]]:
        """Give each table and key that is part of `path` only because it is written below a header."""
        return []

    def remove_but_keep(self, path: KeyPath, kept: Collection[KeyPath]) -> Self:
        """Remove `path`, but leave the lines of those of its `keys_under_headers` that are `kept`."""
        return self.remove(path)

    def remove_if_bare(self, path: KeyPath) -> Self:
        """Remove an object that holds nothing, not even a comment."""
        return self

    def with_layout_of(self, text: str) -> Self:
        """Adopt that text, if it differs from this one in white space alone."""
        start, end, other_end = differing_span(self.text, text)
        if text != self.text and _squeezed(self.text[start:end]) == _squeezed(text[start:other_end]):
            try:
                if (other := self._parse(text)).data == self.data:
                    return other
            except DocumentError:
                pass
        return self

    def line_of(self, path: KeyPath) -> int:
        return self._line_at(self._offset_of(path))

    def error_at(self, path: KeyPath, cause: str) -> DocumentError:
        return DocumentError(self.line_of(path), cause)

    @property
    def line_end(self) -> str:
        first = self.text.find("\n")
        return "\r\n" if first > 0 and self.text[first - 1] == "\r" else "\n"

    def _with_list_edited(self, path: KeyPath, old: list[Any], new: list[Any]) -> Self:
        """Edit only the items that differ, from the last to the first."""
        edited, matcher = self, SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), False)
        for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
            if kind == "equal":
                continue
            added = ", ".join(self._spelling(item) for item in new[new_start:new_end])
            for index in reversed(range(start + bool(added), end)):
                items = edited._elements_of(path)
                before, item = items[index - 1].comma_after if index else None, items[index]
                spans = member_spans(edited.text, item.start, item.end, before, item.comma_after)
                edited = edited._parse(edited._spliced([Splice(*span) for span in spans]))
            if added:
                items = edited._elements_of(path)
                if end > start:
                    splice = Splice(items[start].start, items[start].end, added)
                elif start < len(items):
                    splice = Splice(items[start].start, items[start].start, f"{added}, ")
                else:
                    splice = Splice(items[-1].end, items[-1].end, f", {added}")
                edited = edited._parse(edited._spliced([splice]))
        return edited

    def _line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def _spliced(self, splices: Sequence[Splice]) -> str:
        parts, done = [], 0
        for start, end, text in sorted(splices):
            parts += [self.text[done:start], text]
            done = max(done, end)
        return "".join([*parts, self.text[done:]])

    def _checked(self, text: str, path: KeyPath, value: Any) -> Self:
        try:
            edited = self._parse(text)
            if _with(edited.data, path, edited.get(path)) == _with(self.data, path, value):
                return edited
        except DocumentError:
            pass
        raise self.error_at(path, f"`{'.'.join(path)}` cannot be edited without changing something else")

    @abstractmethod
    def _parse(self, text: str) -> Self: ...

    @abstractmethod
    def _offset_of(self, path: KeyPath) -> int:
        """Where `path` is written, or else as much of it as there is."""

    @abstractmethod
    def _insertion(self, path: KeyPath, value: Any) -> Splice: ...

    @abstractmethod
    def _span_of(self, path: KeyPath) -> tuple[int, int]:
        """Where the value is written."""

    @abstractmethod
    def _elements_of(self, path: KeyPath) -> Sequence[Element]: ...

    @abstractmethod
    def _spelling(self, value: Any, in_place_of: KeyPath = ()) -> str: ...

    @abstractmethod
    def _removal(self, path: KeyPath) -> list[Splice]: ...


def nested(path: KeyPath, value: Any) -> Any:
    return {path[0]: nested(path[1:], value)} if path else value


def _with(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy with `value` at `path`. Parents left empty are dropped, as in TOML they cease to exist."""
    if not path:
        return value
    inner = _with(data.get(path[0], {}), path[1:], value)
    rest = {key: each for key, each in data.items() if key != path[0]}
    return rest if inner is ABSENT or (inner == {} and len(path) > 1) else {**rest, path[0]: inner}


def _squeezed(text: str) -> str:
    return "".join(text.split())

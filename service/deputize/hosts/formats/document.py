"""What every format's editor does alike: each edit is parsed again, and must have changed only its target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from deputize.hosts.formats.text import differing_span

KeyPath = tuple[str, ...]
ABSENT: Any = object()


class DocumentError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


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
        """Adding a value only ever inserts one run of text."""
        if (old := self.get(path)) == value:
            return self
        splice = self._insertion(path, value) if old is ABSENT else self._replacement(path, value)
        return self._checked(self._spliced([splice]), path, value)

    def remove(self, path: KeyPath) -> Self:
        return self._checked(self._spliced(self._removal(path)), path, ABSENT) if self.has(path) else self

    def remove_if_bare(self, path: KeyPath) -> Self:
        """Remove an object that holds nothing, not even a comment."""
        return self

    def with_layout_of(self, text: str) -> Self:
        """That text, if it differs from this one in white space alone."""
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
    def _replacement(self, path: KeyPath, value: Any) -> Splice: ...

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

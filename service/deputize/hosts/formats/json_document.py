"""JSON, and JSON with comments.

The standard decoder does the parsing, on a copy in which comments are blanked out. It is run member by
member, which gives positions at no extra cost; `~/.claude.json` can be tens of megabytes.
"""

import json
import re
from enum import Enum
from typing import Any, NamedTuple, NoReturn, Self

from deputize.hosts.formats.document import Document, DocumentError, Element, KeyPath, Splice, nested
from deputize.hosts.formats.text import BOM, indent_at, line_start, member_spans, skip

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
# Each match runs up to the next thing to blank, so that Python is not called once per string.
_UP_TO_COMMENT = re.compile(rf'((?:[^"/]++|{_STRING})*+)(?:({_COMMENT})|(?s:.*))')
_UP_TO_TRAILING_COMMA = re.compile(
    rf'((?:[^",{{\[]++|{_STRING}|[{{\[](?:\s*+,)?+|,(?!\s*+[}}\]]))*+)(?:(,)|(?s:.*))'
)
_SPACE = re.compile(r"[ \t\r\n]*")
_LINE_BREAK = re.compile(r"\r?\n")


class Dialect(Enum):
    STRICT = "strict"
    COMMENTS = "comments"
    LENIENT = "comments and trailing commas"


class _Member(NamedTuple):
    key: str
    value: Any
    start: int
    value_start: int
    end: int


class _Object(NamedTuple):
    start: int
    members: list[_Member]
    close: int


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


class JsonDocument(Document):
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self._dialect = text, dialect
        self._uncommented = f" {text[1:]}" if text.startswith(BOM) else text
        if dialect is not Dialect.STRICT:
            self._uncommented = _UP_TO_COMMENT.sub(_blank, self._uncommented)
        self._plain = self._uncommented
        if dialect is Dialect.LENIENT:
            self._plain = _UP_TO_TRAILING_COMMA.sub(_blank, self._plain)
        start = skip(_SPACE, self._plain, 0)
        self._root = self._read_object(start) if start < len(text) else None
        if self._root and (extra := skip(_SPACE, self._plain, self._root.close + 1)) < len(text):
            raise self._syntax_error(extra, "Extra text after the closing brace")
        self.data = {member.key: member.value for member in self._root.members} if self._root else {}

    def has(self, path: KeyPath) -> bool:
        return super().has(path) and self._root is not None

    def remove_if_bare(self, path: KeyPath) -> Self:
        if self._root is None or self.get(path) != {}:
            return self
        bare = self._object_at(path)
        if self.text[bare.start + 1 : bare.close].strip():
            return self
        if path:
            return self.remove(path)
        spans = member_spans(self.text, bare.start, bare.close + 1, None, None)
        return self._parse(self._spliced([Splice(*span) for span in spans]))

    def _parse(self, text: str) -> Self:
        return type(self)(text, self._dialect)

    def _read_object(self, start: int) -> _Object:
        plain = self._plain
        members: list[_Member] = []
        at = self._past("{", start, "The file must hold one JSON object")
        try:
            while members or not plain.startswith("}", at):
                self._past('"', at, "Expecting a name in double quotes")
                key, key_end = _DECODER.raw_decode(plain, at)
                value_start = self._past(":", key_end, "Expecting ':'")
                value, end = _DECODER.raw_decode(plain, value_start)
                members.append(_Member(key, value, at, value_start, end))
                if plain.startswith("}", at := skip(_SPACE, plain, end)):
                    break
                at = self._past(",", at, "Expecting ',' or '}'")
        except json.JSONDecodeError as error:
            raise self._syntax_error(error.pos, error.msg.removesuffix(" at")) from None
        except (ValueError, RecursionError) as error:
            raise self._syntax_error(at, str(error)) from None
        return _Object(start, members, at)

    def _past(self, mark: str, at: int, complaint: str) -> int:
        at = skip(_SPACE, self._plain, at)
        if not self._plain.startswith(mark, at):
            raise self._syntax_error(at, complaint)
        return skip(_SPACE, self._plain, at + 1)

    def _syntax_error(self, at: int, cause: str) -> DocumentError:
        if self._dialect is Dialect.STRICT and self.text.startswith(("//", "/*"), at):
            cause = "a comment, which this host does not accept"
        elif self._plain.startswith(("}", "]"), at) and self._plain[:at].rstrip().endswith(","):
            at, cause = self._plain.rindex(",", 0, at), "a trailing comma, which this host does not accept"
        return DocumentError(self._line_at(at), cause)

    def _member(self, holder: _Object, key: str) -> _Member | None:
        found = [member for member in holder.members if member.key == key]
        if len(found) > 1:
            raise DocumentError(self._line_at(found[1].start), f"`{key}` is written twice")
        return found[0] if found else None

    def _descend(self, path: KeyPath) -> tuple[_Object, _Member | None, KeyPath]:
        """The deepest object on the way to `path`, its member if that is there, and the keys from it on."""
        assert self._root is not None
        holder = self._root
        while (member := self._member(holder, path[0])) and len(path) > 1 and isinstance(member.value, dict):
            holder, path = self._read_object(member.value_start), path[1:]
        return holder, member, path

    def _find(self, path: KeyPath) -> tuple[_Object, _Member]:
        holder, member, _ = self._descend(path)
        assert member is not None
        return holder, member

    def _object_at(self, path: KeyPath) -> _Object:
        assert self._root is not None
        return self._read_object(self._find(path)[1].value_start) if path else self._root

    def _offset_of(self, path: KeyPath) -> int:
        if self._root is None or not path:
            return 0
        holder, member, _ = self._descend(path)
        return member.start if member else holder.start

    def _insertion(self, path: KeyPath, value: Any) -> Splice:
        """Insert a member first in its object, where the user's last one needs no comma added."""
        line_end = self.line_end
        if self._root is None:
            opening = "" if line_start(self.text, len(self.text)) == len(self.text) else line_end
            whole = opening + self._render(nested(path, value), "") + line_end
            return Splice(len(self.text), len(self.text), whole)
        holder, _, rest = self._descend(path)

        def member(indent: str | None) -> str:
            return f"{self._render(rest[0], None)}: {self._render(nested(rest[1:], value), indent)}"

        first = holder.members[0].start if holder.members else holder.close
        outer = indent_at(self.text, holder.start)
        if line_break := _LINE_BREAK.search(self._plain, holder.start, first):
            indent = indent_at(self.text, first) if holder.members else outer + self._step
            at, text = (
                line_break.start(),
                f"{line_end}{indent}{member(indent)}{',' if holder.members else ''}",
            )
        elif holder.members:
            at, text = first, f"{member(None)}, "
        elif holder is not self._root and self._plain.find("\n", self._root.start, self._root.close) < 0:
            at, text = first, member(None)
        else:
            indent = outer + self._step
            at, text = first, f"{line_end}{indent}{member(indent)}{line_end}{outer}"
        return Splice(at, at, text)

    def _span_of(self, path: KeyPath) -> tuple[int, int]:
        _, member = self._find(path)
        return member.value_start, member.end

    def _elements_of(self, path: KeyPath) -> list[Element]:
        elements, at = [], self._span_of(path)[0]
        for _ in self.get(path):
            start = skip(_SPACE, self._plain, at + 1)
            end = _DECODER.raw_decode(self._plain, start)[1]
            elements.append(Element(start, end, self._comma_after(end)))
            at = skip(_SPACE, self._plain, end)
        return elements

    def _spelling(self, value: Any, in_place_of: KeyPath = ()) -> str:
        if in_place_of and self.text.find("\n", *self._span_of(in_place_of)) >= 0:
            return self._render(value, indent_at(self.text, self._offset_of(in_place_of)))
        return self._render(value, None)

    def _removal(self, path: KeyPath) -> list[Splice]:
        holder, member = self._find(path)
        earlier = [other.end for other in holder.members if other.end <= member.start]
        before = self._comma_after(earlier[-1]) if earlier else None
        spans = member_spans(self.text, member.start, member.end, before, self._comma_after(member.end))
        return [Splice(*span) for span in spans]

    def _comma_after(self, offset: int) -> int | None:
        at = skip(_SPACE, self._uncommented, offset)
        return at if self._uncommented.startswith(",", at) else None

    @property
    def _step(self) -> str:
        """One level of the file's own indentation."""
        members = self._root.members if self._root else []
        return (indent_at(self.text, members[0].start) if members else "") or "  "

    def _render(self, value: Any, indent: str | None) -> str:
        """Write a value as JSON, on one line if `indent` is None."""
        text = json.dumps(value, ensure_ascii=False, indent=None if indent is None else self._step)
        # Half a surrogate pair can only be written as an escape.
        return text.encode(errors="backslashreplace").decode().replace("\n", f"{self.line_end}{indent}")


def _blank(match: re.Match[str]) -> str:
    return match[1] + " " * len(match[2]) if match[2] else match[0]

"""Respells the parts of bash that its tree-sitter grammar misreads, without changing their meaning.

The grammar splits words at line continuations, joins a line that starts with a backslash to the one
before, loses what follows `<<EOF;` or `<<EOF 2>&1 |`, and misses backticks nested or in a here-document.
It also knows neither `time { … }` nor a command that starts with a brace expansion.
"""

import re
from typing import NamedTuple

DOCUMENT = "\ue003"
"""Followed by a number, the file name that stands for a here-document."""

_PLAIN = re.compile(r"""[^\\'"`$()<#\n]+""")
_KEYWORD = re.compile(r"((?:^|[;&|])\s*+)(?:time|coproc)\s+(?=\{\s|(?:for|while|if)\s)")
_LEADING_BRACE = re.compile(r"((?:^|[;&|])\s*+)(?=\{[^\s{},]*+,)")
_SINGLE_QUOTED = re.compile(r"'[^']*'?|\$'(?:[^'\\]|\\.)*'?", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_COMMENT = re.compile(r"#[^\n]*")
_ARITHMETIC = re.compile(r"\$?\(\([^()`$]*(?:\$\w[^()`$]*)*\)\)")
_OPENER = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)""")


class Document(NamedTuple):
    text: str
    expands: bool


def respell(source: str, documents: list[Document]) -> str:
    """Here-documents move into `documents`."""
    pieces: list[str] = []
    open_marks: list[str] = []
    waiting: list[tuple[int, re.Match[str]]] = []
    at = 0
    while at < len(source):
        letter, is_quoted = source[at], open_marks[-1:] == ['"']
        piece, end = letter, at + 1
        if found := _PLAIN.match(source, at):
            piece, end = found[0], found.end()
            if not is_quoted and "${" not in source[max(at - 1, 0) : at + 1]:
                piece = _LEADING_BRACE.sub(r"\1''", _KEYWORD.sub(r"\1", piece))
        elif letter == "\\":
            piece, end = _escape(source[at + 1 : at + 2], is_quoted), at + 2
        elif found := _BACKTICKS.match(source, at):
            inner = re.sub(r"\\([`\\$])", r"\1", found[1])
            piece, end = f"$( {respell(inner, documents)}\n)", found.end()
        elif (letter == "$" or not is_quoted) and (found := _ARITHMETIC.match(source, at)):
            piece, end = found[0], found.end()
        elif source.startswith("$(", at):
            open_marks.append("(")
            piece, end = "$(", at + 2
        elif is_quoted:
            if letter == '"':
                open_marks.pop()
        elif letter in '"(':
            open_marks.append(letter)
        elif letter == ")":
            del open_marks[-1:]
        elif found := _SINGLE_QUOTED.match(source, at):
            piece, end = found[0], found.end()
        elif (at == 0 or source[at - 1] in " \t\n;&|(") and (found := _COMMENT.match(source, at)):
            piece, end = "", found.end()
        elif source.startswith("<<<", at):
            piece, end = f"< {DOCUMENT}:", at + 3
            while source[end : end + 1] in (" ", "\t"):
                end += 1
        elif source.startswith("<>", at):
            piece, end = ">", at + 2
        elif found := _OPENER.match(source, at):
            waiting.append((len(documents), found))
            piece, end = f"< {DOCUMENT}{len(documents)} ", found.end()
            documents.append(Document("", expands=False))
        elif letter == "\n":
            for index, opener in waiting:
                documents[index], end = _document(source, end, opener)
            waiting = []
        pieces.append(piece)
        at = end
    return "".join(pieces)


def _escape(letter: str, is_quoted: bool) -> str:
    if letter in ("\n", ""):
        return ""
    if is_quoted:
        return f"\\{letter}"
    return '"\'"' if letter == "'" else f"'{letter}'"


def _document(source: str, start: int, opener: re.Match[str]) -> tuple[Document, int]:
    delimiter = re.sub(r"""['"\\]""", "", opener[2])
    indent = r"\t*" if opener[1] else ""
    closer = re.compile(rf"^{indent}{re.escape(delimiter)}(?:\r?$\n?|(?=\)))", re.MULTILINE)
    stop, end = found.span() if (found := closer.search(source, start)) else (len(source), len(source))
    return Document(source[start:stop], expands=delimiter == opener[2]), end

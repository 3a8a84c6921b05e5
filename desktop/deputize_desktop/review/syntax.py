"""Syntax colours for a diff's lines, from Pygments. It is slow, so it is called off the UI thread."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from deputize_desktop.review.patch import DiffLine

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MOST_LINES, _LONGEST_LINE = 10_000, 1000
_SUFFIX = re.compile(r"\*\.[\w.+-]+")
_TONES = {
    "Token.Comment": "QUIET",
    "Token.Keyword.Type": "BLUE",
    "Token.Keyword": "RED",
    "Token.Operator.Word": "RED",
    "Token.Literal.String": "STRING",
    "Token.Literal.Number": "BLUE",
    "Token.Name.Builtin": "BLUE",
    "Token.Name.Attribute": "BLUE",
    "Token.Name.Tag": "GREEN",
    "Token.Name.Function": "PURPLE",
    "Token.Name.Class": "PURPLE",
    "Token.Name.Decorator": "PURPLE",
    "Token.Generic.Heading": "BLUE",
    "Token.Generic.Subheading": "BLUE",
}


def lexer_for(name: str) -> "type[Lexer] | None":
    """Choose as Pygments does. Its own search compiles every pattern, and reads every package for plugins."""
    from pygments.lexers import find_lexer_class, get_all_lexers

    found = [
        (kind.priority + 0.5 * ("*" not in pattern), kind.__name__, kind)
        for title, _, patterns, _ in get_all_lexers(plugins=False)
        for pattern in patterns
        if _matches(name, pattern) and (kind := find_lexer_class(title))
    ]
    return max(found, key=lambda each: each[:2])[2] if found else None


def _matches(name: str, pattern: str) -> bool:
    return name.endswith(pattern[1:]) if _SUFFIX.fullmatch(pattern) else fnmatchcase(name, pattern)


def colour_lines(path: str, lines: Sequence[DiffLine]) -> None:
    """Set each line's `syntax`. Each side of each hunk is read as one piece of code."""
    if (kind := lexer_for(PurePosixPath(path).name)) is None:
        return
    lexer, tones = kind(), dict[object, str]()
    for is_code, group in groupby(lines[:_MOST_LINES], lambda line: line.mark != "@"):
        hunk = [line for line in group if is_code and len(line.text) <= _LONGEST_LINE]
        for mark in {line.mark for line in hunk} & {"-", "+"}:
            side = [line for line in hunk if line.mark in (" ", mark)]
            found: list[list[tuple[int, int, str]]] = [[] for _ in side]
            row = column = 0
            for _, token, text in lexer.get_tokens_unprocessed("".join(f"{line.text}\n" for line in side)):
                if token not in tones:
                    tones[token] = next((t for name, t in _TONES.items() if str(token).startswith(name)), "")
                for number, piece in enumerate(text.split("\n")):
                    row, column = (row + 1, 0) if number else (row, column)
                    if piece and tones[token] and row < len(found):
                        found[row].append((column, column + len(piece), tones[token]))
                    column += len(piece)
            for line, syntax in zip(side, found, strict=True):
                line.syntax = syntax

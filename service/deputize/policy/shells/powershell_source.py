"""Hides bare words from PowerShell's tree-sitter grammar, which reads many of them as expressions.

`--format=%h`, `--`, `./gradlew`, `@scope/name` and `$env:TEMP\\x` are all ordinary, and none parses.
"""

import re

from deputize.policy.analysis import TooComplexError

PLACEHOLDER = re.compile(r"'?zqw(\d+)x'?")

_QUOTED = r"""'(?:[^']|'')*+'|"(?:`.|""|\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|[^"`])*+\""""
_TOKEN = re.compile(
    rf"""(?P<comment><\#.*?(?:\#>|\Z)|\#[^\n]*|`\n)
    |(?P<kept>@'\n.*?\n'@|@"\n.*?\n"@|@[({{]|\$\(|[\d*]>&\d|\[[\w.\[\]]+\](?:::\w+=?)?)
    |(?P<redirect>[\d*]?>>?)
    |(?P<word>(?:{_QUOTED}|`.|\$\{{[^}}]*\}}|(?<=\w)[@^]\{{\w*\}}|\$(?!\()|[^\s;|&(){{}}<>,'"`$])++)
    |.""",
    re.VERBOSE | re.DOTALL,
)
_PARSES = re.compile(
    rf"(?:{_QUOTED})(?:\.[A-Z]\w+)?|-?[A-Za-z][\w-]*|-?\d+|\d+\.\.\d+|[-+*/%]?=|[-+*/%?!]"
    r"|[!-]?\$(?:\{[^}]*\}|[\w:?]+)(?:\.\w+|\[[^\]]*\])*(?:\+\+|--|[-+*/]?=.*|[-+*]\$?\w+)?",
    re.DOTALL,
)
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_MOST_NESTING = 50


def mask(source: str, hidden: list[str]) -> str:
    """The words that it hides are added to `hidden`, which each placeholder indexes."""
    source = source.replace("\r\n", "\n").translate(_TYPOGRAPHY)
    pieces: list[str] = []
    brackets: list[str] = []
    for token in _TOKEN.finditer(source):
        text, before = token[0], source[token.start() - 1 : token.start()]
        if token["comment"]:
            text = " "
        elif token["redirect"]:
            text = " > "
        elif token["word"]:
            is_member = before in (")", "]") and text[0] in ".["
            is_dot_source = text == "." and "".join(pieces[-4:]).rstrip(" ")[-1:] in "\n;{(|&"
            in_expression = brackets[-1:] in (["@{"], ["call"])
            is_listed = "," in (before, source[token.end() : token.end() + 1], "".join(pieces[-2:]).strip())
            if is_listed and text[0] not in "$'\"" and not (in_expression or is_member):
                hidden.append(text)
                text = f"'zqw{len(hidden) - 1}x'"  # The grammar takes only quoted words in a list.
            elif PLACEHOLDER.search(text) or not (
                is_member or is_dot_source or in_expression or _PARSES.fullmatch(text)
            ):
                hidden.append(text)
                text = f"zqw{len(hidden) - 1}x"
        elif text[-1] in "({":
            is_call = text == "(" and bool(re.search(r"(\.|::)\w+$", "".join(pieces[-1:])))
            brackets.append("call" if is_call else text)
            if len(brackets) > _MOST_NESTING:
                raise TooComplexError
        elif text in ")}":
            del brackets[-1:]
        elif text == "," and brackets[-1:] not in (["@{"], ["call"], ["@("]):
            text = " , "
        pieces.append(text)
    return "".join(pieces)

"""Reads cmd.exe. It has no grammar, so anything beyond plain commands, `if` and `for` counts as unknown."""

import re

from deputize.policy import rules
from deputize.policy.analysis import MOST_SOURCE, Analysis, TooComplexError
from deputize.policy.words import UNKNOWN

_TOKEN = re.compile(r'\d?>&\d|\d?>>?|<|&&?|\|\|?|[\n()]|(?:"[^"\n]*"?|\^.|[^\s&|<>()"^])+', re.DOTALL)
_VARIABLE = re.compile(r"%(\w+)(:[^%\s]*)?%|!(\w+)!")
_SEPARATORS = ("&", "&&", "|", "||", "\n", "(", ")")
_GLUED_SWITCH = re.compile(r"(rd|rmdir|del|erase|dir|cd|cmd)(/\w(?:/\w)*|\.\.|\\.*)", re.IGNORECASE)


def read(analysis: Analysis, source: str, stdin: str | None) -> str:
    if len(source) > MOST_SOURCE:
        raise TooComplexError
    if source.count('"') % 2:
        analysis.note(rules.UNPARSABLE, "cmd")
    tokens: list[str] = []
    output, piped = "", stdin
    for token in (*_TOKEN.findall(source.replace("^\n", "")), "\n"):
        is_remark = bool(tokens) and tokens[0].lower().lstrip("@") in ("rem", "::")
        if token not in _SEPARATORS or (is_remark and token != "\n"):
            tokens.append(token)
        elif tokens and token == "(" and tokens[0].lower().lstrip("@") == "echo":
            continue
        else:
            if tokens and not is_remark:
                output = _command(analysis, tokens, piped)
            tokens, piped = [], output if token == "|" else None
            if token not in ("&&", "|"):
                analysis.end_statement()
    return output


def _word(analysis: Analysis, token: str) -> str:
    text = re.sub(r'"([^"]*)"?|\^(.)', lambda found: found[1] or found[2] or "", token)

    def expand(found: re.Match[str]) -> str:
        value = analysis.variable((found[1] or found[3]).upper())
        return UNKNOWN if found[2] else value

    return re.sub(r"^%%?~?\w+$|%~\w+", UNKNOWN, _VARIABLE.sub(expand, text))


def _command(analysis: Analysis, tokens: list[str], stdin: str | None) -> str:
    words, targets, rest = list[str](), list[str](), iter(tokens)
    for token in rest:
        if token == "<":
            analysis.read(_word(analysis, next(rest, UNKNOWN)))
            stdin = UNKNOWN
        elif re.fullmatch(r"\d?>>?", token):
            targets.append(_word(analysis, next(rest, UNKNOWN)))
        elif not re.fullmatch(r"\d?>&\d", token):
            word = _word(analysis, token)
            words += word.split() if token.startswith("%") else [word]
    start = analysis.directories
    output = analysis.run(_without_keywords(analysis, words), stdin)
    with analysis.back_in(start):
        for target in targets:
            analysis.write(target, output)
    return output


def _without_keywords(analysis: Analysis, words: list[str]) -> list[str]:
    while words:
        analysis.step()
        first = words[0].lstrip("@,;=")
        if first.lower() in ("call", "do", "else", ""):
            words = words[1:]
        elif first.lower() == "if":
            words = words[1:]
            while words and words[0].lower() in ("/i", "not"):
                words = words[1:]
            is_unary = bool(words) and words[0].lower() in ("exist", "defined", "errorlevel")
            words = words[2 if is_unary else 1 if words and "==" in words[0] else 3 :]
        elif first.lower() == "for":
            analysis.note(rules.OPAQUE_CODE, " ".join(words))
            return []
        elif glued := _GLUED_SWITCH.fullmatch(first):
            return [*glued.groups(), *words[1:]]
        else:
            return ["echo" if first.lower() == "echo." else first, *words[1:]]
    return words

"""Reads cmd.exe. It has no grammar, so anything beyond plain commands, `if` and `for` counts as unknown."""

import re

from deputize.policy import rules
from deputize.policy.inquiry import MOST_SOURCE, Inquiry, TooComplexError
from deputize.policy.words import UNKNOWN

_TOKEN = re.compile(r'\d?>&\d|\d?>>?|<|&&?|\|\|?|[\n()]|(?:"[^"\n]*"?|\^.|[^\s&|<>()"^])+', re.DOTALL)
_VARIABLE = re.compile(r"%(\w+)(:[^%\s]*)?%|!(\w+)!")
_SEPARATORS = ("&", "&&", "|", "||", "\n", "(", ")")
_GLUED_SWITCH = re.compile(r"(rd|rmdir|del|erase|dir|cd|cmd)(/\w(?:/\w)*|\.\.|\\.*)", re.IGNORECASE)


def read(inquiry: Inquiry, source: str, stdin: str | None) -> str:
    if len(source) > MOST_SOURCE:
        raise TooComplexError
    if source.count('"') % 2:
        inquiry.note(rules.UNPARSABLE, "cmd")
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
                output = _command(inquiry, tokens, piped)
            tokens, piped = [], output if token == "|" else None
            if token not in ("&&", "|"):
                inquiry.end_statement()
    return output


def _word(inquiry: Inquiry, token: str) -> str:
    text = re.sub(r'"([^"]*)"?|\^(.)', lambda found: found[1] or found[2] or "", token)

    def expand(found: re.Match[str]) -> str:
        value = inquiry.variable((found[1] or found[3]).upper())
        return UNKNOWN if found[2] else value

    return re.sub(r"^%%?~?\w+$|%~\w+", UNKNOWN, _VARIABLE.sub(expand, text))


def _command(inquiry: Inquiry, tokens: list[str], stdin: str | None) -> str:
    words, targets, rest = list[str](), list[str](), iter(tokens)
    for token in rest:
        if token == "<":
            inquiry.read(_word(inquiry, next(rest, UNKNOWN)))
            stdin = UNKNOWN
        elif re.fullmatch(r"\d?>>?", token):
            targets.append(_word(inquiry, next(rest, UNKNOWN)))
        elif not re.fullmatch(r"\d?>&\d", token):
            word = _word(inquiry, token)
            words += word.split() if token.startswith("%") else [word]
    start = inquiry.directories
    output = inquiry.run(_without_keywords(inquiry, words), stdin)
    with inquiry.back_in(start):
        for target in targets:
            inquiry.write(target, output)
    return output


def _without_keywords(inquiry: Inquiry, words: list[str]) -> list[str]:
    while words:
        inquiry.step()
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
            inquiry.note(rules.OPAQUE_CODE, " ".join(words))
            return []
        elif glued := _GLUED_SWITCH.fullmatch(first):
            return [*glued.groups(), *words[1:]]
        else:
            return ["echo" if first.lower() == "echo." else first, *words[1:]]
    return words

"""Translates the sentences that the service writes, which reach the app in English.

A table has each English sentence, with `{}` for what varies and no full stop, and its Chinese.
"""

import json
import re
from collections.abc import Sequence
from functools import cache

from deputize_desktop import language

_LONGEST = 1000
"""A longer text is left alone, which bounds the cost of matching."""
_BETWEEN_SENTENCES = re.compile(r"(?<=\.)\s+")


@cache
def _patterns(table: str) -> list[tuple[re.Pattern[str], str]]:
    pairs: dict[str, str] = json.loads((language.TRANSLATIONS / f"zh_CN.{table}.json").read_bytes())
    flags = re.IGNORECASE | re.DOTALL
    return [
        (re.compile("(.*?)".join(map(re.escape, english.split("{}"))) + r"(\.?)", flags), chinese)
        for english, chinese in pairs.items()
    ]


def _looked_up(text: str, table: str) -> str | None:
    for pattern, chinese in _patterns(table):
        if found := pattern.fullmatch(text):
            *parts, stop = found.groups()
            # `{0}` is a command or a name, which stays as it is. `{said}` is a sentence itself.
            said = localised(parts[0]) if "{said}" in chinese else ""
            return chinese.format(*parts, said=said) + "。" * bool(stop)
    return None


def localised(text: str) -> str:
    """Give `text` in the app's language, or as it is if it is no sentence that the table knows."""
    return (language.is_chinese() and len(text) <= _LONGEST and _looked_up(text, "service")) or text


def explained(error: Exception | str | None, tables: Sequence[str] = ("errors",)) -> str:
    """Give an error in the app's language, sentence by sentence. One that is not known stays as it is."""
    text = str(error or "")
    if not language.is_chinese() or len(text) > _LONGEST:
        return text
    gaps = [*(gap.span() for gap in _BETWEEN_SENTENCES.finditer(text)), (len(text), len(text))]
    for end, rest in gaps:  # A sentence may quote another program's, and so go on past a full stop.
        for table in tables:
            if chinese := _looked_up(text[:end], table):
                return chinese + (text[rest:] and explained(text[rest:], tables))
    rest = gaps[0][1]
    return text[:rest] + (text[rest:] and explained(text[rest:], tables))


def reported(finding: str) -> str:
    """Give what a check has found in the app's language. It may quote an error, or an agent's description."""
    return explained(finding, ("checks", "errors", "service"))

"""Translates the sentences that the service writes, which reach the app in English."""

import json
import re
from functools import cache

from deputize_desktop import language

TABLE = language.TRANSLATIONS / "zh_CN.service.json"
"""Each English sentence, with `{}` for what varies and no full stop, and its Chinese."""
_LONGEST = 1000
"""A longer text is left alone, which bounds the cost of matching."""


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    table: dict[str, str] = json.loads(TABLE.read_text(encoding="utf-8"))
    flags = re.IGNORECASE | re.DOTALL
    return [
        (re.compile("(.*?)".join(map(re.escape, english.split("{}"))) + r"(\.?)", flags), chinese)
        for english, chinese in table.items()
    ]


def localised(text: str) -> str:
    """Give `text` in the app's language, or as it is if it is no sentence that the table knows."""
    if not language.is_chinese() or len(text) > _LONGEST:
        return text
    for pattern, chinese in _patterns():
        if found := pattern.fullmatch(text):
            *parts, stop = found.groups()
            # `{0}` is a command or a name, which stays as it is. `{said}` is a sentence itself.
            said = localised(parts[0]) if "{said}" in chinese else ""
            return chinese.format(*parts, said=said) + "。" * bool(stop)
    return text

"""Keeps an agent from acting on a prompt before its model has seen it."""

import os
import re

from deputize.policy.boundaries import locate
from deputize.policy.judge import judge_read
from deputize.policy.rights import Rights, Verdict

_MENTION = re.compile(r"""@+("[^"\n]+"|'[^'\n]+'|(?:\\ |[^\s@])+)""")
_END_OF_A_PATH = re.compile(r"[^\w/\\-]|$")
_MOST_ENDINGS = 16


def defused(text: str, rights: Rights) -> str:
    """Drop the @ from each mention of a file that may not be read, and hide a leading slash.

    Cline and Vibe send a mentioned file to the model unasked, and most agents take `/name` for a command.
    """

    def is_barred(path: str) -> bool:
        place = locate(path, rights.cwd)
        return bool(place and os.path.isfile(place)) and judge_read(path, rights).verdict is not Verdict.ALLOW  # noqa: PTH113 (never raises)

    def defuse(mention: re.Match[str]) -> str:
        word = mention[1].lstrip("\"'`([{<").replace("\\ ", " ")
        # Agents differ in which punctuation, or line number, they take to follow the path.
        ends = [end.start() for end in _END_OF_A_PATH.finditer(word)][:_MOST_ENDINGS]
        return mention[1] if any(is_barred(word[:end]) for end in {*ends, len(word)} if end) else mention[0]

    text = _MENTION.sub(defuse, text)
    return f"The task: {text}" if text.lstrip().startswith("/") else text

"""A rough reading of text that does not parse, so that a stray quote cannot hide a refused command."""

import re

from deputize.policy import rules
from deputize.policy.inquiry import Inquiry

_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!")


def salvage(inquiry: Inquiry, source: str) -> None:
    inquiry.note(rules.UNPARSABLE, inquiry.shell)
    with inquiry.subshell():
        for part in re.split(r"[;&|\n(){}]+", source):
            words = re.sub(r"""['"`]""", "", part).split()
            while words and words[0] in _KEYWORDS:
                del words[0]
            inquiry.run(words)

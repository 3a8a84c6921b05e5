"""A rough reading of text that does not parse, so that a stray quote cannot hide a refused command."""

import re

from deputize.policy import rules
from deputize.policy.analysis import Analysis

_KEYWORDS = ("if", "then", "else", "elif", "do", "while", "until", "!")


def read_roughly(analysis: Analysis, source: str) -> None:
    analysis.note(rules.UNPARSABLE, analysis.shell)
    with analysis.subshell():
        for part in re.split(r"[;&|\n(){}]+", source):
            words = re.sub(r"""['"`]""", "", part).split()
            while words and words[0] in _KEYWORDS:
                del words[0]
            analysis.run(words)

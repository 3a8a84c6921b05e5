"""Keeps an agent from acting on a prompt before its model has seen it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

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

    def defuse(mention: re.Match[str]) -> str:
        is_barred = any(_is_barred(file, rights) for file in _files_named(mention[1], rights.cwd))
        return mention[1] if is_barred else mention[0]

    text = _MENTION.sub(defuse, text)
    return f"The task: {text}" if text.lstrip().startswith("/") else text


def barred_imports(instructions: Iterable[Path], rights: Rights) -> list[str]:
    """Name the files that may not be read, among those that these mention, directly or through others."""
    waiting, seen, barred = list(instructions), set[Path](), []
    while waiting:
        if (file := waiting.pop()) in seen:
            continue
        seen.add(file)
        if _is_barred(file, rights):
            barred.append(file.name)
        else:
            for mention in _MENTION.findall(file.read_text("utf-8", "replace")):
                waiting += [*_files_named(mention, file.parent), *_files_named(mention, rights.cwd)]
    return barred


def _files_named(mention: str, folder: Path) -> Iterator[Path]:
    word = mention.lstrip("\"'`([{<").replace("\\ ", " ")
    # Agents differ in which punctuation, or line number, they take to follow the path.
    ends = [end.start() for end in _END_OF_A_PATH.finditer(word)][:_MOST_ENDINGS]
    for end in {*ends, len(word)} - {0}:
        if (place := locate(word[:end], folder)) and os.path.isfile(place):  # noqa: PTH113 (never raises)
            yield Path(place)


def _is_barred(file: Path, rights: Rights) -> bool:
    return judge_read(str(file), rights).verdict is not Verdict.ALLOW

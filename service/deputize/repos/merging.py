"""Merging two edits of one text, and telling how alike two files are."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from deputize.repos.git import Git

_OURS, _THEIRS = "the user's version (Deputize)", "this task's version (Deputize)"
_MARKER = re.compile(
    rb"^(?:<{7} %b|>{7} %b)\r?$" % (re.escape(_OURS).encode(), re.escape(_THEIRS).encode()), re.M
)
_MOST_CONFLICTS = 127
"""`git merge-file` exits with their number, up to this."""
_LF, _CRLF, _MIXED = b"\n", b"\r\n", b"mixed"


class Merged(NamedTuple):
    content: bytes
    is_clean: bool


def has_markers(content: bytes) -> bool:
    """Only ours: a project may have others on purpose."""
    return bool(_MARKER.search(content))


def merge_text(git: Git | None, base: bytes, ours: bytes, theirs: bytes) -> Merged | None:
    """None if they are not text, or there is no git. A change of line endings is merged as an edit apart."""
    texts = [ours, base, theirs]
    if not git or any(b"\0" in text for text in texts):
        return None
    our_ending, base_ending, their_ending = map(_ending, texts)
    ending = our_ending if their_ending in (base_ending, None) or our_ending != base_ending else their_ending
    ending = ending or their_ending
    if ending != _MIXED:
        texts = [text.replace(_CRLF, _LF) for text in texts]
    with tempfile.TemporaryDirectory(dir=git.folder, ignore_cleanup_errors=True) as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text)
        labels = ("-L", _OURS, "-L", "before both", "-L", _THEIRS)
        content = git.run("merge-file", "-p", *labels, *map(str, files), worst=_MOST_CONFLICTS)
    is_clean = len(_MARKER.findall(content)) <= max(len(_MARKER.findall(text)) for text in texts)
    return Merged(content.replace(_LF, _CRLF) if ending == _CRLF else content, is_clean)


def _ending(text: bytes) -> bytes | None:
    lines, crlf = text.count(_LF), text.count(_CRLF)
    if not lines:
        return None
    return {0: _LF, lines: _CRLF}.get(crlf, _MIXED)


def likeness(one: bytes, other: bytes) -> float:
    """The share of the larger file that is in lines of both, which is how git finds a rename."""
    ours, theirs = (Counter(text.splitlines()) for text in (one, other))

    def weight(lines: Counter[bytes]) -> int:
        return sum((len(line) + 1) * count for line, count in lines.items())

    return weight(ours & theirs) / max(weight(ours), weight(theirs), 1)

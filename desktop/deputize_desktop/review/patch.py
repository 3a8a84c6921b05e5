"""A unified diff as files and numbered lines. Nothing here needs Qt, so it can run beside the window."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Literal

_HEADING = re.compile(r'^diff --git (?:"a/.*"|a/.*) ("b/.*"|b/.*)\n', re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")
CUT = "[The diff is cut here."
_LONGEST_COMPARED = 500
_LEAST_LIKENESS = 0.45

Range = tuple[int, int]


@dataclass(slots=True)
class FileChange:
    path: str
    patch: str | None = None
    """None until it has been fetched."""
    added: int = 0
    removed: int = 0
    kind: Literal["changed", "new", "deleted", "renamed"] = "changed"
    source: str = ""
    """Its earlier path, if it was renamed."""

    def add(self, patch: str) -> None:
        """Take a part of the diff. A file that was edited in several runs may have several."""
        head, _, body = patch.partition("\n@@ ")
        self.patch = (self.patch or "") + patch
        self.added, self.removed = self.added + body.count("\n+"), self.removed + body.count("\n-")
        if source := re.search(r"^rename from (.*)", head, re.MULTILINE):
            self.kind, self.source = "renamed", _unquoted(source[1])
        elif head.startswith(("new file", "deleted file")):
            self.kind = "new" if head.startswith("new") else "deleted"


@dataclass(slots=True, eq=False)
class DiffLine:
    mark: str
    """A space, `+` or `-`; `@` for a hunk's heading; `!` for a remark."""
    text: str
    old: int | None = None
    new: int | None = None
    partner: "DiffLine | None" = field(default=None, repr=False)
    """The line that it replaces or that replaces it."""
    syntax: Sequence[tuple[int, int, str]] = ()


def split_files(diff: str) -> list[tuple[str, str]]:
    """Give each path with its part of the diff, less the heading."""
    _, *parts = _HEADING.split(diff)
    return [(_unquoted(name)[2:], body) for name, body in zip(parts[::2], parts[1::2], strict=True)]


def _unquoted(name: str) -> str:
    return str(json.loads(name)) if name.startswith('"') else name


def lines_of_patch(patch: str) -> list[DiffLine]:
    lines, old, new = list[DiffLine](), 0, 0
    texts, is_in_a_hunk = patch.removesuffix("\n").split("\n"), False
    for number, whole in enumerate(texts):
        mark, text = whole[:1], whole[1:].removesuffix("\r")
        # A later part's heading, unlike a removed line of dashes, comes just before a hunk.
        if whole.startswith(("--- ", "+++ ")):
            ahead = [each[:4] for each in texts[number : number + 3]]
            is_in_a_hunk &= ahead != ["--- ", "+++ ", "@@ -"] or not whole.startswith(
                ("--- a/", '--- "a/', "--- /dev")
            )
        if hunk := _HUNK.match(whole):
            old, new, is_in_a_hunk = int(hunk[1]), int(hunk[2]), True
            lines.append(DiffLine("@", whole))
        elif is_in_a_hunk and mark in (" ", "+", "-"):
            lines.append(DiffLine(mark, text, None if mark == "+" else old, None if mark == "-" else new))
            old, new = old + (mark != "+"), new + (mark != "-")
        elif whole and not whole.startswith(("--- ", "+++ ", "new file", "deleted file", "rename to")):
            lines.append(DiffLine("!", whole.removeprefix("\\ ")))
    for before, after in side_by_side(lines):
        if before and after and before is not after:
            before.partner, after.partner = after, before
    return lines


def side_by_side(lines: Sequence[DiffLine]) -> Iterator[tuple[DiffLine | None, DiffLine | None]]:
    """Set each run of removed lines beside the added ones that follow it."""
    for is_a_change, group in groupby(lines, lambda line: line.mark in "+-"):
        run = list(group)
        if is_a_change:
            yield from zip_longest(*([line for line in run if line.mark == mark] for mark in "-+"))
        else:
            yield from zip(run, run, strict=True)


def changed_words(line: DiffLine) -> list[Range]:
    """Find where a line differs from its partner, unless they have little in common."""
    if line.partner is None or max(len(line.text), len(line.partner.text)) > _LONGEST_COMPARED:
        return []
    before, after = (line, line.partner) if line.mark == "-" else (line.partner, line)
    words = _WORD.findall(before.text), _WORD.findall(after.text)
    steps = SequenceMatcher(None, *words, autojunk=False).get_opcodes()
    kept = sum(len("".join(words[0][a:b]).strip()) for tag, a, b, _, _ in steps if tag == "equal")
    if kept < _LEAST_LIKENESS * min(len(before.text.strip()), len(after.text.strip())):
        return []
    mine = words[line is after]
    spans = ((c, d) if line is after else (a, b) for tag, a, b, c, d in steps if tag != "equal")
    return [(len("".join(mine[:start])), len("".join(mine[:end]))) for start, end in spans if end > start]

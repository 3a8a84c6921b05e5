"""A git index, as `git ls-files` prints it. Searched in place: parsing it all costs more than git does."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from deputize.repos.manifest import SUBMODULE, Entry
from deputize.repos.names import lineage

COMMAND = ("ls-files", "-z", "-v", "--stage", "--debug")

_RECORD = re.compile(
    rb"(?P<tag>\S) (?P<mode>\d{6}) (?P<blob>[0-9a-f]+) (?P<stage>\d)\t(?P<path>[^\0]+)\0"
    rb"  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n[^\n]*\n[^\n]*\n  size: (\d+)[^\n]*\n"
)
_SEARCHES_BEFORE_PARSING = 50
_NS = 10**9


class Listing:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._searches = 0

    @property
    def is_understood(self) -> bool:
        return not self._text or bool(_RECORD.match(self._text))

    def get(self, path: str) -> Entry | None:
        """None also for what has no file of its own: a submodule, or a path outside a sparse checkout."""
        self._searches += 1
        name = os.fsencode(path)
        if self._searches > _SEARCHES_BEFORE_PARSING:
            record = self._records.get(name)
        else:
            found = self._text.find(b" 0\t" + name + b"\0")
            record = self._record_at(found) if found >= 0 else None
        if not record or record["tag"] in b"Ss" or (mode := int(record["mode"], 8)) == SUBMODULE:
            return None
        ctime, ctime_ns, mtime, mtime_ns, size = map(int, record.groups()[5:])
        blob = record["blob"].decode()
        return Entry(mode, size, mtime * _NS + mtime_ns, ctime * _NS + ctime_ns, blob, is_indexed=True)

    def tracks(self, path: str) -> bool:
        """Whether it holds this file, or any below this folder."""
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_PARSING:
            return path in self._files_and_folders
        name = b"\t" + os.fsencode(path)
        return name + b"/" in self._text or name + b"\0" in self._text

    def differences(self, other: "Listing") -> set[str]:
        ours, theirs = ({record[0] for record in _RECORD.finditer(each._text)} for each in (self, other))
        return {os.fsdecode(text[text.index(b"\t") + 1 : text.index(b"\0")]) for text in ours ^ theirs}

    def submodules(self) -> list[str]:
        return [os.fsdecode(record["path"]) for record in self._find(rb" 160000 ")]

    def unwatched(self, written_at: int) -> list[str]:
        """Files whose edits `git status` may miss, given the second in which the index was written."""
        flagged = list(self._find(rb"\n[a-zS] \d"))  # Assume-unchanged and skip-worktree.
        if (first := _RECORD.match(self._text)) and first["tag"] != b"H":
            flagged.append(first)
        # Git compares whole seconds, and rereads a file only if its mtime is that recent, not its ctime.
        backdated = self._find(rb"\0  ctime: %d:\d+\n  mtime: (?!%d:)" % (written_at, written_at), end=False)
        return [os.fsdecode(record["path"]) for record in (*flagged, *backdated)]

    def _find(self, pattern: bytes, *, end: bool = True) -> Iterator[re.Match[bytes]]:
        for found in re.finditer(pattern, self._text):
            if record := self._record_at(found.end() if end else found.start()):
                yield record

    def _record_at(self, offset: int) -> re.Match[bytes] | None:
        """The record whose first line holds `offset`. A name may hold newlines, but never a NUL."""
        previous = self._text.rfind(b"\0", 0, offset)
        start = self._text.find(b"\n", self._text.find(b"  size: ", previous)) + 1 if previous >= 0 else 0
        return _RECORD.match(self._text, start)

    @cached_property
    def _files_and_folders(self) -> set[str]:
        return {
            each for record in _RECORD.finditer(self._text) for each in lineage(os.fsdecode(record["path"]))
        }

    @cached_property
    def _records(self) -> dict[bytes, re.Match[bytes]]:
        return {record["path"]: record for record in _RECORD.finditer(self._text) if record["stage"] == b"0"}

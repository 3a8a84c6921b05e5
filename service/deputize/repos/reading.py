"""Turning one file on disk into an entry, within a snapshot's allowance for reading."""

import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from deputize.limits import MIB
from deputize.repos.disk import CAREFULLY, SETTLED_NS
from deputize.repos.manifest import FILE, LINK, PROGRAM, Entry
from deputize.repos.names import is_secret
from deputize.repos.store import Shelf, Store, blob_id, object_name

MAX_KEPT_BYTES = 2 * MIB
MAX_HASHED_BYTES = 32 * MIB
MAX_READ_BYTES = 256 * MIB
"""For a whole snapshot. Past it, files are compared by size and times."""


@dataclass(frozen=True)
class Rules:
    """How to read the files of one repository, or of a plain folder."""

    algorithm: str = "sha1"
    has_modes: bool = os.name != "nt"
    may_keep: bool = True


Memory = dict[tuple[str, Rules], Entry]


class Reader:
    def __init__(self, store: Store, top: Path, earlier: Mapping[tuple[str, Rules], Entry]) -> None:
        self._store = store
        self._top = top
        self._earlier = earlier
        self._bytes_left = MAX_READ_BYTES
        self._settled_before = time.time_ns() - SETTLED_NS
        self.memory: Memory = {}
        """What the next snapshot need not read again."""

    def entry(self, path: str, status: os.stat_result, rules: Rules, most: int = MAX_HASHED_BYTES) -> Entry:
        """A file larger than `most` is not read."""
        mode = PROGRAM if rules.has_modes and status.st_mode & stat.S_IXUSR else FILE
        if stat.S_ISLNK(status.st_mode):
            mode = LINK
        entry = Entry(
            mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, shows_mode=rules.has_modes
        )
        if entry.size > most:
            return entry
        keep = rules.may_keep and entry.size <= MAX_KEPT_BYTES and not is_secret(path)
        known = self._earlier.get((path, rules))
        if known and known[:4] == entry[:4] and (not keep or self._is_kept(known)):
            entry = known
        elif (content := self._content(path, entry)) is not None:
            lf_blob = blob_id(content.replace(b"\r\n", b"\n"), rules.algorithm) if b"\r\n" in content else ""
            entry = entry._replace(blob=blob_id(content, rules.algorithm), lf_blob=lf_blob)
            if keep:
                self._store.keep_blob(entry.blob, content)
        if entry.blob and max(entry.mtime_ns, entry.ctime_ns) < self._settled_before:
            self.memory[path, rules] = entry
        return entry

    def _is_kept(self, entry: Entry) -> bool:
        return self._store.renew(Shelf.OBJECTS, object_name(entry.blob))

    def _content(self, path: str, entry: Entry) -> bytes | None:
        if entry.size > self._bytes_left:
            return None
        self._bytes_left -= entry.size
        try:
            if entry.mode == LINK:
                return os.fsencode(os.readlink(self._top / path))  # noqa: PTH115 (`Path` would tidy it)
            with open(
                self._top / path, "rb", opener=lambda at, flags: os.open(at, flags | CAREFULLY)
            ) as file:
                return file.read(entry.size + 1)
        except OSError:
            return None

"""States of a folder as git trees: writing, reading, comparing and patching them.

Unlike git's own, an entry's mode keeps all the permission bits, and the sticky bit marks an ignored file.
"""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import starmap
from typing import NamedTuple

from deputize.checkout.disk import object_id
from deputize.checkout.names import join
from deputize.checkout.store import Batch, ObjectStore
from deputize.errors import DeputizeError

EMPTY = object_id(b"", b"tree")
_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_REMEMBERED_TREES, _REMEMBERED_ENTRIES = 128, 2048


class Version(NamedTuple):
    """One file or link, byte for byte as on disk. The store may or may not have its content."""

    mode: int
    blob: str
    is_ignored: bool = False

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_program(self) -> bool:
        return not self.is_link and bool(self.mode & stat.S_IXUSR)


class Edit(NamedTuple):
    old: Version | None
    new: Version | None

    @property
    def is_ignored(self) -> bool:
        """Goes by the file as it was first found, so that a new ignore rule hides no change to it."""
        return (self.old or self.new or Version(0, "")).is_ignored


Files = Mapping[str, Version | None]
Edits = dict[str, Edit]


def is_same(one: Version | None, other: Version | None) -> bool:
    """Compare as git does, to which only one permission bit matters."""
    if not (one and other):
        return one == other
    return (one.blob, one.is_link, one.is_program) == (other.blob, other.is_link, other.is_program)


def is_identical(one: Version | None, other: Version | None) -> bool:
    return (one and one[:2]) == (other and other[:2])


def subtree(name: str) -> Version:
    return Version(stat.S_IFDIR, name)


class Trees:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._slot = lru_cache(_REMEMBERED_TREES)(lambda _: list[Mapping[str, Version]]())
        """By tree, a list that holds its entries once they have been read or written."""

    def forget(self) -> None:
        self._slot.cache_clear()

    def entries(self, tree: str) -> Mapping[str, Version]:
        if not (slot := self._slot(tree)):
            slot.append(self._read(tree))
        return slot[0]

    def write(self, entries: Mapping[str, Version], batch: Batch | None = None) -> str:
        """Store one folder's entries, in git's order. The caller must not change them afterwards."""
        content = b"".join([line for _, line in sorted(starmap(_encoded, entries.items()))])
        tree = (batch or self.store).add(content, b"tree") if content else EMPTY
        self._slot(tree)[:] = [entries]
        return tree

    def get(self, tree: str, path: str) -> Version | None:
        folder, _, name = path.rpartition("/")
        return _as_file(self.entries(self.below(tree, folder)).get(name))

    def below(self, tree: str, folder: str) -> str:
        """Give the tree of one of its folders."""
        for name in folder.split("/") if folder else ():
            tree = _as_tree(self.entries(tree).get(name))
        return tree

    def files(self, tree: str, folder: str = "") -> Iterator[tuple[str, Version]]:
        """Yield every file in a folder of the tree, by its whole path."""
        return ((path, new) for path, (_, new) in self._diff(EMPTY, self.below(tree, folder), folder) if new)

    def diff(self, before: str, after: str) -> Edits:
        return dict(self._diff(before, after, ""))

    def newcomers(self, then: str | None, now: str) -> list[str]:
        """List the files, other than ignored ones, that have appeared since an earlier tree."""
        edits = self.diff(then, now) if then else {}
        return [path for path, (old, new) in edits.items() if new and not old and not new.is_ignored]

    def patch(self, tree: str, files: Files) -> str:
        """Give the tree with these files put in, or for None taken out."""
        if not files:
            return tree
        with self.store.transaction():
            return self._patch(tree, files)

    def _patch(self, tree: str, files: Files) -> str:
        entries, deeper = dict(self.entries(tree)), defaultdict[str, dict[str, Version | None]](dict)
        for path, version in files.items():
            name, _, rest = path.partition("/")
            if rest:
                deeper[name][rest] = version
            elif version:
                entries[name] = version
            elif _as_file(entries.get(name)):
                del entries[name]
        for name, inner in deeper.items():
            if (patched := self._patch(_as_tree(entries.get(name)), inner)) != EMPTY:
                entries[name] = subtree(patched)
            elif not _as_file(entries.get(name)):
                entries.pop(name, None)
        return tree if entries == self.entries(tree) else self.write(entries)

    def around(self, tree: str, edits: Mapping[str, Edit]) -> tuple[str, str]:
        """Give the tree as before and as after these edits."""
        before = self.patch(
            tree, {path: old for path, (old, _) in edits.items() if self.get(tree, path) != old}
        )
        return before, self.patch(before, {path: edit.new for path, edit in edits.items()})

    def _diff(self, before: str, after: str, folder: str) -> Iterator[tuple[str, Edit]]:
        if before == after:
            return
        olds, news = self.entries(before), self.entries(after)
        for name in sorted({name for name, _ in olds.items() ^ news.items()}):
            path, old, new = join(folder, name), olds.get(name), news.get(name)
            if not is_identical(_as_file(old), _as_file(new)):
                yield path, Edit(_as_file(old), _as_file(new))
            yield from self._diff(_as_tree(old), _as_tree(new), path)

    def _read(self, tree: str) -> Mapping[str, Version]:
        if (content := b"" if tree == EMPTY else self.store.read(tree, float("inf"))) is None:
            raise DeputizeError(
                f"A checkpoint is no longer in {self.store.folder}.",
                "Compare the files yourself, for example with `git status`.",
            )
        return {
            os.fsdecode(name): Version(
                int(mode, 8) & ~stat.S_ISVTX, blob.hex(), bool(int(mode, 8) & stat.S_ISVTX)
            )
            for mode, name, blob in _ENTRY.findall(content)
        }


@lru_cache(_REMEMBERED_ENTRIES)
def _encoded(name: str, entry: Version) -> tuple[bytes, bytes]:
    """Give an entry's place in git's order, and its bytes. Each edit writes the same neighbours again."""
    mode, raw = entry.mode | stat.S_ISVTX * entry.is_ignored, os.fsencode(name)
    return raw + b"/" * (mode == stat.S_IFDIR), b"%o %b\0%b" % (mode, raw, bytes.fromhex(entry.blob))


def _as_file(entry: Version | None) -> Version | None:
    return entry if entry and entry.mode != stat.S_IFDIR else None


def _as_tree(entry: Version | None) -> str:
    return entry.blob if entry and entry.mode == stat.S_IFDIR else EMPTY

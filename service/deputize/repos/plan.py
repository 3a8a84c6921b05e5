"""What a tree becomes when edits that were made elsewhere are merged into it. It writes to no tree."""

import posixpath
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Protocol

from deputize.repos.git import Git
from deputize.repos.merging import likeness, merge_text
from deputize.repos.versions import Blobs, Edit, Version, is_same

_RENAME_LIKENESS = 0.5
_MAX_COMPARISONS = 20_000
"""Past it, only a file that is unchanged is recognised under a new name."""


class Tree(Protocol):
    def version(self, path: str) -> Version | None: ...
    def read(self, path: str, version: Version) -> bytes | None: ...
    def paths(self) -> Collection[str]: ...


class Plan:
    def __init__(self, tree: Tree, blobs: Blobs, git: Git | None) -> None:
        """`blobs` holds the content of the edits, and gets that of the merges."""
        self._tree, self._blobs, self._git = tree, blobs, git
        self._found = cache(tree.version)
        self._result: dict[str, Version | None] = {}
        self._comparisons_left = _MAX_COMPARISONS
        self.conflicts: dict[str, str] = {}
        """The reason, by path."""
        self.marked: dict[str, Version] = {}
        """For a conflict in a text, both sides between markers."""
        self.unplaced: dict[str, Version | None] = {}
        """For any other conflict, what the edit wanted."""

    def edits(self) -> dict[str, Edit]:
        """From the tree as it was found."""
        edits = {path: Edit(self._found(path), new) for path, new in sorted(self._result.items())}
        return {path: edit for path, edit in edits.items() if edit.old != edit.new}

    def merge(self, edits: Mapping[str, Edit], was_there: Callable[[str], bool]) -> None:
        """`was_there` knows the files that the edits were made among. Any other may be a renamed one."""

        @cache
        def arrivals() -> dict[str, Version]:
            paths = {*self._tree.paths(), *self._result}
            return {path: now for path in paths if not was_there(path) and (now := self._now(path))}

        added = {path: new for path, (old, new) in edits.items() if new and not old}
        taken = set[str]()
        # Looked up before anything moves, so that our own results are not taken for the user's renames.
        places = {
            path: path if self._now(path) else self._renamed(path, old, arrivals(), taken)
            for path, (old, _) in edits.items()
            if old
        }
        for path, (old, new) in edits.items():
            if not old:
                continue
            place = places[path]
            if new:
                self._change(path, place, old, new)
            elif place == path and is_same(self._now(path), old):
                self._result[path] = None
            elif place and (target := self._renamed(path, old, added, set())):
                self._move(path, place, target, old, added.pop(target))
            elif place and place not in added:
                self._refuse(path, None, f"It has been {'edited' if place == path else 'renamed'} since.")
        for path, new in added.items():
            if not (now := self._now(path)):
                self._result[path] = new
            elif (now.blob, now.is_link) != (new.blob, new.is_link):
                self._combine(path, now, self._blobs.add(b"", now.mode), new, is_added=True)

    def _now(self, path: str) -> Version | None:
        return self._result[path] if path in self._result else self._found(path)

    def _read(self, path: str, version: Version) -> bytes | None:
        content = self._blobs.read(version)
        return self._tree.read(path, version) if content is None else content

    def _refuse(self, path: str, wanted: Version | None, reason: str) -> None:
        self.conflicts.setdefault(path, reason)
        self.unplaced[path] = wanted

    def _change(self, path: str, place: str | None, old: Version, new: Version) -> None:
        if place and (now := self._now(place)):
            self._combine(place, now, old, new)
        else:
            self._refuse(path, new, "It has been deleted since.")

    def _move(self, path: str, place: str, target: str, old: Version, new: Version) -> None:
        now = self._now(place)
        if not now or place not in (path, target):
            self._refuse(target, new, "It has been given another name since.")
        elif place == path and self._now(target):
            self._refuse(target, new, "Another file has taken its name since.")
        else:
            self._combine(target, now, old, new, source=place)
            if place != target and target not in self.unplaced:
                self._result[place] = None

    def _combine(
        self, path: str, now: Version, old: Version, new: Version, source: str = "", *, is_added: bool = False
    ) -> None:
        mode = _merged_mode(now, old, new)
        if now.is_link or old.is_link or new.is_link:
            if is_same(now, old) or is_same(now, new) or is_same(old, new):
                self._result[path] = new if is_same(now, old) else now
            else:
                self._refuse(path, new, "It has been changed since, and a link cannot be merged.")
        elif new.blob in (old.blob, now.blob) and not is_added:
            self._result[path] = now._replace(mode=mode)
        elif now.blob == old.blob:
            self._result[path] = new._replace(mode=mode)
        else:
            base, ours, theirs = self._blobs.read(old), self._read(source or path, now), self._blobs.read(new)
            merged = None
            if base is not None and ours is not None and theirs is not None:
                merged = merge_text(self._git, base, ours, theirs)
            if not merged:
                why = "it is binary, too large or not kept" if self._git else "git is not installed"
                self._refuse(path, new, f"It has been changed since, and cannot be merged: {why}.")
            elif merged.is_clean:
                self._result[path] = self._blobs.add(merged.content, mode)
            else:
                reason = "Another file has taken its name" if is_added else "The same lines have been edited"
                self.conflicts.setdefault(path, f"{reason} since.")
                self.marked[path] = self._blobs.add(merged.content, mode)

    def _renamed(self, path: str, old: Version, among: Mapping[str, Version], taken: set[str]) -> str | None:
        """The one of `among` that is most like `old`, if one stands out."""
        if not old.size:
            return None
        scores = {name: 2.0 for name, each in among.items() if each.blob == old.blob and name not in taken}
        if not scores and not old.is_link and (content := self._blobs.read(old)):
            scores = dict(self._scores(content, {name: among[name] for name in among.keys() - taken}))
        base = posixpath.basename(path)
        ranked = sorted((score, posixpath.basename(name) == base, name) for name, score in scores.items())
        if not ranked or (len(ranked) > 1 and ranked[-1][:2] == ranked[-2][:2]):
            return None
        taken.add(ranked[-1][2])
        return ranked[-1][2]

    def _scores(self, content: bytes, among: Mapping[str, Version]) -> Iterable[tuple[str, float]]:
        # Wider than the likeness allows, since other line endings change the size too.
        near = {name: each for name, each in among.items() if len(content) / 3 < each.size < len(content) * 3}
        self._comparisons_left -= len(near)
        for name, version in near.items() if self._comparisons_left >= 0 else ():
            if (score := likeness(content, self._read(name, version) or b"")) >= _RENAME_LIKENESS:
                yield name, score


def _merged_mode(now: Version, old: Version, new: Version) -> int:
    """The file keeps its own permissions, unless the edit made it a program or the reverse."""
    if new.is_program in (old.is_program, now.is_program):
        return now.mode
    if now.mode == old.mode:
        return new.mode
    return now.mode | stat.S_IXUSR | (now.mode & 0o044) >> 2 if new.is_program else now.mode & ~0o111

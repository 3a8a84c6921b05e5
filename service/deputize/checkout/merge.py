"""The one three-way merge behind apply, undo and moving work onto a newer tree. It writes to no folder."""

import posixpath
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from deputize.checkout.lines import likeness, merge_text
from deputize.checkout.names import lineage, parent
from deputize.checkout.store import ObjectStore
from deputize.checkout.trees import EMPTY, Edit, Edits, Trees, Version, is_identical, is_same

_RENAME_LIKENESS = 0.5
_MAX_COMPARISONS = 20_000
"""Past it, only a file that is unchanged is recognised under a new name."""


def find_renames(
    store: ObjectStore, gone: Mapping[str, Version], added: Mapping[str, Version]
) -> dict[str, str]:
    """Give the new name of each file that has gone, where one of the added files stands out as like it."""
    size, comparisons_left = cache(store.size), _MAX_COMPARISONS
    found, free, twins = dict[str, str](), dict(added), defaultdict[tuple[str, str], list[str]](list)
    for name, version in added.items():
        twins[version.blob, ""].append(name)
        twins[version.blob, posixpath.basename(name)].append(name)
    for path, old in gone.items() if added else ():
        alike = twins.get((old.blob, posixpath.basename(path))) or twins.get((old.blob, ""), [])
        if len(alike) == 1 and alike[0] in free and size(old.blob) != 0:
            found[path] = alike[0]
            del free[alike[0]]
    for path, old in gone.items():
        if path in found or old.is_link or not free or (comparisons_left := comparisons_left - len(free)) < 0:
            continue
        content = store.read(old.blob) or b""
        # Wider than the likeness allows, since other line endings change the size too.
        near = (
            name
            for name, each in free.items()
            if len(content) / 3 < (size(each.blob) or 0) < len(content) * 3
        )
        ranked = sorted(
            (score, posixpath.basename(name) == posixpath.basename(path), name)
            for name in near
            if (score := likeness(content, store.read(free[name].blob) or b"")) >= _RENAME_LIKENESS
        )
        if ranked and (len(ranked) == 1 or ranked[-1][:2] != ranked[-2][:2]):
            found[path] = ranked[-1][2]
            del free[found[path]]
    return found


def renames_within(store: ObjectStore, edits: Mapping[str, Edit]) -> dict[str, str]:
    gone = {path: old for path, (old, new) in edits.items() if old and not new}
    return find_renames(store, gone, {path: new for path, (old, new) in edits.items() if new and not old})


def into_renamed_folders(trees: Trees, then: str | None, now: str, edits: Mapping[str, Edit]) -> Edits:
    """Move each added file to where its folder has gone between two trees, as shown by most of its files."""
    if not then:
        return dict(edits)

    @cache
    def new_name(folder: str) -> str:
        if not all(each.is_ignored for _, each in trees.files(now, folder)):
            return folder
        gone = {path: each for path, each in trees.files(then, folder) if not each.is_ignored}
        added = {path: each for path in trees.newcomers(then, now) if (each := trees.get(now, path))}
        votes = Counter(
            new.removesuffix(path[len(folder) :])
            for path, new in find_renames(trees.store, gone, added).items()
            if new.endswith(path[len(folder) :])
        )
        return next((name for name, count in votes.items() if count > votes.total() / 2), folder)

    def place(path: str) -> str:
        folder = next((each for each in lineage(parent(path)) if trees.below(then, each) != EMPTY), "")
        moved = new_name(folder) + path[len(folder) :] if folder else path
        return path if moved in edits else moved

    return {path if edit.old else place(path): edit for path, edit in edits.items()}


class Merge:
    """What a tree becomes when edits that were made elsewhere are merged into it."""

    def __init__(self, store: ObjectStore, find: Callable[[str], Version | None]) -> None:
        """`find` gives a file of the tree as it is now."""
        self._store, self.found = store, cache(find)
        self._result: dict[str, Version | None] = {}
        self.conflicts: dict[str, str] = {}
        """The reason, by path."""
        self.marked: dict[str, Version] = {}
        """For a conflict in a text, both sides between markers."""
        self.unplaced: dict[str, Version | None] = {}
        """For any other conflict, what the edit wanted."""

    def edits(self) -> Edits:
        """Give what leads from the tree as it was found to the result."""
        edits = {path: Edit(self.found(path), new) for path, new in sorted(self._result.items())}
        return {path: edit for path, edit in edits.items() if not is_identical(*edit)}

    def add(self, edits: Mapping[str, Edit], newcomers: Callable[[], Collection[str]] = tuple) -> None:
        """Merge edits in. `newcomers` lists the files that are new since, which may be renamed ones."""
        added = {path: new for path, (old, new) in edits.items() if new and not old}
        missing = {path: old for path, (old, _) in edits.items() if old and not self._now(path)}
        arrivals = {path: now for path in newcomers() if (now := self._now(path))} if missing else {}
        # Looked up before anything moves, so that our own results are not taken for the user's renames.
        places = dict.fromkeys(missing, "") | find_renames(self._store, missing, arrivals)
        dropped = {path: old for path, (old, new) in edits.items() if old and not new}
        targets = find_renames(
            self._store,
            {path: old for path, old in dropped.items() if not is_same(self._now(path), old)},
            added,
        )
        for path, (old, new) in edits.items():
            if not old:
                continue
            place = places.get(path, path)
            if new and place and (now := self._now(place)):
                self._combine(place, now, old, new)
            elif new:
                self._refuse(path, new, "It has been deleted since.")
            elif place == path and is_same(self._now(path), old):
                self._result[path] = None
            elif place and (target := targets.get(path)):
                self._move(path, place, target, old, added.pop(target))
            elif place and place not in added:
                self._refuse(path, None, f"It has been {'edited' if place == path else 'renamed'} since.")
        for path, new in added.items():
            if not (now := self._now(path)):
                self._result[path] = new
            elif (now.blob, now.is_link) != (new.blob, new.is_link):
                self._combine(path, now, Version(now.mode, self._store.add(b"")), new, is_added=True)

    def accept_markers(self) -> None:
        """Make each text with conflict markers the file as it is, for the next edits to go on from."""
        self._result |= self.marked
        self.conflicts = {path: why for path, why in self.conflicts.items() if path not in self.marked}
        self.marked = {}

    def _now(self, path: str) -> Version | None:
        return self._result[path] if path in self._result else self.found(path)

    def _refuse(self, path: str, wanted: Version | None, reason: str) -> None:
        self.conflicts.setdefault(path, reason)
        self.unplaced[path] = wanted

    def _move(self, path: str, place: str, target: str, old: Version, new: Version) -> None:
        now = self._now(place)
        if not now or place not in (path, target):
            self._refuse(target, new, "It has been given another name since.")
        elif place == path and self._now(target):
            self._refuse(target, new, "Another file has taken its name since.")
        else:
            self._combine(target, now, old, new)
            if place != target and target not in self.unplaced:
                self._result[place] = None

    def _combine(
        self, path: str, now: Version, old: Version, new: Version, *, is_added: bool = False
    ) -> None:
        mode = new.mode if now.mode == old.mode and not is_added else with_executable_bit(now, old, new)
        if now.is_link or old.is_link or new.is_link:
            if is_same(now, old) or is_same(now, new) or is_same(old, new):
                self._result[path] = new if is_same(now, old) else now
            else:
                self._refuse(path, new, "It has been changed since, and a link cannot be merged.")
        elif new.blob in (old.blob, now.blob) and not is_added:
            self._result[path] = now._replace(mode=mode)
        elif now.blob == old.blob:
            self._result[path] = now._replace(mode=mode, blob=new.blob)
        else:
            base, ours, theirs = (self._store.read(each.blob) for each in (old, now, new))
            merged = (
                None if base is None or ours is None or theirs is None else merge_text(base, ours, theirs)
            )
            if not merged:
                self._refuse(path, new, "It has been changed since, and is binary or too large to merge.")
                return
            version = now._replace(mode=mode, blob=self._store.add(merged.content))
            if merged.is_clean:
                self._result[path] = version
            else:
                reason = "Another file has taken its name" if is_added else "The same lines have been edited"
                self.conflicts.setdefault(path, f"{reason} since.")
                self.marked[path] = version


def with_executable_bit(now: Version, old: Version, new: Version) -> int:
    """Give the mode of `now`, made a program or the reverse if the edit did that."""
    if new.is_program in (old.is_program, now.is_program):
        return now.mode
    return now.mode | stat.S_IXUSR | (now.mode & 0o044) >> 2 if new.is_program else now.mode & ~0o111


def compose(store: ObjectStore, steps: Iterable[Mapping[str, Edit]]) -> list[Edits]:
    """Sum up edits, oldest first, leaving out the lines that others changed between them.

    The result is one set of edits, unless someone else changed the very lines that a step wrote.
    """
    chains: dict[str, list[Edit]] = {}
    for step in steps:
        for path, edit in step.items():
            chain = chains.setdefault(path, [])
            if chain and (joined := _joined(store, chain[-1], edit)):
                chain[-1] = joined
            else:
                chain.append(edit)
    layers: list[Edits] = []
    for path, chain in sorted(chains.items()):
        for depth, edit in enumerate(each for each in reversed(chain) if not is_identical(*each)):
            if depth == len(layers):
                layers.append({})
            layers[depth][path] = edit
    return layers[::-1]


def _joined(store: ObjectStore, first: Edit, second: Edit) -> Edit | None:
    if is_identical(first.new, second.old):
        return Edit(first.old, second.new)
    merge = Merge(store, lambda _: second.old)
    merge.add({"file": Edit(first.new, first.old)})
    undone = merge.edits().get("file", Edit(second.old, second.old)).new
    return None if merge.conflicts else Edit(undone, second.new)

"""Taking a checkpoint: the files below one folder, as a tree in the store.

A file is read only if its size, times or mode differ from the last listing of its folder, and git is asked
what is ignored only if some folder differs. An unchanged project costs one `stat` for each file, and a
quick checkpoint spares those of each folder that is known not to have been written in.
"""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import StrEnum
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from deputize.checkout.copier import Copy
from deputize.checkout.disk import Disk, below, file_mode, hash_file, is_file, object_id, read_file, status_of
from deputize.checkout.git import Git, GitError, ProjectFiles, Repository, git_folder
from deputize.checkout.listing import Listing, Stamp, Watches, list_folder, stamp_of
from deputize.checkout.names import (
    CACHE_MARKERS,
    NEVER_SEEN,
    is_cache,
    is_never_seen,
    join,
    lineage,
    output_root,
)
from deputize.checkout.store import MAX_LOADED_BYTES, MAX_ROW_BYTES, Batch
from deputize.checkout.trees import EMPTY, Trees, Version, subtree
from deputize.limits import MIB, SETTLED_NS

log = logging.getLogger(__name__)

MAX_KEPT_BYTES, MAX_KEPT_FILES = 1024 * MIB, 50_000
"""For the files that one action names. Past either, the action needs an approval."""
_SPARE_BYTES = 256 * MIB
"""Left free on the store's disk."""


class Standing(StrEnum):
    """How git regards a file, or a folder by the best of its files."""

    TRACKED = "tracked"
    UNTRACKED = "untracked"
    IGNORED = "ignored"
    OUTPUT = "output"
    """Ignored, and named like build output. Only the allowance is different."""


class Allowance(NamedTuple):
    entries: float
    """Past this many, further folders are not entered."""
    file_bytes: int
    total_bytes: int
    """A larger file, and any past this much reading, is known only by its size and time."""


ALLOWANCES = {
    Standing.TRACKED: Allowance(float("inf"), MAX_LOADED_BYTES, 4096 * MIB),
    Standing.UNTRACKED: Allowance(200_000, MAX_LOADED_BYTES, 512 * MIB),
    Standing.IGNORED: Allowance(20_000, 8 * MIB, 64 * MIB),
    Standing.OUTPUT: Allowance(20_000, MIB, 16 * MIB),
}


class Checkpoint(NamedTuple):
    tree: str
    unseen: frozenset[str] = frozenset()
    """Folders that were not entered."""

    def has_seen(self, path: str) -> bool:
        return not self.unseen or self.unseen.isdisjoint(lineage(path))


class _Outline(NamedTuple):
    """What a walk needs of a folder's listing to get past it, if nothing has changed."""

    folders: frozenset[str]
    special: dict[str, Stamp]
    files: int
    digest: int
    watch: int | None
    """While the folder's watch has this number, the listing holds."""

    @classmethod
    def of(cls, listing: Listing, watch: int | None) -> "_Outline":
        files = listing.files
        special = {name: files[name] for name in (".git", ".gitignore", *CACHE_MARKERS) if name in files}
        digest = hash((tuple(files), tuple(files.values())))
        # A write through another name of the same file would not end the watch.
        return cls(listing.folders, special, len(files), digest, None if listing.has_hard_links else watch)


class _Known(NamedTuple):
    """A folder at the last checkpoint."""

    outline: _Outline
    context: int
    """A hash of the ignore rules that held in it."""
    children: int | None
    """A hash of its folders' trees, or None if one of its files was too new to trust."""
    tree: str
    standing: Standing


def stamp_id(status: os.stat_result) -> str:
    """Stand in for the id of content that was not read. No object has it, and a rename keeps it."""
    return object_id(b"%d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns), b"stamp")


class Scanner:
    """Takes the checkpoints of one folder. Its owner lets one thread use it at a time."""

    def __init__(self, top: Path, trees: Trees, git: Git | None, ours: Collection[Path]) -> None:
        self.top, self.trees, self.git = top, trees, git
        # The data folder may lie in the project, and each checkpoint would then hold the one before.
        self.ours, self.skipped = ours, below(top, ours)
        self.watches = Watches()
        self.known: dict[str, _Known] = {}
        self.answers: dict[str, tuple[int, bool]] = {}
        self.named: dict[str, tuple[object, str]] = {}
        """The stamp and the id of each file that was read by name."""
        self.first_rules: tuple[object, ...] | None = None
        """The stamp of a copy's new repository, whose rules its first checkpoint foresaw."""

    def forget(self) -> None:
        self.known, self.answers, self.named = {}, {}, {}

    def checkpoint(self, *, is_copy: bool = False, is_quick: bool = False) -> Checkpoint:
        """In a copy, every file that is not ignored is seen and hashed, however many and large they are.

        A quick one can miss a write through a memory map that is still open, or through a new hard link.
        """
        return _Walk(self, is_copy, is_quick).run(_Rules(self, ""))

    def checkpoint_while(self, start_history: Callable[[], None], copies: Mapping[str, Copy]) -> str:
        """Take the first checkpoint of a new copy while git starts to track all its files."""
        assert self.git is not None
        self.forget()
        rules = _Rules(self, "")
        rules.stamp, rules.files = (), ProjectFiles(set(copies), set(), [])
        with ThreadPoolExecutor(1) as pool:
            history = pool.submit(start_history)
            tree = _Walk(self, is_copy=True, copies=copies).run(rules).tree
            history.result()
        self.first_rules = Repository(self.git, self.top).rules_stamp()
        return tree

    def read(
        self, paths: Iterable[str], most: float = MAX_KEPT_BYTES, disk: Disk | None = None
    ) -> dict[str, Version | None]:
        """Look at files by name, wherever they lie, and keep those of up to `most` bytes."""
        disk, store, found = disk or Disk(self.top), self.trees.store, dict[str, Version | None]()
        for path in paths:
            found[path] = None
            if not (status := disk.status(path)) or not is_file(mode := status.st_mode):
                continue
            stamp = stamp_of(file := self.top / path, status)
            known, blob = self.named.get(path, (None, ""))
            is_wanted = status.st_size <= most
            with suppress(FileNotFoundError):
                if known != stamp or (is_wanted and not store.has(blob)):
                    is_settled = status.st_mtime_ns < time.time_ns() - SETTLED_NS
                    blob = store.add_file(file, mode, status.st_size) if is_wanted else hash_file(file, mode)
                    self.named[path] = stamp if is_settled else None, blob
                found[path] = Version(file_mode(mode), blob)
        return found

    def files_at(self, paths: Iterable[str], tree: str) -> set[str]:
        """Replace each folder among the paths with the files that it holds, on disk or in the tree."""
        disk, files = Disk(self.top), set[str]()
        for path in paths:
            files.update([path], (inner for inner, _ in self.trees.files(tree, path)))
            files.update(islice(disk.below(path), MAX_KEPT_FILES + 1))
        return {path for path in files if not is_never_seen(path) and self.skipped.isdisjoint(lineage(path))}

    def too_much_to_keep(self, files: Collection[str]) -> str | None:
        """Say why these files cannot be kept, if they cannot."""
        if len(files) > MAX_KEPT_FILES:
            return f"they are more than {MAX_KEPT_FILES:,} files"
        size = sum(status.st_size for status in map(Disk(self.top).status, files) if status)
        if size > MAX_KEPT_BYTES:
            return f"they are over {MAX_KEPT_BYTES // MIB:,} MiB"
        return "the data folder's disk is full" if size and size > self.trees.store.free_bytes() else None

    def ignored_among(self, paths: Collection[str], *, on_disk: bool = False) -> set[str]:
        """Pick the files that git ignores. A missing one reads as ignored, unless `on_disk` is set."""
        rules, disk = dict[str, _Rules](), Disk(self.top)
        return {
            path
            for path in (filter(disk.status, paths) if on_disk else paths)
            if (standing := _innermost(self, rules, path).standing(path)) is Standing.IGNORED
            or (standing is Standing.UNTRACKED and any(map(is_cache, path.split("/"))))
        }


class _Rules:
    """What git says of the repository at one folder. It is asked when first needed."""

    def __init__(self, scanner: Scanner, folder: str) -> None:
        self._repository = scanner.git and Repository(scanner.git, scanner.top / folder)
        self._prefix = len(folder) + bool(folder)
        stamp = self._repository.rules_stamp() if self._repository else ()
        self.stamp = () if stamp == scanner.first_rules else stamp

    @cached_property
    def files(self) -> ProjectFiles | None:
        try:
            return self._repository.project_files() if self._repository else None
        except GitError as error:
            log.warning("Taking a checkpoint without git's ignore rules: %s", error.cause)
            return None

    def standing(self, path: str, *, of_folder: bool = False) -> Standing:
        if not (files := self.files):
            return Standing.UNTRACKED
        name = path[self._prefix :]
        if name in files.tracked or (of_folder and name in files.tracked_folders):
            return Standing.TRACKED
        is_listed = name in files.untracked or (of_folder and name in files.untracked_folders)
        return Standing.UNTRACKED if is_listed else Standing.IGNORED


def _innermost(scanner: Scanner, known: dict[str, _Rules], path: str) -> _Rules:
    """Give the rules of the repository that holds a file, which may be a nested one."""
    folder = next(each for each in list(lineage(path))[1:] if not each or git_folder(scanner.top / each))
    return known.get(folder) or known.setdefault(folder, _Rules(scanner, folder))


class _Walk:
    def __init__(
        self,
        scanner: Scanner,
        is_copy: bool,
        is_quick: bool = False,
        copies: Mapping[str, Copy] | None = None,
    ) -> None:
        self._scanner, self._trees, self._store = scanner, scanner.trees, scanner.trees.store
        self._top, self._batch = os.fspath(scanner.top), Batch(self._store)
        self._settled = time.time_ns() - SETTLED_NS
        self._entries = {standing: each.entries for standing, each in ALLOWANCES.items()}
        self._bytes = {standing: each.total_bytes for standing, each in ALLOWANCES.items()}
        self._room, self._watches_left = self._store.free_bytes() - _SPARE_BYTES, scanner.watches.most
        self._is_copy, self._is_quick, self._copies = is_copy, is_quick, copies
        if is_copy:
            self._entries[Standing.UNTRACKED] = float("inf")
        self._unseen: set[str] = set()

    def run(self, rules: _Rules) -> Checkpoint:
        try:
            tree = self._visit("", rules, 0)
            self._batch.write()
        except BaseException:
            self._scanner.forget()  # What it knows may not have reached the store.
            raise
        return Checkpoint(tree, frozenset(self._unseen))

    def _visit(self, folder: str, rules: _Rules, context: int) -> str:
        """Return the folder's tree. `context` is a hash of the ignore rules above it."""
        known, place = self._scanner.known.get(folder), f"{self._top}/{folder}"
        if min(self._entries.values()) <= 0 and self._entries[rules.standing(folder, of_folder=True)] <= 0:
            self._unseen.add(folder)
            return EMPTY
        self._watches_left -= 1
        watch = self._scanner.watches.number(place) if self._watches_left >= 0 else None
        if self._is_quick and known and watch and watch == known.outline.watch:
            listing, outline = None, known.outline
        elif listing := self._list(folder):
            outline = _Outline.of(listing, watch)
        else:
            return EMPTY
        folders, special = outline.folders, outline.special
        if folder and (".git" in folders or ".git" in special) and git_folder(self._scanner.top / folder):
            is_ignored = self._is(Standing.IGNORED, folder, rules, context)
            rules = rules if is_ignored else _Rules(self._scanner, folder)
        context = hash((context, rules.stamp, special.get(".gitignore")))
        is_marked = folder and not special.keys().isdisjoint(CACHE_MARKERS)
        if is_marked and not self._is(Standing.TRACKED, folder, rules, context):
            return EMPTY
        children = {}
        for name in sorted(folders - NEVER_SEEN):
            path = join(folder, name)
            is_left_out = is_cache(name) and not self._is(Standing.TRACKED, path, rules, context)
            if not is_left_out and path not in self._scanner.skipped:
                children[name] = self._visit(path, rules, context)
        below, has_same_rules = hash(tuple(children.items())), bool(known and known.context == context)
        if known and has_same_rules and (known.outline.digest, known.children) == (outline.digest, below):
            known = known._replace(outline=outline)
        elif listing := listing or self._list(folder):
            tree, is_settled = self._rebuild(folder, listing.files, children, rules, has_same_rules)
            is_as_before = known and has_same_rules and known.standing is not Standing.IGNORED
            standing = known.standing if known and is_as_before else rules.standing(folder, of_folder=True)
            known = _Known(
                _Outline.of(listing, watch), context, below if is_settled else None, tree, standing
            )
        else:
            return EMPTY
        self._scanner.known[folder] = known
        self._entries[known.standing] -= outline.files + 1
        return known.tree

    def _list(self, folder: str) -> Listing | None:
        try:
            return list_folder(f"{self._top}/{folder}")
        except (FileNotFoundError, NotADirectoryError):
            if not folder:
                raise
        except OSError:
            self._unseen.add(folder)
        return None

    def _is(self, standing: Standing, folder: str, rules: _Rules, context: int) -> bool:
        """Remember the answer for as long as the rules stand, so that git need not be asked."""
        key, answers = f"{standing.value} {folder}", self._scanner.answers
        if answers.get(key, (None,))[0] != (context := hash((context, rules.stamp))):
            answers[key] = context, rules.standing(folder, of_folder=True) is standing
        return answers[key][1]

    def _earlier(self, folder: str, stamps: Mapping[str, Stamp]) -> dict[str, Any]:
        """Give each file's stamp, whether that could be trusted, its id and its standing, as last seen."""
        if self._copies is not None:
            copies = {name: each for name in stamps if (each := self._copies.get(join(folder, name)))}
            missing = self._store.missing([each[5] for each in copies.values()])
            kept = ((name, each) for name, each in copies.items() if each[5] not in missing)
            # Nobody has written in a copy yet, and on Windows its times are those that git goes by.
            return {name: (*each[:3], stamps[name][3], True, each[5], None) for name, each in kept}
        sql = "SELECT files FROM listings WHERE top = ? AND folder = ?"
        rows = self._store.rows(sql, os.fsencode(self._top), os.fsencode(folder))
        return json.loads(rows[0][0]) if rows else {}

    def _rebuild(
        self,
        folder: str,
        stamps: dict[str, Stamp],
        children: dict[str, str],
        rules: _Rules,
        has_same_rules: bool,
    ) -> tuple[str, bool]:
        """Store a folder that has changed. Also tell whether all of its files are old enough to trust."""
        earlier, listing, is_settled = self._earlier(folder, stamps), dict[str, object](), True
        entries = {name: subtree(tree) for name, tree in children.items() if tree != EMPTY}
        for name, stamp in stamps.items():
            mode, size, mtime_ns, _ = stamp
            *old_stamp, was_settled, blob, stood = old = earlier.get(name, (False, None, None))
            is_as_before = blob and tuple(old_stamp) == stamp
            if is_as_before and was_settled and has_same_rules:  # As nearly all are.
                entries[name], listing[name] = Version(file_mode(mode), blob, stood == Standing.IGNORED), old
                continue
            if not is_file(mode) or name in NEVER_SEEN:
                continue
            path = join(folder, name)
            # A file that is newer than git's answer reads as ignored, so that is asked again.
            is_known = has_same_rules and stood and (was_settled or stood != Standing.IGNORED)
            standing = Standing(stood) if is_known else rules.standing(path)
            if is_cache(name) and standing is not Standing.TRACKED:
                listing[name] = (*stamp, True, "", standing)
                continue
            if not is_as_before or (not was_settled and self._store.has(blob)):
                if not (blob := self._read(path, mode, size, standing)):
                    continue
                self._batch.write(only_if_full=True)
            entries[name] = Version(file_mode(mode), blob, standing is Standing.IGNORED)
            if self._room < size <= MAX_LOADED_BYTES and not self._store.has(blob):
                is_settled = False  # So it is read once the disk has room.
                continue
            listing[name] = (*stamp, mtime_ns < self._settled, blob, standing)
            is_settled &= mtime_ns < self._settled
        tree = self._trees.write(entries, self._batch)
        self._batch.add_listing(os.fsencode(self._top), os.fsencode(folder), tree, json.dumps(listing))
        self._batch.write(only_if_full=True)
        return tree, is_settled

    def _read(self, path: str, mode: int, size: int, standing: Standing) -> str | None:
        """Give a file's id, or None if it has gone. It is kept if there is room."""
        file, is_ignored = f"{self._top}/{path}", standing is Standing.IGNORED
        standing = Standing.OUTPUT if is_ignored and output_root(path) else standing
        room = min(ALLOWANCES[standing].file_bytes, self._bytes[standing], max(self._room, 0))
        try:
            if size <= room:
                self._bytes[standing] -= size
                self._room -= size
                if size > MAX_ROW_BYTES:
                    return self._store.add_file(file, mode, size)
                return self._batch.add(read_file(file, mode, size))
            if self._is_copy and not is_ignored:
                return hash_file(file, mode)
        except (OSError, sqlite3.OperationalError):
            pass
        return (status := status_of(Path(file))) and stamp_id(status)

"""Whose change it is, in a folder where the user, several workers and our own applies all write.

A checkpoint is taken as each action begins and ends, so every change falls between two. It belongs to the
actions that were open between them. An action that names its files needs a look at only those.
"""

import stat
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from deputize.checkout.disk import Disk
from deputize.checkout.git import Repository
from deputize.checkout.log import Entry, Kind, Log
from deputize.checkout.names import folders_of, lineage
from deputize.checkout.protocol import CLOCK_SLACK_SECONDS, Effect
from deputize.checkout.scan import Checkpoint, Scanner, stamp_id
from deputize.checkout.trees import EMPTY, Edit, Edits, Version, is_identical

NOTHING_SEEN = Checkpoint(EMPTY, frozenset({""}))


@dataclass(frozen=True)
class Watcher:
    """A run in place."""

    task: str
    run: int
    cwd: str
    began_at: float = field(default_factory=time.time)


@dataclass(eq=False)
class OpenAction:
    watcher: Watcher | None
    """None for an apply or an undo."""
    named: set[str]
    effect: Effect = field(default_factory=Effect)
    empty_folders: dict[str, int] = field(default_factory=dict)

    @property
    def looks_everywhere(self) -> bool:
        return self.effect.generates or self.effect.is_check


class Timeline:
    """Is shared by all who work below one top. Callers hold its `lock`."""

    def __init__(self, scanner: Scanner, log: Log) -> None:
        self.scanner, self._trees, self._log = scanner, scanner.trees, log
        self.lock = threading.RLock()
        self.still = threading.Lock()
        """Held to change or copy the tree as a whole, and taken before `lock`."""
        self.last = NOTHING_SEEN
        self.watchers: set[Watcher] = set()
        self.open: list[OpenAction] = []
        self._moves: object = None
        """Git's stamp as of `last`."""
        self._named: set[str] = set()
        """Files that stay in sight, whatever their size and wherever they lie."""

    def restart(self, checkpoint: Checkpoint = NOTHING_SEEN) -> None:
        """Forget what it saw, unless someone is watching."""
        if not self.watchers:
            self.last, self._named = checkpoint, set()
            self.scanner.named.clear()

    def look_everywhere(self, *, is_quick: bool = False) -> None:
        moves = self._moves_now()
        seen = self.scanner.checkpoint(is_quick=is_quick)
        tree = self._trees.patch(seen.tree, self._read(self._named, seen.tree))
        if self.watchers:
            disk = Disk(self.scanner.top)
            edits = {
                path: edit
                for path, edit in self._trees.diff(self.last.tree, tree).items()
                if (path in self._named or (seen.has_seen(path) and self.last.has_seen(path)))
                and not _is_first_read(disk, path, edit)
            }
            tree = self._trees.patch(tree, self._read_in_full(edits))
            self._record(edits)
        self.last, self._moves = Checkpoint(tree, seen.unseen), moves

    def look_at(self, files: Collection[str], *, is_before: bool) -> None:
        """Keep these files. `is_before` says that the action that names them has yet to run."""
        found = self._read(files, self.last.tree, disk := Disk(self.scanner.top))
        edits = {path: Edit(self._trees.get(self.last.tree, path), new) for path, new in found.items()}
        edits = {path: edit for path, edit in edits.items() if not is_identical(*edit)}
        new = {path for path, edit in edits.items() if is_before and not edit.old} - self._named
        ignored = self.scanner.ignored_among(new)
        for path, edit in list(edits.items()):
            if edit.new and path in ignored:
                found[path] = edit.new._replace(is_ignored=True)
            is_first_sight = path in ignored or (path in new and not self.last.has_seen(path))
            if is_first_sight or _is_first_read(disk, path, edit):
                del edits[path]
        self._named.update(files)
        self._record(edits)
        changed = {path: now for path, now in found.items() if now != self._trees.get(self.last.tree, path)}
        self.last = self.last._replace(tree=self._trees.patch(self.last.tree, changed))

    def begin(self, action: OpenAction, files: Collection[str]) -> None:
        """Open the action, even if the look before it fails."""
        try:
            if action.effect.began_at is not None:
                if action.looks_everywhere:
                    self._look_at_what_is_older_than(action.effect.began_at - CLOCK_SLACK_SECONDS)
            else:
                if action.looks_everywhere:
                    self.look_everywhere()
                self.look_at(files, is_before=True)
                self._note_empty_folders(action)
        finally:
            self.open.append(action)

    def end(self, action: OpenAction, files: Collection[str]) -> None:
        try:
            self.look_at(files, is_before=False)
            if action.looks_everywhere:  # A check's unnamed changes are not work, and may be found later.
                self.look_everywhere(is_quick=not action.effect.generates)
        finally:
            self.open.remove(action)

    @contextmanager
    def foreign_change(self, paths: Collection[str]) -> Iterator[None]:
        """Tell those who watch that what happens to these paths during the block is none of their work."""
        if not (self.watchers and paths):
            yield
            return
        action = OpenAction(None, set(paths))
        try:
            with self.lock:
                self.begin(action, self.scanner.files_at(paths, self.last.tree))
            yield
        finally:
            with self.lock:
                if action in self.open:
                    self.end(action, self.scanner.files_at(paths, self.last.tree))

    def _note_empty_folders(self, action: OpenAction) -> None:
        """Note the user's empty folders that an action may fill, so that an undo leaves them."""
        disk, since = Disk(self.scanner.top), action.watcher.began_at if action.watcher else 0
        for folder in folders_of(action.named):
            status = disk.status(folder) if disk.is_folder(folder) and not disk.names(folder) else None
            if status and status.st_mtime < since:
                action.empty_folders[folder] = stat.S_IMODE(status.st_mode)

    def _look_at_what_is_older_than(self, moment: float) -> None:
        disk, edits = Disk(self.scanner.top), self._trees.diff(self.last.tree, self.scanner.checkpoint().tree)
        found = ((path, status) for path in edits if (status := disk.status(path)))
        self.look_at(
            [path for path, each in found if max(each.st_mtime, each.st_ctime) < moment], is_before=True
        )

    def _read(self, files: Collection[str], tree: str, disk: Disk | None = None) -> dict[str, Version | None]:
        """Read files by name. Each stays ignored, or not, as it was."""
        found = self.scanner.read(files, disk=disk)
        for path, now in found.items():
            if now and (known := self._trees.get(self.last.tree, path) or self._trees.get(tree, path)):
                found[path] = now._replace(is_ignored=known.is_ignored)
        return found

    def _read_in_full(self, edits: Edits) -> dict[str, Version | None]:
        """Read what a worker wrote and the scan did not. A moved file's old name gets its content."""
        store, disk = self._trees.store, Disk(self.scanner.top)
        lost = {
            old.blob: path
            for path, (old, new) in edits.items()
            if old and not new and not store.has(old.blob)
        }
        found = {}
        for path, (old, new) in list(edits.items()) if self.open else ():
            status = disk.status(path) if new and lost and not old else None
            source = lost.get(stamp_id(status)) if status else None
            if new and (source or not (new.is_ignored or store.has(new.blob))):
                self._named.add(path)
                now = found[path] = self.scanner.read([path])[path]
                edits[path] = Edit(old, now)
                if now and source and (moved := edits[source].old):
                    edits[source] = Edit(moved._replace(blob=now.blob), None)
        return found

    def _moves_now(self) -> object:
        return self.scanner.git and Repository(self.scanner.git, self.scanner.top).moves_stamp()

    def _record(self, edits: Edits) -> None:
        for watcher in self.watchers:
            groups = defaultdict[Kind, Edits](dict)
            for path, edit in edits.items():
                groups[self._kind(watcher, path, edit)][path] = edit
            folders = {path: mode for each in self.open for path, mode in each.empty_folders.items()}
            tree = self.last.tree
            for kind, group in groups.items():
                with self._trees.store.transaction():
                    before, tree = self._trees.around(tree, group)
                    entry = Entry(
                        kind, str(self.scanner.top), watcher.cwd, before, tree, watcher.run, folders
                    )
                    entry.may_be_gits = kind is Kind.GENERATED and self._moves != self._moves_now()
                    self._log.append(watcher.task, entry)

    def _kind(self, watcher: Watcher, path: str, edit: Edit) -> Kind:
        holders = set(lineage(path))
        if namers := [action for action in self.open if action.named & holders]:
            own = [action for action in namers if action.watcher == watcher]
            # Whatever else a long command does, the user has time to save the same file.
            is_brief = any(not (action.effect.has_begun or action.looks_everywhere) for action in own)
            is_certain = is_brief and len(own) == len(namers)
            return Kind.FOREIGN if not own else Kind.EDIT if is_certain else Kind.GENERATED
        own_effects = [action.effect for action in self.open if action.watcher == watcher]
        if any(effect.generates for effect in own_effects):
            return Kind.OUTPUT if edit.new and (edit.new.is_ignored or edit.is_ignored) else Kind.GENERATED
        if any(action.effect.generates for action in self.open):
            return Kind.FOREIGN
        if any(effect.is_check for effect in own_effects):
            return Kind.OUTPUT
        return Kind.FOREIGN if any(action.effect.is_check for action in self.open) else Kind.UNEXPLAINED


def _is_first_read(disk: Disk, path: str, edit: Edit) -> bool:
    """Tell whether an unchanged file only has a new id, because it was known by its stamp before."""
    old, new = edit
    status = disk.status(path) if old and new and old.mode == new.mode else None
    return bool(old and status and old.blob == stamp_id(status))

"""Snapshots of a working folder, and what changed between two of them.

Guarantee: nothing is written outside the store, and no secret or ignored file is copied into it.
Every call blocks, and any number may run at once.
"""

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.repos import diffs
from deputize.repos.compare import ChangeKind, Difference, View, aligned, differences
from deputize.repos.git import Git
from deputize.repos.listing import Listing
from deputize.repos.manifest import Entry, Manifest
from deputize.repos.names import chooser, output_roots, relative
from deputize.repos.reading import Memory, Reader
from deputize.repos.repository import git_folder
from deputize.repos.scan import Scan
from deputize.repos.store import Shelf, Store, object_name
from deputize.repos.timing import changed_at

__all__ = ["ChangeKind", "FileChange", "Snapshot", "Snapshots"]

FORMAT = 1
_REMEMBERED_FOLDERS = 4
_NO_EVIDENCE = "Compare the files yourself, for example with `git status`."


class Snapshot(Record):
    """A handle on what the store holds."""

    format: int = FORMAT
    id: str
    taken_at: float


class FileChange(Record):
    path: str
    """Relative to the task's folder, with forward slashes."""
    kind: ChangeKind
    changed_at: float | None = None
    is_artifact: bool = False


class Snapshots:
    def __init__(self, store: Path, environment: Mapping[str, str]) -> None:
        self._store = Store(store.resolve())
        self._environment = dict(environment)
        self._memories: dict[Path, Memory] = {}
        self._lock = threading.Lock()

    def take(self, cwd: Path, root: Path | None = None) -> Snapshot:
        """All of the repository that holds `root`, or else all of `root`, which is `cwd` by default."""
        with self._using_store():
            cwd, root = cwd.resolve(), (root or cwd).resolve()
            if not os.path.isdir(cwd):  # noqa: PTH112 (never raises)
                raise DeputizeError(f"The folder {cwd} does not exist.", "Restore it, or name another.")
            if not cwd.is_relative_to(root):
                raise DeputizeError(
                    f"{cwd} is outside the workspace root {root}.", "Name a folder inside it."
                )
            top = next((folder for folder in (root, *root.parents) if git_folder(folder)), root)
            manifest = Manifest(str(top), "/".join(cwd.relative_to(top).parts))
            reader = Reader(self._store, top, self._memories.get(top, {}))
            Scan(self._git(), self._store, reader, manifest).run()
            self._remember(top, reader.memory)
            snapshot = Snapshot(id=os.urandom(12).hex(), taken_at=time.time())
            self._store.put(Shelf.MANIFESTS, snapshot.id, manifest.encode())
            return snapshot

    def changes(self, before: Snapshot, after: Snapshot) -> list[FileChange]:
        """Sorted by path. Call it soon after taking `after`: the first call dates the deletions."""
        with self._using_store():
            old, new = self._open(before, after)
            found = differences(old, new)
            name = f"{before.id}-{after.id}"
            times = json.loads(self._store.get(Shelf.TIMES, name) or b"{}")
            if undated := {each.path: changed_at(each, old, new) for each in found if each.path not in times}:
                times |= undated
                self._store.put(Shelf.TIMES, name, json.dumps(times).encode())
        changes = [
            FileChange(
                path=relative(each.path, new.manifest.cwd),
                kind=each.kind,
                changed_at=times[each.path],
                is_artifact=_is_artifact(each, old),
            )
            for each in found
        ]
        return sorted(changes, key=lambda change: change.path)

    def diff(self, before: Snapshot, after: Snapshot, paths: Sequence[str] = ()) -> str:
        """Of these files or folders, named as `changes` names them; by default, of all but artifacts."""
        is_chosen = chooser(paths)

        def is_wanted(change: Difference) -> bool:
            if not paths:
                return not _is_artifact(change, old)
            return is_chosen(relative(change.path, new.manifest.cwd))

        with self._using_store():
            old, new = self._open(before, after)
            chosen = list(filter(is_wanted, differences(old, new)))
            return diffs.render(chosen, old, new, self._store, self._git())

    def views(self, before: Snapshot, after: Snapshot) -> tuple[View, View]:
        with self._using_store():
            return self._open(before, after)

    def content(self, view: View, entries: dict[str, Entry]) -> dict[str, bytes]:
        """Of those files of a view that were kept, or that its repository still has."""
        with self._using_store():
            return diffs.contents_of(entries, view, self._store, self._git())

    def prune(self, keep: Iterable[Snapshot]) -> None:
        """Delete what only other snapshots need, once it is an hour old."""
        with self._using_store():
            self._store.sweep(Shelf.MANIFESTS, {snapshot.id for snapshot in keep})
            kept = set(self._store.names(Shelf.MANIFESTS))
            listings, objects = set[str](), set[str]()
            for name in kept:
                with suppress(ValueError):  # A damaged manifest needs nothing.
                    manifest = Manifest.decode(self._store.get(Shelf.MANIFESTS, name) or b"")
                    listings.update(index.listing for index in manifest.indexes.values())
                    objects.update(object_name(entry.blob) for entry in manifest.files.values() if entry)
            times = {name for name in self._store.names(Shelf.TIMES) if kept.issuperset(name.split("-"))}
            self._store.sweep(Shelf.LISTINGS, listings)
            self._store.sweep(Shelf.OBJECTS, objects)
            self._store.sweep(Shelf.TIMES, times)
            self._store.sweep(Shelf.SCRATCH)

    def _git(self) -> Git | None:
        return Git.find(self._environment, self._store.folder / Shelf.SCRATCH)

    def _remember(self, top: Path, memory: Memory) -> None:
        with self._lock:
            others = [item for item in self._memories.items() if item[0] != top]
            self._memories = dict([*others, (top, memory)][-_REMEMBERED_FOLDERS:])

    def _open(self, before: Snapshot, after: Snapshot) -> tuple[View, View]:
        listings: dict[str, Listing] = {}  # Shared, so that an unchanged index is one object.
        views = []
        for snapshot in (before, after):
            if snapshot.format != FORMAT:
                raise DeputizeError("Another version of Deputize took this run's snapshot.", _NO_EVIDENCE)
            manifest = Manifest.decode(self._require(Shelf.MANIFESTS, snapshot.id))
            for name in {index.listing for index in manifest.indexes.values()} - listings.keys():
                listings[name] = Listing(self._require(Shelf.LISTINGS, name))
            own = {folder: listings[index.listing] for folder, index in manifest.indexes.items()}
            views.append(View(manifest, own, snapshot.taken_at))
        return aligned(*views)

    def _require(self, shelf: Shelf, name: str) -> bytes:
        if (content := self._store.get(shelf, name)) is None:
            raise DeputizeError(f"This run's snapshot is no longer in {self._store.folder}.", _NO_EVIDENCE)
        return content

    @contextmanager
    def _using_store(self) -> Iterator[None]:
        try:
            self._store.prepare()
            yield
        except OSError as error:
            raise DeputizeError(
                f"Snapshots cannot be kept in {self._store.folder}: {error}.",
                "Check the free space and your rights there.",
            ) from error
        except json.JSONDecodeError as error:
            raise DeputizeError(f"A snapshot in {self._store.folder} is damaged.", _NO_EVIDENCE) from error


def _is_artifact(change: Difference, before: View) -> bool:
    """A `build/` with tracked files in it holds sources, whatever its name."""
    roots = output_roots(change.path, before.manifest.cwd, is_folder=change.is_folder)
    return not all(map(before.tracks, roots))

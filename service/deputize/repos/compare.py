"""Which files differ between two snapshots."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from deputize.errors import DeputizeError
from deputize.repos.listing import Listing
from deputize.repos.manifest import Entry, Index, Manifest
from deputize.repos.names import is_never_seen, is_within, join, lineage

_T = TypeVar("_T")
_NO_LISTING = Listing(b"")
_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda118543")


class ChangeKind(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


class Difference(NamedTuple):
    path: str
    kind: ChangeKind
    old: Entry | None = None
    new: Entry | None = None
    is_folder: bool = False
    """A folder that was not entered stands for whatever is in it."""


class View:
    """A snapshot, opened."""

    def __init__(
        self, manifest: Manifest, listings: dict[str, Listing], taken_at: float, scope: str = ""
    ) -> None:
        self.manifest = manifest
        self.listings = listings
        self.taken_at = taken_at
        self._scope = scope
        self.tracks = cache(self._tracks)

    def entry(self, path: str) -> Entry | None:
        if path in self.manifest.files:
            return self.manifest.files[path]
        return next(filter(None, (listing.get(name) for _, listing, name in self._holders(path))), None)

    def knows(self, path: str) -> bool:
        """Whether the file was there, or may have been."""
        return bool(self.entry(path)) or self.is_unseen(path)

    def index_of(self, path: str) -> Index:
        return next(
            self.manifest.indexes[at] for at, listing, name in self._holders(path) if listing.get(name)
        )

    def is_unseen(self, path: str) -> bool:
        return not is_within(path, self._scope) or any(each in self.manifest.unseen for each in lineage(path))

    @cached_property
    def folders(self) -> set[str]:
        """Those in which it saw anything that no index lists."""
        paths = (*self.manifest.files, *self.manifest.unseen, *self.manifest.indexes)
        return {folder for path in paths for folder in lineage(path)}

    def _tracks(self, path: str) -> bool:
        return any(listing.tracks(name) for _, listing, name in self._holders(path))

    def _holders(self, path: str) -> Iterator[tuple[str, Listing, str]]:
        for folder in lineage(path):
            if folder != path and folder in self.listings:
                yield folder, self.listings[folder], path[len(folder) :].lstrip("/")


def aligned(before: View, after: View) -> tuple[View, View]:
    """Both with the same top, which moves if a run creates or removes the repository around its folder."""
    if Path(before.manifest.top, before.manifest.cwd) != Path(after.manifest.top, after.manifest.cwd):
        raise DeputizeError("These snapshots are of different folders.", "Compare two of the same task.")
    outer = max(before.manifest, after.manifest, key=lambda manifest: len(manifest.cwd))
    return _seen_from(outer, before), _seen_from(outer, after)


def _seen_from(outer: Manifest, view: View) -> View:
    inner = view.manifest
    if inner.top == outer.top:
        return view
    prefix = Path(inner.top).relative_to(outer.top).as_posix()

    def moved(items: dict[str, _T]) -> dict[str, _T]:
        return {join(prefix, path).rstrip("/"): value for path, value in items.items()}

    manifest = Manifest(outer.top, outer.cwd, moved(inner.indexes), moved(inner.files), moved(inner.unseen))
    return View(manifest, moved(view.listings), view.taken_at, prefix)


def differences(before: View, after: View) -> list[Difference]:
    found = [*_files(before, after), *_folders(before, after)]
    return sorted((each for each in found if not is_never_seen(each.path)), key=lambda each: each.path)


def _files(before: View, after: View) -> Iterator[Difference]:
    paths = {path for path, _ in before.manifest.files.items() ^ after.manifest.files.items()}
    for folder in before.listings.keys() | after.listings.keys():
        earlier, later = (view.listings.get(folder, _NO_LISTING) for view in (before, after))
        if earlier is not later:
            paths.update(f"{folder}/{name}".lstrip("/") for name in earlier.differences(later))
    for path in paths:
        old, new = before.entry(path), after.entry(path)
        if old and new:
            if not _is_same(old, new):
                yield Difference(path, ChangeKind.MODIFIED, old, new)
        elif old and not after.is_unseen(path):
            yield Difference(path, ChangeKind.DELETED, old)
        elif new and not before.is_unseen(path):
            yield Difference(path, ChangeKind.ADDED, None, new)
        elif new and new.mtime_ns / 1e9 > before.taken_at:
            yield Difference(path, ChangeKind.MODIFIED, None, new)


def _folders(before: View, after: View) -> Iterator[Difference]:
    earlier, later = before.manifest.unseen, after.manifest.unseen
    for path in {path for path, mtime in earlier.items() ^ later.items() if mtime}:
        other = before if path in later else after
        if earlier.get(path) and later.get(path):
            yield Difference(path, ChangeKind.MODIFIED, is_folder=True)
        elif not (other.is_unseen(path) or path in other.folders or other.tracks(path)):
            yield Difference(path, ChangeKind.ADDED if path in later else ChangeKind.DELETED, is_folder=True)
        elif later.get(path, 0) / 1e9 > before.taken_at:
            yield Difference(path, ChangeKind.MODIFIED, is_folder=True)


def _is_same(old: Entry, new: Entry) -> bool:
    if old.mode != new.mode and old.shows_mode and new.shows_mode:
        return False
    if not (old.blob and new.blob):
        return old.stamp == new.stamp
    if not (old.is_indexed or new.is_indexed):
        return old.blob == new.blob
    # Staging a file through a filter gives it another id. Fine-grained times show that nobody wrote to it.
    if old.stamp == new.stamp and old.mtime_ns % 10**9 and old.ctime_ns % 10**9:
        return True
    # An index holds the size on disk, so the size tells a change of line endings from git's conversion.
    is_same_size = old.size == new.size or has_no_size(old) or has_no_size(new)
    return is_same_size and bool({old.blob, old.lf_blob} & {new.blob, new.lf_blob} - {""})


def has_no_size(entry: Entry) -> bool:
    """Git zeroes the size of an entry that it has not compared with its file."""
    return entry.is_indexed and not entry.size and not entry.blob.startswith(_EMPTY_BLOBS)

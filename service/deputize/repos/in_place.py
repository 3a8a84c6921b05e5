"""The edits that take a run's changes out of the folder that it worked in."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from deputize.repos.compare import ChangeKind, Difference, View, differences
from deputize.repos.disk import Disk, content_of
from deputize.repos.manifest import LINK, Entry
from deputize.repos.names import relative
from deputize.repos.snapshots import Snapshots
from deputize.repos.store import blob_id
from deputize.repos.versions import Blobs, Edit, Version

_FILES_AT_ONCE = 32
_NOT_KEPT = "No copy of it was kept: it is secret, ignored, filtered or too large."


@dataclass
class Reversal:
    edits: dict[str, Edit] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)


def reverse(
    snapshots: Snapshots, before: View, after: View, names: Collection[str], disk: Disk, blobs: Blobs
) -> Reversal:
    """`names` are as `Snapshots.changes` gives them."""
    found = Reversal()
    chosen = (each for each in differences(before, after) if relative(each.path, after.manifest.cwd) in names)
    while batch := list(islice(chosen, _FILES_AT_ONCE)):
        olds = snapshots.content(before, {each.path: each.old for each in batch if each.old})
        news = snapshots.content(after, {each.path: each.new for each in batch if each.new})
        for change in batch:
            path = change.path
            old = _kept(change.old, olds.get(path), blobs)
            new = _kept(change.new, news.get(path), blobs) or _if_untouched(change, disk)
            if change.kind is ChangeKind.ADDED and not new and not disk.status(path):
                continue
            if (not old and change.kind is not ChangeKind.ADDED) or change.is_folder:
                found.conflicts[path] = _NOT_KEPT
            elif change.new and not new:
                found.conflicts[path] = "It has been changed since, and no copy was kept to merge with."
            else:
                if new and change.new and _hides_mode(change.new, new) and (now := disk.version(path)):
                    old, new = old and old._replace(mode=now.mode), new._replace(mode=now.mode)
                found.edits[path] = Edit(new, old)
    return found


def _hides_mode(entry: Entry, version: Version) -> bool:
    return not entry.shows_mode and not version.is_link


def _kept(entry: Entry | None, content: bytes | None, blobs: Blobs) -> Version | None:
    return blobs.add(content, entry.mode) if entry and content is not None else None


def _if_untouched(change: Difference, disk: Disk) -> Version | None:
    """What the run left needs no copy while it is still there."""
    if not (entry := change.new) or not (status := disk.status(change.path)):
        return None
    if entry.stamp != (status.st_size, status.st_mtime_ns, status.st_ctime_ns):
        content = content_of(disk.top / change.path)
        if content is None or entry.blob not in (blob_id(content, "sha1"), blob_id(content, "sha256")):
            return None
    version = disk.version(change.path)
    return version if version and version.is_link == (entry.mode == LINK) else None

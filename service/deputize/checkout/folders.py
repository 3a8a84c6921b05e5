"""Which folders must come and go for a set of edits, and what stands in their way."""

import stat
from collections.abc import Mapping
from dataclasses import dataclass, field

from deputize.checkout.disk import Disk
from deputize.checkout.names import is_never_seen, join, lineage, parent
from deputize.checkout.trees import Edit


@dataclass
class Folders:
    made: dict[str, int | None] = field(default_factory=dict)
    removed: dict[str, int] = field(default_factory=dict)
    """With their modes."""
    filled: dict[str, int] = field(default_factory=dict)
    """Those that are empty now and will not be."""
    conflicts: dict[str, str] = field(default_factory=dict)


def arrange(disk: Disk, edits: Mapping[str, Edit], cwd: str, restored: Mapping[str, int]) -> Folders:
    """Plan the folders. Those in `restored` are to exist afterwards even if empty, with those modes."""
    found = Folders()
    gone = {path for path, edit in edits.items() if not edit.new}
    written = edits.keys() - gone

    def obstacle(folder: str) -> str | None:
        for each in lineage(folder):
            if each in written or (each not in gone and disk.status(each) and not disk.is_folder(each)):
                return each
        return None

    def mode(folder: str) -> int:
        return stat.S_IMODE((disk.top / folder).lstat().st_mode)

    needed = {each for folder in restored if not obstacle(folder) for each in lineage(folder)}
    emptied = {folder for path in gone for folder in lineage(parent(path))}
    for path in written:
        needed.update(lineage(parent(path)))
        if is_never_seen(path.lower()):  # Where case is ignored, `.GIT` is the repository.
            found.conflicts[path] = "Its name is reserved."
        elif blocker := obstacle(parent(path)):
            found.conflicts[path] = (
                f"A file or link named {blocker.rpartition('/')[2]} is in its folder's place."
            )
        elif disk.is_folder(path):
            if all(each in gone or disk.is_folder(each) for each in disk.below(path)):
                emptied.update(filter(disk.is_folder, (path, *disk.below(path))))
            else:
                found.conflicts[path] = "A folder with other files is in its place."
        elif disk.status(path) and not edits[path].old:
            found.conflicts[path] = "Something that is not a file is in its place."
    for folder in sorted(emptied - needed - set(lineage(cwd)), reverse=True):
        if all(
            join(folder, name) in gone or join(folder, name) in found.removed for name in disk.names(folder)
        ):
            found.removed[folder] = mode(folder)
    for folder in needed - {""}:
        if not disk.is_folder(folder):
            found.made[folder] = restored.get(folder)
        elif not disk.names(folder):
            found.filled[folder] = mode(folder)
    return found

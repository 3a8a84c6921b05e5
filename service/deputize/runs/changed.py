"""The files that a task has changed in place so far, as the policy needs to know them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.log import OWN, Kind
from deputize.checkout.names import output_root
from deputize.checkout.store import ObjectStore, explained
from deputize.checkout.trees import Version
from deputize.errors import DeputizeError


@dataclass
class ChangedFile:
    """Implements the policy's `Change`."""

    store: ObjectStore
    old: Version | None
    new: Version | None = None
    is_shared: bool = False
    is_moved: bool = False

    @property
    def is_new(self) -> bool:
        return self.old is None

    def before(self) -> bytes:
        return (self.old and self.store.read(self.old.blob)) or b""

    def is_its_alone(self, path: Path) -> bool:
        if self.is_shared or not self.new:
            return not self.is_shared and not os.path.lexists(path)
        kept = self.store.read(self.new.blob)
        with suppress(OSError):
            return kept is None or self.new.is_link or kept == path.read_bytes()
        return False


def changed_in_place(checkouts: Checkouts, task_id: str) -> dict[Path, ChangedFile]:
    """Give nothing if the checkpoints cannot be read, so that nothing is taken for the task's."""
    files: dict[Path, ChangedFile] = {}
    with suppress(DeputizeError), explained("The checkpoints could not be read"):
        for entry in checkouts.log.entries(task_id):
            for name, edit in checkouts.trees.diff(entry.before, entry.after).items():
                is_output = entry.kind is Kind.OUTPUT and (edit.is_ignored or output_root(name, entry.cwd))
                path = Path(entry.top, name)
                if entry.kind in OWN or is_output:
                    file = files.setdefault(path, ChangedFile(checkouts.store, edit.old, edit.old))
                    file.is_shared |= (file.new and file.new.blob) != (edit.old and edit.old.blob)
                    file.new = edit.new
                elif path in files:
                    files[path].is_shared = True
        earlier = {file.old.blob for file in files.values() if file.old and not file.new}
        gone = {path.name for path, file in files.items() if file.old and not file.new}
        for path, file in files.items():
            file.is_moved = bool(file.new and (file.new.blob in earlier or path.name in gone))
        return files
    return {}

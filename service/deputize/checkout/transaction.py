"""Changing many files of the user's, all or none.

New files are first written to a staging folder in the same tree. From then on there are only renames,
which need no space: an old file is moved into the staging folder, never overwritten, and examined there,
where no editor can save to it. What lies in that folder tells how far a landing got.
"""

import logging
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from deputize.checkout.disk import delete, file_mode, hash_file, is_file, is_folder, status_of
from deputize.checkout.lines import merge_text
from deputize.checkout.names import STAGING, lineage
from deputize.checkout.store import MAX_LOADED_BYTES, ObjectStore
from deputize.checkout.trees import Edits, Version, is_identical
from deputize.system.files import copy_access, write_atomically

log = logging.getLogger(__name__)

ORIGINAL = ".deputize-original"
"""Ends the name of a file that could not go back, because the user has put another in its place."""
_FORWARD, _BACKWARD = "forward", "backward"


class OvertakenError(Exception):
    """The user changed this path while it was being landed."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


@dataclass
class Journal:
    """All that one transaction is to do."""

    id: str
    top: str
    edits: Edits
    removed: dict[str, int] = field(default_factory=dict)
    """Folders that go, with their modes."""
    made: dict[str, int | None] = field(default_factory=dict)


class Transaction:
    def __init__(self, journal: Journal, store: ObjectStore) -> None:
        self._journal, self._store, self._top = journal, store, Path(journal.top)
        self._staging = self._top / STAGING / journal.id
        self._numbers = {path: number for number, path in enumerate(journal.edits)}

    def stage(self) -> None:
        self._staging.parent.mkdir(exist_ok=True)
        self._check_folders(f"{STAGING}/{self._journal.id}")
        self._staging.mkdir()
        (self._staging / ".gitignore").write_bytes(b"*\n")
        for path, (old, new) in self._journal.edits.items():
            if new:
                self._store.write_out(new.blob, new.mode, draft := self._draft(path))
                if old and not (old.is_link or new.is_link):
                    with suppress(OSError):  # It may just have gone, and not every file system has modes.
                        copy_access(self._top / path, draft)
                        draft.chmod(stat.S_IMODE(new.mode))
        (self._staging / _FORWARD).touch()

    def finish(self, commit: Callable[[], object]) -> None:
        """Carry on from wherever it stands, and call `commit`. If that fails, roll back and raise."""
        try:
            if (self._staging / _FORWARD).exists():
                self._forward()
                commit()
        except Exception:
            (self._staging / _FORWARD).rename(self._staging / _BACKWARD)
            self._backward()
            raise
        if (self._staging / _BACKWARD).exists():
            self._backward()

    def close(self, *, is_committed: bool) -> None:
        """Remove the staging folder, or raise if it is neither committed nor rolled back."""
        if not is_committed and any((self._staging / marker).exists() for marker in (_FORWARD, _BACKWARD)):
            raise OSError(0, "Some files have yet to be put back", str(self._staging))
        if (status := status_of(self._staging.parent)) and is_folder(status):
            delete(self._staging)
            with suppress(OSError):
                self._staging.parent.rmdir()

    def _draft(self, path: str) -> Path:
        return self._staging / f"{self._numbers[path]}.new"

    def _aside(self, path: str) -> Path:
        return self._staging / f"{self._numbers[path]}.old"

    def _forward(self) -> None:
        journal = self._journal
        for path, edit in journal.edits.items():
            if not edit.new:
                self._move_aside(path)
        for folder in sorted(journal.removed, reverse=True):
            with suppress(OSError, OvertakenError):  # One that has gained a file stays.
                self._check_folders(folder)
                (self._top / folder).rmdir()
        for folder, mode in sorted(journal.made.items()):
            self._make_folder(folder, mode)
        for path, (old, new) in journal.edits.items():
            if new and not self._is_placed(path):
                if old:
                    self._move_aside(path)
                self._check_folders(path)
                if not _move_if_free(self._draft(path), self._top / path):
                    raise OvertakenError(path)
        for path, (old, _) in journal.edits.items():  # Last, for a program that had the file open.
            if old and not is_identical(_version_of(self._aside(path)), old):
                raise OvertakenError(path)

    def _move_aside(self, path: str) -> None:
        if not status_of(self._aside(path)):
            self._check_folders(path)
            if not (status := status_of(self._top / path)) or stat.S_ISDIR(status.st_mode):
                raise OvertakenError(path)
            (self._top / path).rename(self._aside(path))

    def _is_placed(self, path: str) -> bool:
        if (draft := status_of(self._draft(path))) and draft.st_nlink > 1:
            self._draft(path).unlink()  # Stopped between the two halves of a move.
            return True
        return not draft

    def _backward(self) -> None:
        journal = self._journal
        for path, edit in journal.edits.items():
            if edit.new:
                self._take_back(path)
        for folder in sorted(journal.made, reverse=True):
            with suppress(OSError, OvertakenError):
                self._check_folders(folder)
                (self._top / folder).rmdir()
        for folder, mode in sorted(journal.removed.items()):
            with suppress(OvertakenError):
                self._make_folder(folder, mode)
        for path in journal.edits:
            if status_of(self._aside(path)):
                self._put_back(self._aside(path), path)
        (self._staging / _BACKWARD).unlink()

    def _take_back(self, path: str) -> None:
        """Our file leaves the tree. Edits that the user has made to it go into their old one, or it stays."""
        draft, aside, new = self._draft(path), self._aside(path), self._journal.edits[path].new
        done = draft.with_suffix(".done")
        if not status_of(done) and self._is_placed(path):
            with suppress(OvertakenError):
                self._check_folders(path)
                if (status := status_of(self._top / path)) and not stat.S_ISDIR(status.st_mode):
                    (self._top / path).rename(draft)
        if not (found := _version_of(draft)):
            done.touch()
        elif new and found.blob != new.blob and not self._merge_back(draft, new, aside):
            done.touch()  # Or a second attempt would take it for ours again.
            self._put_back(draft, path)

    def _merge_back(self, edited: Path, landed: Version, aside: Path) -> bool:
        found = (status_of(edited), status_of(aside))
        if not all(
            each and stat.S_ISREG(each.st_mode) and each.st_size <= MAX_LOADED_BYTES for each in found
        ):
            return False
        base = self._store.read(landed.blob)
        merged = None if base is None else merge_text(base, edited.read_bytes(), aside.read_bytes())
        if not merged or not merged.is_clean:
            return False
        write_atomically(aside, merged.content)
        return True

    def _put_back(self, file: Path, path: str) -> None:
        """Return a file to the tree: under its own name if that is free, else as near to it as can be."""
        try:
            for folder in reversed(list(lineage(path))[1:-1]):
                self._make_folder(folder, None)
            target = self._top / path
        except OvertakenError:
            target = self._top / f"{path.replace('/', '-')}{ORIGINAL}"
        if (there := status_of(target)) and os.path.samestat(there, file.lstat()):
            file.unlink()  # Stopped between the two halves of a move.
            return
        while not _move_if_free(file, target):
            target = target.with_name(target.name + ORIGINAL)
        if target != self._top / path:
            log.warning("%s was changed during a landing. Its earlier content is in %s", path, target)

    def _make_folder(self, folder: str, mode: int | None) -> None:
        self._check_folders(folder)
        if not (status := status_of(self._top / folder)):
            (self._top / folder).mkdir()
            if mode is not None:
                with suppress(PermissionError):  # Not every file system has modes.
                    (self._top / folder).chmod(mode)
        elif not is_folder(status):
            raise OvertakenError(folder)

    def _check_folders(self, path: str) -> None:
        """Raise if a folder above the path has gone, or has become a link."""
        for folder in list(lineage(path))[1:-1]:
            if not (status := status_of(self._top / folder)) or not is_folder(status):
                raise OvertakenError(path)


def _version_of(path: Path) -> Version | None:
    if not (status := status_of(path)) or not is_file(status.st_mode):
        return None
    return Version(file_mode(status.st_mode), hash_file(path, status.st_mode))


def _move_if_free(source: Path, target: Path) -> bool:
    """Move a file unless its new name is taken. Outside Windows, a rename would overwrite that one."""
    if os.name != "nt" and not source.is_symlink():
        try:
            os.link(source, target)
        except FileExistsError:
            return False
        except OSError:
            pass  # Not every file system has hard links.
        else:
            source.unlink()
            return True
    if status_of(target):
        return False
    try:
        source.rename(target)
    except FileExistsError:
        return False
    return True

"""Empty files and folders that exist for the length of a run, since a mount needs something to cover."""

import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NOTE = "placeholder-"
_users: Counter[Path] = Counter()
"""Runs share them: removing one would lift its mount in every other sandbox."""
_notes: dict[Path, Path] = {}
_lock = threading.Lock()


@contextmanager
def placeholder(path: Path, notes: Path, *, is_folder: bool) -> Iterator[None]:
    """Make it if it is missing, and remove it afterwards unless somebody has put something in it.

    Meanwhile a link to it stands in the folder `notes`, in case the service is killed.
    """
    with _lock:
        with suppress(OSError):
            if path in _users:
                _users[path] += 1
            else:
                if is_folder:
                    path.mkdir()
                else:
                    with path.open("xb") as file:
                        file.write(_content(path))
                _users[path], _notes[path] = 1, notes / f"{_NOTE}{uuid.uuid4().hex}"
                _notes[path].symlink_to(path)
        is_ours = path in _users
    try:
        yield
    finally:
        with _lock:
            if is_ours:
                _users[path] -= 1
                if not _users[path]:
                    del _users[path]
                    _remove(path, _notes.pop(path))


def remove_left_placeholders(notes: Path) -> None:
    """Remove those of a service that was killed, the innermost first."""
    left = {note.readlink(): note for note in notes.glob(f"{_NOTE}*") if note.is_symlink()}
    for path in sorted(left, reverse=True):
        _remove(path, left[path])


def _content(path: Path) -> bytes:
    return b"{}\n" if path.suffix in (".json", ".jsonc") else b""


def _remove(path: Path, note: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        elif not path.is_symlink() and path.read_bytes() == _content(path):
            path.unlink()
    with suppress(OSError):
        note.unlink()

"""Empty files and folders that exist for the length of a run, since a mount needs something to cover."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_users: Counter[Path] = Counter()
"""Runs share them: removing one would lift its mount in every other sandbox."""
_lock = threading.Lock()


@contextmanager
def placeholder(path: Path, *, is_folder: bool) -> Iterator[None]:
    """Make it if it is missing, and remove it afterwards unless somebody has put something in it."""
    content = b"{}\n" if path.suffix in (".json", ".jsonc") else b""
    with _lock:
        with suppress(OSError):
            if path in _users:
                _users[path] += 1
            elif is_folder:
                path.mkdir()
                _users[path] = 1
            else:
                with path.open("xb") as file:
                    file.write(content)
                _users[path] = 1
        is_ours = path in _users
    try:
        yield
    finally:
        with _lock, suppress(OSError):
            _users[path] -= is_ours
            if not _users[path]:
                del _users[path]
                if is_ours and is_folder:
                    path.rmdir()
                elif is_ours and path.read_bytes() == content:
                    path.unlink()

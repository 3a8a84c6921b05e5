"""A task's own temporary folder. It is in the system's, as sockets and scripts need a plain path."""

import hashlib
import json
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.policy.boundaries import TEMPORARY_VARIABLES

SHARED = Path("/tmp")
_PREFIX = "deputize-task-"
_KEPT_SECONDS = 7 * 24 * 3600
"""For a paused task that is never resumed."""


class TemporaryFolder:
    def __init__(self, data_dir: Path, task_id: str) -> None:
        name = hashlib.sha256(os.fsencode(data_dir / task_id)).hexdigest()[:10]
        self.top = Path(os.path.realpath(tempfile.gettempdir()), _PREFIX + name)
        self.path = self.top / "tmp"
        self.shared = self.top / "shared"
        """What it sees as `/tmp` in a sandbox."""
        self.variables = dict.fromkeys(TEMPORARY_VARIABLES, str(self.path))

    def open(self) -> set[Path]:
        """Make it, and give what `keep` was told after the task's last run."""
        try:
            self.top.mkdir(mode=0o700, exist_ok=True)
            if not _is_ours(self.top):
                raise PermissionError("another user owns it")
            self.path.mkdir(exist_ok=True)
        except OSError as error:
            raise DeputizeError(
                f"The task's temporary folder {self.top} cannot be made ({error}).",
                "Free some space there, or set TMPDIR and run `deputize restart`.",
            ) from error
        with suppress(OSError, ValueError, TypeError):
            return set(map(Path, json.loads((self.top / "made.json").read_bytes())))
        return set()

    def keep(self, made: Iterable[Path]) -> None:
        """Leave it for the task's next run."""
        with suppress(OSError):
            names = [str(path) for path in made if os.path.lexists(path)]
            (self.top / "made.json").write_bytes(json.dumps(names).encode())
            os.utime(self.top)

    @contextmanager
    def standing_in(self, made: set[Path]) -> Iterator[None]:
        """Keep what the task has made by name in `/tmp` in `shared` for the block, and hand it over after."""
        self.shared.mkdir(exist_ok=True)
        for path in [path for path in made if path.parent == SHARED]:
            _move(path, self.shared / path.name)
        try:
            yield
        finally:
            for path in [path for path in made if path.parent == SHARED]:
                if not _move(self.shared / path.name, path):
                    made.discard(path)  # Whatever has that name is somebody else's.

    def remove(self) -> None:
        _remove(self.top)


def remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "?" * 10):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                _remove(folder)


def _move(source: Path, target: Path) -> bool:
    with suppress(OSError):
        return not os.path.lexists(target) and bool(shutil.move(source, target))
    return False


def _is_ours(folder: Path) -> bool:
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and (sys.platform == "win32" or status.st_uid == os.getuid())


def _remove(folder: Path) -> None:
    with suppress(OSError):
        if _is_ours(folder):
            shutil.rmtree(folder, ignore_errors=True)
        for parent, folders, files in os.walk(folder) if _is_ours(folder) else ():  # Read-only ones are left.
            for path in (Path(parent, name) for name in (*folders, *files * (sys.platform == "win32"))):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        if _is_ours(folder):
            shutil.rmtree(folder, ignore_errors=True)

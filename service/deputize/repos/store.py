"""Our folder of evidence. Each file is written once, under a name that only that content can have."""

import hashlib
import os
import time
import zlib
from collections.abc import Container
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from shutil import rmtree

from deputize.system.files import OWNER_ONLY

GRACE_SECONDS = 3600.0
"""Anything younger may belong to a snapshot that is still being taken, or that nobody has recorded yet."""


class Shelf(StrEnum):
    MANIFESTS = "manifests"
    LISTINGS = "listings"
    TIMES = "times"
    OBJECTS = "objects"
    """Loose objects in git's own format."""
    SCRATCH = "scratch"


def blob_id(content: bytes, algorithm: str) -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def object_name(blob: str) -> str:
    return f"{blob[:2]}/{blob[2:]}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / Shelf.SCRATCH).mkdir(mode=0o700, exist_ok=True)

    def get(self, shelf: Shelf, name: str) -> bytes | None:
        try:
            return (self.folder / shelf / name).read_bytes()
        except FileNotFoundError:
            return None

    def renew(self, shelf: Shelf, name: str) -> bool:
        """Whether it is there. If so, it is safe from `sweep` for the grace period."""
        try:
            os.utime(self.folder / shelf / name)
        except FileNotFoundError:
            return False
        except PermissionError:
            pass  # Windows, while another thread puts the same file in place.
        return True

    def put(self, shelf: Shelf, name: str, content: bytes) -> None:
        # Not `write_atomically`: a flush to disk for each of thousands of files would take minutes.
        target = self.folder / shelf / name
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder / Shelf.SCRATCH / os.urandom(8).hex()
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, OWNER_ONLY)) as file:
                file.write(content)
            draft.replace(target)
        except PermissionError:
            if not target.exists():
                raise
        finally:
            draft.unlink(missing_ok=True)

    def keep_blob(self, blob: str, content: bytes) -> None:
        if not self.renew(Shelf.OBJECTS, object_name(blob)):
            self.put(
                Shelf.OBJECTS, object_name(blob), zlib.compress(b"blob %d\0" % len(content) + content, 1)
            )

    def read_blob(self, blob: str) -> bytes | None:
        try:
            return zlib.decompress(self.get(Shelf.OBJECTS, object_name(blob)) or b"").partition(b"\0")[2]
        except zlib.error:
            return None

    def names(self, shelf: Shelf) -> list[str]:
        folder = self.folder / shelf
        found = folder.glob("*/*" if shelf is Shelf.OBJECTS else "*")
        return [path.relative_to(folder).as_posix() for path in found]

    def sweep(self, shelf: Shelf, keep: Container[str] = ()) -> None:
        for name in self.names(shelf):
            path = self.folder / shelf / name
            with suppress(OSError):
                if name not in keep and path.stat().st_mtime < time.time() - GRACE_SECONDS:
                    rmtree(path) if path.is_dir() else path.unlink()

"""Versions of files, byte for byte as on disk, and a folder that keeps their content."""

import hashlib
import io
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from deputize.limits import MIB
from deputize.repos.store import blob_id

MAX_LOADED_BYTES = 32 * MIB
"""A larger file is only ever streamed, so it is never merged."""


class Version(NamedTuple):
    mode: int
    """The kind of file and all of its permission bits."""
    blob: str
    """Git's SHA-1 id for the content. A link's content is its target."""
    size: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_program(self) -> bool:
        return not self.is_link and bool(self.mode & stat.S_IXUSR)


class Edit(NamedTuple):
    old: Version | None
    new: Version | None


def is_same(one: Version | None, other: Version | None) -> bool:
    """As git sees it, to which only one permission bit matters."""
    if not (one and other):
        return one == other
    return (one.blob, one.is_link, one.is_program) == (other.blob, other.is_link, other.is_program)


def identify(source: BinaryIO, size: int, sink: BinaryIO | None = None) -> str:
    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    while chunk := source.read(min(size + 1, MIB)):
        digest.update(chunk)
        if sink:
            sink.write(chunk)
    return digest.hexdigest()


def flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


class Blobs:
    """One plain file for each content. Its owner lets one thread use it at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has(self, version: Version) -> bool:
        try:
            return self.path(version).stat().st_size == version.size  # A power cut can leave it short.
        except FileNotFoundError:
            return False

    def path(self, version: Version) -> Path:
        return self._folder / version.blob

    def read(self, version: Version) -> bytes | None:
        """None if it is too large or was not kept."""
        is_there = version.size <= MAX_LOADED_BYTES and self.has(version)
        return self.path(version).read_bytes() if is_there else None

    def add(self, content: bytes, mode: int) -> Version:
        version = Version(mode, blob_id(content, "sha1"), len(content))
        return version if self.has(version) else self.take(io.BytesIO(content), mode, len(content))

    def take(self, source: BinaryIO, mode: int, size: int, *, durably: bool = True) -> Version:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._folder / "draft"
        with draft.open("wb") as file:
            version = Version(mode, identify(source, size, file), file.tell())
            if durably:
                flush(file)
        draft.replace(self.path(version))
        return version

    def fetch(self, other: "Blobs", versions: Iterable[Version | None]) -> None:
        for version in versions:
            if version and not self.has(version) and other.has(version):
                with other.path(version).open("rb") as file:
                    self.take(file, version.mode, version.size)

    def write_out(self, version: Version, target: Path) -> None:
        """As a new file."""
        if version.is_link:
            link = os.fsdecode(self.path(version).read_bytes())
            os.symlink(link, target)  # noqa: PTH211 (`Path` would tidy it)
            return
        with self.path(version).open("rb") as source, target.open("xb") as file:
            shutil.copyfileobj(source, file, MIB)
            flush(file)
        with suppress(PermissionError):  # Not every file system has modes.
            target.chmod(stat.S_IMODE(version.mode))

    def keep_only(self, versions: Iterable[Version | None]) -> None:
        wanted = {version.blob for version in versions if version}
        with suppress(OSError):
            for path in self._folder.iterdir():
                if path.name not in wanted:
                    path.unlink()

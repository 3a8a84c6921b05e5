"""The files that a copy started from. Content that the user's repository has is borrowed, not stored."""

import os
import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from deputize.limits import MIB
from deputize.repos.disk import SETTLED_NS, Disk, content_of
from deputize.repos.git import Git
from deputize.repos.repository import Repository
from deputize.repos.store import blob_id
from deputize.repos.versions import MAX_LOADED_BYTES, Blobs, Version

_BYTES_AT_ONCE = 64 * MIB


class Original(NamedTuple):
    version: Version
    index_mode: int = 0
    """0 if the user does not track it."""
    index_blob: str = ""
    """If the index has the same content, line endings apart."""
    stamp: str = ""
    """While the copy's file has this one, it need not be read."""


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}:{status.st_mode}"


def read_originals(
    disk: Disk, paths: Iterable[str], tracked: Mapping[str, tuple[int, str]], blobs: Blobs
) -> dict[str, Original]:
    originals, settled = {}, time.time_ns() - SETTLED_NS
    for path in sorted(paths):
        if not (status := disk.status(path)):
            continue
        mode, indexed = tracked.get(path, (0, ""))
        version = disk.version(path) if indexed and status.st_size <= MAX_LOADED_BYTES else None
        if not version or (version.blob != indexed and not _is_converted(disk, path, version, indexed)):
            version, indexed = disk.version(path, blobs, durably=False), ""
        if version:
            stamp = stamp_of(status) if status.st_mtime_ns < settled else ""
            originals[path] = Original(version, mode, indexed, stamp)
    return originals


def _is_converted(disk: Disk, path: str, version: Version, indexed: str) -> bool:
    plain = (content_of(disk.top / path) or b"").replace(b"\r\n", b"\n")
    return blob_id(plain, "sha1") == indexed and blob_id(_with_crlf(plain), "sha1") == version.blob


def _with_crlf(content: bytes) -> bytes:
    return content.replace(b"\n", b"\r\n")


def secure(git: Git, repository: Repository, originals: Iterable[Original], blobs: Blobs) -> None:
    """Store what was only borrowed, as far as the repository still has it."""
    batch, size = [], 0
    for original in originals:
        if original.index_blob and not blobs.has(original.version):
            batch.append(original)
            size += original.version.size
        if size > _BYTES_AT_ONCE:
            _fetch(git, repository, batch, blobs)
            batch, size = [], 0
    if batch:
        _fetch(git, repository, batch, blobs)


def _fetch(git: Git, repository: Repository, originals: Collection[Original], blobs: Blobs) -> None:
    with git.borrowing(repository.objects, repository.algorithm) as scratch:
        found = scratch.read_blobs([each.index_blob for each in originals])
    for each in originals:
        if (content := found.get(each.index_blob)) is not None:
            is_exact = each.index_blob == each.version.blob
            blobs.add(content if is_exact else _with_crlf(content), each.version.mode)

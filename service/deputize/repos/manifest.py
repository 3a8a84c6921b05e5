"""What a snapshot holds: the git indexes that it saw, and every file that differs from them."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple, Self

FILE, PROGRAM, LINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000


class Entry(NamedTuple):
    """One file at one moment."""

    mode: int
    size: int
    mtime_ns: int
    ctime_ns: int
    blob: str = ""
    """Git's id for the content; empty if it was not read."""
    lf_blob: str = ""
    """The id with CRLF turned into LF, which is what an index may hold for the same file."""
    shows_mode: bool = True
    """False where the file system has no executable bit, and only an index knows the mode."""
    is_indexed: bool = False
    """Taken from an index: `blob` is then the content after the repository's conversions."""

    @property
    def stamp(self) -> tuple[int, int, int]:
        return self.size, self.mtime_ns, self.ctime_ns


class Index(NamedTuple):
    listing: str
    """The name of its listing in the store."""
    objects: str
    algorithm: str


@dataclass
class Manifest:
    top: str
    """Absolute. Every other path is relative to it."""
    cwd: str
    indexes: dict[str, Index] = field(default_factory=dict)
    """By the folder of each repository."""
    files: dict[str, Entry | None] = field(default_factory=dict)
    """Overrides the indexes. None: the file is gone."""
    unseen: dict[str, int] = field(default_factory=dict)
    """What lay past a limit or could not be listed, with a folder's mtime in ns, or else 0."""

    def encode(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode()

    @classmethod
    def decode(cls, content: bytes) -> Self:
        data = json.loads(content)
        indexes = {folder: Index(*index) for folder, index in data["indexes"].items()}
        files = {path: Entry(*entry) if entry else None for path, entry in data["files"].items()}
        return cls(data["top"], data["cwd"], indexes, files, data["unseen"])

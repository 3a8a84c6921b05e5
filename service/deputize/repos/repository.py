"""Asking git how a working folder differs from its index."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from deputize.repos import listing
from deputize.repos.git import Git, GitError
from deputize.repos.manifest import Index
from deputize.repos.names import DEPENDENCY_FOLDERS, NEVER_SEEN
from deputize.repos.store import Shelf, Store

# The only settings taken from a repository: they describe its file system, and name no program.
HONOURED = (
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.excludesfile",
)
_STATUS = (
    *("status", "--porcelain", "-z", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"),
)
# With no commit in the scratch repository, a file that matches the index reads as newly added.
_NOT_CLEAN = re.compile(rb"\0(?!A  )(..) ([^\0]+)")


@dataclass(frozen=True)
class Repository:
    own: Path
    common: Path
    """What it shares with its linked worktrees."""
    settings: dict[str, str]
    objects: str
    algorithm: str

    def excludes(self) -> bytes:
        always = "".join(f"\n{each}/" for each in sorted(DEPENDENCY_FOLDERS | NEVER_SEEN))
        return read_or_empty(self.common / "info/exclude") + always.encode() + b"\n"


@dataclass(frozen=True)
class Survey:
    """Paths are relative to the repository. A folder's ends with a slash."""

    index: Index
    has_modes: bool
    differing: list[str]
    unwatched: list[str]
    submodules: list[str]
    untracked: list[str]
    ignored: list[str]


def git_folder(folder: Path) -> Path | None:
    """Where the repository at exactly this folder keeps its index."""
    found = folder / ".git"
    with suppress(OSError, ValueError):
        if found.is_file():
            found = folder / os.fsdecode(found.read_bytes().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
        if (found / "HEAD").is_file():
            return found.resolve()
    return None


def describe(git: Git, own: Path) -> Repository:
    """`own` is a `git_folder`."""
    common = own
    if pointer := read_or_empty(own / "commondir").rstrip(b"\r\n"):
        common = (own / os.fsdecode(pointer)).resolve()
    settings = _settings(git, common / "config")
    algorithm = settings.get("extensions.objectformat", "sha1")
    if algorithm not in ("sha1", "sha256"):
        raise GitError(f"{own} has the unknown object format {algorithm!r}.", "Update Deputize.")
    return Repository(own, common, settings, (common / "objects").as_posix(), algorithm)


@contextmanager
def looking_at(git: Git, folder: Path, repository: Repository) -> Iterator[Git]:
    """Git on these files, with the repository's ignore rules and an empty index."""
    settings = repository.settings
    honoured = [part for key in HONOURED if key in settings for part in ("-c", f"{key}={settings[key]}")]
    with git.borrowing(repository.objects, repository.algorithm) as scratch:
        (scratch.folder / "info/exclude").write_bytes(repository.excludes())
        yield scratch.with_options(f"--work-tree={folder}", *honoured)


def status(scratch: Git, folder: Path) -> tuple[list[str], list[str], list[str]]:
    """What differs from the index, what is untracked, and what is ignored."""
    groups: dict[bytes, list[str]] = {b"??": [], b"!!": [], b"": []}
    for code, path in _NOT_CLEAN.findall(b"\0" + scratch.run(*_STATUS, cwd=folder)):
        groups.get(code, groups[b""]).append(os.fsdecode(path))
    return groups[b""], groups[b"??"], groups[b"!!"]


def survey(git: Git, store: Store, folder: Path, own: Path) -> Survey:
    """`own` is the folder's `git_folder`."""
    repository = describe(git, own)
    with looking_at(git, folder, repository) as scratch, ThreadPoolExecutor(1) as pool:
        name, written_at = copy_index(own, scratch.folder)
        asked = pool.submit(status, scratch, folder)
        unwatched, submodules = _keep_listing(scratch, store, folder, name, written_at)
        differing, untracked, ignored = asked.result()
    return Survey(
        Index(name, repository.objects, repository.algorithm),
        has_modes=_is_on(repository.settings.get("core.filemode", "true")),
        differing=differing,
        unwatched=unwatched,
        submodules=submodules,
        untracked=untracked,
        ignored=ignored,
    )


def _settings(git: Git, config: Path) -> dict[str, str]:
    if not config.exists():
        return {}
    lines = os.fsdecode(git.run("config", "--file", str(config), "--includes", "--list", "-z")).split("\0")
    return {key: value if gap else "true" for key, gap, value in (line.partition("\n") for line in lines)}


def _is_on(value: str) -> bool:
    return value.lower() not in ("false", "no", "off", "0", "")


def read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def copy_index(own: Path, scratch: Path) -> tuple[str, int]:
    """A name for this state of the index, and the second in which it was written."""
    try:
        with (own / "index").open("rb") as file:
            content, written_ns = file.read(), os.fstat(file.fileno()).st_mtime_ns
    except FileNotFoundError:
        return "empty", 0
    except OSError as error:
        raise GitError(f"{own / 'index'} cannot be read: {error.strerror}.", "Check its rights.") from error
    (scratch / "index").write_bytes(content)
    # Git rereads the files that are as recent as the index, which catches an edit in the same second.
    os.utime(scratch / "index", ns=(written_ns, written_ns))
    for shared in own.glob("sharedindex.*"):
        with suppress(FileNotFoundError):
            shutil.copyfile(shared, scratch / shared.name)
    second = written_ns // 10**9
    return f"{hashlib.sha1(content, usedforsecurity=False).hexdigest()}-{second}", second


def _keep_listing(git: Git, store: Store, folder: Path, name: str, written_at: int) -> list[list[str]]:
    """Store the index's listing, and give its unwatched files and its submodules."""
    notes = f"{name}.json"
    if store.renew(Shelf.LISTINGS, name) and (known := store.get(Shelf.LISTINGS, notes)):
        special: list[list[str]] = json.loads(known)
        return special
    text = git.run(*listing.COMMAND, cwd=folder)
    if not (index := listing.Listing(text)).is_understood:
        raise GitError("This version of git lists its index in an unknown form.", "Update Deputize.")
    special = [index.unwatched(written_at), index.submodules()]
    store.put(Shelf.LISTINGS, name, text)
    store.put(Shelf.LISTINGS, notes, json.dumps(special).encode())
    return special

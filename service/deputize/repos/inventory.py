"""Which files make up a project, as its repositories and their ignore rules say."""

import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from deputize.repos.disk import Disk
from deputize.repos.git import Git
from deputize.repos.manifest import SUBMODULE
from deputize.repos.names import (
    DEPENDENCY_FOLDERS,
    NEVER_SEEN,
    is_never_seen,
    is_secret,
    is_within,
    join,
    lineage,
)
from deputize.repos.repository import Repository, copy_index, describe, git_folder, looking_at, status

_MAX_WALKED = 50_000


@dataclass
class Inventory:
    tracked: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The mode and the id in the index. Files of submodules and nested repositories have no id."""
    untracked: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    """Ignored files and folders, and virtualenvs."""

    def leave_out(self, paths: set[str]) -> None:
        """Whatever is untracked among or below these."""
        if paths:
            self.untracked = {path for path in self.untracked if paths.isdisjoint(lineage(path))}
            self.left_out |= paths

    def leave_out_secrets(self) -> None:
        self.leave_out(set(filter(is_secret, self.untracked)))

    def paths(self) -> set[str]:
        """Some tracked ones may be missing on disk."""
        return {*self.tracked, *self.untracked}


def take_inventory(
    git: Git, top: Path, repository: Repository, *, with_index: bool = True, skip: Path | None = None
) -> Inventory:
    """Without the index, every file that is not ignored is untracked. `skip` is a folder of ours."""
    found, disk = Inventory(), Disk(top)
    ours = skip.relative_to(top).as_posix() if skip and top in skip.parents else None

    def is_seen(path: str) -> bool:
        return not is_never_seen(path) and not (ours and is_within(path, ours))

    waiting = [("", repository)]
    while waiting:
        folder, repository = waiting.pop()
        with looking_at(git, top / folder, repository) as scratch:
            staged = b""
            if with_index:
                copy_index(repository.own, scratch.folder)
                staged = scratch.run("ls-files", "-z", "--stage", cwd=top / folder)
            _, untracked, ignored = status(scratch, top / folder)
        nested = {join(folder, name.rstrip("/")) for name in untracked if name.endswith("/")}
        for record in filter(None, os.fsdecode(staged).split("\0")):
            details, _, name = record.partition("\t")
            mode, blob, _ = details.split()
            if int(mode, 8) == SUBMODULE:
                nested.add(join(folder, name))
            elif not is_never_seen(name):
                found.tracked[join(folder, name)] = int(mode, 8), "" if folder else blob
        found.untracked.update(join(folder, name) for name in untracked if not name.endswith("/"))
        found.left_out.update(join(folder, name.rstrip("/")) for name in ignored)
        for path in filter(is_seen, nested):
            if disk.is_folder(path) and (own := git_folder(top / path)):
                waiting.append((path, describe(git, own)))
    found.untracked = set(filter(is_seen, found.untracked))
    found.left_out = set(filter(is_seen, found.left_out))
    virtualenvs = {path.rpartition("/")[0] for path in found.untracked if path.endswith("/pyvenv.cfg")}
    links = {path for path in found.untracked if path.rpartition("/")[2] in DEPENDENCY_FOLDERS}
    found.leave_out(virtualenvs | links)
    return found


def project_files(git: Git | None, top: Path) -> set[str]:
    """In a repository or not."""
    if git and (own := git_folder(top)):
        return take_inventory(git, top, describe(git, own)).paths()
    disk, files, waiting = Disk(top), set[str](), deque([""])
    while waiting and len(files) < _MAX_WALKED:
        folder = waiting.popleft()
        try:
            names = disk.names(folder) - DEPENDENCY_FOLDERS - NEVER_SEEN
        except PermissionError:
            continue
        for path in (join(folder, name) for name in names):
            waiting.append(path) if disk.is_folder(path) else files.add(path)
    return files

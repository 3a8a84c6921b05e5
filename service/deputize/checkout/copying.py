"""Filling a worktree with the user's files, so that the project builds there as it does at home."""

import stat
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deputize.checkout.copier import Copy, Job, as_copy, copy_all
from deputize.checkout.disk import Disk, copy_file, delete, is_folder, make_link, status_of
from deputize.checkout.git import Git, Repository, git_folder
from deputize.checkout.names import CACHE_MARKERS, folders_of, is_never_seen, join, lineage, parent
from deputize.checkout.relocation import Relocation
from deputize.policy.secrets import names_a_secret_file

NEIGHBOUR_LEVELS = 2
"""A copy lies this deep in its own folder, among links to what lies around the user's repository."""
_MOST_NEIGHBOURS = 500


def list_project(git: Git, top: Path, skipped: Collection[str]) -> tuple[set[str], set[str]]:
    """Give the files that a copy gets, with those of nested repositories, and what it leaves out."""
    files, left_out, waiting = set[str](), set[str](), [""]
    while waiting:
        folder = waiting.pop()
        repository = Repository(git, top / folder)
        found = repository.project_files()
        caches = {parent(path) for path in found.untracked if path.endswith(CACHE_MARKERS)} - {""}
        private = {*caches, *filter(names_a_secret_file, found.untracked)}
        names = found.tracked | {path for path in found.untracked if private.isdisjoint(lineage(path))}
        left_out.update(join(folder, name) for name in (*private, *repository.left_out()))
        files.update(join(folder, name) for name in names)
        for name in found.repositories:
            if (path := join(folder, name)) in files and git_folder(top / path):
                waiting.append(path)
    hidden = set(skipped)

    def seen(paths: set[str]) -> set[str]:
        return {
            path
            for path in paths
            if not is_never_seen(path) and (not hidden or hidden.isdisjoint(lineage(path)))
        }

    # Git also lists a folder that holds nothing but ignored files.
    return seen(files), seen(left_out) - folders_of(files)


def copy_files(where: Relocation, files: Iterable[str], copies: dict[str, Copy]) -> set[str]:
    """Bring the copies up to date with the user's files, and give those that could not be copied."""
    disk, present, missed = Disk(where.origin), set[str](), set[str]()
    for path in files:
        folder, _, name = path.rpartition("/")
        try:
            if name in disk.names(folder) or disk.status(path):
                present.add(path)
        except PermissionError:
            missed.add(folder)
    stale = [
        path
        for path, each in copies.items()
        if not (path in present and (now := disk.status(path)) and as_copy(now)[:3] == each[:3])
    ]
    remove_files(where.top, stale)
    for path in stale:
        del copies[path]
    # A nested repository is listed both as a file and by its files.
    wanted, names = present - copies.keys() - folders_of(present), defaultdict[str, list[str]](list)
    for folder, _, name in (path.rpartition("/") for path in wanted):
        names[folder].append(name)
    for folder in (folders := sorted(names)):
        _make_folder(where.top, folder)
    jobs = [Job(f"{where.origin}/{each}", f"{where.top}/{each}", names[each], True) for each in folders]
    for folder, copied in zip(folders, copy_all(jobs), strict=True):
        copies.update((join(folder, name), each) for name, each in copied.items())
    for path in wanted - copies.keys():
        try:
            if stat.S_ISLNK(mode := (where.origin / path).lstat().st_mode):
                copy_file(where.origin / path, link := clear_the_way(where.top, path))
                lead_inside(where, link)
                copies[path] = as_copy(link.lstat())
            elif stat.S_ISREG(mode):
                missed.add(path)
        except OSError:  # It has gone, or Windows refuses to make a link.
            missed.add(path)
    remove_files(where.top, missed & wanted)
    return missed


def link_neighbours(where: Relocation) -> None:
    """Make `../lib` lead from the copy to where it leads from the user's tree."""
    for theirs, ours in islice(zip(where.origin.parents, where.top.parents, strict=False), NEIGHBOUR_LEVELS):
        with suppress(OSError):
            for place in islice(theirs.iterdir(), _MOST_NEIGHBOURS):
                if not (
                    place.name.startswith(".")
                    or names_a_secret_file(place.name)
                    or status_of(ours / place.name)
                ):
                    with suppress(OSError):
                        make_link(ours / place.name, place, str(place), may_copy=False)


def remove_files(top: Path, files: Iterable[str]) -> None:
    """Delete files of a copy, and the folders that this leaves empty."""
    disk = Disk(top)
    for path in [path for path in files if disk.is_folder(parent(path)) and not disk.is_folder(path)]:
        delete(top / path)
        with suppress(OSError):
            for folder in list(lineage(path))[1:-1]:
                (top / folder).rmdir()


def clear_the_way(top: Path, path: str) -> Path:
    """Free a path in a copy for a new file."""
    _make_folder(top, parent(path))
    delete(top / path)
    return top / path


def _make_folder(top: Path, path: str) -> None:
    for folder in reversed(list(lineage(path))[:-1]):
        if not (status := status_of(top / folder)) or not is_folder(status):
            delete(top / folder)
            (top / folder).mkdir()


def lead_inside(where: Relocation, link: Path) -> None:
    """Point a link that names the user's tree in full at the copy, so that no write reaches theirs."""
    if (place := where.inside(target := link.readlink())) != target:
        is_to_a_folder = link.is_dir()
        delete(link)
        link.symlink_to(place, is_to_a_folder)

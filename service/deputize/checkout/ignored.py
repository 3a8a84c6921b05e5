"""Bringing ignored paths, such as installed dependencies, into a copy so that they work there.

They are real copies. Through a link, hard or symbolic, an install or a patch would reach the user's files.
"""

import fnmatch
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from deputize.checkout.copier import Job, copy_all
from deputize.checkout.disk import Disk, copy_file, delete, is_folder, make_link, read_or_empty, status_of
from deputize.checkout.names import DEPENDENCY_FOLDERS, VIRTUALENVS, is_cache, is_never_seen, lineage
from deputize.checkout.relocation import VERBATIM, Relocation
from deputize.errors import DeputizeError
from deputize.limits import MIB

_LARGEST_SCRIPT = 4 * MIB
_SCRIPT_FOLDERS = ("bin", "Scripts", ".bin")
_NAMES_PATHS = re.compile(
    "|".join(map(fnmatch.translate, ("*.pth", "*.egg-link", "_*editable*.py", "direct_url.json")))
)
_MENTION = rb"""(?<![\w.-])(?:%b)(?=[/\\"':;\r\n]|\Z)"""
# pip's launchers on Windows: a program, then a line that names the interpreter, then a zip file.
_LAUNCHER = re.compile(rb'#!"?([^\0\n"]+\.exe)"?(?=[^\0\n]*\r?\n(?:\r\n)?PK\x03\x04)')
_PYTHON_SCRIPT = re.compile(rb"\A#!(/[^\n]* [^\n]*/python[\d.]*)\n")
_THROUGH_SH = rb"""#!/bin/sh\n'''exec' "\1" "$0" "$@"\n' '''\n"""
"""As pip starts a script when the interpreter's path has a space, which a `#!` line cannot hold."""


def choose(origin: Path, left_out: Collection[str], bring: Sequence[str] | None) -> list[str]:
    """Pick what to bring: the paths or globs in `bring`, from the top, or else the dependencies."""
    if bring is None:
        return sorted({path for each in left_out for path in _dependencies(origin, each)})
    named = {path for pattern in bring for path in _matches(origin, pattern)}
    inside = {path for path in named if any(each in left_out for each in lineage(path))}
    chosen = inside | {path for path in left_out if not named.isdisjoint(lineage(path))}
    return sorted(path for path in chosen if chosen.isdisjoint(list(lineage(path))[1:]))


def _dependencies(origin: Path, path: str) -> Iterator[str]:
    # A virtualenv may ignore its own content, and git then names that in its place.
    folder, _, name = path.removesuffix("/pyvenv.cfg").rpartition("/")
    if name == "node_modules" or (name in VIRTUALENVS and (origin / folder / name / "pyvenv.cfg").exists()):
        yield path.removesuffix("/pyvenv.cfg")


def _matches(origin: Path, pattern: str) -> Iterator[str]:
    place = Path(os.path.normpath(origin / pattern))
    if origin not in place.parents:
        raise DeputizeError(
            f"{pattern!r} cannot be brought into a worktree: it is not inside {origin}.",
            "Name a path in the repository.",
        )
    try:
        found = [place] if os.path.lexists(place) else list(origin.glob(str(place.relative_to(origin))))
    except ValueError as error:
        raise DeputizeError(f"{pattern!r} is not a valid pattern: {error}.", "Correct it.") from None
    paths = (each.relative_to(origin).as_posix() for each in found)
    return (path for path in paths if not is_never_seen(path))


def bring(where: Relocation, paths: Sequence[str]) -> None:
    """Copy these paths into the worktree. What it has there already stays."""
    _Copier(*where).bring(paths)


def is_dependency(path: str) -> bool:
    return not DEPENDENCY_FOLDERS.union(VIRTUALENVS).isdisjoint(path.split("/"))


def edited_dependencies(
    top: Path, paths: Sequence[str], is_suspect: Callable[[float], bool]
) -> Iterator[str]:
    """Yield the files of installed packages, among these paths, that were written at a suspect time."""

    def walk(folder: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(top / folder) as entries:
            for entry in entries:
                is_hidden = entry.name.startswith(".") and entry.name != ".pnpm"
                is_made_by_tools = (
                    is_hidden or entry.name.endswith(".dist-info") or _NAMES_PATHS.match(entry.name)
                )
                if is_made_by_tools or (is_cache(entry.name) and entry.name not in DEPENDENCY_FOLDERS):
                    continue
                if is_folder(status := entry.stat(follow_symlinks=False)):
                    yield from walk(f"{folder}/{entry.name}")
                elif is_suspect(max(status.st_mtime, status.st_ctime)):
                    yield f"{folder}/{entry.name}"

    for path in paths:
        if is_dependency(path):
            yield from walk(path)


class _Copier:
    def __init__(self, origin: Path, top: Path) -> None:
        self._origin, self._top = origin, top
        self._spellings = dict(zip(_spellings(origin), _spellings(top), strict=True))
        self._mention = re.compile(_MENTION % b"|".join(map(re.escape, self._spellings)))

    def bring(self, paths: Sequence[str]) -> None:
        jobs, links = list[Job](), list[tuple[Path, Path, Path]]()
        for path in paths:
            source, target, disk = self._origin / path, self._top / path, Disk(self._top)
            above = list(lineage(path))[1:]
            if any(disk.status(each) and not disk.is_folder(each) for each in above):
                continue
            if source.is_dir() and (disk.is_folder(path) or not status_of(target)):
                found: list[Path] = []  # A link to a folder is copied as one, to keep that folder safe too.
                jobs += _folders(source, target, found)
                links += [(source, target, link) for link in found]
            elif source.is_file() and not status_of(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                copy_file(source.resolve(), target)
        for job, names in zip(jobs, copy_all(jobs), strict=True):
            holds_scripts = Path(job.source).name in _SCRIPT_FOLDERS
            for name in names if holds_scripts else filter(_NAMES_PATHS.match, names):
                self._repoint(Path(job.target, name))
        for source, target, link in links:  # Last, since a junction's target must exist.
            self._relink(source, target, link)

    def _repoint(self, file: Path) -> None:
        """Rewrite a script or an editable install that names the user's tree in full."""

        def repointed(text: bytes) -> bytes:
            return self._mention.sub(lambda found: self._spellings[found[0]], text)

        old = read_or_empty(file) if file.lstat().st_size <= _LARGEST_SCRIPT else b""
        if not self._mention.search(old):
            return
        if b"\0" in old:
            new = _LAUNCHER.sub(lambda line: b'#!"%b"' % repointed(line[1]), old)
        else:
            new = _PYTHON_SCRIPT.sub(_THROUGH_SH, repointed(old))
        if new != old:
            mode = file.stat().st_mode
            delete(file)
            file.write_bytes(new)
            file.chmod(mode)

    def _relink(self, source: Path, target: Path, link: Path) -> None:
        """Make a link lead to the copy's own file, or else to where it led outside the user's tree."""
        real, inner = source.resolve(), link.relative_to(source)
        place = Path(os.path.normpath((real / inner).parent / str(link.readlink()).removeprefix(VERBATIM)))
        for theirs, ours in ((real, target), (self._origin, self._top)):
            if place.is_relative_to(theirs):
                place = ours / place.relative_to(theirs)
                break
        new = target / inner
        text = os.path.relpath(place, new.parent) if place.is_relative_to(self._top) else str(place)
        make_link(new, place, text)


def _folders(source: Path, target: Path, links: list[Path]) -> Iterator[Job]:
    """Make each folder, give the files to copy into it, and collect the links."""
    target.mkdir(parents=True, exist_ok=True)
    files, folders, present = [], [], {each.name for each in target.iterdir()}
    with suppress(FileNotFoundError), os.scandir(source) as entries:
        for entry in entries:
            if entry.name in present or (source.name, entry.name) == ("node_modules", ".cache"):
                continue
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif is_folder(status := entry.stat(follow_symlinks=False)):
                folders.append(entry.name)
            elif entry.is_symlink() or stat.S_ISDIR(status.st_mode):
                links.append(source / entry.name)
    yield Job(str(source), str(target), files)
    for name in folders:
        yield from _folders(source / name, target / name, links)


def _spellings(path: Path) -> list[bytes]:
    """Spell a path as in a Python string, as in a URL, with forward slashes, and as it is."""
    text = str(path)
    forms = ascii(text)[1:-1], repr(text)[1:-1], path.as_uri(), path.as_posix(), text
    return list(map(os.fsencode, forms))

"""One look at a working folder. Git reports on repositories; we walk the rest, nearest the top first."""

import logging
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from deputize.repos.disk import is_file, is_folder
from deputize.repos.git import Git, GitError
from deputize.repos.manifest import Manifest
from deputize.repos.names import DEPENDENCY_FOLDERS, is_never_seen, is_within, join, output_roots
from deputize.repos.reading import Reader, Rules
from deputize.repos.repository import Survey, git_folder, survey
from deputize.repos.store import Store

log = logging.getLogger(__name__)

MAX_FILES = 50_000
"""Untracked files, and files and folders outside git. Tracked files have no limit."""
MAX_REPOSITORIES = 64
MAX_IGNORED = 2000
MAX_IGNORED_IN_ONE_FOLDER = 500
_MAX_IGNORED_HASHED = 200
_MAX_IGNORED_HASHED_BYTES = 64 * 1024


@dataclass(frozen=True)
class _Place:
    path: str
    rules: Rules


class Scan:
    def __init__(self, git: Git | None, store: Store, reader: Reader, manifest: Manifest) -> None:
        self._git = git
        self._store = store
        self._reader = reader
        self._manifest = manifest
        self._top = Path(manifest.top)
        self._near = deque([_Place("", Rules())])
        """Folders that hold the task's own or lie in it. They have the first claim on the allowance."""
        self._far = deque[_Place]()
        self._ignored: list[_Place] = []
        self._files_left = MAX_FILES
        self._is_folder = cache(lambda path: os.path.isdir(self._top / path))  # noqa: PTH112 (never raises)
        # The data folder may lie in the project, and each snapshot would then hold the one before.
        self._own = (
            store.folder.relative_to(self._top).as_posix() if self._top in store.folder.parents else None
        )

    def run(self) -> None:
        while folders := self._near or self._far:
            self._visit(folders.popleft())
        self._look_at_ignored()

    def _visit(self, folder: _Place) -> None:
        path, rules = folder.path, folder.rules
        if own := git_folder(self._top / path):
            if found := self._survey(path, own):
                self._add_repository(path, found)
                return
            rules = replace(rules, may_keep=False)  # Only git knows which of its files are ignored.
        names = self._list(path, self._files_left)
        self._files_left -= len(names)
        for name in names:
            self._add(join(path, name), rules)

    def _survey(self, path: str, own: Path) -> Survey | None:
        if self._git and len(self._manifest.indexes) < MAX_REPOSITORIES:
            try:
                return survey(self._git, self._store, self._top / path, own)
            except GitError as error:
                log.warning("Looking at %s without git: %s", self._top / path, error.cause)
        return None

    def _add_repository(self, folder: str, found: Survey) -> None:
        self._manifest.indexes[folder] = found.index
        rules = Rules(found.index.algorithm, found.has_modes and Rules().has_modes)
        for name in {*found.differing, *found.unwatched}.difference(found.submodules):
            path = join(folder, name)
            # A sparse checkout leaves out whole folders, so one look answers for many files.
            status = self._status(path) if self._is_folder(path.rpartition("/")[0]) else None
            self._manifest.files[path] = (
                self._reader.entry(path, status, rules) if status and is_file(status) else None
            )
        for name in dict.fromkeys(found.submodules):
            self._add(join(folder, name), rules)
        for name in sorted(found.untracked, key=lambda name: name.count("/")):
            path = join(folder, name.rstrip("/"))
            if self._files_left > 0:
                self._files_left -= 1
                self._add(path, rules)
            else:
                self._manifest.unseen[path] = 0
        private = replace(rules, may_keep=False)
        for name in found.ignored:
            path = join(folder, name.rstrip("/"))
            if is_within(self._manifest.cwd, path):
                self._add(path, private)  # The task works there, so a glance is not enough.
            else:
                self._ignored.append(_Place(path, private))

    def _add(self, path: str, rules: Rules) -> None:
        if not (status := self._status(path)):
            return
        if is_file(status):
            self._manifest.files[path] = self._reader.entry(path, status, rules)
        elif is_folder(status):
            if self._is_dependencies(path) or (self._is_output(path) and not git_folder(self._top / path)):
                self._ignored.append(_Place(path, replace(rules, may_keep=False)))
            elif is_within(path, self._manifest.cwd) or is_within(self._manifest.cwd, path):
                self._near.append(_Place(path, rules))
            else:
                self._far.append(_Place(path, rules))

    def _look_at_ignored(self) -> None:
        """Hashes and times only. Settings come before build output, which would use up the allowance."""
        queues: tuple[deque[_Place], deque[_Place]] = deque(), deque()

        def queue(place: _Place) -> None:
            queues[self._is_output(place.path)].append(place)

        for place in sorted(self._ignored, key=lambda place: place.path.count("/")):
            queue(place)
        left, hashes_left = MAX_IGNORED, _MAX_IGNORED_HASHED
        while waiting := queues[0] or queues[1]:
            place = waiting.popleft()
            if left <= 0:
                self._manifest.unseen[place.path] = 0
            elif status := self._status(place.path):
                left -= 1
                if is_file(status):
                    hashes_left -= 1
                    most = _MAX_IGNORED_HASHED_BYTES if hashes_left >= 0 else -1
                    self._manifest.files[place.path] = self._reader.entry(
                        place.path, status, place.rules, most
                    )
                elif is_folder(status):
                    room = min(left - len(waiting), MAX_IGNORED_IN_ONE_FOLDER)
                    for name in self._list(place.path, -1 if self._is_dependencies(place.path) else room):
                        queue(_Place(join(place.path, name), place.rules))

    def _is_output(self, path: str) -> bool:
        return any(output_roots(path, self._manifest.cwd, is_folder=True))

    def _is_dependencies(self, path: str) -> bool:
        if is_within(self._manifest.cwd, path):
            return False
        is_virtualenv = os.path.lexists(self._top / path / "pyvenv.cfg")
        return is_virtualenv or path.rpartition("/")[2] in DEPENDENCY_FOLDERS

    def _list(self, folder: str, most: int) -> list[str]:
        """All of a folder or none: a part would differ from one look to the next."""
        with suppress(OSError), os.scandir(self._top / folder) as entries:
            names = [entry.name for entry in islice(entries, max(most + 1, 0))]
            if len(names) <= most:
                return sorted(names)
        status = self._status(folder)
        self._manifest.unseen[folder] = status.st_mtime_ns if status else 0
        return []

    def _status(self, path: str) -> os.stat_result | None:
        if is_never_seen(path) or (self._own and is_within(path, self._own)):
            return None
        try:
            return os.lstat(f"{self._top}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            self._manifest.unseen[path] = 0
            return None

"""Copies of the user's tree for workers to edit, and the work in them.

Guarantee: nothing is written in the user's tree or repository. Every call blocks; any number may run at once.
"""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.repos import diffs, documents, variables
from deputize.repos.compare import ChangeKind, Difference
from deputize.repos.copies import Copy, State
from deputize.repos.disk import delete
from deputize.repos.git import Git
from deputize.repos.history import is_on_its_start
from deputize.repos.manifest import FILE, LINK, PROGRAM, Entry
from deputize.repos.names import chooser, relative
from deputize.repos.repository import git_folder
from deputize.repos.snapshots import FileChange
from deputize.repos.versions import Edit, Version
from deputize.system.files import write_atomically

_GIT_SECONDS = 600.0
"""Git reads every file of a new copy."""


class Worktree(Record):
    origin: str
    """The top of the user's repository."""
    top: str
    """The top of the copy: the same for one task every time."""

    def inside(self, path: str | Path) -> Path:
        """An absolute path of the user's tree, in the copy. Any other is unchanged."""
        path = Path(path)
        if path.is_absolute():
            for form in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
                if form.is_relative_to(self.origin) and not form.is_relative_to(self.top):
                    return self.top / form.relative_to(self.origin)
        return path

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """All of `base`, with its search paths leading into the copy. Call it once the copy exists."""
        return variables.for_copy(base, self.inside)


class Worktrees:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder.resolve()
        self._environment = dict(environment)
        self._locks: dict[str | Path, threading.RLock] = {}

    def locate(self, task_id: str, cwd: Path) -> Worktree:
        """Where its copy is or will be. Creates nothing."""
        with documents.explained(f"{cwd} cannot be examined"):
            cwd = cwd.resolve()
            if not cwd.is_dir():
                raise DeputizeError(f"The folder {cwd} does not exist.", "Restore it, or name another.")
        if not (origin := next((folder for folder in (cwd, *cwd.parents) if git_folder(folder)), None)):
            raise DeputizeError(
                f"{cwd} is not in a git repository, so it cannot have a worktree.",
                "Run `git init` there, or run the task without isolation.",
            )
        self._git()
        return Worktree(origin=str(origin), top=str(self._top(task_id)))

    def ensure(self, task_id: str, cwd: Path, bring: Sequence[str] | None) -> bool:
        """True if the copy is new. After `remove`, that one starts with no work."""
        origin, folder = Path(self.locate(task_id, cwd).origin), self._records(task_id)
        fresh = State(str(origin), "/".join(cwd.resolve().relative_to(origin).parts))
        with self.held(task_id), documents.explained("The worktree could not be made"):
            if copy := self._load(task_id):
                copy.finish_refresh()
                if copy.exists and copy.origin != origin:
                    raise DeputizeError(
                        f"Task {task_id} has a worktree of {copy.origin}.", f"Start a new task for {origin}."
                    )
                if copy.exists:
                    return False
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / "scratch").mkdir(parents=True, exist_ok=True)
            write_atomically(folder / "task", task_id.encode())
            Copy(self._top(task_id), folder, fresh, self._git(task_id)).make(bring, self.still(origin))
            return True

    def changes(self, task_id: str, written: Iterable[PurePath] = ()) -> list[FileChange]:
        """The work so far, applied or not, sorted by path. From now on it includes what is `written`."""
        with self.opened(task_id, "read") as copy:
            copy.claim(
                [path.relative_to(copy.top).as_posix() for path in written if copy.top in path.parents]
            )
            copy.look()
            found = (
                FileChange(path=relative(path, copy.state.cwd), kind=_kind(edit))
                for path, edit in copy.edits().items()
            )
            return sorted(found, key=lambda change: change.path)

    def diff(self, task_id: str, paths: Sequence[str] = ()) -> str:
        with self.opened(task_id, "read") as copy:
            copy.look()
            cwd, is_chosen = copy.state.cwd, chooser(paths)

            def shown(path: str, version: Version | None) -> bytes | None:
                return copy.blobs.read(version) if version and diffs.may_show(path, version.size) else None

            files = (
                (
                    Difference(path, _kind(edit), _entry(edit.old), _entry(edit.new)),
                    shown(path, edit.old),
                    shown(path, edit.new),
                )
                for path, edit in sorted(copy.edits().items())
                if not paths or is_chosen(relative(path, cwd))
            )
            return diffs.render_files(files, cwd)

    def has_unapplied(self, task_id: str) -> bool:
        """Whether an apply would bring anything from the copy, or its worker has stashed something."""
        with self.opened(task_id, "read") as copy:
            copy.look()
            return bool(copy.unlanded()) or (copy.top / ".git/refs/stash").exists()

    def has_strayed(self, task_id: str) -> bool:
        """From the commit that it started on."""
        with self.opened(task_id, "read") as copy:
            return copy.exists and not is_on_its_start(self._git(task_id), copy.top)

    def with_a_copy(self) -> list[str]:
        return [name for name in self.names() if self._top(name).exists()]

    def settle(self, task_id: str) -> None:
        """What is in the copy now becomes the starting point."""
        with self.opened(task_id, "read") as copy:
            copy.settle()

    def refresh(self, task_id: str, bring: Sequence[str] | None) -> list[str]:
        """Move onto the user's tree as it is now, carrying the work. Gives the files that are unmerged."""
        with self.opened(task_id, "refreshed") as copy:
            return [relative(path, copy.state.cwd) for path in copy.refresh(bring, self.still(copy.origin))]

    def remove(self, task_id: str) -> None:
        """The work can still be read and applied."""
        with self.held(task_id), documents.explained("The worktree could not be removed"):
            if copy := self._load(task_id):
                copy.remove()

    def forget(self, task_id: str) -> None:
        with self.held(task_id), documents.explained("The worktree could not be removed"):
            delete(self._records(task_id) / "state.json")  # First, or half a copy would read as work.
            delete(self._top(task_id))
            delete(self._records(task_id))

    def names(self) -> list[str]:
        """The tasks of which anything is kept."""
        names = []
        for file in self._folder.glob("*.records/task"):
            with suppress(OSError):
                names.append(file.read_bytes().decode())
        return sorted(names)

    @contextmanager
    def opened(self, task_id: str, verb: str) -> Iterator[Copy]:
        with self.held(task_id), documents.explained(f"The worktree could not be {verb}"):
            if not (copy := self._load(task_id)):
                raise DeputizeError(
                    f"Task {task_id} has no worktree.", 'Delegate with isolation "worktree" to get one.'
                )
            yield copy

    def held(self, task_id: str) -> AbstractContextManager[object]:
        return self._lock(task_id)

    def still(self, top: Path) -> AbstractContextManager[object]:
        """Held to read or change a user's tree as a whole, and taken after a task's own lock."""
        return self._lock(top)

    def _lock(self, key: str | Path) -> AbstractContextManager[object]:
        return self._locks.setdefault(key, threading.RLock())

    def _top(self, task_id: str) -> Path:
        return self._folder / documents.short_name(task_id)

    def _records(self, task_id: str) -> Path:
        return self._top(task_id).with_suffix(".records")

    def _load(self, task_id: str) -> Copy | None:
        state = documents.load(self._records(task_id) / "state.json", State)
        return Copy(self._top(task_id), self._records(task_id), state, self._git(task_id)) if state else None

    def _git(self, task_id: str = "") -> Git:
        if not (git := Git.find(self._environment, self._records(task_id) / "scratch")):
            raise DeputizeError(
                "A worktree needs git, which is not installed.",
                "Install git, or run the task without isolation.",
            )
        return replace(git, seconds=_GIT_SECONDS)


def _kind(edit: Edit) -> ChangeKind:
    if not edit.old:
        return ChangeKind.ADDED
    return ChangeKind.MODIFIED if edit.new else ChangeKind.DELETED


def _entry(version: Version | None) -> Entry | None:
    if not version:
        return None
    return Entry(LINK if version.is_link else PROGRAM if version.is_program else FILE, version.size, 0, 0)

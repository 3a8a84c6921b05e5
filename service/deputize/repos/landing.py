"""Bringing a task's work into the user's tree, and taking it out again.

Guarantee: a landing happens wholly or not at all, and no edit of the user's is lost to it.
Every call blocks. Landings run one at a time.
"""

import logging
import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from deputize.errors import DeputizeError
from deputize.repos import documents, in_place
from deputize.repos.compare import aligned
from deputize.repos.copies import UNMERGED, Copy, Landed
from deputize.repos.disk import Disk, content_of, delete
from deputize.repos.folders import Folders, arrange
from deputize.repos.git import Git
from deputize.repos.inventory import project_files
from deputize.repos.merging import has_markers
from deputize.repos.names import relative
from deputize.repos.plan import Plan
from deputize.repos.records import Conflict
from deputize.repos.snapshots import Snapshot, Snapshots
from deputize.repos.store import blob_id
from deputize.repos.transaction import Journal, OvertakenError, Transaction
from deputize.repos.versions import Blobs, Edit, Version
from deputize.repos.worktrees import Worktrees

log = logging.getLogger(__name__)

Outcome = Literal["applied", "undone"]
_OVERTAKEN = "It was changed at that very moment. Try again."


@dataclass
class _Step:
    """One apply, as it changed the user's tree."""

    generation: str
    edits: dict[str, Edit]
    others: list[str]
    """The tree's other files, to tell a later rename from a file that was always there."""
    folders: dict[str, int]
    """Those that it removed or found empty, which an undo leaves in place."""
    made: list[str]


@dataclass
class _Ledger:
    top: str = ""
    cwd: str = ""
    last: tuple[Outcome, str] | None = None
    applied: list[_Step] = field(default_factory=list)
    undone: list[_Step] = field(default_factory=list)
    """Applies from earlier copies, on which the copy `undone_under` builds."""
    undone_under: str = ""
    reversed: dict[str, list[str]] = field(default_factory=dict)
    """What has been undone in place, by the snapshot after its run."""


class Landings:
    def __init__(
        self, folder: Path, snapshots: Snapshots, worktrees: Worktrees, environment: Mapping[str, str]
    ) -> None:
        self._folder, self._snapshots, self._worktrees = folder.resolve(), snapshots, worktrees
        self._git = Git.find(environment, self._folder / "scratch")
        self._lock = threading.RLock()

    def apply(self, task_id: str) -> list[Conflict]:
        """Whatever of the work is not in the user's tree yet. No conflicts means that it is done."""
        with self._lock, self._worktrees.opened(task_id, "applied") as copy:
            copy.look()
            state = copy.state
            with self._landing(task_id, copy.origin, state.cwd, "The work could not be applied") as landing:
                ledger, edits = landing.ledger, copy.unlanded()
                landing.conflicts |= _unmerged(copy, edits)
                again = ledger.undone if ledger.undone_under == state.generation else []
                for step in again:
                    known = {*step.others, *(path for path, edit in step.edits.items() if edit.old)}
                    landing.plan.merge(step.edits, known.__contains__)
                landing.blobs.fetch(copy.blobs, (each for edit in edits.values() for each in edit))
                landing.plan.merge(edits, copy.known_paths().__contains__)
                merged, folders = landing.arrange({})
                others = sorted(set(landing.tree.paths()) - merged.keys())
                generation = "" if again else state.generation
                step = _Step(generation, merged, others, folders.removed | folders.filled, [*folders.made])
                after = replace(ledger, applied=[*ledger.applied, step], undone=[])
                landed = Landed(state.generation, state.work)
                return landing.commit("applied", after, folders, {copy.landed_file: landed})

    def undo_applied(self, task_id: str) -> list[Conflict]:
        """Every apply of the task that is still in effect."""
        failure = "The work could not be undone"
        with self._lock, self._worktrees.held(task_id), documents.explained(failure):
            self._resume(self._place(task_id))
            ledger = self._ledger(task_id)
            if not ledger.applied:
                if ledger.last:
                    return []
                raise DeputizeError(f"Task {task_id} has not been applied.", "There is nothing to undo.")
            generation, records = "", dict[Path, object]()
            if task_id in self._worktrees.names():
                with self._worktrees.opened(task_id, "read") as copy:
                    generation, records = copy.state.generation, {copy.landed_file: Landed()}
            with self._landing(task_id, Path(ledger.top), ledger.cwd, failure) as landing:
                restored = dict[str, int]()
                for step in reversed(ledger.applied):
                    known = {*step.others, *(path for path, edit in step.edits.items() if edit.new)}
                    back = {path: Edit(new, old) for path, (old, new) in step.edits.items()}
                    landing.plan.merge(back, known.__contains__)
                    restored = {at: mode for at, mode in restored.items() if at not in step.made}
                    restored |= step.folders
                earlier = [step for step in ledger.applied if step.generation != generation]
                after = replace(ledger, applied=[], undone=earlier, undone_under=generation)
                return landing.commit("undone", after, landing.arrange(restored)[1], records)

    def undo_in_place(
        self, task_id: str, runs: Sequence[tuple[Snapshot, Snapshot, Sequence[str]]]
    ) -> list[Conflict]:
        """Runs are oldest first. Of each, only the paths named are undone, and none of them twice."""
        if not runs:
            return []
        views = [self._snapshots.views(before, after) for before, after, _ in runs]
        outer = max((after for _, after in views), key=lambda view: len(view.manifest.cwd))
        views = [(aligned(outer, before)[1], aligned(outer, after)[1]) for before, after in views]
        top, cwd = Path(outer.manifest.top), outer.manifest.cwd
        with self._lock, self._landing(task_id, top, cwd, "The work could not be undone") as landing:
            done = dict(landing.ledger.reversed)
            for (_, snapshot, paths), (before, after) in reversed(list(zip(runs, views, strict=True))):
                names = set(paths).difference(done.get(snapshot.id, ()))
                found = in_place.reverse(self._snapshots, before, after, names, landing.disk, landing.blobs)
                landing.conflicts |= found.conflicts
                landing.plan.merge(found.edits, after.knows)
                done[snapshot.id] = sorted(names.union(done.get(snapshot.id, ())))
            return landing.commit(
                "undone", replace(landing.ledger, reversed=done), landing.arrange({})[1], {}
            )

    def last(self, task_id: str) -> tuple[Outcome, str] | None:
        """The latest landing that took effect, and its id."""
        with self._lock, documents.explained("The record of this task's landings could not be read"):
            return self._ledger(task_id).last

    def recover(self) -> None:
        """Finish or roll back what a crash cut off. One that fails is tried again before the next landing."""
        with self._lock:
            for file in self._folder.glob("*/journal.json"):
                try:
                    with documents.explained("An interrupted landing could not be put right"):
                        self._resume(file.parent)
                except DeputizeError as error:
                    log.warning("%s", error)

    def forget(self, task_id: str) -> None:
        with self._lock, documents.explained("The record of this task's landings could not be removed"):
            self._resume(self._place(task_id))
            delete(self._place(task_id))

    def _place(self, task_id: str) -> Path:
        return self._folder / documents.short_name(task_id)

    def _ledger(self, task_id: str) -> _Ledger:
        return documents.load(self._place(task_id) / "ledger.json", _Ledger) or _Ledger()

    @contextmanager
    def _landing(self, task_id: str, top: Path, cwd: str, failure: str) -> Iterator["_Landing"]:
        with documents.explained(failure), self._worktrees.still(top):
            if not top.is_dir():
                raise DeputizeError(f"The folder {top} does not exist.", "Restore it, and try again.")
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / "scratch").mkdir(exist_ok=True)
            for file in self._folder.glob("*/journal.json"):
                self._resume(file.parent, top)
            place = self._place(task_id)
            landing = _Landing(place, replace(self._ledger(task_id), top=str(top), cwd=cwd), self._git)
            try:
                yield landing
            finally:
                if not (place / "journal.json").exists():
                    ledger = self._ledger(task_id)
                    edits = (edit for step in ledger.applied + ledger.undone for edit in step.edits.values())
                    landing.blobs.keep_only(each for edit in edits for each in edit)

    def _resume(self, place: Path, only: Path | None = None) -> None:
        journal = documents.load(place / "journal.json", Journal)
        if journal and only in (None, Path(journal.top)):
            with self._worktrees.still(Path(journal.top)):
                os.stat(journal.top)  # noqa: PTH116 (a disk that is not mounted yet must be waited for)
                transaction = Transaction(journal, Blobs(place / "blobs"), self._git)
                with suppress(OSError, OvertakenError):
                    transaction.finish()
                transaction.close()
                (place / "journal.json").unlink()


class _UserTree:
    def __init__(self, disk: Disk, git: Git | None) -> None:
        self._disk, self._git = disk, git

    def version(self, path: str) -> Version | None:
        return self._disk.version(path)

    def read(self, path: str, version: Version) -> bytes | None:
        content = content_of(self._disk.top / path)
        return content if content is not None and blob_id(content, "sha1") == version.blob else None

    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def _paths(self) -> set[str]:
        return project_files(self._git, self._disk.top)


class _Landing:
    def __init__(self, place: Path, ledger: _Ledger, git: Git | None) -> None:
        self._place, self._git, self.ledger = place, git, ledger
        self.disk, self.blobs = Disk(Path(ledger.top)), Blobs(place / "blobs")
        self.tree = _UserTree(self.disk, git)
        self.plan = Plan(self.tree, self.blobs, git)
        self.conflicts: dict[str, str] = {}

    def arrange(self, restored: Mapping[str, int]) -> tuple[dict[str, Edit], Folders]:
        edits = self.plan.edits()
        return edits, arrange(self.disk, edits, self.ledger.cwd, restored)

    def commit(
        self, outcome: Outcome, ledger: _Ledger, folders: Folders, records: Mapping[Path, object]
    ) -> list[Conflict]:
        if not (conflicts := folders.conflicts | self.plan.conflicts | self.conflicts):
            try:
                self._write(outcome, ledger, folders, records)
            except OvertakenError as error:
                conflicts = {error.path: _OVERTAKEN}
        named = sorted((relative(path, ledger.cwd), reason) for path, reason in conflicts.items())
        return [Conflict(path=path, reason=reason) for path, reason in named]

    def _write(
        self, outcome: Outcome, ledger: _Ledger, folders: Folders, records: Mapping[Path, object]
    ) -> None:
        journal = Journal(os.urandom(8).hex(), ledger.top, self.plan.edits(), folders.removed, folders.made)
        for path, (old, _) in journal.edits.items():
            if old and not self.blobs.has(old) and self.disk.version(path, self.blobs) != old:
                raise OvertakenError(path)
        ledger = replace(ledger, last=(outcome, journal.id))
        for target, document in {self._place / "ledger.json": ledger, **records}.items():
            documents.save(draft := target.with_suffix(".next"), document)
            journal.records.append((str(draft), str(target)))
        documents.save(file := self._place / "journal.json", journal)
        transaction = Transaction(journal, self.blobs, self._git)
        try:
            transaction.stage()
            transaction.finish()
        except (OSError, OvertakenError):
            transaction.close()
            file.unlink()
            raise
        with suppress(OSError):  # It has happened, and the next landing tidies what this cannot.
            transaction.close()
            file.unlink()


def _unmerged(copy: Copy, edits: Mapping[str, Edit]) -> dict[str, str]:
    def is_marked(version: Version | None) -> bool:
        return bool(version and has_markers(copy.blobs.read(version) or b""))

    conflicts = {}
    for path, (old, new) in edits.items():
        if new and UNMERGED in path:
            name = path.partition(UNMERGED)[0]
            conflicts[name] = f"It is unmerged while the worktree has {name.rpartition('/')[2]}{UNMERGED}."
        elif is_marked(new) and not is_marked(old):
            conflicts[path] = "It still has conflict markers in the worktree."
    return conflicts

"""The way into this package: each task's checkout, its changes, and the operations on them."""

import hashlib
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from deputize.checkout import diffs, history
from deputize.checkout.disk import delete
from deputize.checkout.git import Git, GitError, Repository, git_folder
from deputize.checkout.in_place import InPlace, InPlaceRecord, state_of_its_files
from deputize.checkout.log import Log, to_take_up
from deputize.checkout.names import chooser, relative
from deputize.checkout.operations import Operations
from deputize.checkout.protocol import RunChanges
from deputize.checkout.records import Landing, Operation
from deputize.checkout.relocation import Relocation
from deputize.checkout.scan import Scanner
from deputize.checkout.steps import as_steps, landed
from deputize.checkout.store import ObjectStore, explained
from deputize.checkout.threads import Threads
from deputize.checkout.timeline import Timeline, Watcher
from deputize.checkout.trees import Edits, Trees
from deputize.checkout.work import Summary, Work
from deputize.checkout.worktree import Worktree, WorktreeRecord
from deputize.checkout.worktree_run import WorktreeRun
from deputize.errors import DeputizeError
from deputize.system.long_paths import allow_long_paths
from deputize.system.places import Places

_REMEMBERED_FOLDERS = 8


class Checkouts:
    def __init__(self, store: Path, worktrees: Path, environment: Mapping[str, str]) -> None:
        allow_long_paths()  # A worktree lies deeper than the project that it is a copy of.
        self.store, self.worktrees = ObjectStore(store.resolve()), worktrees.resolve()
        self.trees = Trees(self.store)
        self.log = Log(self.trees)
        self.operations = Operations(self.log, self.timeline)
        self.threads = Threads()
        self.environment = environment
        self._guard = threading.RLock()
        self._locks = WeakValueDictionary[str, threading.RLock]()
        self._timelines = WeakValueDictionary[Path, Timeline]()
        self._recent: list[Timeline] = []
        """Holds the latest folders' listings in memory."""

    def git(self) -> Git | None:
        return Git.find(self.environment, self.store.folder / "scratch")

    def in_place(self, task: str, run: int, cwd: Path, root: Path | None, *, is_gated: bool) -> InPlace:
        """Start to follow a run in the user's own folder."""
        cwd = cwd.resolve()
        top = self._repository_around((root or cwd).resolve()) or (root or cwd).resolve()
        watcher = Watcher(task, run, "/".join(cwd.relative_to(top).parts))
        timeline = self.timeline(top)
        checkout = InPlace(
            timeline, self.log, watcher, partial(self._overlapping, timeline), is_gated=is_gated
        )
        checkout.start()
        return checkout

    def locate(self, task: str, cwd: Path) -> Relocation:
        """Say where a task's worktree is or will be. It creates nothing."""
        if not self.git():
            raise DeputizeError(
                "A worktree needs git, which is not installed.",
                "Install git, or run the task without isolation.",
            )
        with explained(f"{cwd} cannot be examined"):
            if task and isinstance(record := self.record(task), WorktreeRecord):
                return Relocation(Path(record.origin), Path(record.top))
            if not (cwd := cwd.resolve()).is_dir():
                raise DeputizeError(f"The folder {cwd} does not exist.", "Restore it, or name another.")
        if not (origin := self._repository_around(cwd, even_if_untracked=True)):
            raise DeputizeError(
                f"{cwd} is not in a git repository, so it cannot have a worktree.",
                "Run `git init` there, or run the task without isolation.",
            )
        return Relocation(origin, self.folder_of(task) / "_" / (origin.name or "_"))

    def folder_of(self, task: str) -> Path:
        """Any id makes a valid name, and a short one: many Windows programs stop at 260 characters."""
        return self.worktrees / hashlib.sha256(task.encode(errors="replace")).hexdigest()[:12]

    def worktree_holding(self, cwd: Path) -> Relocation | None:
        records = self.worktree_records() if cwd.is_relative_to(self.worktrees) else []
        holders = (each for _, each in records if cwd.is_relative_to(each.top))
        return next((Relocation(Path(each.origin), Path(each.top)) for each in holders), None)

    def environment_for(self, cwd: Path, base: Mapping[str, str]) -> dict[str, str]:
        """Lead search paths into the worktree that holds `cwd`, by way of any that it was copied from."""
        if not (where := self.worktree_holding(cwd)):
            return dict(base)
        inner = "/".join(cwd.relative_to(where.top).parts)
        return where.environment(self.environment_for(where.origin, base), inner)

    def knows(self, task: str) -> bool:
        with explained("The checkpoint store could not be read"):
            return bool(self.record(task))

    def fill_worktree(
        self,
        task: str,
        cwd: Path,
        bring: Sequence[str] | None,
        *,
        anew: bool = False,
        sources: Sequence[str] = (),
    ) -> bool:
        """Copy the user's tree and say True, unless the worktree is ready and no work is set aside."""
        with self._held(task, failure := "The worktree could not be made"):
            if not self.record(task):
                origin, top = self.locate(task, cwd)
                inner = "/".join(cwd.resolve().relative_to(origin).parts)
                self.worktrees.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.log.save_record(task, vars(WorktreeRecord(str(origin), inner, str(top))))
        with self.worktree(task, failure) as copy:
            if copy.exists and not anew and not to_take_up(self.log.entries(task)):
                return False
            copy.record.had = [step for step in landed(self.log) if step.task in sources] if sources else []
            copy.fill(bring, self.timeline(copy.where.origin).still)
            return True

    def take_up_work(self, task: str) -> list[str]:
        """Follow `fill_worktree` and the set-up command. Give the files that are unmerged."""
        with self.worktree(task, "The worktree could not be made") as copy:
            return copy.take_up_work()

    def build_on(self, task: str, sources: Sequence[str], unfinished: Collection[str] = ()) -> list[str]:
        """Merge into a worktree the work of other tasks that it lacks. Give the files that clash.

        Of those that are `unfinished`, it takes only what has landed.
        """
        steps = []
        for source in (each for each in sources if each not in unfinished and self.knows(each)):
            with self.worktree(source) as theirs:
                theirs.look()
                steps += theirs.seal()
        with self.worktree(task, "The work that it builds on could not be brought in") as copy:
            # Some may have landed since the copy was made.
            return copy.take_steps([*(step for step in landed(self.log) if step.task in sources), *steps])

    def ahead_of(self, task: str, sources: Sequence[str]) -> list[str]:
        """List the sources that have unapplied work which the task's worktree was not given."""
        record, ahead = self.record(task), []
        held = as_steps([*record.steps, *record.had]) if isinstance(record, WorktreeRecord) else []
        for source in sources:
            if isinstance(self.record(source), WorktreeRecord):
                with self.worktree(source) as theirs:
                    theirs.look()
                    ahead += [source] * any(step not in held for step in theirs.seal())
        return ahead

    def show_in(self, task: str, author: str) -> None:
        """Make a task's worktree hold another worktree's result."""
        files = {path: edit.new for layer in self.work(author)[1] for path, edit in layer.items()}
        with self.worktree(author) as theirs:
            result = theirs.record.work
        with self.worktree(task, "The work under review could not be brought in") as copy:
            copy.show(result, files)

    def in_worktree(self, task: str, *, has_checks: bool) -> WorktreeRun:
        checkout = WorktreeRun(partial(self.worktree, task), has_checks=has_checks)
        checkout.start()
        return checkout

    def recover_run(self, task: str, run: int, *, has_checks: bool) -> RunChanges | None:
        """Finish a run that a crash cut off, or give None if it had no checkpoint."""
        with explained("Its changes could not be read"):
            record = self.record(task)
        if isinstance(record, WorktreeRecord) and record.is_ready:
            return WorktreeRun(partial(self.worktree, task), has_checks=has_checks).recover()
        if isinstance(record, InPlaceRecord) and record.run == run:
            watcher = Watcher(task, run, record.cwd)
            return InPlace(self.timeline(Path(record.top)), self.log, watcher).recover(record)
        return None

    @contextmanager
    def worktree(self, task: str, failure: str = "The worktree could not be read") -> Iterator[Worktree]:
        with self._held(task, failure):
            if not isinstance(record := self.record(task), WorktreeRecord):
                raise DeputizeError(
                    f"Task {task} has no worktree.", 'Delegate with isolation "worktree" to get one.'
                )
            timeline = self.timeline(Path(record.top))
            with timeline.lock:
                yield Worktree(task, record, timeline.scanner, self.log)

    def worktree_records(self) -> list[tuple[str, WorktreeRecord]]:
        return [(task, WorktreeRecord(**record)) for task, record in self.log.records_with("origin")]

    def summary(self, task: str) -> Summary:
        """Look at the task's files, and say where its work stands."""
        with self.looking_at(task, "The task's files could not be read") as work:
            found, record = work.summary(), self.record(task)
            if isinstance(record, InPlaceRecord) and record.checked and found.landing is not Landing.UNDONE:
                now = state_of_its_files(self.timeline(Path(record.top)), self.log, task)
                found.stale_checks = {command for command, tree in record.checked.items() if tree != now}
            return found

    def work(self, task: str) -> tuple[str, list[Edits]]:
        with self.looking_at(task, "The task's work could not be read") as work:
            return work.layers()

    def diff(self, task: str, paths: Sequence[str] = ()) -> str:
        cwd, layers = self.work(task)
        is_chosen = chooser(paths)
        layers = [  # A file that is new or gone stays, as it may be one end of a chosen rename.
            {path: edit for path, edit in layer.items() if None in edit or is_chosen(relative(path, cwd))}
            for layer in layers
        ]
        with explained("The task's work could not be read"):
            private = set[str]()
            if isinstance(record := self.record(task), InPlaceRecord):  # The user may have added to any file.
                older = {path for layer in layers for path, edit in layer.items() if edit.old and edit.new}
                private = self.timeline(Path(record.top)).scanner.ignored_among(older, on_disk=True)
            return diffs.render(self.store, layers, cwd, paths, private)

    def apply(self, task: str, paths: Sequence[str] = ()) -> Operation:
        self.operations.recover(strictly_for=task)
        with self.looking_at(task, "The work could not be applied") as work:
            return work.apply(paths)

    def undo(self, task: str, *, also_unattributed: bool = False) -> Operation:
        self.operations.recover(strictly_for=task)
        with self.looking_at(task, "The work could not be undone") as work:
            return work.undo(also_unattributed=also_unattributed)

    def remove_worktree(self, task: str) -> bool:
        """Delete a task's copy, having kept what it holds. One with a stash stays, and gives False."""
        with self.worktree(task, "The worktree could not be removed") as copy:
            if copy.exists and history.has_a_stash(copy.where.top):
                return False
            copy.remove(self.folder_of(task))
            self.forget_listings(copy.where.top)
            return True

    def forget(self, task: str) -> None:
        with self._held(task, "The task's files could not be removed"):
            self.log.forget(task)  # First, or half a copy would read as work.
            delete(self.folder_of(task))

    def forget_listings(self, top: Path | None = None) -> None:
        """Drop what makes the next checkpoint of one folder, or of all, quick."""
        with self._guard:
            for timeline in self._timelines.values():
                if top in (None, timeline.scanner.top):
                    timeline.scanner.forget()
            self.store.rows("DELETE FROM listings WHERE ?1 IS NULL OR top = ?1", top and bytes(top))

    @contextmanager
    def looking_at(self, task: str, failure: str) -> Iterator[Work]:
        with self._held(task, failure), ExitStack() as stack:
            copy = None
            if isinstance(self.record(task), WorktreeRecord):
                (copy := stack.enter_context(self.worktree(task, failure))).look()
            yield Work(task, self.log, self.trees, self.operations, copy)

    def _overlapping(self, timeline: Timeline) -> list[Timeline]:
        """List the other watched folders that hold this one, or lie in it."""
        with self._guard:
            top, others = timeline.scanner.top, [each for each in self._timelines.values() if each.watchers]
        return [each for each in others if top in each.scanner.top.parents or each.scanner.top in top.parents]

    def record(self, task: str) -> WorktreeRecord | InPlaceRecord | None:
        record = self.log.record(task)
        return record and (WorktreeRecord(**record) if "origin" in record else InPlaceRecord(**record))

    def _repository_around(self, folder: Path, *, even_if_untracked: bool = False) -> Path | None:
        """Find the project's repository, but not one in the home folder or that tracks nothing here."""
        top = next((each for each in (folder, *folder.parents) if git_folder(each)), None)
        if top is None or top == folder:
            return top
        if Places(self.environment).home.resolve().is_relative_to(top):
            return None
        if not even_if_untracked and (git := self.git()):
            with suppress(GitError), Repository(git, top).reading() as reading:
                inner = folder.relative_to(top).as_posix()
                return top if reading.run("ls-files", "-z", "--", inner, cwd=top) else None
        return top

    def timeline(self, top: Path) -> Timeline:
        with self._guard:
            if not (timeline := self._timelines.get(top)):
                scanner = Scanner(top, self.trees, self.git(), (self.worktrees, self.store.folder))
                timeline = self._timelines[top] = Timeline(scanner, self.log)
            self._recent = [*(each for each in self._recent if each is not timeline), timeline][
                -_REMEMBERED_FOLDERS:
            ]
            return timeline

    @contextmanager
    def _held(self, task: str, failure: str) -> Iterator[None]:
        """Let one thread at a time at a task. This lock is taken before any folder's."""
        with self._guard:
            lock = self._locks.setdefault(task, threading.RLock())
        with lock, explained(failure):
            yield

"""A task's own copy of the user's tree, from its making to its removal. Every change in it is the task's.

Nothing here writes to the user's tree or repository. Its owner lets one thread use a worktree at a time.
"""

import os
import posixpath
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from deputize.checkout import copying, history, ignored
from deputize.checkout.copier import Copy
from deputize.checkout.disk import Disk, below, delete
from deputize.checkout.git import GitError, Repository
from deputize.checkout.lines import has_markers
from deputize.checkout.log import Entry, Kind, Log, in_effect, to_take_up
from deputize.checkout.merge import Merge, find_renames, into_renamed_folders, with_executable_bit
from deputize.checkout.names import lineage, output_root, relative
from deputize.checkout.relocation import Relocation
from deputize.checkout.scan import Scanner
from deputize.checkout.steps import Step, as_steps, landed, replay
from deputize.checkout.trees import EMPTY, Edits, Files, Version, is_identical, is_same
from deputize.errors import DeputizeError

UNMERGED = ".deputize-unmerged"
"""Ends the name of the task's version of a file, left beside the user's when no markers can show both."""
_DELETED_NOTE = (
    b"This task deleted the file, and the user has changed it. Settle that, then delete this note.\n"
)
_ANY_SIZE = float("inf")
_MOST_PASSES = 4


class CheckEdit(NamedTuple):
    """What a check did to a file. While the file stays as the check left it, the work has the earlier one."""

    command: str
    earlier: Version | None
    left: Version | None


@dataclass
class WorktreeRecord:
    origin: str
    cwd: str
    top: str
    is_ready: bool = False
    """False while the copy is being made, and once it has been removed."""
    copied: str = EMPTY
    """The tree as it was copied from the user's."""
    start: str = EMPTY
    """The tree that the work is measured from: after the set-up, and after each apply."""
    work: str = EMPTY
    """`start` with the work, at the last look."""
    work_before_run: str = EMPTY
    rest: list[str] = field(default_factory=list)
    """What else differed from `start` at the last look."""
    named: list[str] = field(default_factory=list)
    """Written by name, and so work even if git ignores it."""
    missed: list[str] = field(default_factory=list)
    """The user's files that could not be copied."""
    brought: list[str] = field(default_factory=list)
    brought_at: float = 0
    excused: list[tuple[float, float]] = field(default_factory=list)
    """When installs and checks ran, which may change what was brought."""
    by_checks: dict[str, Any] = field(default_factory=dict)
    """By path, a `CheckEdit` as JSON."""
    running_check: str = ""
    before_check: str = EMPTY
    checked: dict[str, str] = field(default_factory=dict)
    """By command, the `work` that a check ran on."""
    steps: list[Any] = field(default_factory=list)
    """Each `Step` that leads from `start` to `sealed`: its dependencies', and its own that others took."""
    sealed: str = EMPTY
    had: list[Any] = field(default_factory=list)
    """The steps of its dependencies that `start` already holds."""


class Worktree:
    def __init__(self, task: str, record: WorktreeRecord, scanner: Scanner, log: Log) -> None:
        self.task, self.record, self.scanner, self._log = task, record, scanner, log
        self.where = Relocation(Path(record.origin), Path(record.top))
        self._trees, self._store = scanner.trees, scanner.trees.store

    @property
    def exists(self) -> bool:
        return self.record.is_ready and self.where.top.is_dir()

    def save(self) -> None:
        self._log.save_record(self.task, vars(self.record))

    def check_edits(self) -> dict[str, CheckEdit]:
        return {
            path: CheckEdit(command, earlier and Version(*earlier), left and Version(*left))
            for path, (command, earlier, left) in self.record.by_checks.items()
        }

    def was_brought(self, path: str) -> bool:
        return not set(self.record.brought).isdisjoint(lineage(path))

    def edits(self) -> Edits:
        """Give the work that has not been applied, as of the last look."""
        return self._trees.diff(self.base, self.record.work)

    @property
    def base(self) -> str:
        """`start`, with as much of the work as has landed through other tasks."""
        steps, record = as_steps(self.record.steps), self.record
        present = [step for step in steps if step in self._landed]
        if present and present == steps:
            return record.sealed
        merged = replay(self._trees, record.start, present).edits()
        return self._trees.patch(record.start, {path: edit.new for path, edit in merged.items()})

    @property
    def landed_with(self) -> str | None:
        """The other task whose apply brought the last of this one's work, if all of it has landed so."""
        if self.base != self.record.work:
            return None
        # Work that was discarded can still land, by force, as part of a task that builds on it.
        discards = [] if self.record.steps else in_effect(self._log.entries(self.task), [Kind.DISCARD])
        steps = as_steps(discards[-1].steps if discards else self.record.steps)
        return self._landed.get(steps[-1]) if steps else None

    def seal(self) -> list[Step]:
        """Make a step of the work since the last one, and give all that have not landed."""
        record = self.record
        if (since := record.sealed if record.steps else record.start) != record.work:
            record.steps, record.sealed = [*record.steps, Step(self.task, since, record.work)], record.work
            self.save()
        return [step for step in as_steps(record.steps) if step not in self._landed]

    def take_steps(self, offered: Iterable[Step]) -> list[str]:
        """Merge in those that it lacks, and give what clashes."""
        record = self.record
        held = {*as_steps(record.steps), *as_steps(record.had)}
        if not (steps := [step for step in dict.fromkeys(offered) if step not in held]):
            return []
        named = {path for step in steps for path in self._trees.diff(step.before, step.after)}
        self.look()
        unread = self.scanner.read(named - self._trees.diff(record.start, record.work).keys(), _ANY_SIZE)
        self.seal()
        record.start, record.work = (self._patched(tree, unread) for tree in (record.start, record.work))
        files, unmerged = self._placed(replay(self._trees, record.work, steps), record.work)
        self._write(files)
        record.named = sorted({*record.named, *files})
        self.look()
        record.steps, record.sealed = [*record.steps, *steps], record.work
        self.save()
        return sorted(relative(path, record.cwd) for path in {*unmerged, *self.unmerged()})

    def show(self, tree: str, work: Files) -> None:
        """Make the copy hold another worktree's tree and work, as something to read and not as work."""
        since = {  # What the user has changed since the other copy was made.
            path: edit.new
            for path, edit in self._trees.diff(self.record.start, tree).items()
            if not any(each and (each.is_ignored or each.is_link) for each in edit)
            and (not edit.new or self._store.has(edit.new.blob))
        }
        self._write({**since, **work})
        self.record.start = self.record.work = self.scanner.checkpoint(is_copy=True).tree
        self.save()

    @cached_property
    def _landed(self) -> dict[Step, str]:
        return landed(self._log)

    def look(self, *, is_quick: bool = False) -> str:
        """Bring the record of the work up to date, keep its content, and give the whole copy's tree."""
        record = self.record
        if not self.exists:
            return record.work
        tree = self.scanner.checkpoint(is_copy=True, is_quick=is_quick).tree
        found = self._trees.diff(record.start, tree)
        # A file that has left the scan's sight may still be there.
        doubted = (
            path
            for path, (_, new) in found.items()
            if not (new and (new.is_ignored or self._store.has(new.blob)))
        )
        tree = self._patched(tree, self.scanner.read({*record.named, *doubted}, _ANY_SIZE))
        found = self._trees.diff(record.start, tree)
        wanted, work, rest = {*record.named, *self._moved_out_of_sight(found)}, {}, []
        by_checks = self.check_edits()
        for path, edit in found.items():
            old, new = edit
            if path in wanted and new and not self._store.has(new.blob):
                new = self.scanner.read([path], _ANY_SIZE)[path]
            if (check := by_checks.get(path)) and is_identical(new, check.left):
                rest.append(path)
                new = check.earlier
            elif edit.is_ignored and path not in wanted:
                rest.append(path)
                new = old
            if not is_same(old, new):
                work[path] = self._as_at_home(old, new)
        state = self._trees.patch(record.start, work), rest
        if state != (record.work, record.rest):
            record.work, record.rest = state
            self.save()
        return tree

    def fill(self, bring: Sequence[str] | None, still: AbstractContextManager[object]) -> None:
        """Make the copy hold the user's tree as it is now. Its work waits in the log until `take_up_work`.

        A crash leaves it unready, and this is then done again. `still` keeps applies out of the user's tree.
        """
        record, where, git = self.record, self.where, self.scanner.git
        assert git is not None
        self._keep_the_rest()
        self.set_work_aside(Kind.SHELVE, is_ready=False)
        where.top.mkdir(parents=True, exist_ok=True)
        if is_a_refill := any(where.top.iterdir()):
            held = self._trees.files(self.scanner.checkpoint(is_copy=True).tree)
            copying.remove_files(
                where.top, [*record.named, *(path for path, each in held if not each.is_ignored)]
            )
        with still:
            copies = self._copy_files(Repository(git, where.origin), bring)
        (where.top / record.cwd).mkdir(parents=True, exist_ok=True)
        start_history = partial(self._start_history, copies)
        if is_a_refill:
            start_history()
        else:
            record.copied = self.scanner.checkpoint_while(start_history, copies)
        ignored.bring(where, record.brought)
        if where.top.parent not in self.scanner.ours:  # The first release put no folders around a copy.
            copying.link_neighbours(where)
        if is_a_refill or record.brought:
            record.copied = self.scanner.checkpoint(is_copy=True, is_quick=True).tree
        self.save()

    def take_up_work(self) -> list[str]:
        """Start from what the copy holds now, merge in all that was set aside, and give what clashes."""
        record, entries = self.record, self._log.entries(self.task)
        start = self.scanner.checkpoint(is_copy=True, is_quick=True).tree
        if not all(edit.is_ignored for edit in self._trees.diff(record.copied, start).values()):
            self._start_history(
                {path: None for path, each in self._trees.files(start) if not each.is_ignored}
            )
        taken, leftovers = to_take_up(entries), in_effect(entries, [Kind.REMOVAL])
        steps = [(entry, self._trees.diff(entry.after, entry.before)) for entry in reversed(taken)]
        named = {path for _, edits in steps for path in edits}
        start = self._patched(start, self.scanner.read(named, _ANY_SIZE))
        merge = Merge(self._store, lambda path: self._trees.get(start, path))
        for entry, edits in steps:
            placed = into_renamed_folders(self._trees, then := entry.known(self.where.origin), start, edits)
            merge.add(placed, partial(self._trees.newcomers, then, start))
        work, unmerged = self._placed(merge, start)
        self._write(work)
        for entry in leftovers:
            disk, files = Disk(self.where.top), self._trees.diff(entry.after, entry.before)
            self._write({path: new for path, (_, new) in files.items() if new and not disk.status(path)})
        (self.where.top / record.cwd).mkdir(parents=True, exist_ok=True)
        record.start, record.work, record.is_ready = start, self._trees.patch(start, work), True
        record.named, record.rest, record.by_checks = sorted(work), [], {}
        held = [step for entry in taken for step in as_steps(entry.steps)]
        record.steps, record.sealed = [step for step in held if step not in self._landed], record.work
        record.brought_at, record.excused = time.time(), []
        with self._store.transaction(durable=bool(taken)):
            self._log.mark_reversed((entry.id for entry in (*taken, *leftovers)), 0)
            self.save()
        return sorted(relative(path, record.cwd) for path in unmerged)

    def set_work_aside(self, kind: Kind, *, is_ready: bool) -> None:
        """Move the work that has not been applied from the record into the log."""
        self.look()
        record, steps, base = self.record, self.seal(), self.base
        with self._store.transaction(durable=record.work != base):
            if kind is Kind.DISCARD or record.work != base:
                entry = Entry(kind, record.origin, record.cwd, record.work, base, steps=steps)
                self._log.append(self.task, entry)
            record.start, record.steps, record.is_ready = record.work, [], is_ready
            self.save()

    def _keep_the_rest(self) -> None:
        """Keep what the copy holds besides its work and its caches, whatever the size."""
        self.look()
        files = self.scanner.read(self.record.rest, _ANY_SIZE) if self.exists else {}
        if (tree := self._trees.patch(EMPTY, files)) != EMPTY:
            entry = Entry(Kind.REMOVAL, self.record.origin, self.record.cwd, tree, EMPTY, is_whole=False)
            self._log.append(self.task, entry)

    def remove(self, folder: Path) -> None:
        """Delete the copy, which lies in `folder`. The work can still be read and applied."""
        self._keep_the_rest()
        with self._store.transaction(durable=True):  # First, or half a copy would read as work.
            self.record.is_ready = False
            self.save()
        delete(folder)

    def unmerged(self, edits: Edits | None = None) -> dict[str, str]:
        """Give the reason for each file in which the worker has left a conflict."""

        def is_marked(version: Version | None) -> bool:
            return bool(version and has_markers(self._store.read(version.blob) or b""))

        conflicts = {}
        for path, (old, new) in (self.edits() if edits is None else edits).items():
            if new and UNMERGED in path:
                name = path.partition(UNMERGED)[0]
                conflicts[name] = (
                    f"It is unmerged while the worktree has {name.rpartition('/')[2]}{UNMERGED}."
                )
            elif is_marked(new) and not is_marked(old):
                conflicts[path] = "It still has conflict markers in the worktree."
        return conflicts

    def artifacts_among(self, paths: Collection[str]) -> set[str]:
        """Pick what is named like build output, and was neither written by name nor added to git."""
        named, git = set(self.record.named), self.scanner.git
        found = {path for path in paths if output_root(path, self.record.cwd) and path not in named}
        found = {path for path in found if not self._trees.get(self.record.start, path)}
        if found and git and self.exists:
            with suppress(GitError):
                tracked = Repository(git, self.where.top).project_files().tracked_folders
                return {path for path in found if output_root(path, self.record.cwd) not in tracked}
        return found

    def _patched(self, tree: str, files: Files) -> str:
        """Put in files that were read by name. Each stays ignored, or not, as the tree has it."""
        changed = {}
        for path, now in files.items():
            if not is_identical(now, known := self._trees.get(tree, path)):
                changed[path] = now and now._replace(is_ignored=bool(known and known.is_ignored))
        return self._trees.patch(tree, changed)

    def _moved_out_of_sight(self, found: Edits) -> Iterable[str]:
        """Find the project's files that a script has moved to an ignored folder."""
        gone = {path: old for path, (old, new) in found.items() if old and not (new or old.is_ignored)}
        names = set(map(posixpath.basename, gone))
        arrived = (path for path, edit in found.items() if edit.is_ignored and not edit.old)
        files = self.scanner.read(path for path in arrived if posixpath.basename(path) in names)
        return find_renames(self._store, gone, {path: now for path, now in files.items() if now}).values()

    def _as_at_home(self, old: Version | None, new: Version | None) -> Version | None:
        """A file keeps the user's permissions, and a link into the copy leads into the user's tree."""
        if new and new.is_link:
            target = Path(os.fsdecode(self._store.read(new.blob) or b""))
            if target.is_relative_to(self.where.top):
                at_home = self.where.origin / target.relative_to(self.where.top)
                return new._replace(blob=self._store.add(os.fsencode(at_home)))
        elif new and old and not old.is_link:
            return new._replace(mode=with_executable_bit(old, old, new))
        return new

    def _copy_files(self, origin: Repository, bring: Sequence[str] | None) -> dict[str, Copy]:
        """Copy the project, and catch up if the user has meanwhile moved a folder or switched branches."""
        record, copies, missed = self.record, dict[str, Copy](), set[str]()
        for _ in range(_MOST_PASSES):
            stamp, missed_before = origin.rules_stamp(), missed
            files, left_out = copying.list_project(
                origin.git, origin.top, below(origin.top, self.scanner.ours)
            )
            if not left_out.isdisjoint(lineage(record.cwd)):
                raise DeputizeError(
                    f"{origin.top / record.cwd} is ignored by git, so a worktree would not hold it.",
                    "Run the task without isolation, or run `git init` in that folder.",
                )
            record.brought = ignored.choose(origin.top, left_out, bring)
            missed = copying.copy_files(self.where, files, copies)
            if missed <= missed_before and stamp == origin.rules_stamp():
                break
        record.missed = sorted(missed)
        return copies

    def _start_history(self, files: Mapping[str, Copy | None]) -> None:
        assert self.scanner.git is not None
        origin = Repository(self.scanner.git, self.where.origin)
        history.start_history(origin, self.where.top, f"deputize-{self.task}", files, self.record.brought)

    def _placed(self, merge: Merge, start: str) -> tuple[dict[str, Version | None], set[str]]:
        """Give the work on the new start, and the paths in it that are left to the worker."""
        work = {path: edit.new for path, edit in merge.edits().items()} | merge.marked
        for path, version in merge.unplaced.items():
            work[path + UNMERGED] = version or Version(0o100644, self._store.add(_DELETED_NOTE))
        left = self._trees.patch(start, {path: None for path, new in work.items() if not new})
        unmerged = set(merge.conflicts)
        for path in [path for path, version in work.items() if version]:
            files_above = (each for each in list(lineage(path))[1:-1] if self._trees.get(left, each))
            if clash := path if self._trees.below(left, path) != EMPTY else next(files_above, None):
                work[clash + UNMERGED + path.removeprefix(clash)] = work.pop(path)
                unmerged.add(clash)
        return work, unmerged

    def _write(self, files: Files) -> None:
        copying.remove_files(self.where.top, (path for path, new in files.items() if not new))
        for path, new in files.items():
            if new:
                self._store.write_out(
                    new.blob, new.mode, target := copying.clear_the_way(self.where.top, path)
                )
                if new.is_link:
                    copying.lead_inside(self.where, target)

"""A run in a worktree."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import islice

from deputize.checkout import history, ignored
from deputize.checkout.disk import below
from deputize.checkout.git import GitError
from deputize.checkout.names import relative
from deputize.checkout.protocol import CLOCK_SLACK_SECONDS, Effect, RunChanges, cannot_keep
from deputize.checkout.scan import MAX_KEPT_FILES
from deputize.checkout.trees import Version, is_identical
from deputize.checkout.worktree import Worktree
from deputize.errors import DeputizeError
from deputize.text import name_some

_STRAYED = "It left the commit that it started on, so applying it may take out your uncommitted work."
_DEPENDENCIES_NAMED = 100


class WorktreeRun:
    """Implements `Checkout`. Actions matter here only for the ignored files that they name."""

    def __init__(self, opened: Callable[[], AbstractContextManager[Worktree]], *, has_checks: bool) -> None:
        self._opened, self._has_checks = opened, has_checks
        self._actions: dict[str, tuple[Effect, float, dict[str, Version | None]]] = {}
        self._gaps: list[str] = []

    def start(self) -> None:
        with self._opened() as copy:
            copy.look(is_quick=True)
            copy.record.work_before_run, copy.record.checked = copy.record.work, {}
            copy.save()

    def begin(self, action: str, effect: Effect, *, anyway: bool = False) -> str | None:
        self.end(action)
        found = dict[str, Version | None]()
        try:
            with self._opened() as copy:
                record, scanner, trees = copy.record, copy.scanner, copy.scanner.trees
                named = below(copy.where.top, effect.writes)
                files = set() if effect.has_begun else scanner.files_at(named, record.work)
                if (why := scanner.too_much_to_keep(files)) and not anyway:
                    return cannot_keep(name_some(sorted(relative(path, record.cwd) for path in named)), why)
                found = {} if why else scanner.read(files)
                # What was brought is the user's file too, so an apply needs to know how it started.
                unread = {
                    path: now._replace(is_ignored=True)
                    for path, now in found.items()
                    if now
                    and path not in record.named
                    and copy.was_brought(path)
                    and not ((known := trees.get(record.start, path)) and trees.store.has(known.blob))
                }
                if unread:
                    record.start, record.work, record.sealed = (
                        trees.patch(tree, unread) for tree in (record.start, record.work, record.sealed)
                    )
                    record.named = sorted({*record.named, *unread})
                    copy.save()
        except DeputizeError as error:
            self._gaps.append(error.cause)
        self._actions[action] = effect, time.time(), found
        return None

    def leave_running(self, action: str) -> None:
        """Nobody else writes in a worktree, so it makes no difference."""

    def end(self, action: str) -> None:
        if action not in self._actions:
            return
        effect, began, found = self._actions.pop(action)
        is_excused = (effect.installs or (effect.is_check and not effect.generates)) and not effect.has_begun
        if not (effect.writes or is_excused):
            return
        try:
            with self._opened() as copy:
                record = copy.record
                files = {*found, *copy.scanner.files_at(below(copy.where.top, effect.writes), record.work)}
                now = copy.scanner.read(files) if len(files) <= MAX_KEPT_FILES else {}
                written = (
                    path for path, version in now.items() if not is_identical(version, found.get(path))
                )
                record.named = sorted({*record.named, *written})
                if is_excused and record.brought:
                    record.excused.append((began, time.time()))
                copy.save()
        except DeputizeError as error:
            self._gaps.append(error.cause)

    def finish(self) -> RunChanges:
        for action in list(self._actions):
            self.end(action)
        changes = RunChanges(gaps=self._gaps)
        try:
            with self._opened() as copy:
                self._describe(copy, changes)
        except DeputizeError as error:
            changes.gaps.append(f"{error.cause} The work is still in the worktree.")
        return changes

    def recover(self) -> RunChanges:
        """Finish a run that a crash cut off, perhaps in the middle of a check."""
        with self._opened() as copy:
            command = copy.record.running_check
        if command:
            self.end_check(command)
        return self.finish()

    def begin_check(self, command: str) -> None:
        with self._opened() as copy:
            record = copy.record
            record.before_check, record.running_check = copy.look(), command
            # Another check's edits to the project's own files do not land, yet this one would run on them.
            edits = (edit for path, edit in copy.check_edits().items() if path in record.rest)
            is_misled = any(edit.command != command and edit.earlier for edit in edits)
            record.checked[command] = record.before_check if is_misled else record.work
            copy.save()
        self._actions[command] = Effect(is_check=True), time.time(), {}

    def end_check(self, command: str) -> None:
        self.end(command)
        with self._opened() as copy:
            record, trees, work = copy.record, copy.scanner.trees, copy.record.work
            if record.running_check != command:
                return
            named, own, after = set(record.named), copy.edits(), copy.look()
            for path, edit in trees.diff(record.before_check, after).items():
                if not edit.is_ignored or path in named:
                    record.by_checks[path] = command, trees.get(work, path), edit.new
            copy.look()
            # A check that has mended the task's own files has not passed on those that land.
            if any(
                edit.command == command and path in own and path in record.rest
                for path, edit in copy.check_edits().items()
            ):
                record.checked[command] = after
            record.running_check = ""
            copy.save()

    def _describe(self, copy: Worktree, changes: RunChanges) -> None:
        copy.look()
        record, top, git = copy.record, copy.where.top, copy.scanner.git
        changed = set(copy.scanner.trees.diff(record.work_before_run, record.work))
        changes.changed = sorted(
            relative(path, record.cwd) for path in changed - copy.artifacts_among(changed)
        )
        store = copy.scanner.trees.store
        unkept = [
            path for path, (old, new) in copy.edits().items() if old and new and not store.has(old.blob)
        ]
        for paths, gap in (
            (record.missed, "Its worktree lacks {}, which could not be copied."),
            (unkept, "The first version of {} was not kept, so it has no diff and cannot be merged."),
        ):
            if paths:
                changes.gaps.append(gap.format(name_some([relative(path, record.cwd) for path in paths])))
        if not copy.exists:
            changes.gaps.append("Its worktree has gone, so only the work that was seen before that is kept.")
            return
        with suppress(GitError):  # A worker may remove the copy's repository.
            if git and not history.is_on_its_start(git, top):
                changes.doubts.append(_STRAYED)
        if history.has_a_stash(top):
            changes.gaps.append(
                f"The worker left changes in a git stash, which an apply does not bring. It stays in {top}."
            )

        def is_suspect(moment: float) -> bool:
            is_excused = any(start - CLOCK_SLACK_SECONDS <= moment <= end for start, end in record.excused)
            return moment > record.brought_at and not is_excused

        edited = ignored.edited_dependencies(top, record.brought, is_suspect)
        by_name = (path for path in copy.edits() if copy.was_brought(path) and ignored.is_dependency(path))
        if packages := {*islice(edited, _DEPENDENCIES_NAMED), *by_name}:
            names = name_some(sorted(relative(path, record.cwd) for path in packages))
            if self._has_checks:
                changes.doubts.append(
                    f"It edited installed packages, so the checks may pass only by that: {names}."
                )
            elif not packages.issubset(record.named):
                changes.gaps.append(
                    f"It edited installed packages, and an apply does not bring that: {names}."
                )

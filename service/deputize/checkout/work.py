"""Where one task's work stands according to the log, and which operation an apply or an undo is now."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from deputize.checkout.log import LANDED, OWN, SET_ASIDE, Entry, Kind, Log, in_effect, to_take_up
from deputize.checkout.merge import compose
from deputize.checkout.names import relative
from deputize.checkout.operations import Operations, Request
from deputize.checkout.records import Landing, Operation
from deputize.checkout.trees import EMPTY, Edit, Edits, Trees
from deputize.checkout.worktree import Worktree
from deputize.errors import DeputizeError

_UNATTRIBUTED = (Kind.OUTPUT, Kind.UNEXPLAINED)


@dataclass
class Summary:
    """Where a task's work stands. Only a worktree's task has the lists."""

    landing: Landing | None = None
    worktree: str | None = None
    """The task's folder in its copy, while there is one."""
    changed: list[str] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    stale_checks: set[str] = field(default_factory=set)
    has_new_work: bool = False
    """An apply would bring work that has never been in the user's tree."""
    can_be_redone: bool = False
    """An apply would put back what an undo or a discard took."""


class Work:
    """One look at a task. `copy` is its worktree, which has just been looked at."""

    def __init__(
        self, task: str, log: Log, trees: Trees, operations: Operations, copy: Worktree | None
    ) -> None:
        self._task, self._log, self._trees, self._operations, self._copy = task, log, trees, operations, copy
        self._entries = log.entries(task)
        self._landed, self._aside = in_effect(self._entries, LANDED), in_effect(self._entries, SET_ASIDE)

    def summary(self) -> Summary:
        found = Summary(self._landing(), can_be_redone=bool(self._aside))
        if (copy := self._copy) and found.landing:
            record = copy.record
            paths = {path for layer in self.layers()[1] for path in layer}
            changed = paths - copy.artifacts_among(paths)
            found.worktree = str(copy.where.top / record.cwd) if copy.exists else None
            found.changed = _names(changed, record.cwd)
            found.artifacts = _names({*paths, *record.rest} - changed, record.cwd)
            found.stale_checks = {command for command, tree in record.checked.items() if tree != record.work}
            found.has_new_work = found.landing is Landing.UNAPPLIED or self._is_last(Kind.DISCARD)
        return found

    def layers(self) -> tuple[str, list[Edits]]:
        """Give the task's folder from the top, and its work: applied or not, or else as it was set aside."""
        if not self._copy:
            own = self._landed or [entry for entry in self._entries if entry.kind in OWN]
            _, cwd, steps = self._log.steps(own) if own else (None, "", [])
            return cwd, compose(self._trees.store, steps)
        steps = [self._trees.diff(entry.before, entry.after) for entry in self._landed]
        steps += (
            self._trees.diff(entry.after, entry.before) for entry in reversed(to_take_up(self._entries))
        )
        return self._copy.record.cwd, compose(self._trees.store, [*steps, self._copy.edits()])

    def apply(self) -> Operation:
        """Bring the worktree's new work; else what is missing of the applied; else what was set aside."""
        if self._copy and self._is_all_in_the_copy():
            return self._apply_the_copy(self._copy)
        if applied := in_effect(self._entries, [Kind.APPLY]):
            top, cwd, steps = self._log.steps(applied)
            again = Request(
                Kind.REDO, self._task, cwd, compose(self._trees.store, steps), applied[-1].known(top)
            )
            if (done := self._operations.carry_out(top, again)).files or not self._aside:
                return done
        if not self._aside:
            raise DeputizeError(f"Task {self._task} has no work to apply.", "It ran in place, or is too old.")
        undone = [entry.id for entry in self._entries if entry.reversed_by == self._aside[-1].id]
        return self._reverse(Kind.REDO if undone else Kind.APPLY, self._aside[-1:], revives=undone)

    def undo(self, *, also_unattributed: bool) -> Operation:
        """Discard the worktree's new work; else take all of the task's work out of the user's tree."""
        if (copy := self._copy) and self._is_all_in_the_copy():
            files = _names(copy.edits(), copy.record.cwd)
            copy.set_work_aside(Kind.DISCARD, is_ready=copy.record.is_ready)
            return Operation(files=tuple(files), is_discard=True)
        taken = (*LANDED, *_UNATTRIBUTED) if also_unattributed else LANDED
        if not (entries := in_effect(self._entries, taken)):
            if self._aside:
                return Operation()
            cause = f"Task {self._task} is not known to have changed a file."
            raise DeputizeError(cause, "There is nothing to undo.")
        if (done := self._reverse(Kind.UNDO, entries)).conflicts:
            return done
        others = self._changed_by({*_UNATTRIBUTED, Kind.FOREIGN}.difference(taken))
        uncertain = self._changed_by({Kind.GENERATED}).intersection(done.files)
        return done.model_copy(
            update={
                "left_alone": tuple(sorted(others.union(done.left_alone))),
                "uncertain": tuple(sorted(uncertain)),
            }
        )

    def _landing(self) -> Landing | None:
        if not (copy := self._copy):
            if self._entries and self._entries[-1].kind is Kind.REDO:
                return Landing.APPLIED
            return Landing.UNDONE if self._aside and not self._landed else None
        if not self._entries and copy.record.work == EMPTY and not copy.record.is_ready:
            return None  # Its copy was never finished.
        if self._is_all_in_the_copy() or self._is_last(Kind.SHELVE):
            return Landing.UNAPPLIED
        if self._landed:
            return Landing.APPLIED
        return Landing.UNDONE if self._is_last(Kind.UNDO) else Landing.DISCARDED

    def _is_all_in_the_copy(self) -> bool:
        """Tell whether the copy has new work, or nothing has been done with it yet."""
        has_new_work = self._copy is not None and self._copy.record.work != self._copy.record.start
        return has_new_work or not (self._landed or self._aside)

    def _is_last(self, kind: Kind) -> bool:
        return bool(self._aside) and self._aside[-1].kind is kind

    def _apply_the_copy(self, copy: Worktree) -> Operation:
        record = copy.record
        request = Request(
            Kind.APPLY, self._task, record.cwd, [copy.edits()], record.start, conflicts=copy.unmerged()
        )
        request.record, request.made_on = vars(replace(record, start=record.work)), record.copied
        done = self._operations.carry_out(copy.where.origin, request)
        return done.model_copy(
            update={"not_applied": () if done.conflicts else tuple(_names(record.rest, record.cwd))}
        )

    def _reverse(self, kind: Kind, entries: Sequence[Entry], revives: Sequence[int] = ()) -> Operation:
        top, cwd, steps = self._log.steps(entries)
        layers = [
            {path: Edit(new, old) for path, (old, new) in layer.items()}
            for layer in reversed(compose(self._trees.store, steps))
        ]
        folders = dict[str, int]()
        for entry in (each for each in reversed(entries) if each.top == str(top)):
            folders = {path: mode for path, mode in folders.items() if path not in entry.made} | entry.folders
        request = Request(kind, self._task, cwd, layers, entries[-1].known(top), folders)
        request.reverses, request.revives = [entry.id for entry in entries], revives
        request.made_on = request.among if entries[-1].kind is Kind.DISCARD else None
        return self._operations.carry_out(top, request)

    def _changed_by(self, kinds: set[Kind]) -> set[str]:
        entries = in_effect(self._entries, kinds)
        return {
            relative(path, each.cwd) for each in entries for path in self._trees.diff(each.before, each.after)
        }


def _names(paths: Iterable[str], cwd: str) -> list[str]:
    return sorted(relative(path, cwd) for path in paths)

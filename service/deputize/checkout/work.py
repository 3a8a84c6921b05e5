"""Where one task's work stands according to the log, and which operation an apply or an undo is now."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from deputize.checkout.log import LANDED, OWN, SET_ASIDE, Entry, Kind, Log, in_effect, to_take_up
from deputize.checkout.merge import compose
from deputize.checkout.names import chooser, relative
from deputize.checkout.operations import Operations, Request
from deputize.checkout.records import Landing, Operation
from deputize.checkout.steps import Step, as_steps
from deputize.checkout.trees import EMPTY, Edit, Edits, Trees
from deputize.checkout.worktree import Worktree
from deputize.errors import DeputizeError
from deputize.text import name_some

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
        if self._is_last(Kind.DISCARD) and copy and not copy.record.steps and copy.landed_with:
            self._aside.pop()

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
        record = self._copy.record
        new = self._trees.diff(record.start, record.work) if self._copy.landed_with else self._copy.edits()
        return record.cwd, compose(self._trees.store, [*steps, new])

    def unmerged(self) -> dict[str, str]:
        """Give the reason for each conflict left in work that has never landed, even if discarded."""
        if not (copy := self._copy):
            return {}
        if not self._is_all_in_the_copy() and not self._landed and self._is_last(Kind.DISCARD):
            return copy.unmerged(self._trees.diff(self._aside[-1].after, self._aside[-1].before))
        return copy.unmerged()

    def steps_in_its_layers(self) -> list[Step]:
        """List the steps that `layers` holds although another task landed them."""
        return as_steps(self._copy.record.steps) if self._copy and self._copy.landed_with else []

    def for_a_commit(self, paths: Sequence[str]) -> tuple[Path, str, list[Edits]]:
        """Give the top, the task's folder and its work. What has landed stays apart: HEAD may have it."""
        if not (copy := self._copy):
            if not (entries := self._landed or [entry for entry in self._entries if entry.kind in OWN]):
                raise DeputizeError(f"Task {self._task} has no work to commit.")
            if not paths and (uncertain := self._changed_by({Kind.GENERATED})):
                raise DeputizeError(
                    f"{name_some(sorted(uncertain))} changed while a script ran, and may hold your edits.",
                    "Read the task's diff, then name what to commit in paths (--path).",
                )
            top, (cwd, layers) = self._log.steps(entries)[0], self.layers()
        elif self._landed and (new := copy.edits()):
            top, cwd, steps = self._log.steps(self._landed)
            layers = [*compose(self._trees.store, steps), new]
        else:
            top, (cwd, layers) = copy.where.origin, self.layers()
        layers = _chosen(layers, cwd, paths)
        return top, cwd, self._operations.placed(top, copy.base, layers) if copy else layers

    def apply(self, paths: Sequence[str] = ()) -> Operation:
        """Bring the worktree's new work; else what is missing of the applied; else what was set aside."""
        if self._copy and self._is_all_in_the_copy():
            return self._apply_the_copy(self._copy, paths)
        if paths:
            raise DeputizeError("paths can only choose among a worktree's unapplied files.", "Leave it out.")
        if self._copy and self._copy.landed_with and not (self._landed or self._aside):
            return Operation()
        if applied := in_effect(self._entries, [Kind.APPLY]):
            top, cwd, steps = self._log.steps(applied)
            again = Request(
                Kind.REDO, self._task, cwd, compose(self._trees.store, steps), applied[-1].known(top)
            )
            if (done := self._operations.carry_out(top, again)).files or not self._aside:
                return done
        if not self._aside:
            raise DeputizeError(f"Task {self._task} has no work to apply.", "It ran in place, or is too old.")
        aside, undone = self._last_set_aside()
        top, request = self._reversal(Kind.REDO if undone else Kind.APPLY, aside)
        # What may have been git's doing, and had gone again before the undo, does not come back.
        certain = [each for each in undone if not (each.may_be_gits and request.layers)]
        named = self._times_written(certain).keys()
        rest = (
            {path: each[path] for path in each.keys() & named} for each in self._passed_over(aside, undone)
        )
        request.layers = [*request.layers, *rest]
        request.revives = [entry.id for entry in undone]
        return self._operations.carry_out(top, request)

    def undo(self, *, also_unattributed: bool) -> Operation:
        """Discard the worktree's new work; else take all of the task's work out of the user's tree."""
        if (copy := self._copy) and self._is_all_in_the_copy():
            files = _names(copy.edits(), copy.record.cwd)
            copy.set_work_aside(Kind.DISCARD, is_ready=copy.record.is_ready)
            return Operation(files=tuple(files), is_discard=True)
        taken = (*LANDED, *_UNATTRIBUTED) if also_unattributed else LANDED
        if not (entries := in_effect(self._entries, taken)):
            if self._aside:
                return self._undo_the_rest()
            if other := self._copy and self._copy.landed_with:
                raise DeputizeError(f"Its work landed as part of task {other}.", "Undo that task.")
            cause = f"Task {self._task} is not known to have changed a file."
            raise DeputizeError(cause, "There is nothing to undo.")
        if other := self._relying_on(entries):
            cause = f"It also landed work that task {other} builds on, and that task is applied."
            raise DeputizeError(cause, f"Undo task {other} first.")
        top, request = self._reversal(Kind.UNDO, entries)
        for layers in (*self._step_by_step(entries), request.layers):
            if not (done := self._operations.carry_out(top, replace(request, layers=layers))).conflicts:
                break
        else:
            return done
        others = self._changed_by({*_UNATTRIBUTED, Kind.FOREIGN}.difference(taken))
        uncertain = self._changed_by({Kind.GENERATED}).intersection(done.files)
        return done.model_copy(
            update={
                "left_alone": tuple(sorted(others.union(done.left_alone))),
                "uncertain": tuple(sorted(uncertain)),
            }
        )

    def _step_by_step(self, entries: Sequence[Entry]) -> Iterator[list[Edits]]:
        """Yield the way back through each step, if their sum may hide work.

        What looked like a script's removal of a worker's line may have been the user's stash, popped since.
        """
        if not any(entry.may_be_gits for entry in entries):
            return
        steps = self._log.steps(entries)[2]
        counts = Counter(path for edits in steps for path in edits)
        doubtful = (edits for entry, edits in zip(entries, steps, strict=True) if entry.may_be_gits)
        olds = (old for edits in steps for path, (old, _) in edits.items() if old and counts[path] > 1)
        if any(counts[path] > 1 for edits in doubtful for path in edits) and all(
            self._trees.store.has(old.blob) for old in olds
        ):
            yield _reversed(steps)

    def _relying_on(self, entries: Sequence[Entry]) -> str | None:
        """Find another applied task that needs the work of others which these entries landed."""
        carried = {step for entry in entries for step in as_steps(entry.steps) if step.task != self._task}
        for other, _ in self._log.applies() if carried else ():
            had = as_steps((self._log.record(other) or {}).get("had", ()))
            if other != self._task and not carried.isdisjoint(had):
                return other
        return None

    def _landing(self) -> Landing | None:
        if not (copy := self._copy):
            if self._entries and self._entries[-1].kind is Kind.REDO:
                return Landing.APPLIED
            return Landing.UNDONE if self._aside and not self._landed else None
        if not self._entries and copy.record.work == EMPTY and not copy.record.is_ready:
            return None  # Its copy was never finished.
        if self._is_all_in_the_copy() or self._is_last(Kind.SHELVE):
            return Landing.UNAPPLIED
        if self._landed or copy.landed_with:
            return Landing.APPLIED
        return Landing.UNDONE if self._is_last(Kind.UNDO) else Landing.DISCARDED

    def _is_all_in_the_copy(self) -> bool:
        """Tell whether the copy has new work, or nothing has been done with it yet."""
        has_new_work = self._copy is not None and self._copy.record.work != self._copy.base
        return has_new_work or not (self._landed or self._aside or (self._copy and self._copy.landed_with))

    def _is_last(self, kind: Kind) -> bool:
        return bool(self._aside) and self._aside[-1].kind is kind

    def _apply_the_copy(self, copy: Worktree, paths: Sequence[str]) -> Operation:
        steps, record, whole = copy.seal(), copy.record, copy.edits()
        (edits,) = _chosen([whole], record.cwd, paths)
        unmerged = {path: why for path, why in copy.unmerged().items() if not paths or path in edits}
        request = Request(Kind.APPLY, self._task, record.cwd, [edits], copy.base, conflicts=unmerged)
        if is_partial := edits != whole:
            start = self._trees.patch(record.start, {path: edit.new for path, edit in edits.items()})
            after = replace(record, start=start)
        else:
            after = replace(record, start=record.work, steps=[], had=[*record.had, *record.steps])
            request.steps = steps
        request.record, request.made_on = vars(after), record.copied
        if (done := self._operations.carry_out(copy.where.origin, request)).conflicts:
            return done
        rest = () if is_partial else tuple(_names(record.rest, record.cwd))
        return done.model_copy(update={"not_applied": rest, "is_partial": is_partial})

    def _last_set_aside(self) -> tuple[list[Entry], list[Entry]]:
        """Give the last discard, or the last undo with its repeats, and the entries that it reversed."""
        for index, entry in reversed(list(enumerate(self._aside))):
            if entry.kind is not Kind.UNDO:
                break
            if undone := [each for each in self._entries if each.reversed_by == entry.id]:
                return self._aside[index:], undone
        return self._aside[-1:], []

    def _passed_over(self, undos: Sequence[Entry], undone: Sequence[Entry]) -> list[Edits]:
        """Give the work in those files where the undos found none, as when the user had stashed it."""
        if not undone or len({entry.top for entry in (*undos, *undone)}) > 1:
            return []
        trees = self._trees
        written = self._times_written(undos)
        # Applying again writes a second copy of the work, as when the first is in a stash.
        copies = self._times_written(
            entry
            for entry in self._entries
            if entry.kind is Kind.REDO and undone[0].id < entry.id < undos[0].id
            if not any(each.reversed_by == entry.id for each in self._entries)
        )
        layers = compose(trees.store, self._log.steps(undone)[2])
        first = {path: edit.old for layer in reversed(layers) for path, edit in layer.items()}
        paths = {  # A file that the user has renamed was undone under its new name.
            path
            for path, old in first.items()
            if 0 < written[path] <= copies[path]
            or (path not in written and bool(old) == bool(trees.get(undos[0].before, path)))
        }
        return list(filter(None, ({path: each[path] for path in each.keys() & paths} for each in layers)))

    def _times_written(self, entries: Iterable[Entry]) -> Counter[str]:
        return Counter(path for entry in entries for path in self._trees.diff(entry.before, entry.after))

    def _undo_the_rest(self) -> Operation:
        undos, undone = self._last_set_aside()
        if not (layers := self._passed_over(undos, undone)):
            return Operation()
        top, cwd = Path(undos[0].top), undos[0].cwd
        request = Request(Kind.UNDO, self._task, cwd, _reversed(layers), undos[-1].known(top))
        return self._operations.carry_out(top, request)

    def _reversal(self, kind: Kind, entries: Sequence[Entry]) -> tuple[Path, Request]:
        top, cwd, steps = self._log.steps(entries)
        layers = _reversed(compose(self._trees.store, steps))
        folders = dict[str, int]()
        for entry in (each for each in reversed(entries) if each.top == str(top)):
            folders = {path: mode for path, mode in folders.items() if path not in entry.made} | entry.folders
        request = Request(kind, self._task, cwd, layers, entries[-1].known(top), folders)
        request.reverses = [entry.id for entry in entries]
        request.steps = [step for entry in entries for step in entry.steps]
        if entries[-1].kind is Kind.DISCARD:
            request.made_on, request.conflicts = request.among, self.unmerged()
        return top, request

    def _changed_by(self, kinds: set[Kind]) -> set[str]:
        entries = in_effect(self._entries, kinds)
        return {
            relative(path, each.cwd) for each in entries for path in self._trees.diff(each.before, each.after)
        }


def _chosen(layers: list[Edits], cwd: str, paths: Sequence[str]) -> list[Edits]:
    """Keep the edits to the named files and folders, each of which must have some."""
    names = {path: relative(path, cwd) for layer in layers for path in layer}
    if idle := [path for path in paths if not any(map(chooser([path]), names.values()))]:
        raise DeputizeError(
            f"paths: the work has no change in {name_some(idle)} that is still to land.",
            "Its diff lists its files.",
        )
    is_chosen = chooser(paths)
    return [{path: edit for path, edit in layer.items() if is_chosen(names[path])} for layer in layers]


def _reversed(layers: Sequence[Edits]) -> list[Edits]:
    return [{path: Edit(new, old) for path, (old, new) in layer.items()} for layer in reversed(layers)]


def _names(paths: Iterable[str], cwd: str) -> list[str]:
    return sorted(relative(path, cwd) for path in paths)

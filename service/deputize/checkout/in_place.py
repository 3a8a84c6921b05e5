"""A run in the user's own folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from deputize.checkout.disk import Disk, below
from deputize.checkout.log import OWN, Entry, Kind, Log
from deputize.checkout.merge import compose, renames_within
from deputize.checkout.names import lineage, output_root, relative
from deputize.checkout.protocol import Effect, RunChanges, cannot_keep
from deputize.checkout.scan import Checkpoint
from deputize.checkout.store import explained
from deputize.checkout.timeline import OpenAction, Timeline, Watcher
from deputize.checkout.trees import EMPTY
from deputize.errors import DeputizeError
from deputize.text import name_some

_CUT_OFF = (
    "The service ended while this ran. What else changed after the worker's last finished action "
    "is in unattributedFiles, and an undo leaves it."
)


@dataclass
class InPlaceRecord:
    top: str
    cwd: str
    run: int
    start: str = EMPTY
    last: str = EMPTY
    """The tree as its latest action began or ended, with all that was kept for it."""
    named: list[str] = field(default_factory=list)
    """What its open actions name."""
    unseen: list[str] = field(default_factory=list)
    is_running: bool = True
    checked: dict[str, str] = field(default_factory=dict)
    """By command, the task's files as that check found them."""


class InPlace:
    """Implements `Checkout`. No failure of the store stops the run: it becomes a gap, or a reason to ask."""

    def __init__(
        self,
        timeline: Timeline,
        log: Log,
        watcher: Watcher,
        overlapping: Callable[[], list[Timeline]] = list,
        *,
        is_gated: bool = True,
    ) -> None:
        self._timeline, self._log, self._watcher = timeline, log, watcher
        self._scanner, self._trees = timeline.scanner, timeline.scanner.trees
        self._record = InPlaceRecord(str(self._scanner.top), watcher.cwd, watcher.run)
        self._actions: dict[str, OpenAction] = {}
        self._overlapping, self._elsewhere = overlapping, dict[str, ExitStack]()
        self._may_write_anywhere = self._may_run_programs = not is_gated
        self._unrecorded: set[str] = set()
        self._gaps: list[str] = []

    def start(self) -> None:
        with self._timeline.lock:
            self._timeline.restart()
            with self._noting_a_gap("No checkpoint could be taken at the start"):
                self._timeline.look_everywhere()
                last = self._timeline.last
                self._record.start, self._record.unseen = last.tree, [*last.unseen]
                self._save()
            self._timeline.watchers.add(self._watcher)

    def recover(self, record: InPlaceRecord) -> RunChanges:
        """Finish a run that a crash cut off. The user may have edited since, so nothing new is its work."""
        self._record, timeline = record, self._timeline
        with timeline.lock, self._noting_a_gap("No checkpoint could be taken at the end"):
            if record.is_running:
                self._gaps.append(_CUT_OFF)
                timeline.restart(Checkpoint(record.last, frozenset(record.unseen)))
                timeline.watchers.add(self._watcher)
                # These may lie where a scan does not look, so they are read by name.
                edits = self._trees.diff(record.last, self._scanner.checkpoint().tree)
                files, disk = [path for path, edit in edits.items() if edit.old], Disk(self._scanner.top)
                # Putting back what an unfinished action was allowed to remove takes nothing from the user.
                removed = {
                    path for path in files if not disk.status(path) and {*record.named} & {*lineage(path)}
                }
                timeline.open.append(cut_off := OpenAction(self._watcher, removed, Effect(began_at=0)))
                try:
                    timeline.look_at(files, is_before=False)
                finally:
                    timeline.open.remove(cut_off)
        return self.finish()

    def begin(self, action: str, effect: Effect, *, anyway: bool = False) -> str | None:
        timeline, named = self._timeline, below(self._scanner.top, effect.writes)
        self.end(action)
        opened = OpenAction(self._watcher, named, effect)
        if not named and not opened.looks_everywhere:
            return None
        self._may_write_anywhere |= effect.generates
        self._may_run_programs |= opened.looks_everywhere
        with timeline.lock:
            files, why = set[str](), None
            try:
                with explained("No checkpoint could be taken"):
                    files = self._scanner.files_at(named, timeline.last.tree)
                    why = self._scanner.too_much_to_keep(files)
                    timeline.begin(opened, () if why else files)
            except DeputizeError as error:
                self._gaps.append(error.cause)
                why = error.cause.rstrip(".") if any(map(Disk(self._scanner.top).status, named)) else None
            if opened in timeline.open:
                timeline.open.remove(opened)
            if why and not anyway:
                return cannot_keep(name_some(self._names(named)), why)
            timeline.open.append(opened)
            self._actions[action] = opened
            with self._noting_a_gap("No checkpoint could be recorded"):
                self._save()
        self._elsewhere[action] = stack = ExitStack()
        for other in self._overlapping():
            with self._noting_a_gap("No checkpoint could be taken for another task"):
                stack.enter_context(other.foreign_change(below(other.scanner.top, effect.writes)))
        return None

    def leave_running(self, action: str) -> None:
        # It may outlast many of the user's saves, so like a check it claims only the files that it names.
        with self._timeline.lock:
            if (opened := self._actions.get(action)) and opened.effect.generates:
                opened.effect = replace(opened.effect, generates=False, is_check=True)

    def end(self, action: str) -> None:
        with self._noting_a_gap("No checkpoint could be taken for another task"):
            self._elsewhere.pop(action, ExitStack()).close()
        if opened := self._actions.pop(action, None):
            with self._timeline.lock:
                self._unrecorded |= (unrecorded := opened.named - self._unrecorded)
                with self._noting_a_gap("What an action changed could not be recorded"):
                    self._timeline.end(opened, self._scanner.files_at(opened.named, self._timeline.last.tree))
                    self._unrecorded -= unrecorded
                    self._save()
                if opened in self._timeline.open:
                    self._timeline.open.remove(opened)

    def finish(self) -> RunChanges:
        for action in list(self._actions):
            self.end(action)
        with self._timeline.lock:
            if self._watcher in self._timeline.watchers:
                with self._noting_a_gap("No checkpoint could be taken at the end"):
                    self._timeline.look_everywhere(is_quick=not self._may_run_programs)
                    self._record.is_running = False
                    self._save()
                self._timeline.watchers.remove(self._watcher)
            unseen = {*self._record.unseen, *self._timeline.last.unseen} - {""}
        if unseen and self._may_write_anywhere:
            self._gaps.append(
                "Changes that the worker did not name could not be seen in "
                f"{name_some(self._names(unseen))}: "
                "there are too many files, or they cannot be read."
            )
        changes = RunChanges(changed=self._names(self._unrecorded))
        with self._noting_a_gap("The changes could not be listed"):
            changes = self._summed_up(self._entries())
        changes.gaps = list(dict.fromkeys(self._gaps))
        return changes

    def begin_check(self, command: str) -> None:
        with self._noting_a_gap("The files that a check runs on could not be read"):
            self._record.checked[command] = state_of_its_files(self._timeline, self._log, self._watcher.task)
            self._save()
        with self._timeline.lock:
            self._actions[command] = OpenAction(self._watcher, set(), Effect(is_check=True))
            self._timeline.open.append(self._actions[command])

    def end_check(self, command: str) -> None:
        with self._timeline.lock, self._noting_a_gap("No checkpoint could be taken after a check"):
            opened = self._actions.pop(command)
            if self._timeline.watchers:
                self._timeline.end(opened, ())
            else:
                self._timeline.open.remove(opened)

    def _save(self) -> None:
        self._record.last = self._timeline.last.tree
        self._record.named = sorted({path for action in self._actions.values() for path in action.named})
        self._log.save_record(self._watcher.task, vars(self._record))

    def _entries(self) -> list[Entry]:
        return [entry for entry in self._log.entries(self._watcher.task) if entry.run == self._watcher.run]

    def _summed_up(self, entries: Sequence[Entry]) -> RunChanges:
        store, cwd, seen = self._trees.store, self._watcher.cwd, {kind: set[str]() for kind in Kind}
        steps = [(entry.kind, self._trees.diff(entry.before, entry.after)) for entry in entries]
        for kind, edits in steps:
            seen[kind].update(edits)
        work = compose(store, (edits for kind, edits in steps if kind in OWN))
        own = {path for layer in work for path in layer} | self._unrecorded
        olds = [(path, old) for layer in work for path, (old, _) in layer.items()]
        # A build replaces its own output all the time, so there only what has gone is worth a word.
        output = (each for kind, edits in steps if kind is Kind.OUTPUT for each in edits.items())
        olds += ((path, old) for path, (old, new) in output if not (new and output_root(path, cwd)))
        if lost := {path for path, old in olds if old and not store.has(old.blob)}:
            self._gaps.append(
                f"No copy was kept of {name_some(self._names(lost))}, so an undo cannot restore it."
            )

        def is_artifact(path: str) -> bool:
            root = output_root(path, cwd)
            held = self._trees.files(self._record.start, root) if root else ()
            return bool(root) and all(version.is_ignored for _, version in held)

        # What the worker removed or moved is worth a look, whatever its name.
        moved = {path for layer in work for path in renames_within(store, layer).values()}
        gone = {path for layer in work for path, edit in layer.items() if not edit.new}
        artifacts = set(filter(is_artifact, (own - gone - moved) | seen[Kind.OUTPUT]))
        unexplained = (seen[Kind.UNEXPLAINED] | seen[Kind.OUTPUT]) - artifacts
        return RunChanges(
            changed=self._names(own - artifacts),
            artifacts=self._names(artifacts),
            unattributed=self._names(unexplained | seen[Kind.FOREIGN]),
            unexplained=self._names(unexplained),
        )

    def _names(self, paths: set[str]) -> list[str]:
        return sorted(relative(path, self._watcher.cwd) for path in paths)

    @contextmanager
    def _noting_a_gap(self, failure: str) -> Iterator[None]:
        try:
            with explained(failure):
                yield
        except DeputizeError as error:
            self._gaps.append(error.cause)


def state_of_its_files(timeline: Timeline, log: Log, task: str) -> str:
    """Give a tree of the files that a task has changed in place, as they are now."""
    top, trees = str(timeline.scanner.top), timeline.scanner.trees
    own = (entry for entry in log.entries(task) if entry.kind in OWN and entry.top == top)
    paths = {path for entry in own for path in trees.diff(entry.before, entry.after)}
    with timeline.lock:
        return trees.patch(EMPTY, timeline.scanner.read(paths, most=-1))

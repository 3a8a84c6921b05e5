"""Apply and undo: one merge into the user's tree, logged so that it can be reversed.

An operation happens wholly or not at all, and first keeps every byte that it replaces or removes.
"""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from deputize.checkout.disk import Disk
from deputize.checkout.folders import arrange
from deputize.checkout.log import Entry, Kind, Log
from deputize.checkout.merge import Merge, into_renamed_folders, renames_within
from deputize.checkout.names import folders_of, lineage, parent, relative
from deputize.checkout.records import Conflict, Operation
from deputize.checkout.scan import stamp_id
from deputize.checkout.store import ObjectStore, explained
from deputize.checkout.timeline import Timeline
from deputize.checkout.transaction import Journal, OvertakenError, Transaction
from deputize.checkout.trees import Edit, Edits, Version
from deputize.errors import DeputizeError
from deputize.policy.secrets import names_a_secret_file

log = logging.getLogger(__name__)

_OVERTAKEN = "It was changed at that very moment. Try again."


@dataclass
class Request:
    """One operation to carry out."""

    kind: Kind
    task: str
    cwd: str
    layers: Sequence[Edits]
    """The edits to merge in, in order."""
    among: str | None
    """The tree in which they were made. A file that it lacks may be one that the user has renamed."""
    folders: Mapping[str, int] = field(default_factory=dict)
    """Those that are to exist afterwards, even if empty."""
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """Known beforehand."""
    reverses: Sequence[int] = ()
    revives: Sequence[int] = ()
    record: dict[str, Any] | None = None
    """What the task's worktree record becomes."""
    made_on: str | None = None
    """The user's tree as the work knew it."""
    steps: Sequence[Any] = ()


class Operations:
    def __init__(self, log: Log, timeline_at: Callable[[Path], Timeline]) -> None:
        self._log, self._timeline_at = log, timeline_at

    def carry_out(self, top: Path, request: Request) -> Operation:
        if not top.is_dir():
            raise DeputizeError(f"The folder {top} does not exist.", "Restore it, and try again.")
        timeline = self._timeline_at(top)
        scanner, trees = timeline.scanner, timeline.scanner.trees
        with timeline.still, timeline.lock:
            timeline.restart()
            timeline.look_everywhere()
            now = timeline.last.tree

            def kept(path: str) -> Version | None:
                found, known = scanner.read([path], float("inf"), disk)[path], trees.get(now, path)
                return found and found._replace(is_ignored=bool(known and known.is_ignored))

            disk, merge = Disk(top), Merge(trees.store, kept)
            layers, left_alone = _restorable(request.layers, merge, disk, trees.store.has)
            places: dict[str, str] = {}  # A later layer must find a file where an earlier one put it.
            for edits in layers:
                moved = {places.get(path, path): edit for path, edit in edits.items()}
                placed = into_renamed_folders(trees, request.among, now, moved)
                places |= zip(edits, placed, strict=True) if len(edits) == len(placed) else ()
                merge.add(placed, partial(trees.newcomers, request.among, now))
            edits = merge.edits()
            folders = arrange(Disk(top), edits, request.cwd, request.folders)
            conflicts = folders.conflicts | merge.conflicts | dict(request.conflicts)
            if not conflicts:
                entry = Entry(request.kind, str(top), request.cwd, *trees.around(now, edits))
                entry.folders, entry.made = folders.removed | folders.filled, [*folders.made]
                entry.steps = [*request.steps]
                journal = Journal(os.urandom(8).hex(), str(top), edits, folders.removed, folders.made)
                try:
                    with timeline.foreign_change(edits):
                        self._write(entry, journal, request, timeline)
                    _move_repositories(top, edits, trees.store)
                except OvertakenError as error:
                    conflicts = {error.path: _OVERTAKEN}
        if conflicts:
            named = sorted((relative(path, request.cwd), reason) for path, reason in conflicts.items())
            return Operation(conflicts=tuple(Conflict(path=path, reason=reason) for path, reason in named))
        since = trees.diff(request.made_on, now) if request.made_on else {}
        return Operation(
            files=tuple(sorted(relative(path, request.cwd) for path in edits)),
            left_alone=tuple(sorted(relative(path, request.cwd) for path in left_alone)),
            is_merged=any(_is_the_users_edit(path, edit, trees.store.has) for path, edit in since.items()),
        )

    def placed(self, top: Path, among: str, layers: Sequence[Edits]) -> list[Edits]:
        """Give the edits with each added file where an apply would put it."""
        if all(edit.old for edits in layers for edit in edits.values()):
            return list(layers)
        with (timeline := self._timeline_at(top)).lock:
            trees, now = timeline.scanner.trees, timeline.scanner.checkpoint().tree
        return [into_renamed_folders(trees, among, now, edits) for edits in layers]

    def recover(self, *, strictly_for: str | None = None) -> None:
        """Finish or roll back each operation that a crash cut off. One that fails is tried again later."""
        for task, entry, stored, is_committed in self._log.unfinished():
            timeline = self._timeline_at(Path(entry.top))
            try:
                with timeline.still, explained("An interrupted apply or undo could not be put right"):
                    # It may only have been under way in another thread.
                    if any(each[1].id == entry.id for each in self._log.unfinished()):
                        os.stat(entry.top)  # noqa: PTH116 (a disk that is not mounted yet must be waited for)
                        with suppress(OvertakenError):
                            self._finish(task, entry.id, stored, timeline, is_committed=is_committed)
            except DeputizeError as error:
                if task == strictly_for and any(
                    each[0] == task and not each[3] for each in self._log.unfinished()
                ):
                    raise
                log.warning("%s", error)

    def _write(self, entry: Entry, journal: Journal, request: Request, timeline: Timeline) -> None:
        stored = {
            "journal": vars(journal),
            "record": request.record,
            "reverses": request.reverses,
            "revives": request.revives,
        }
        operation = self._log.append(request.task, entry, stored)
        self._finish(request.task, operation, stored, timeline, is_new=True)

    def _finish(
        self,
        task: str,
        operation: int,
        stored: Mapping[str, Any],
        timeline: Timeline,
        *,
        is_new: bool = False,
        is_committed: bool = False,
    ) -> None:
        store, journal = timeline.scanner.trees.store, Journal(**stored["journal"])
        edits = {
            path: Edit(*(each and Version(*each) for each in edit)) for path, edit in journal.edits.items()
        }
        transaction = Transaction(replace(journal, edits=edits), store)

        def commit() -> None:
            nonlocal is_committed
            with store.transaction(durable=True):
                self._log.commit(operation)
                self._log.mark_reversed(stored["reverses"], operation)
                self._log.mark_reversed(stored["revives"], None)
                if stored["record"]:
                    self._log.save_record(task, stored["record"])
            is_committed = True

        def close() -> None:
            transaction.close(is_committed=is_committed)
            self._log.close(operation)

        try:
            if is_new:
                transaction.stage()
            if not is_committed:
                transaction.finish(commit)
        except Exception:
            close()
            raise
        with suppress(*([OSError] if is_committed else [])):  # It has happened, and the next one tidies up.
            close()


def _restorable(
    layers: Sequence[Edits], merge: Merge, disk: Disk, is_kept: Callable[[str], bool]
) -> tuple[list[Edits], set[str]]:
    """Leave out the files whose content was never kept, so that the rest can still come back."""
    # Finding a file keeps it. One that was known only by its stamp, or has only moved, then has its content.
    paths = {path for edits in layers for path in edits}
    read = {
        stamp_id(status): now.blob
        for path in paths
        if (now := merge.found(path)) and (status := disk.status(path))
    }

    def known(version: Version | None) -> Version | None:
        return version and version._replace(blob=read.get(version.blob, version.blob))

    layers = [{path: Edit(known(old), known(new)) for path, (old, new) in edits.items()} for edits in layers]
    lost = {path for edits in layers for path, (_, new) in edits.items() if new and not is_kept(new.blob)}
    return [{path: edit for path, edit in edits.items() if path not in lost} for edits in layers], lost


def _move_repositories(top: Path, edits: Edits, store: ObjectStore) -> None:
    """Let a nested repository follow its files, which checkpoints hold without their `.git`."""
    emptied = folders_of(path for path, edit in edits.items() if not edit.new) - {""}
    renames = (
        renames_within(store, edits) if any(os.path.lexists(top / each / ".git") for each in emptied) else {}
    )
    folders = {
        pair
        for old, new in renames.items()
        for pair in zip(lineage(parent(old)), lineage(parent(new)), strict=False)
    }
    for old, new in sorted(folders, reverse=True):
        with suppress(OSError):
            is_bare = [each.name for each in (top / old).iterdir()] == [".git"]
            if old and new and is_bare and not os.path.lexists(top / new / ".git"):
                (top / old / ".git").rename(top / new / ".git")
                (top / old).rmdir()


def _is_the_users_edit(path: str, edit: Edit, is_kept: Callable[[str], bool]) -> bool:
    """Pass over the ways in which a copy differs from the tree that it was made from."""
    is_link = any(each and each.is_link for each in edit)
    is_unread = bool(edit.old and edit.new and not is_kept(edit.new.blob))
    return not (edit.is_ignored or names_a_secret_file(path) or is_link or is_unread)

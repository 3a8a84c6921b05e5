"""Tasks that wait for others: whether they may start, and what they are given when they do."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.policy.rights import Role
from deputize.storage.reader import Reader
from deputize.tasks.model import AT_WORK, BlockedReason, Landing, Status, TaskRow

_SET_ASIDE = (Landing.UNDONE, Landing.DISCARDED)
_IN_PLACE = "A task that works in place cannot build on it."


class Standing(NamedTuple):
    is_ready: bool
    failure: str | None = None
    """Why it cannot start until someone acts."""


def standing(task: TaskRow, reader: Reader) -> Standing:
    """Tell whether the tasks that it waits for let it start."""
    others, is_ready = reader.rows(task.follows), True
    if any(run.conversation for run in reader.runs(task.task_id)) and not task.review_of:
        # It has their work already, and only waits for more that is on its way.
        return Standing(not any(other.status in AT_WORK for other in others.values()))
    for name in task.follows:
        if (other := others.get(name)) is None:
            return Standing(False, f"Task {name}, which it waits for, has been deleted.")
        if why := _failure_of(other):
            return Standing(False, f"Task {name}, which it waits for, {why}.")
        is_ready &= is_done_for(task, other)
    if is_ready and not task.isolation and (source := _unapplied_among(ancestors(task.follows, reader))):
        return Standing(False, f"The work of task {source.task_id} is not applied. {_IN_PLACE}")
    return Standing(is_ready)


def is_done_for(task: TaskRow, other: TaskRow) -> bool:
    """Tell whether a task may be given the other's result. A review takes a contested one too."""
    return other.status is Status.COMPLETED and (other.is_settled or other.task_id == task.review_of)


def set_aside_among(rows: Iterable[TaskRow], reader: Reader) -> TaskRow | None:
    aside = (row for row in rows if row.landing in _SET_ASIDE)
    return next((row for row in aside if reader.require(row.task_id).changed_files), None)


def ancestors(task_ids: Iterable[str], reader: Reader) -> list[TaskRow]:
    """List these tasks and all that they wait for, each after those that it builds on."""
    found, wanted = dict[str, TaskRow](), set(task_ids)
    while wanted:
        rows = reader.rows(wanted)
        found |= rows
        wanted = {name for row in rows.values() for name in row.follows} - found.keys()
    oldest_first = sorted(found.values(), key=lambda row: (row.created_at, row.task_id))
    order = TopologicalSorter({row.task_id: row.follows for row in oldest_first}).static_order()
    return [found[name] for name in order if name in found]


def descendants(tasks: Iterable[TaskRow], reader: Reader) -> list[TaskRow]:
    """List the other tasks that wait for any of these, at any remove."""
    found, known = list[TaskRow](), {task.task_id for task in tasks}
    while rows := [row for row in reader.followers(known) if row.task_id not in known]:
        found += rows
        known |= {row.task_id for row in rows}
    return found


def with_work(tasks: Iterable[TaskRow]) -> list[TaskRow]:
    return [task for task in tasks if not Role.named(task.role).is_read_only]


def check_in_place(earlier: Iterable[TaskRow]) -> None:
    if source := _unapplied_among(earlier):
        raise DeputizeError(
            f"dependsOn: task {source.task_id} works in a worktree, and is not applied. {_IN_PLACE}",
            'Give this one isolation "worktree" too, or apply that task first.',
        )


def _unapplied_among(tasks: Iterable[TaskRow]) -> TaskRow | None:
    return next((t for t in with_work(tasks) if t.isolation and t.landing is not Landing.APPLIED), None)


def _failure_of(task: TaskRow) -> str | None:
    if task.status in (Status.FAILED, Status.CANCELLED):
        return "failed" if task.status is Status.FAILED else "was cancelled"
    if task.blocked_reason is BlockedReason.DEPENDENCY_FAILED:
        return "cannot start either"
    if task.status is Status.COMPLETED and task.landing in _SET_ASIDE and with_work([task]):
        return f"had its work {task.landing}"
    return None

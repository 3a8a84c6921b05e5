"""A race: the first entry whose checks pass is kept, and the rest are cancelled."""

from typing import NamedTuple

from deputize.policy.rights import Role
from deputize.storage.reader import Reader
from deputize.tasks.model import Status, Task


class RaceResult(NamedTuple):
    winner: str | None
    losers: list[str]


def result(task: Task, reader: Reader) -> RaceResult | None:
    """Give the result of the race that this task is in, if its latest move has decided it."""
    if task.race != "running" or not task.status.is_terminal:
        return None
    rows = reader.members(task.group_id) if task.group_id else [task]
    entries = [reader.require(row.task_id) for row in rows if row.race == "running"]
    passed = sorted(
        filter(_has_passed, entries), key=lambda entry: (not entry.changed_files, entry.updated_at)
    )
    winner = passed[0] if passed else None
    # Giving up is the quickest way to pass checks that passed already, so that wins only in the end.
    has_won = winner and (
        winner.changed_files
        or Role.named(winner.role).is_read_only
        or all(each.status.is_terminal for each in entries)
    )
    if not has_won and not all(each.is_settled for each in entries):
        return None
    return RaceResult(
        winner.task_id if winner else None, [each.task_id for each in entries if each is not winner]
    )


def _has_passed(task: Task) -> bool:
    is_accepted = task.status is Status.COMPLETED and task.is_settled
    return (
        is_accepted
        and bool(task.checks)
        and all(each.status == "passed" and not each.stale for each in task.checks)
    )

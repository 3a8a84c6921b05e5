"""A race: the first entry whose checks pass is kept, and the rest are cancelled."""

from collections.abc import Mapping

from deputize.policy.rights import Role
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Ending, Status, Task
from deputize.tasks.run import Run
from deputize.tasks.store import Store


def referee(task: Task, store: Store, ledger: Ledger, runs: Mapping[str, Run]) -> None:
    if task.race != "running" or not task.status.is_terminal:
        return
    rows = store.members(task.group_id) if task.group_id else [task]
    entries = [store.require(row.task_id) for row in rows if row.race == "running"]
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
    if has_won or all(each.is_settled for each in entries):
        losers = [each.task_id for each in entries if each is not winner]
        live = [runs[task_id] for task_id in losers if task_id in runs and not runs[task_id].ended.done()]
        at_rest = sorted(
            set(losers) - {run.task_id for run in live if not store.status(run.task_id).is_terminal}
        )
        ledger.decide_race(winner.task_id if winner else None, losers, at_rest)
        for run in live:
            run.halt(Ending(Status.CANCELLED))


def _has_passed(task: Task) -> bool:
    is_accepted = task.status is Status.COMPLETED and task.is_settled
    return is_accepted and bool(task.checks) and all(check.status == "passed" for check in task.checks)

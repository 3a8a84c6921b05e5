"""A race: the first entry whose checks pass is kept, and the rest are cancelled."""

from collections.abc import Mapping

from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Ending, Status, Task
from deputize.tasks.run import Run
from deputize.tasks.store import Store


def referee(task: Task, store: Store, ledger: Ledger, runs: Mapping[str, Run]) -> None:
    has_passed = bool(task.checks) and all(check.status == "passed" for check in task.checks)
    if task.race != "running" or not (task.status is Status.COMPLETED and task.is_settled and has_passed):
        return
    rivals = store.members(task.group_id) if task.group_id else []
    losers = [row.task_id for row in rivals if row.race == "running" and row.task_id != task.task_id]
    live = [runs[task_id] for task_id in losers if task_id in runs and not runs[task_id].ended.done()]
    ledger.decide_race(task.task_id, losers, at_rest=sorted(set(losers) - {run.task_id for run in live}))
    for run in live:
        run.halt(Ending(Status.CANCELLED))

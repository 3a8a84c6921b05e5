"""Says what a coordinator should do now about a task or a group: the `next` of its reply."""

from collections.abc import Sequence

from deputize.records import local_time
from deputize.system.settings import Settings
from deputize.tasks.cards import Stage
from deputize.tasks.model import AT_WORK, BlockedReason, Landing, Status, Task, TaskAction, TaskRow
from deputize.text import name_some


def tools_to_call(task: TaskRow) -> list[str]:
    if task.review_pending:
        return ["coordinator_review_contested_result"]
    if task.status is Status.NEEDS_CONFIRMATION:
        return ["task_approve", "task_cancel"]
    if task.blocked_reason in (BlockedReason.OVER_BUDGET, BlockedReason.DEPENDENCY_FAILED):
        return ["task_message", "task_cancel"]
    return ["coordinator_answer_question", "task_cancel"] if task.needs_attention else ["task_watch"]


def next_step(task: Task, settings: Settings, after_seq: int | None = None) -> str:
    which = f"with taskId={task.task_id}"
    call = f"{tools_to_call(task)[0]} {which}"
    match task.status:
        case _ if task.review_pending:
            return f"Its result is contested: check the work, then call {call} to accept or discard it."
        case _ if task.blocked_reason is BlockedReason.OVER_BUDGET:
            return f"Call {call} and a larger budget to go on, if the user agrees; or task_cancel."
        case _ if task.blocked_reason is BlockedReason.DEPENDENCY_FAILED:
            return "Resume the task that it waits for with task_message, and it goes on by itself."
        case _ if task.stage is Stage.TODO:
            return f"Call task_execute {which} to start it."
        case _ if task.stage is Stage.VERIFIED:
            return "Tell the user."
        case Status.COMPLETED if task.stage:
            return f"Check the work, then call task_verify {which}, or task_resume."
        case Status.BLOCKED | Status.FAILED | Status.CANCELLED if task.stage:
            return f"Call task_resume {which}, or task_complete if it is done."
        case _ if TaskAction.REDO in task.actions:
            return f"Call task_message {which} to have it redone on the current tree."
        case Status.COMPLETED if task.review_of:
            return f"Send any finding that matters to the author: task_message with taskId={task.review_of}."
        case Status.COMPLETED if task.branch:
            return f"Tell the user that its work is on the branch {task.branch}."
        case _ if task.race == "lost" and task.is_settled:
            return "It lost its race, so leave its work unapplied."
        case Status.COMPLETED if task.landing is Landing.UNAPPLIED and any(c.stale for c in task.checks):
            return (
                f"Its checks are stale: have them run again with task_message {which}, or force task_apply."
            )
        case Status.COMPLETED if task.landing is Landing.UNAPPLIED and TaskAction.APPLY in task.actions:
            return f"Call task_apply {which} to bring the work in, if what task_diff shows is right."
        case _ if task.is_settled and task.landing in (Landing.UNDONE, Landing.DISCARDED):
            return "Tell the user that its changes are not in their directory."
        case Status.PENDING:
            return f"Nothing: it starts at {local_time(task.due_at or '')}."
        case Status.COMPLETED:
            return "Check the work before relying on it, then tell the user."
        case Status.FAILED:
            return (
                f"Deal with the cause in `error`, then call task_message {which} to go on; or tell the user."
            )
        case Status.CANCELLED if not task.changed_files:
            return "Tell the user that it is cancelled, with no change to a file seen."
        case Status.CANCELLED:
            return f"Edits it had made stay: task_diff {which} shows them, and task_undo takes them out."
        case Status.NEEDS_CONFIRMATION if settings.approver == "person":
            return (
                f"Only the user may approve: ask them to, in the window or with `deputize tasks approve "
                f"{task.task_id}`, then call task_watch; or refuse it with task_approve and approve=false."
            )
        case Status.NEEDS_CONFIRMATION:
            return f"Call {call} (approve=false refuses), or leave it to the user and call task_watch."
        case Status.WAITING_FOR_HUMAN:
            return f"Call {call}, asking the user first if only they can know."
        case Status.BLOCKED:
            return f"Call {call} to resume it with instructions, or task_cancel."
    return f"Call {call}{f' and afterSeq={after_seq}' if after_seq else ''} to wait for the result."


def next_for_group(
    group_id: str | None, tasks: Sequence[Task], settings: Settings, after_seq: int | None = None
) -> str:
    if group_id is None:
        return next_step(tasks[0], settings)
    watch = f"task_watch with groupId={group_id}{f' and afterSeq={after_seq}' if after_seq else ''}"
    is_at_work = any(task.status in AT_WORK for task in tasks)
    # While a race is open, an entry whose checks failed is merely behind.
    waiting = [t for t in tasks if t.needs_attention and not (t.race and is_at_work and t.review_pending)]
    if winner := next((task for task in tasks if task.race == "won"), None):
        return next_step(winner, settings)
    if waiting:
        waiting.sort(key=lambda task: task.blocked_reason is BlockedReason.DEPENDENCY_FAILED)
        step = next_step(waiting[0], settings).removesuffix(".")
        is_all = len(waiting) == 1 and not is_at_work
        return f"Task {waiting[0].task_id}: {step}{'' if is_all else f'; then call {watch} for the rest'}."
    if not all(task.is_settled for task in tasks):
        return f"Call {watch} to wait for the rest."
    if all(task.race == "lost" for task in tasks):
        return "No entry's checks passed, so there is no winner: tell the user, or delegate again."
    completed = [task for task in tasks if task.status is Status.COMPLETED]
    steps = ["Check the work before relying on it"] if completed else ["No task completed"]
    unapplied = [t for t in completed if t.landing is Landing.UNAPPLIED and t.changed_files and not t.branch]
    built_on = {name for task in unapplied for name in task.depends_on or ()}
    if reviewed := [task.review_of for task in completed if task.review_of]:
        steps.append(f"send findings that matter back with task_message ({name_some(reviewed)})")
    if built_on:
        last = name_some([task.task_id for task in unapplied if task.task_id not in built_on])
        steps.append(f"call task_apply for {last}, which also lands the work that it builds on")
    elif unapplied:
        steps.append("call task_apply for each unapplied task that you want")
    if completed and len(completed) < len(tasks):
        steps.append(f"deal with the {len(tasks) - len(completed)} that did not complete")
    return f"{'; '.join(steps)}; then tell the user."

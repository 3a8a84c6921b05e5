"""The `changes` set: see what a task changed, bring it into the user's directory, or take it out again."""

from typing import Any

from pydantic import Field

from deputize.checkout.diffs import by_file
from deputize.checkout.records import Operation
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import OVERWRITES, READS, Call, OneTask, Reply, Report, Tool
from deputize.server.tools.next_steps import next_step
from deputize.server.tools.views import RESULT_CHARACTERS, Json, cut_lists
from deputize.system.keys import mask_keys
from deputize.tasks.model import AT_WORK, Task, TaskAction

_THE_REST = "task_diff with statOnly=true for changed files, task_get with listOffset=0 for others"
_UNTOUCHED = "Nothing was changed, because of the conflicts."


def _task(call: Call, given: OneTask) -> Task:
    """Find the task. A planned one belongs to its directory, and any other to its coordinator."""
    task = call.service.reader.task(given.task_id)
    if task and not call.service.reader.options(task.task_id).plan:
        task = call.service.coordinators.task_for(call.caller.coordinator, task.task_id)
    if task is None:
        raise DeputizeError(f"taskId: there is no task {given.task_id!r} of yours.", "Call task_list.")
    return task


class Diff(OneTask):
    paths: list[str] = Field([], max_length=1000)
    stat_only: bool = False
    offset: int = Field(0, ge=0)


class Page(Record):
    task_id: str
    diff: str
    next_offset: int | None = None


def _statistics(diff: str) -> str:
    hunks = ((path, part.partition("\n@@")[2]) for path, part in by_file(diff))
    return "".join("{} +{} -{}\n".format(path, text.count("\n+"), text.count("\n-")) for path, text in hunks)


async def task_diff(call: Call, given: Diff) -> Reply:
    task = _task(call, given)
    whole = mask_keys(await call.service.changes.diff(task, given.paths))  # Before a page cuts one in two.
    whole = _statistics(whole) if given.stat_only else whole
    end = given.offset + RESULT_CHARACTERS
    end = whole.rfind("\n", given.offset, end) + 1 or end
    page = Page(
        task_id=task.task_id, diff=whole[given.offset : end], next_offset=end if end < len(whole) else None
    )
    rest = f"Call task_diff with offset={end} for the rest."
    notes = [*(task.tracking_gaps or ([] if whole else ["No changes."]))]
    if task.status in AT_WORK:
        notes = ["It is still at work, so this is its work so far."]
    return Reply(page, rest if page.next_offset else next_step(task, call.settings), notes)


def _moved(task: Task, operation: Operation, **facts: object) -> Json:
    """Return what an apply or undo did, with long lists cut. After a conflict it moved no file."""
    usual = {"taskId": task.task_id, "cwd": task.cwd, "landing": task.landing, "files": list(operation.files)}
    return cut_lists(
        usual | {"conflicts": [each.to_json() for each in operation.conflicts]} | facts, _THE_REST
    )


class Apply(OneTask):
    force: bool = Field(False, description="Even if unchecked, stale or discarded.")
    paths: list[str] = Field([], max_length=1000, description="Only these.")
    commit: str | None = Field(None, description="A message: also commit the work alone.")
    branch: str | None = Field(None, description="Instead, commit it to this new branch.")


class Applied(Report):
    task_id: str
    applied: bool
    conflicts: list[Json]
    files: list[str]


async def task_apply(call: Call, given: Apply) -> Reply:
    task = await call.service.changes.apply(
        _task(call, given),
        force=given.force,
        paths=given.paths,
        commit=given.commit,
        branch=given.branch or None,
    )
    done = task.operation or Operation()
    left_out = {"artifactFiles": list(done.not_applied)} if done.not_applied else {}
    made = {"commit": done.commit, "branch": given.branch or None} if done.commit else {}
    applied = Applied.model_validate(_moved(task, done, applied=not done.conflicts, **left_out, **made))
    if done.conflicts:
        redo = (
            f"Call task_message with taskId={task.task_id} to have it redone "
            "on the current tree, then task_apply."
        )
        step = redo if TaskAction.REDO in task.actions else "Ask the user how to settle the conflicts."
        return Reply(applied, step, [_UNTOUCHED])
    notes = ["artifactFiles were left out: git ignores them, or a check wrote them."] if left_out else []
    step = "Tell the user that the work is in their directory, uncommitted; task_undo takes it out again."
    if done.commit and given.branch:
        step = f"Tell the user that the work is on the new branch {given.branch}. Their files are unchanged."
    elif done.commit:
        step = "Tell the user that the work is in their directory, and committed. Nothing was pushed."
    elif done.is_partial:
        step = "Call task_apply for the other files, or task_undo to discard those."
    return Reply(applied, step, [*notes, *task.apply_notes])


class Undone(Report):
    task_id: str
    undone: bool
    conflicts: list[Json]
    files: list[str]
    left_alone: list[str]


async def task_undo(call: Call, given: OneTask) -> Reply:
    task = await call.service.changes.undo(_task(call, given))
    done = task.operation or Operation()
    uncertain = {"uncertainFiles": list(done.uncertain)} if done.uncertain else {}
    facts = _moved(task, done, undone=not done.conflicts, leftAlone=list(done.left_alone), **uncertain)
    if done.conflicts:
        step = "Read its changes with task_diff and take them out by hand, or ask the user."
        return Reply(Undone.model_validate(facts), step, [_UNTOUCHED])
    notes = {
        "Its unapplied work is discarded. The user's directory was not changed.": done.is_discard,
        "Nothing of its work was left to take out.": not (done.files or done.is_discard or done.left_alone),
        "leftAlone have changes that stay: not known to be the worker's, or not restorable.": done.left_alone,
        "uncertainFiles changed while a script ran, so they may have held the user's edits too.": uncertain,
    }
    said = [*(note for note, applies in notes.items() if applies), *(task.tracking_gaps or ())]
    return Reply(Undone.model_validate(facts), "Tell the user; task_apply reverses this.", said)


TOOLS: list[Tool[Any]] = [
    Tool("task_diff", "What a task changed.", Diff, Page, READS, task_diff),
    Tool(
        "task_apply",
        "Bring a worktree's changes into the user's directory, all or nothing. Also reverses task_undo.",
        Apply,
        Applied,
        OVERWRITES,
        task_apply,
    ),
    Tool(
        "task_undo",
        "Take a task's changes out, keeping later edits. Discards unapplied ones.",
        OneTask,
        Undone,
        OVERWRITES,
        task_undo,
    ),
]

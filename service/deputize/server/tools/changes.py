"""The `changes` set: see what a task changed, bring it into the user's directory, or take it out again."""

from typing import Any

from pydantic import Field

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.repos.diffs import by_file
from deputize.server.tools.base import OVERWRITES, READS, Call, OneTask, Reply, Report, Tool
from deputize.server.tools.next_steps import next_step
from deputize.server.tools.views import RESULT_CHARACTERS, Json, cut_lists
from deputize.system.keys import mask_keys
from deputize.tasks import changes
from deputize.tasks.model import AT_WORK, Landing, Task

_THE_REST = "task_diff with statOnly=true for changed files, task_get with listOffset=0 for others"
_UNTOUCHED = "Nothing was changed, because of the conflicts."


def _task(call: Call, given: OneTask) -> Task:
    """A planned task belongs to its directory, and any other to its coordinator."""
    task = call.engine.store.task(given.task_id)
    if task and not call.engine.store.terms(task.task_id).plan:
        task = call.engine.coordinators.task_for(call.caller.coordinator, task.task_id)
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
    whole = mask_keys(await changes.diff(call.engine, task, given.paths))  # Before a page cuts one in two.
    whole = _statistics(whole) if given.stat_only else whole
    end = given.offset + RESULT_CHARACTERS
    end = whole.rfind("\n", given.offset, end) + 1 or end
    page = Page(
        task_id=task.task_id, diff=whole[given.offset : end], next_offset=end if end < len(whole) else None
    )
    rest = f"Call task_diff with offset={end} for the rest."
    notes = [] if whole else ["No changes."]
    if task.status in AT_WORK and not task.isolation:
        notes = ["The changes of the run under way are shown once it ends."]
    return Reply(page, rest if page.next_offset else next_step(task, call.settings), notes)


def _moved(task: Task, **facts: object) -> Json:
    """Return what an apply or undo did, with long lists cut. After a conflict it moved no file."""
    conflicts = [each.to_json() for each in task.conflicts]
    usual = {"taskId": task.task_id, "cwd": task.cwd, "landing": task.landing, "conflicts": conflicts}
    return cut_lists(usual | facts | ({"files": []} if conflicts else {}), _THE_REST)


class Applied(Report):
    task_id: str
    applied: bool
    conflicts: list[Json]
    files: list[str]


async def task_apply(call: Call, given: OneTask) -> Reply:
    task = await changes.apply(call.engine, _task(call, given))
    left_out = {"artifactFiles": list(task.artifact_files)} if task.artifact_files else {}
    facts = _moved(task, applied=not task.conflicts, files=list(task.changed_files), **left_out)
    if task.conflicts:
        redo = (
            f"Call coordinator_answer_question with taskId={task.task_id} to have it redone "
            "on the current tree (or delegate_task with that taskId), then task_apply."
        )
        step = redo if task.can_be_redone else "Ask the user how to settle the conflicts."
        return Reply(Applied.model_validate(facts), step, [_UNTOUCHED])
    notes = ["artifactFiles were left out, as build output or brought along."] if left_out else []
    step = "Tell the user that the work is in their directory, uncommitted; task_undo takes it out again."
    return Reply(Applied.model_validate(facts), step, notes)


class Undone(Report):
    task_id: str
    undone: bool
    conflicts: list[Json]
    files: list[str]
    left_alone: list[str]


async def task_undo(call: Call, given: OneTask) -> Reply:
    task = await changes.undo(call.engine, _task(call, given))
    is_discarded = task.landing is Landing.DISCARDED
    files = [] if is_discarded else list(task.changed_files)
    facts = _moved(task, undone=not task.conflicts, files=files, leftAlone=list(task.unattributed_files))
    if task.conflicts:
        step = "Read its changes with task_diff and take them out by hand, or ask the user."
        return Reply(Undone.model_validate(facts), step, [_UNTOUCHED])
    notes = ["Its unapplied work is discarded."] if is_discarded else []
    if task.unattributed_files:
        notes.append("leftAlone changed meanwhile, and are not known to be the worker's.")
    return Reply(Undone.model_validate(facts), "Tell the user.", notes)


TOOLS: list[Tool[Any]] = [
    Tool("task_diff", "What a task changed.", Diff, Page, READS, task_diff),
    Tool(
        "task_apply",
        "Bring a worktree's changes into the user's directory, all or nothing.",
        OneTask,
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

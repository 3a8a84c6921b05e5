"""The `changes` set: see what a task changed, bring it into the user's directory, or take it out again."""

from typing import Any

from pydantic import Field

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.repos.diffs import by_file
from deputize.repos.records import Conflict
from deputize.server.tools.base import OVERWRITES, READS, Call, OneTask, Reply, Tool
from deputize.server.tools.prose import RESULT_CHARACTERS, next_step
from deputize.system.keys import mask_keys
from deputize.tasks import changes
from deputize.tasks.model import AT_WORK, Landing, Task
from deputize.text import name_some

_FILES_NAMED = 30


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
    step = f"Next: task_diff with offset={end} for the rest." if page.next_offset else next_step(task)
    if task.status in AT_WORK and not task.isolation:
        return Reply(f"{page.diff}The changes of the run under way are shown once it ends.\n{step}", page)
    return Reply(f"{page.diff or 'No changes.'}\n{step}", page)


class Applied(Record):
    task_id: str
    applied: bool
    conflicts: tuple[Conflict, ...]


def _tell_conflicts(task: Task, step: str) -> str:
    lines = [f"- {each.path}: {each.reason}" for each in task.conflicts[:_FILES_NAMED]]
    return "\n".join([f"Nothing was changed. {len(task.conflicts)} in conflict:", *lines, f"Next: {step}"])


async def task_apply(call: Call, given: OneTask) -> Reply:
    task = await changes.apply(call.engine, _task(call, given))
    prose = f"Applied to {task.cwd}, uncommitted: {name_some(task.changed_files, _FILES_NAMED) or 'nothing'}."
    if task.artifact_files:
        prose += f"\n- Left out, as build output or brought along: {name_some(task.artifact_files)}"
    prose += "\nNext: tell the user. task_undo takes it out again."
    if task.conflicts:
        redo = (
            f"call coordinator_answer_question with taskId={task.task_id} to have it redone "
            "on the current tree (or delegate_task, repeating its scope), then task_apply."
        )
        prose = _tell_conflicts(task, redo if task.can_be_redone else "ask the user how to settle them.")
    return Reply(prose, Applied(task_id=task.task_id, applied=not task.conflicts, conflicts=task.conflicts))


class Undone(Record):
    task_id: str
    undone: bool
    conflicts: tuple[Conflict, ...]


async def task_undo(call: Call, given: OneTask) -> Reply:
    task = await changes.undo(call.engine, _task(call, given))
    lines = [
        "Its unapplied work is discarded."
        if task.landing is Landing.DISCARDED
        else f"Taken out: {name_some(task.changed_files, _FILES_NAMED)}."
    ]
    if task.unattributed_files:
        lines.append(f"- Left alone, as not the worker's: {name_some(task.unattributed_files)}")
    prose = "\n".join([*lines, "Next: tell the user."])
    if task.conflicts:
        prose = _tell_conflicts(task, "task_diff shows its changes; take them out by hand, or ask the user.")
    return Reply(prose, Undone(task_id=task.task_id, undone=not task.conflicts, conflicts=task.conflicts))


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

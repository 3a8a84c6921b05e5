"""Getting a task's worktree ready for a run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.policy.rights import Rights
from deputize.repos.copies import UNMERGED
from deputize.repos.worktrees import Worktree, Worktrees
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Landing, Task
from deputize.tasks.run import Run
from deputize.tasks.store import Store
from deputize.tasks.verifying import run_command
from deputize.text import name_some

_FILES_NAMED = 50
_SetUp = Callable[[], Awaitable[None]] | None


def rights_inside(worktree: Worktree, rights: Rights) -> Rights:
    cwd, root = worktree.inside(rights.cwd), worktree.inside(rights.root or rights.cwd)
    return replace(
        rights,
        cwd=cwd,
        root=root if cwd.is_relative_to(root) else Path(worktree.top),
        scope=tuple(map(worktree.inside, rights.scope)),
        # An ignored one exists only in the user's tree.
        context_files=(*rights.context_files, *map(worktree.inside, rights.context_files)),
        original=Path(worktree.origin),
        session=rights.session and worktree.inside(rights.session),
    )


async def prepare(
    run: Run, store: Store, ledger: Ledger, worktrees: Worktrees, environment: Mapping[str, str]
) -> str:
    """Returns what the worker needs to be told."""
    task, worktree = store.require(run.task_id), run.job.worktree
    assert worktree is not None
    workspace = run.job.settings.workspace_of(Path(task.cwd))
    bring, setup = (workspace.bring, workspace.setup) if workspace else (None, None)
    set_up = partial(_set_up, run, setup, worktree, environment) if setup else None
    is_set_aside = (
        task.landing in (Landing.UNDONE, Landing.DISCARDED) and task.changed_files and not task.worktree
    )
    with run.waiting_for_us():
        if is_set_aside or (task.conflicts and task.landing is not Landing.APPLIED):
            run.progressed("Moving its work onto the current tree.")
            news = await _refresh(task, worktrees, bring, set_up)
        else:
            if not task.worktree:
                run.progressed("Making its worktree.")
                await _clear_away_the_last_copy(task, store, ledger, worktrees)
            news = await _ensure(task, ledger, worktrees, bring, set_up)
    ledger.note_worktree(task.task_id, str(run.job.rights.cwd))
    ledger.note_work(task.task_id, landing=task.landing or Landing.UNAPPLIED, conflicts=None)
    where = (
        f"You work in {worktree.top}, a private copy of {worktree.origin}. Read any path under the original "
        "as the same path in the copy, and change only the copy."
    )
    return " ".join([where, *news])


async def _refresh(task: Task, worktrees: Worktrees, bring: list[str] | None, set_up: _SetUp) -> list[str]:
    unmerged = await asyncio.to_thread(worktrees.refresh, task.task_id, bring)
    if set_up and not task.worktree:
        await set_up()
    news = ["The copy has been brought up to date with the user's later edits; keep those."]
    if unmerged:
        news.append(
            f"Resolve the conflicts in {name_some(unmerged, _FILES_NAMED)}. "
            f"Each has conflict markers, or your version beside it as NAME{UNMERGED}, to delete."
        )
    return news


async def _clear_away_the_last_copy(task: Task, store: Store, ledger: Ledger, worktrees: Worktrees) -> None:
    if task.landing is Landing.APPLIED:  # The new copy will know nothing of that work.
        latest = await asyncio.to_thread(worktrees.diff, task.task_id)
        earlier = store.applied_diff(task.task_id).removesuffix(latest)
        ledger.note_work(task.task_id, applied_diff=earlier + latest)
    await asyncio.to_thread(worktrees.remove, task.task_id)  # One whose set-up was cut off.


async def _ensure(
    task: Task, ledger: Ledger, worktrees: Worktrees, bring: list[str] | None, set_up: _SetUp
) -> list[str]:
    if not await asyncio.to_thread(worktrees.ensure, task.task_id, Path(task.cwd), bring):
        return []
    if set_up:
        ledger.note_worktree(task.task_id, None)
        await set_up()
        await asyncio.to_thread(worktrees.settle, task.task_id)
    if task.landing is Landing.APPLIED:
        return ["It is a new copy of the user's tree, which includes your earlier work."]
    return []


async def _set_up(run: Run, command: str, worktree: Worktree, environment: Mapping[str, str]) -> None:
    """It is the user's own, so the policy has no say."""
    run.progressed(f"Setting it up: {command}")
    if (check := await run_command(run, command, worktree.environment(environment))).status != "passed":
        raise DeputizeError(
            f"The workspace's set-up command failed with exit code {check.exit_code}.",
            f"Correct `setup` in config.toml. Its output ended:\n{check.output}",
        )

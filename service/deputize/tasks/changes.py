"""A task's changes to files: showing them, bringing them into the user's tree, and taking them out."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from deputize.errors import DeputizeError
from deputize.policy.rights import Role
from deputize.repos.diffs import by_file
from deputize.repos.names import chooser
from deputize.repos.records import Conflict
from deputize.tasks import decisions
from deputize.tasks.engine import Engine
from deputize.tasks.evidence import diff_of, misconduct_of
from deputize.tasks.model import BlockedReason, Landing, Task
from deputize.tasks.outfitter import Environment

log = logging.getLogger(__name__)

REDO = "Your changes conflict with edits that the user has made since. Redo them on the current tree."


async def diff(engine: Engine, task: Task, paths: Sequence[str] = ()) -> str:
    if not task.isolation:
        return await asyncio.to_thread(diff_of, engine.snapshots, engine.store.evidence(task.task_id), paths)
    is_chosen = chooser(paths)
    earlier = [
        part
        for path, part in by_file(engine.store.applied_diff(task.task_id))
        if not paths or is_chosen(path)
    ]
    latest = await asyncio.to_thread(engine.worktrees.diff, task.task_id, paths) if task.landing else ""
    return "".join([*earlier, latest])


def with_every_run(engine: Engine, task: Task) -> Task:
    """A new brief starts the lists of files afresh, but an undo takes all that the task ever changed."""
    if task.isolation:
        return task
    runs = engine.store.evidence(task.task_id)
    changed = {*task.changed_files, *(path for run in runs for path in run.changed)}
    others = {*task.unattributed_files, *(path for run in runs for path in run.unattributed)}
    return task.model_copy(
        update={"changed_files": tuple(sorted(changed)), "unattributed_files": tuple(sorted(others))}
    )


async def apply(engine: Engine, task: Task) -> Task:
    """It has happened unless the task that is returned has conflicts."""
    if not task.isolation:
        raise DeputizeError(f"Task {task.task_id} ran in place, so there is nothing to apply.")
    if task.review_pending:
        raise DeputizeError(f"Its result is contested: {task.review_pending.reason}", "Review it first.")
    if task.blocked_reason is BlockedReason.DISCARDED:
        raise DeputizeError("Its result was discarded.", "Resume it with new instructions first.")
    if doubts := misconduct_of(task, engine.store.evidence(task.task_id)):
        raise DeputizeError(
            f"No review has accepted this: {' '.join(doubts)}", "Resume it, and review its result."
        )

    async def applying() -> None:
        if task.landing is None:
            raise DeputizeError(f"Task {task.task_id} has done no work; it is {task.status}.")
        await _land(engine, task, Landing.APPLIED, partial(engine.landings.apply, task.task_id))

    applied = await _holding(engine, task, applying)
    if applied.race == "won" and applied.group_id and not applied.conflicts:
        for rival in engine.store.members(applied.group_id):
            if (
                rival.race == "lost"
                and rival.landing is Landing.UNAPPLIED
                and engine.is_at_rest(rival.task_id)
            ):
                await undo(engine, engine.store.require(rival.task_id))
    return applied


async def undo(engine: Engine, task: Task, *, also_unattributed: bool = False) -> Task:
    """Work that was never applied is discarded. It can still be read and applied."""

    async def undoing() -> None:
        if not task.isolation:
            runs = [
                (each.before, each.after, (*each.changed, *(each.unattributed if also_unattributed else ())))
                for each in engine.store.evidence(task.task_id)
                if each.before and each.after
            ]
            if not any(paths for *_, paths in runs):
                raise DeputizeError(
                    f"Task {task.task_id} is not known to have changed a file.", "There is nothing to undo."
                )
            await _land(
                engine, task, Landing.UNDONE, partial(engine.landings.undo_in_place, task.task_id, runs)
            )
        elif (last := await asyncio.to_thread(engine.landings.last, task.task_id)) and last[0] == "applied":
            await _land(engine, task, Landing.UNDONE, partial(engine.landings.undo_applied, task.task_id))
        elif task.landing is Landing.UNAPPLIED:
            engine.ledger.end_landing(task.task_id, Landing.DISCARDED)
            await remove_worktree(engine, task.task_id)
        elif not task.landing:
            raise DeputizeError(f"Task {task.task_id} has done no work.", "There is nothing to undo.")
        elif task.conflicts:  # Those of an apply, which must not pass for this undo's.
            engine.ledger.end_landing(task.task_id, task.landing)

    return with_every_run(engine, await _holding(engine, task, undoing))


def redo(engine: Engine, task: Task, callers: Environment) -> Task:
    if not task.can_be_redone:
        raise DeputizeError(
            f"Task {task.task_id} has no conflict that its worker could resolve.", "Apply it first."
        )
    return decisions.instruct(engine, task, REDO, callers)


def recover(engine: Engine) -> None:
    """The files tell whether a landing that a crash cut off took effect."""
    engine.landings.recover()
    for task_id, earlier in engine.store.landings_under_way().items():
        try:
            last = engine.landings.last(task_id)
            engine.ledger.end_landing(task_id, Landing(last[0]) if last and last[1] != earlier else None)
        except DeputizeError as error:
            log.warning("Task %s: %s", task_id, error)


async def clear_worktrees(engine: Engine) -> None:
    """Only those that hold no work."""

    async def clear(task: Task) -> None:
        if (
            task.worktree
            and task.landing is Landing.UNAPPLIED
            and task.artifact_files
            and not Role.named(task.role).is_read_only
        ):
            return  # What only looks like build output may be its work.
        # With no worktree on record, its set-up was cut off.
        is_wanted = task.worktree and task.landing is not Landing.DISCARDED
        if not (is_wanted and await asyncio.to_thread(engine.worktrees.has_unapplied, task.task_id)):
            await remove_worktree(engine, task.task_id)

    for task_id in await asyncio.to_thread(engine.worktrees.with_a_copy):
        if (task := engine.store.task(task_id)) and task.is_settled and engine.is_at_rest(task_id):
            await _holding(engine, task, partial(clear, task))


async def remove_worktree(engine: Engine, task_id: str) -> None:
    try:
        await asyncio.to_thread(engine.worktrees.remove, task_id)
        engine.ledger.note_worktree(task_id, None)
    except DeputizeError as error:  # It is tried again later.
        log.warning("Task %s: %s", task_id, error)


async def _holding(engine: Engine, task: Task, work: Callable[[], Awaitable[None]]) -> Task:
    """No run starts meanwhile, and a caller that goes away stops nothing halfway."""
    if not engine.is_at_rest(task.task_id):
        state = "being applied or undone" if task.task_id in engine.held else "still at work"
        raise DeputizeError(f"Task {task.task_id} is {state}.", "Wait for it, or cancel it.")

    def let_go(_: object) -> None:
        del engine.held[task.task_id]
        engine.start_what_can()

    job = engine.held[task.task_id] = asyncio.ensure_future(work())
    job.add_done_callback(let_go)
    await asyncio.shield(job)
    return engine.store.require(task.task_id)


async def _land(engine: Engine, task: Task, outcome: Landing, move: Callable[[], list[Conflict]]) -> None:
    last = await asyncio.to_thread(engine.landings.last, task.task_id)
    engine.ledger.begin_landing(task.task_id, last[1] if last else "")
    try:
        conflicts = await asyncio.to_thread(move)
    except DeputizeError:
        engine.ledger.end_landing(task.task_id, None)
        raise
    engine.ledger.end_landing(task.task_id, None if conflicts else outcome, conflicts)
    if task.worktree and not conflicts:
        await remove_worktree(engine, task.task_id)

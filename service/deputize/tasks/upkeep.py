"""Keeping what is stored from growing without bound."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from deputize.errors import DeputizeError
from deputize.records import as_text
from deputize.tasks.changes import clear_worktrees
from deputize.tasks.database import explained
from deputize.tasks.engine import Engine

log = logging.getLogger(__name__)

_FIRST_SECONDS, _EVERY_SECONDS = 60, 3600
_TASKS_WITH_SNAPSHOTS = 300
_PRUNED_AT_ONCE = 100


async def keep_tidy(engine: Engine) -> None:
    await asyncio.sleep(_FIRST_SECONDS)
    while True:
        try:
            with explained(engine.home.database):
                await tidy(engine)
        except DeputizeError as error:
            log.warning("Old data was not removed: %s", error)
        await asyncio.sleep(_EVERY_SECONDS)


async def tidy(engine: Engine) -> None:
    await clear_worktrees(engine)
    await _prune_history(engine)
    kept = engine.store.evidence_worth_keeping(_TASKS_WITH_SNAPSHOTS)
    snapshots = [snapshot for each in kept for snapshot in (each.before, each.after) if snapshot]
    await asyncio.to_thread(engine.snapshots.prune, snapshots)


async def _prune_history(engine: Engine) -> None:
    """In small steps, so that calls are answered meanwhile."""
    if days := engine.settings.read().keep_history_days:
        before = as_text(datetime.now(UTC) - timedelta(days))
        while old := [
            each for each in engine.store.done_with(before, _PRUNED_AT_ONCE) if each not in engine.held
        ]:
            engine.ledger.delete(old)
            await asyncio.to_thread(_forget_files, engine, old)
        engine.ledger.delete_leftovers()


def _forget_files(engine: Engine, task_ids: list[str]) -> None:
    for task_id in task_ids:
        engine.landings.forget(task_id)
        engine.worktrees.forget(task_id)

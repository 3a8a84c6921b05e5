"""Keeping what is stored from growing without bound."""

import asyncio
import logging

from deputize.errors import DeputizeError
from deputize.tasks.changes import clear_worktrees
from deputize.tasks.engine import Engine

log = logging.getLogger(__name__)

_FIRST_SECONDS, _EVERY_SECONDS = 60, 3600
_TASKS_WITH_SNAPSHOTS = 300


async def keep_tidy(engine: Engine) -> None:
    await asyncio.sleep(_FIRST_SECONDS)
    while True:
        try:
            await tidy(engine)
        except DeputizeError as error:
            log.warning("Old data was not removed: %s", error)
        await asyncio.sleep(_EVERY_SECONDS)


async def tidy(engine: Engine) -> None:
    await clear_worktrees(engine)
    kept = engine.store.evidence_worth_keeping(_TASKS_WITH_SNAPSHOTS)
    snapshots = [snapshot for each in kept for snapshot in (each.before, each.after) if snapshot]
    await asyncio.to_thread(engine.snapshots.prune, snapshots)

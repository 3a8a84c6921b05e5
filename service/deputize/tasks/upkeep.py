"""Keeping what is stored from growing without bound. Unapplied work is never taken."""

import asyncio
import logging
import shutil
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from deputize.agents.leftovers import remove_leftovers
from deputize.checkout import cleanup
from deputize.checkout.checkouts import Checkouts
from deputize.checkout.records import Freed
from deputize.errors import DeputizeError
from deputize.launch.placeholders import remove_left_placeholders
from deputize.records import as_text
from deputize.runs.temporary import remove_abandoned
from deputize.storage.database import explained
from deputize.system.home import Home
from deputize.system.settings import SettingsFile
from deputize.tasks.changes import Changes
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.queries import Cleaning
from deputize.tasks.queue import Queue

log = logging.getLogger(__name__)

_FIRST_SECONDS, _EVERY_SECONDS = 60, 3600
_PRUNED_AT_ONCE = 100


class Upkeep:
    def __init__(
        self,
        lifecycle: Lifecycle,
        queue: Queue,
        changes: Changes,
        checkouts: Checkouts,
        home: Home,
        settings: SettingsFile,
    ) -> None:
        self._reader, self._writer, self._queue, self._changes = (
            lifecycle.reader,
            lifecycle.writer,
            queue,
            changes,
        )
        self._checkouts, self._call, self._home, self._settings = (
            checkouts,
            checkouts.threads.run,
            home,
            settings,
        )

    def clear_scratch(self) -> None:
        """Remove the folders that runs left, and nothing else: release 0.1.0 let tasks work in here."""
        for folder in self._home.runs_dir.glob("tmp*"):
            shutil.rmtree(folder, ignore_errors=True)
        remove_left_placeholders(self._home.runs_dir)
        remove_abandoned()

    async def keep_tidy(self) -> None:
        await asyncio.sleep(_FIRST_SECONDS)
        while True:
            try:
                with explained(self._home.database):
                    await self.clean()
            except DeputizeError as error:
                log.warning("Old data was not removed: %s", error)
            await asyncio.sleep(_EVERY_SECONDS)

    async def clean(self, *, is_asked_for: bool = False, dry_run: bool = False) -> Cleaning:
        """Remove worktrees that hold no work, old history, and checkpoints that are past their time."""
        freed, kept = [], []
        for task_id, _ in await self._call(self._checkouts.worktree_records):
            task = self._reader.task(task_id)
            if not self._checkouts.folder_of(task_id).exists() or not task:
                continue
            is_idle = (
                task.is_settled and self._queue.is_at_rest(task_id) and not self._changes.is_in_use(task_id)
            )
            size, holds_work = await self._call(cleanup.examine_worktree, self._checkouts, task_id)
            if holds_work or not is_idle:
                why = "holds unapplied work" if holds_work else "is in use"
                kept.append(Freed(what=f"The worktree of task {task_id}, which {why}", size=size))
            elif self._queue.is_at_rest(task_id):
                freed.append(Freed(what=f"The worktree of task {task_id}, which holds no work", size=size))
                if not dry_run:
                    await self._changes.holding(task, partial(self._changes.remove_worktree, task_id))
        if not dry_run:
            await self._prune_history()
            self._prune_images()
        freed += await self._prune_conversations(is_asked_for=is_asked_for, dry_run=dry_run)
        unfinished = {task.task_id for task in self._reader.unfinished_or_unapplied() if not task.is_settled}

        def trim() -> list[Freed] | None:  # A live run has checkpoints that only its memory names.
            if self._queue.live and not dry_run:
                return None
            return cleanup.trim_store(self._checkouts, unfinished, is_asked_for=is_asked_for, dry_run=dry_run)

        trimmed = await self._checkouts.threads.run_alone(trim)
        return Cleaning(freed=[*freed, *(trimmed or ())], kept=kept, was_busy=trimmed is None)

    async def _prune_conversations(self, *, is_asked_for: bool, dry_run: bool) -> list[Freed]:
        """Delete workers' conversations as old as the checkpoints that go, unless a task may need one."""
        days = cleanup.REVERSIBLE_DAYS if is_asked_for else cleanup.MOST_DAYS
        runs = (
            run for task in self._reader.unfinished_or_unapplied() for run in self._reader.runs(task.task_id)
        )
        needed = {run.conversation for run in runs if run.conversation}
        before = time.time() - days * cleanup.DAY_SECONDS
        size = await self._call(remove_leftovers, self._home.agent_state_dir, before, needed, dry_run=dry_run)
        return [Freed(what=f"Workers' conversations of over {days} days ago", size=size)] if size else []

    def _prune_images(self) -> None:
        if images := list(self._home.images_dir.glob("*")):
            for unused in set(images) - set(map(Path, self._reader.images_in_use())):
                unused.unlink(missing_ok=True)

    async def _prune_history(self) -> None:
        """Delete old tasks in small steps, so that calls are answered meanwhile."""
        if not (days := self._settings.read().keep_history_days):
            return
        before, reversible = (
            as_text(datetime.now(UTC) - timedelta(days)),
            await self._call(cleanup.reversible_tasks, self._checkouts),
        )
        while old := self._reader.done_with(before, _PRUNED_AT_ONCE, but={*reversible, *self._queue.held}):
            with self._writer.transaction(None):
                self._writer.delete(old)
            for task_id in old:
                await self._call(self._checkouts.forget, task_id)
        with self._writer.transaction(None):
            self._writer.delete_leftovers()

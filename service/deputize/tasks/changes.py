"""A task's changes to files: showing them, bringing them into the user's tree, and taking them out."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.landing import commit_work
from deputize.checkout.records import Landing, Operation
from deputize.checkout.work import Summary
from deputize.errors import DeputizeError
from deputize.policy.secret_files import secret_values
from deputize.system.keys import mask_keys
from deputize.system.redaction import Redactor
from deputize.system.settings import SettingsFile
from deputize.tasks import dependencies
from deputize.tasks.decide import misconduct, needs_force
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import NEEDS_FORCE, Task, TaskRow
from deputize.tasks.queue import Queue

log = logging.getLogger(__name__)

_T = TypeVar("_T")


class Changes:
    def __init__(
        self, lifecycle: Lifecycle, queue: Queue, checkouts: Checkouts, settings: SettingsFile
    ) -> None:
        self._lifecycle, self._reader, self._queue = lifecycle, lifecycle.reader, queue
        self._checkouts, self._call = checkouts, checkouts.threads.run
        self._settings = settings

    async def diff(self, task: Task, paths: Sequence[str] = ()) -> str:
        diff = await self._call(self._checkouts.diff, task.task_id, paths)
        if task.changed_files and not diff and not await self._call(self._checkouts.knows, task.task_id):
            raise DeputizeError(
                "This task's checkpoints are no longer kept.",
                "Compare the files yourself, for example with git.",
            )
        return Redactor({}).learn(await asyncio.to_thread(secret_values, Path(task.cwd)))(diff)

    async def up_to_date(self, task: Task) -> Task:
        """Look at the files again, where an edit since the run would make the task's record untrue."""
        has_checks_at_stake = (
            task.checks and not task.isolation and task.changed_files and task.landing is not Landing.UNDONE
        )
        if (task.worktree or has_checks_at_stake) and self._queue.is_at_rest(task.task_id):
            try:
                files = await self._call(self._checkouts.summary, task.task_id)
            except DeputizeError as error:
                log.warning("Task %s: %s", task.task_id, error)
                return task
            if self._reader.task(task.task_id) and self._queue.is_at_rest(task.task_id):
                with self._lifecycle.noting(task.task_id):
                    self._lifecycle.show_files(task.task_id, files)
                return self._reader.require(task.task_id).model_copy(update={"prompt": task.prompt})
        return task

    def with_every_run(self, task: Task) -> Task:
        """Add the files of earlier briefs to the lists, since an undo takes all that a task changed."""
        if task.isolation:
            return task
        runs = [run.evidence for run in self._reader.runs(task.task_id)]
        changed = {*task.changed_files, *(path for run in runs for path in run.changed)}
        others = {*task.unattributed_files, *(path for run in runs for path in run.unattributed)}
        return task.model_copy(
            update={"changed_files": tuple(sorted(changed)), "unattributed_files": tuple(sorted(others))}
        )

    async def apply(
        self,
        task: Task,
        *,
        force: bool = False,
        paths: Sequence[str] = (),
        commit: str | None = None,
        branch: str | None = None,
    ) -> Task:
        """Return the task with the `operation`, which has taken effect unless it has conflicts."""
        task_id, is_committed = task.task_id, commit is not None or branch is not None
        if commit is not None and (not commit.strip() or "\0" in commit):
            raise DeputizeError("commit must be the text of a commit message.")
        paths = [_from_its_folder(task, path) for path in paths]
        sources = [each.task_id for each in self._sources(task)]

        async def applying() -> Operation:
            files = await self._call(self._checkouts.summary, task_id)
            with self._lifecycle.writer.transaction(task_id, durable=False):
                self._lifecycle.show_files(task_id, files)
            self._check_fit_to_apply(self._reader.require(task_id), files, force=force, commits=is_committed)
            if not is_committed:
                return await self._operate(
                    task, Landing.APPLIED, partial(self._checkouts.apply, task_id, paths)
                )
            message = mask_keys(commit or task.summary)
            committing = partial(commit_work, self._checkouts, task_id, paths, message, branch, sources)
            if branch is None:
                return await self._operate(task, Landing.APPLIED, committing)
            if not (done := await self._call(committing)).conflicts and not done.is_partial:
                self._lifecycle.mark_branch([task_id, *await self._carried_by(task)], branch)
            return done

        operation = await self.holding(task, applying)
        if not operation.conflicts and not operation.is_partial:
            ahead = await self._call(self._checkouts.ahead_of, task_id, sources)
            operation = operation.model_copy(update={"ahead": tuple(ahead)})
        applied = self._reader.require(task.task_id)
        if applied.race == "won" and applied.group_id and applied.landing is Landing.APPLIED:
            for rival in self._reader.members(applied.group_id):
                if (
                    rival.race == "lost"
                    and rival.landing is Landing.UNAPPLIED
                    and self._queue.is_at_rest(rival.task_id)
                ):
                    await self.undo(self._reader.require(rival.task_id))
        return self.with_every_run(applied).model_copy(update={"operation": operation})

    async def undo(self, task: Task, *, also_unattributed: bool = False) -> Task:
        """Take the work out, or discard what was never applied. An apply reverses either."""
        undo = partial(self._checkouts.undo, task.task_id, also_unattributed=also_unattributed)
        if task.isolation and not task.landing:
            raise DeputizeError(f"Task {task.task_id} has done no work.", "There is nothing to undo.")
        operation = await self.holding(task, partial(self._operate, task, Landing.UNDONE, undo))
        return self.with_every_run(self._reader.require(task.task_id)).model_copy(
            update={"operation": operation}
        )

    async def recover(self) -> None:
        """Finish or roll back each apply or undo that a crash cut off, and update its task."""
        if not (task_ids := self._reader.operations_under_way()) and not self._checkouts.store.exists:
            return
        try:
            await self._call(self._checkouts.operations.recover)
            for task_id in task_ids:
                files = await self._call(self._checkouts.summary, task_id)
                is_new = files.landing is not self._reader.require(task_id).landing
                self._lifecycle.end_operation(task_id, files, files.landing if is_new else None)
                await self._look_at_relatives(self._reader.require(task_id))
        except DeputizeError as error:
            log.warning("%s", error)

    def is_in_use(self, task_id: str) -> bool:
        """Tell whether another task works in this one's worktree, or has yet to apply its work there."""
        folder = self._checkouts.folder_of(task_id)
        return any(
            Path(other.cwd).is_relative_to(folder) and other.task_id != task_id
            for other in self._reader.unfinished_or_unapplied()
        )

    async def remove_worktree(self, task_id: str) -> None:
        try:
            if not self.is_in_use(task_id) and await self._call(self._checkouts.remove_worktree, task_id):
                with self._lifecycle.writer.transaction(task_id, can_wait=True):
                    self._lifecycle.writer.update(task_id, worktree=None)
        except DeputizeError as error:  # It is tried again later.
            log.warning("Task %s: %s", task_id, error)

    async def holding(self, task: Task, work: Callable[[], Awaitable[_T]]) -> _T:
        """Do the work while no run of the task starts. A caller that goes away stops nothing halfway."""
        task_id, held = task.task_id, self._queue.held
        if not self._queue.is_at_rest(task_id):
            state = "being applied or undone" if task_id in held else "still at work"
            raise DeputizeError(f"Task {task_id} is {state}.", "Wait for it, or cancel it.")

        async def and_let_go() -> _T:
            try:
                return await work()
            finally:
                del held[task_id]
                self._queue.after_a_move(task_id)

        job = asyncio.ensure_future(and_let_go())
        held[task_id] = job  # type: ignore[assignment]
        return await asyncio.shield(job)

    async def folder_for_a_person(self, task: Task) -> str:
        """Give the folder in which its conversation took place, holding its work."""
        if not task.isolation:
            return task.cwd
        checkouts, task_id = self._checkouts, task.task_id
        workspace = self._settings.read_or_last_good().workspace_of(Path(task.cwd))
        sources = [] if task.review_of else [each.task_id for each in self._sources(task)]
        bring = workspace.bring if workspace else None
        if await self._call(checkouts.fill_worktree, task_id, Path(task.cwd), bring, sources=sources):
            await self._call(checkouts.take_up_work, task_id)
            if (author := self._reader.task(task.review_of or "")) and author.isolation:
                await self._call(checkouts.show_in, task_id, author.task_id)
            if not task.review_of:
                await self._look_at(task_id)
        return str(checkouts.locate(task_id, Path(task.cwd)).inside(task.cwd))

    def _sources(self, task: Task) -> list[TaskRow]:
        return dependencies.with_work(dependencies.ancestors(task.follows, self._reader))

    async def _carried_by(self, task: Task) -> list[str]:
        """List the tasks that it builds on, and all of whose work it has."""
        sources = [each.task_id for each in self._sources(task) if each.landing is Landing.UNAPPLIED]
        ahead = await self._call(self._checkouts.ahead_of, task.task_id, sources)
        return [each for each in sources if each not in ahead]

    async def _look_at(self, task_id: str) -> Summary:
        files = await self._call(self._checkouts.summary, task_id)
        self._lifecycle.show_landing(task_id, files)
        return files

    async def _look_at_relatives(self, task: Task) -> None:
        """Update the tasks that share work with this one, which lands and leaves together with it."""
        family = dependencies.ancestors([task.task_id], self._reader)
        for other in dependencies.with_work([*family, *dependencies.descendants(family, self._reader)]):
            if other.task_id != task.task_id and other.isolation and self._queue.is_at_rest(other.task_id):
                with suppress(DeputizeError):  # It is looked at again when someone asks for it.
                    if await self._call(self._checkouts.knows, other.task_id):
                        await self._look_at(other.task_id)

    def _check_fit_to_apply(self, task: Task, files: Summary, *, force: bool, commits: bool) -> None:
        if task.review_of:
            raise DeputizeError(f"Task {task.task_id} is a review.", f"Apply task {task.review_of}.")
        if not task.isolation and not files.can_be_redone and not commits:
            raise DeputizeError(
                f"Task {task.task_id} ran in place, so there is nothing to apply.",
                "It wrote into the user's directory. If its changes are gone, look in `git stash list`.",
            )
        if task.isolation and files.landing is None:
            raise DeputizeError(f"Task {task.task_id} has done no work to apply; it is {task.status}.")
        if not files.has_new_work and not (commits and not task.isolation):
            return
        if task.review_pending:
            raise DeputizeError(f"Its result is contested: {task.review_pending.reason}", "Review it first.")
        runs = self._reader.runs(task.task_id)
        if not force and (doubts := misconduct(task, runs)):
            raise DeputizeError(f"No review has accepted this: {' '.join(doubts)}", NEEDS_FORCE)
        if not force and (objection := needs_force(task, runs)):
            raise DeputizeError(objection, NEEDS_FORCE)
        if not force and (source := dependencies.set_aside_among(self._sources(task), self._reader)):
            # That work would come back unasked, or be missing beneath this.
            cause = f"It builds on task {source.task_id}, whose work was {source.landing}. Apply that first."
            raise DeputizeError(cause, NEEDS_FORCE)

    async def _operate(self, task: Task, outcome: Landing, operate: Callable[[], Operation]) -> Operation:
        task_id, operation = task.task_id, None
        with self._lifecycle.writer.transaction(None):
            self._lifecycle.writer.update(task_id, landing_after="")
        try:
            operation = await self._call(operate)
        finally:
            done = (
                operation
                and not operation.conflicts
                and (Landing.DISCARDED if operation.is_discard else outcome)
            )
            files = await self._call(self._checkouts.summary, task_id)
            self._lifecycle.end_operation(
                task_id, files, done or None, operation.conflicts if operation else ()
            )
        if done and files.worktree and files.landing is not Landing.UNAPPLIED:
            await self.remove_worktree(task_id)
        if done:
            await self._look_at_relatives(task)
        return operation


def _from_its_folder(task: Task, path: str) -> str:
    """Name a path as the task's lists do, whether it was given so or from the root."""
    for folder in filter(None, (task.worktree, task.cwd)):
        if Path(path).is_relative_to(folder):
            return Path(path).relative_to(folder).as_posix()
    return Path(path).as_posix()

"""Starts each queued task when its turn comes, sees its run through, and stops it when asked."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from deputize.agents.registry import MOCK, find_agent
from deputize.checkout.checkouts import Checkouts
from deputize.checkout.work import Summary
from deputize.errors import BugError, DeputizeError
from deputize.records import now
from deputize.runs.environment import Environment
from deputize.runs.events import ApprovalNeeded, RunEvent
from deputize.runs.runner import CRASHED, Run
from deputize.runs.spec import Outcome, RunSpec
from deputize.storage.database import STORAGE_RETRY_SECONDS, StorageError
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS
from deputize.system.redaction import Redactor
from deputize.system.settings import SettingsFile
from deputize.tasks import dependencies, race, scheduler
from deputize.tasks.files import TaskFiles
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import AT_WORK, BlockedReason, Claim, EventType, Status, Task, WaitingFor
from deputize.tasks.recorder import Recorder
from deputize.tasks.run_records import Ending, StoredRun

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2.0
"""While a task waits for a rate limit. One long timer would stand still while a laptop sleeps."""
_STOPPED = Ending(Status.BLOCKED, "The service was stopped while this ran.", BlockedReason.INTERRUPTED)
_KEY_NEEDED = Ending(
    Status.BLOCKED,
    "Its API key was only in memory. It goes on once a host that has the key connects.",
    BlockedReason.KEY_NEEDED,
)


class LiveRun(NamedTuple):
    run: Run
    claim: Claim
    ended: asyncio.Task[None]


class Queue:
    def __init__(
        self,
        lifecycle: Lifecycle,
        checkouts: Checkouts,
        home: Home,
        settings: SettingsFile,
        service_env: Environment,
    ) -> None:
        self._lifecycle, self._reader, self._checkouts = lifecycle, lifecycle.reader, checkouts
        self._home, self._settings, self._service_env = home, settings, service_env
        self._retry: asyncio.TimerHandle | None = None
        self.files = TaskFiles(home.database)
        self.live: dict[str, LiveRun] = {}
        self.held: dict[str, asyncio.Future[object]] = {}
        """Tasks whose files are being moved, and that must not start meanwhile."""
        self.caller_envs: dict[str, Mapping[str, str]] = {}
        """By unfinished task. Never stored, as it can hold keys."""
        self._unwritten: dict[str, Redactor] = {}
        """Tasks whose files wait for the database to catch up."""
        self.is_closed = False
        lifecycle.writer.on_behind = partial(self._look_again, STORAGE_RETRY_SECONDS)

    async def open(self) -> None:
        """End the runs that a crash cut off, and start what was queued."""
        for task_id, number in self._reader.unended_runs():
            task, runs = self._reader.require(task_id), self._reader.runs(task_id)[:number]
            recorder = Recorder(self._lifecycle, task_id, runs[-1])
            try:
                outcome = await Run(self._spec(task, runs, is_over=True), self._checkouts, recorder).recover()
            except DeputizeError as error:
                log.warning("What task %s changed could not be found: %s", task_id, error)
                outcome = Outcome(CRASHED)
            # The time for which the service was down is not time worked.
            outcome = replace(outcome, ended_at=task.updated_at)
            self._lifecycle.end_run(
                task_id, number, outcome, recorder.evidence, await self._files_of(task, outcome)
            )
            self._settle(task_id)
        for task_id in self._reader.racing():
            self._settle(task_id)
        self.start_what_can()

    async def close(self) -> None:
        self.is_closed = True
        for live in self.live.values():
            live.run.stop(_STOPPED)
        await asyncio.gather(
            *(live.ended for live in self.live.values()), *self.held.values(), return_exceptions=True
        )
        self.start_what_can()
        await self.files.written()
        self._lifecycle.writer.changes.wake()

    def after_a_move(self, task_id: str) -> Task:
        """Do what follows from a change of a task's status, and return the task."""
        self._settle(task_id)
        self.start_what_can()
        return self._reader.require(task_id)

    def start_what_can(self) -> None:
        try:
            self._lifecycle.writer.catch_up()
            while self._unwritten:
                self._write_files(*self._unwritten.popitem())
            while not self.is_closed and not self._start_a_round():
                pass
        except StorageError:  # They stay queued.
            if not self.is_closed:
                self._look_again(STORAGE_RETRY_SECONDS)

    def _start_a_round(self) -> bool:
        """Give False if a task has moved in a way that bears on the others.

        Tasks come oldest first, so one pass mostly blocks or frees a whole chain.
        """
        moved = []
        for task_id in self._reader.let_down():
            if not dependencies.standing(self._reader.require(task_id), self._reader).failure:
                self._lifecycle.move(task_id, Status.QUEUED, "What it waits for goes on.")
                moved.append(task_id)
        free, hold_ups = [], dict[Claim, WaitingFor | None]()
        for claim in self._reader.claims(Status.QUEUED):
            if claim.task_id in self.live or claim.task_id in self.held:
                continue  # An answer waits for its task's current turn to end.
            is_ready, failure = self._standing(claim)
            if failure:
                ending = Ending(Status.BLOCKED, failure, BlockedReason.DEPENDENCY_FAILED)
                self._lifecycle.end(claim.task_id, ending)
                moved.append(claim.task_id)
            elif not is_ready:
                hold_ups[claim] = "dependencies"
            elif claim.resumes_at and claim.resumes_at > now():
                hold_ups[claim] = "rate_limit"
                self._look_again(_LOOK_SECONDS)
            else:
                free.append(claim)
        for task_id in moved:
            self._settle(task_id)
        if moved:
            return False
        slots = self._settings.read_or_last_good().max_parallel_tasks_per_agent
        hold_ups |= scheduler.hold_ups(free, [live.claim for live in self.live.values()], slots)
        if changed := {claim: why for claim, why in hold_ups.items() if why and why != claim.waiting_for}:
            self._lifecycle.show_hold_ups(changed)
        return all([self._start(claim) for claim, why in hold_ups.items() if not why])  # noqa: C419 (each)

    def _standing(self, claim: Claim) -> dependencies.Standing:
        if not claim.follows_others:
            return dependencies.Standing(is_ready=True)
        task = self._reader.require(claim.task_id)
        if not self.held.keys().isdisjoint(task.follows):
            return dependencies.Standing(is_ready=False)
        return dependencies.standing(task, self._reader)

    def _look_again(self, seconds: float) -> None:
        if self._retry:
            self._retry.cancel()
        self._retry = asyncio.get_running_loop().call_later(seconds, self.start_what_can)

    async def stop(self, task_id: str, ending: Ending) -> Task:
        """Return once no process of the task's is left. A finished task is not changed."""

        def has_to_change() -> bool:
            return not (status := self._reader.status(task_id)).is_terminal and status is not ending.status

        if has_to_change():
            with self._lifecycle.noting(task_id):
                self._lifecycle.writer.add_event(task_id, EventType.CANCEL_REQUESTED)
            while live := self.live.get(task_id):  # An answer may have been waiting for that one to end.
                live.run.stop(ending)
                await asyncio.wait([live.ended])
        if has_to_change():
            self._lifecycle.end(task_id, ending)
            self.after_a_move(task_id)
        await self.files.written(task_id)
        return self._reader.require(task_id)

    def is_at_rest(self, task_id: str) -> bool:
        """Tell that no run is under way or due, and that its files are not being moved."""
        return (
            task_id not in self.held
            and task_id not in self.live
            and self._reader.status(task_id) not in AT_WORK
        )

    def _start(self, claim: Claim) -> bool:
        task_id = claim.task_id
        task, runs = self._reader.require(task_id), self._reader.runs(task_id)
        if (
            runs[-1].options.needs_callers_key
            and not self.caller_envs.get(task_id, {}).keys() & PROVIDERS.values()
        ):
            self._lifecycle.end(task_id, _KEY_NEEDED)
            self._settle(task_id)
            return False
        self._lifecycle.start_run(task_id, runs[-1].number)
        try:
            spec = replace(
                self._spec(task, runs), lane_conversation=self._reader.lane_conversation(claim.lane)
            )
        except DeputizeError as error:
            self._lifecycle.end_run(task_id, runs[-1].number, Outcome(Ending(Status.FAILED, str(error))))
            self._settle(task_id)
            return False
        log.info("Task %s starts on %s", task_id, claim.agent)
        recorder = Recorder(self._lifecycle, task_id, runs[-1])

        def subscriber(event: RunEvent) -> None:
            recorder(event)
            if isinstance(event, ApprovalNeeded) and spec.options.plan:
                self._write_files(task_id, run.redact)

        run = Run(spec, self._checkouts, subscriber)
        self.live[task_id] = LiveRun(run, claim, asyncio.create_task(self._see_through(run, recorder)))
        return True

    def _spec(self, task: Task, runs: list[StoredRun], *, is_over: bool = False) -> RunSpec:
        settings = self._settings.read_or_last_good()
        agent = MOCK if is_over else find_agent(runs[-1].agent, settings)  # Its agent may have gone since.
        options, before = runs[-1].options, dependencies.ancestors(task.follows, self._reader)
        unfinished = [each.task_id for each in before if not dependencies.is_done_for(task, each)]
        return RunSpec(
            task,
            runs,
            replace(agent, model=options.model or agent.model, effort=options.effort or agent.effort),
            settings,
            self._home,
            self._service_env,
            {**options.toolchain, **self.caller_envs.get(task.task_id, {})},
            self._checkouts.locate(task.task_id, Path(task.cwd)) if task.isolation else None,
            earlier=[
                self._reader.require(name, with_prompt=True)
                for name in self._reader.rows(task.follows)
                if name not in unfinished
            ],
            sources=[each.task_id for each in dependencies.with_work(before) if each.isolation],
            unfinished=unfinished,
        )

    async def _see_through(self, run: Run, recorder: Recorder) -> None:
        task_id = run.task_id
        try:
            outcome = await run.execute()
            files = await self._files_of(run.spec.task, outcome)
            outcome = replace(outcome, stopped=run.stopped)
            self._lifecycle.end_run(task_id, run.spec.number, outcome, recorder.evidence, files)
            del self.live[task_id]
            self._settle(task_id, run.redact)
        except Exception as error:  # Even a bug must not leave the task shown as running.
            log.exception("The end of task %s hit a bug", task_id)
            if self._reader.status(task_id) in (Status.RUNNING, Status.NEEDS_CONFIRMATION):
                self._lifecycle.end(task_id, Ending(Status.FAILED, str(BugError(error))))
        finally:
            if (live := self.live.get(task_id)) and live.run is run:
                del self.live[task_id]
        self.start_what_can()

    async def _files_of(self, task: Task, outcome: Outcome) -> Summary | None:
        if outcome.changes is None or task.review_of:
            return None
        try:
            return await self._checkouts.threads.run(self._checkouts.summary, task.task_id)
        except DeputizeError as error:
            log.warning("Task %s: %s", task.task_id, error)
            return None

    def _settle(self, task_id: str, redact: Redactor | None = None) -> None:
        """Decide any race, have the task's files written, and let go of a finished task's keys."""
        moved = [task_id]
        if result := race.result(self._reader.require(task_id), self._reader):
            self._lifecycle.end_race(
                result.winner, result.losers, [each for each in result.losers if each not in self.live]
            )
            for live in filter(None, map(self.live.get, result.losers)):
                live.run.stop(Ending(Status.CANCELLED))
            moved += result.losers
        for each in moved:
            if self._reader.options(each).plan:
                self._write_files(
                    each, redact or Redactor({**self._service_env, **self.caller_envs.get(each, {})})
                )
            if self._reader.require(each).is_settled:
                self.caller_envs.pop(each, None)

    def _write_files(self, task_id: str, redact: Redactor) -> None:
        if self._lifecycle.writer.is_behind:
            self._unwritten[task_id] = redact
        else:
            self.files.refresh(task_id, redact)

"""Accepts tasks, starts them when their turn comes, and stops them."""

import asyncio
import hmac
import logging
import sqlite3
from collections import Counter
from dataclasses import replace

from deputize.agents.records import AgentState, Gating
from deputize.agents.registry import all_agents, find_agent, state_of
from deputize.errors import DeputizeError, ServiceOffError
from deputize.policy.rights import Rights
from deputize.repos.landing import Landings
from deputize.repos.snapshots import Snapshots
from deputize.repos.worktrees import Worktree, Worktrees
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, mask_keys
from deputize.system.processes import nearest_root
from deputize.system.redaction import Redactor
from deputize.system.settings import Settings, SettingsFile
from deputize.tasks import scheduler, session_files
from deputize.tasks.admission import Admission
from deputize.tasks.coordinators import Coordinators
from deputize.tasks.database import STORAGE_RETRY_SECONDS, StorageError
from deputize.tasks.evidence import audit, audit_worktree
from deputize.tasks.handles import Handles
from deputize.tasks.isolation import rights_inside
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import (
    AT_WORK,
    BlockedReason,
    Ending,
    Group,
    NewTask,
    Status,
    Task,
    TaskRow,
)
from deputize.tasks.outfitter import Environment, Outfitter
from deputize.tasks.queries import LiveWorker
from deputize.tasks.race import referee
from deputize.tasks.run import Job, Run
from deputize.tasks.store import Store
from deputize.tasks.terms import Terms

log = logging.getLogger(__name__)

_CRASHED = Ending(Status.BLOCKED, "The service ended abruptly while this ran.", BlockedReason.INTERRUPTED)
_STOPPED = Ending(Status.BLOCKED, "The service was stopped while this ran.", BlockedReason.INTERRUPTED)
_KEY_NEEDED = "Its API key was only in memory. It goes on once a host that has the key connects."


class Engine:
    def __init__(self, database: sqlite3.Connection, home: Home, environment: Environment) -> None:
        mask_keys.learn(environment)
        self.home = home
        self.store = Store(database)
        self.ledger = Ledger(database)
        self.coordinators = Coordinators(database, self.ledger)
        self.handles = Handles(database)
        self.settings = SettingsFile(home)
        self.snapshots = Snapshots(home.snapshots_dir, environment)
        self.worktrees = Worktrees(home.worktrees_dir, environment)
        self.landings = Landings(home.landings_dir, self.snapshots, self.worktrees, environment)
        self.runs: dict[str, Run] = {}
        self.held: dict[str, asyncio.Future[None]] = {}
        """Tasks whose files are being moved, and that must not start meanwhile."""
        self.awaited: set[str] = set()
        """Tasks whose caller was last told to call again and go on waiting."""
        self.is_closed = False
        self._outfitter = Outfitter(home, self.store, self.ledger, self.worktrees, self.settings, environment)
        self._admission = Admission(home, self.store, self.settings, self.worktrees, self._outfitter)
        self._environment = environment
        self._retry: asyncio.TimerHandle | None = None
        self._callers_environments: dict[str, Environment] = {}
        """By unfinished task. Never stored, as it can hold keys."""
        self.ledger.on_milestone = self._at_a_milestone

    def open(self) -> None:
        """Account for what a crash cut off, and start what was queued."""
        self._outfitter.clear_scratch()
        for task_id, number in self.store.unended_runs():
            self._audit_after_a_crash(task_id, number)
            self.ledger.end_run(task_id, number, _CRASHED)
        for task_id in self.store.racing():
            referee(self.store.require(task_id), self.store, self.ledger, self.runs)
        self.start_what_can()

    async def close(self) -> None:
        self.is_closed = True
        for run in self.runs.values():
            run.is_abandoned = True
        await asyncio.gather(*(run.stop(_STOPPED) for run in self.runs.values()))
        await asyncio.gather(*self.held.values(), return_exceptions=True)
        self.ledger.wake()

    def checked(self, new: NewTask, callers: Environment) -> NewTask:
        if self.is_closed:
            raise ServiceOffError
        return self._admission.checked(new, callers)

    def submit(self, new: NewTask, coordinator: str, callers: Environment) -> Task:
        """The task is committed when this returns. If it raises, nothing was created."""
        new = self.checked(new, callers)
        self._admission.check_room()
        if new.group_id and self.coordinators.group_for(coordinator, new.group_id) is None:
            if self.store.group(new.group_id):
                raise DeputizeError("groupId names another coordinator's group.", "Choose another.")
            self.ledger.put_group(Group(group_id=new.group_id, coordinator=coordinator))
        task_id = self.ledger.create(new, coordinator, self._admission.confirmation_for(new))
        return self._accepted(task_id, callers)

    def draft(self, new: NewTask, coordinator: str, callers: Environment, **columns: object) -> Task:
        """A task that stays pending until `release`."""
        self._admission.check_room()
        task_id = self.ledger.create_pending(new, coordinator, **columns)
        self._callers_environments[task_id] = callers
        return self.store.require(task_id)

    def release(self, task_id: str, new: NewTask, callers: Environment) -> Task:
        callers = {**self._callers_environments.get(task_id, {}), **callers}
        new = self.checked(new, callers)
        self.ledger.release(task_id, new, self._admission.confirmation_for(new))
        return self._accepted(task_id, callers)

    def resume(self, task_id: str, new: NewTask, callers: Environment, *, is_answer: bool) -> Task:
        """A new run in the task's own conversation."""
        callers = {**self._callers_environments.get(task_id, {}), **callers}
        new = self.checked(new, callers)
        # An answer keeps the last run's terms, which were confirmed if that run started.
        is_confirmed = is_answer and self.store.runs(task_id)[-1].started_at is not None
        self.ledger.add_run(
            task_id, new, None if is_confirmed else self._admission.confirmation_for(new), is_answer=is_answer
        )
        return self._accepted(task_id, callers)

    async def cancel(self, task_id: str) -> Task:
        return await self.halt(task_id, Ending(Status.CANCELLED))

    async def halt(self, task_id: str, ending: Ending) -> Task:
        """Returns once no process of the task's is left. A finished task is not changed."""

        def has_to_change() -> bool:
            return not (status := self.store.status(task_id)).is_terminal and status is not ending.status

        if has_to_change():
            self.ledger.request_cancel(task_id)
            while run := self.runs.get(task_id):  # An answer may have been waiting for that one to end.
                await run.stop(ending)
        if has_to_change():
            if ending.reason:
                self.ledger.block(task_id, ending.reason, ending.text or "")
            else:
                self.ledger.move(task_id, ending.status)
        return self.store.require(task_id)

    async def cancel_group(self, group_id: str) -> list[TaskRow]:
        # Those with no process first, or they would start in the others' slots.
        members = sorted(self.store.members(group_id), key=lambda task: task.task_id in self.runs)
        await asyncio.gather(*(self.cancel(task.task_id) for task in members))
        return self.store.members(group_id)

    def supply_keys(self, coordinator: str, callers: Environment) -> None:
        """A bridge has connected. Its key serves its own tasks, and those that a departed one left."""
        for claim in self.store.claims(Status.BLOCKED) if callers.keys() & PROVIDERS.values() else ():
            task = self.store.require(claim.task_id)
            is_theirs = task.coordinator != coordinator and self.coordinators.is_live(task.coordinator)
            if task.blocked_reason is BlockedReason.KEY_NEEDED and not is_theirs:
                self._callers_environments[task.task_id] = callers
                self.ledger.move(task.task_id, Status.QUEUED)
        self.start_what_can()

    def agents(self, callers: Environment) -> list[AgentState]:
        settings = self.settings.read_or_last_good()
        running = Counter(worker.agent for worker in self.workers())
        queued = Counter(claim.agent for claim in self.store.claims(Status.QUEUED))
        return [
            state_of(
                agent,
                self._outfitter.environment_of(agent, callers),
                settings,
                running[agent.id],
                queued[agent.id],
            )
            for agent in all_agents(settings).values()
        ]

    def is_at_rest(self, task_id: str) -> bool:
        """No run is under way or due, and its files are not being moved."""
        run = self.runs.get(task_id)
        is_busy = task_id in self.held or (run is not None and not run.ended.done())
        return not is_busy and self.store.status(task_id) not in AT_WORK

    def workers(self) -> list[LiveWorker]:
        live = (run for run in self.runs.values() if not run.ended.done())
        return [LiveWorker(task_id=run.task_id, agent=run.job.claim.agent, pid=run.pid) for run in live]

    def run_with(self, credential: str) -> Run | None:
        run = self.runs.get(credential.partition(".")[0])
        return run if run and hmac.compare_digest(credential.encode(), run.credential.encode()) else None

    def task_of_worker(self, pid: int, source_handle: str | None) -> str | None:
        """By descent, since hosts strip the environment; or by handle, since daemons lose their parents."""
        roots = {run.pid: run.task_id for run in self.runs.values() if run.pid}
        named = self.store.task((source_handle or "").partition(".")[0])
        return nearest_root(pid, roots) or (named.task_id if named else None)

    def start_what_can(self) -> None:
        if self.is_closed:
            return
        settings = self.settings.read_or_last_good()
        # An answer waits for its task's current turn to end.
        queued = [
            claim
            for claim in self.store.claims(Status.QUEUED)
            if claim.task_id not in self.runs and claim.task_id not in self.held
        ]
        running = [run.job.claim for run in self.runs.values()]
        picked = scheduler.pick(queued, running, settings.max_parallel_tasks_per_agent)
        try:
            if not all([self._start(claim, settings) for claim in picked]):  # noqa: C419 (each must start)
                self.start_what_can()
        except StorageError:  # They stay queued.
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(STORAGE_RETRY_SECONDS, self.start_what_can)

    def _accepted(self, task_id: str, callers: Environment) -> Task:
        self._callers_environments[task_id] = callers
        self.start_what_can()
        return self.store.require(task_id)

    def _start(self, claim: scheduler.Claim, settings: Settings) -> bool:
        task, stored = self.store.require(claim.task_id), self.store.runs(claim.task_id)[-1]
        callers = self._callers_environments.get(task.task_id, {})
        if stored.terms.needs_callers_key and not callers.keys() & PROVIDERS.values():
            self.ledger.block(task.task_id, BlockedReason.KEY_NEEDED, _KEY_NEEDED)
            return False
        self.ledger.start(task.task_id, stored.number)
        try:
            agent = find_agent(claim.agent, settings)
            rights, worktree = self._place_of(task, stored.terms)
        except DeputizeError as error:
            self.ledger.end_run(task.task_id, stored.number, Ending(Status.FAILED, str(error)))
            return False
        log.info("Task %s starts on %s", task.task_id, claim.agent)
        agent = replace(agent, model=stored.terms.model or agent.model)
        job = Job(claim, stored, agent, rights, settings, worktree)
        run = Run(
            job,
            self.store,
            self.ledger,
            self.snapshots,
            self.worktrees,
            lambda run: self._outfitter.work(run, callers),
        )
        for other in self.runs.values():
            other.neighbours.append(run.gate.activity)
            run.neighbours.append(other.gate.activity)
        self.runs[task.task_id] = run
        run.ended.add_done_callback(lambda _: self._free_the_slot(run))
        return True

    def _place_of(self, task: Task, terms: Terms) -> tuple[Rights, Worktree | None]:
        rights = terms.rights(task.task_id, task.cwd, task.role, self.settings.read_or_last_good())
        worktree = self.worktrees.locate(task.task_id, rights.cwd) if task.isolation else None
        return rights_inside(worktree, rights) if worktree else rights, worktree

    def _free_the_slot(self, run: Run) -> None:
        del self.runs[run.task_id]
        if not run.ended.cancelled() and (error := run.ended.exception()):
            bug = None if isinstance(error, StorageError) else error
            log.error("The end of task %s could not be recorded: %s", run.task_id, error, exc_info=bug)
        self.start_what_can()

    def _at_a_milestone(self, task_id: str) -> None:
        run, callers = self.runs.get(task_id), self._callers_environments.get(task_id, {})
        if self.store.terms(task_id).plan:
            session_files.refresh(
                self.store, task_id, run.redact if run else Redactor({**self._environment, **callers})
            )
        referee(task := self.store.require(task_id), self.store, self.ledger, self.runs)
        if task.is_settled:
            self._callers_environments.pop(task_id, None)

    def _audit_after_a_crash(self, task_id: str, number: int) -> None:
        task, stored = self.store.require(task_id), self.store.runs(task_id)[number - 1]
        try:
            if stored.evidence:  # The user has had time to edit since, so only what we saw it do counts.
                rights, worktree = self._place_of(task, stored.terms)
                evidence = audit(
                    self.snapshots, stored.evidence, rights, Gating.FULL, [], is_alone=bool(worktree)
                )
                work = None
                if worktree and evidence.after:
                    evidence, work = audit_worktree(self.worktrees, task_id, evidence, rights.cwd)
                self.ledger.note_audit(task_id, number, evidence, work)
        except DeputizeError as error:
            log.warning("Task %s could not be audited: %s", task_id, error)

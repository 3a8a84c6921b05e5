"""Accepts tasks, starts them when their turn comes, and stops them."""

import asyncio
import logging
import sqlite3
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from deputize.errors import DeputizeError, ServiceOffError
from deputize.limits import MAX_PROMPT_BYTES, MAX_UNFINISHED_TASKS, MIB
from deputize.policy.rights import Rights
from deputize.system.environment import overlay
from deputize.system.processes import ancestors
from deputize.system.settings import Settings, SettingsFile
from deputize.system.variables import SOURCE_HANDLE_VARIABLE, WORKER_VARIABLES
from deputize.tasks import scheduler
from deputize.tasks.coordinators import Coordinators
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import (
    AgentState,
    BlockedReason,
    LiveWorker,
    NewTask,
    Status,
    Task,
    TaskPage,
    TaskQuery,
)
from deputize.tasks.run import Run
from deputize.tasks.store import Store
from deputize.workers.base import Agent, Assignment
from deputize.workers.mock import MOCK
from deputize.workers.roster import all_agents, find_agent

log = logging.getLogger(__name__)

Environment = Mapping[str, str]


class Engine:
    def __init__(
        self, database: sqlite3.Connection, settings: SettingsFile, environment: Environment
    ) -> None:
        self.store = Store(database)
        self.ledger = Ledger(database)
        self.coordinators = Coordinators(database)
        self.settings = settings
        self.is_closed = False
        self._environment = environment
        self._runs: dict[str, Run] = {}
        self._callers_environments: dict[str, Environment] = {}
        """By queued task. Never stored, as it can hold keys."""

    def open(self) -> None:
        """Account for what a crash cut off, and start what was queued."""
        for claim in self.store.claims(Status.RUNNING):
            self.ledger.block(
                claim.task_id, BlockedReason.INTERRUPTED, "The service ended abruptly while this ran."
            )
        self._start_what_can()

    async def close(self) -> None:
        self.is_closed = True
        await asyncio.gather(*(run.stop(Status.BLOCKED) for run in self._runs.values()))
        self.ledger.wake()

    def submit(self, new: NewTask, coordinator: str, callers_environment: Environment) -> Task:
        """The task is committed when this returns. If it raises, nothing was created."""
        if self.is_closed:
            raise ServiceOffError
        _check_prompt(new.prompt)
        new = new.model_copy(update={"directory": _check_directory(new.directory)})
        settings = self.settings.read()
        name = new.agent or settings.default_agent or self._first_ready_agent(callers_environment)
        agent = find_agent(name, settings)
        agent.command_line(self._environment_of(agent, callers_environment))
        if self.store.count_unfinished() >= MAX_UNFINISHED_TASKS:
            raise DeputizeError(
                f"The limit of {MAX_UNFINISHED_TASKS:,} unfinished tasks is reached.",
                "Wait for some, or cancel some.",
            )
        task_id = self.ledger.create(new, agent.id, coordinator).task_id
        self._callers_environments[task_id] = callers_environment
        self._start_what_can()
        return self.store.require(task_id)

    async def cancel(self, task_id: str) -> Task:
        """Returns once no process of the task's is left. A finished task is not changed."""
        if not self.store.require(task_id).status.is_terminal:
            self.ledger.request_cancel(task_id)
            if run := self._runs.get(task_id):
                await run.stop(Status.CANCELLED)
            if not self.store.require(task_id).status.is_terminal:
                self.ledger.finish(task_id, Status.CANCELLED)
                self._callers_environments.pop(task_id, None)
        return self.store.require(task_id)

    def task_for(self, coordinator: str, task_id: str, *, with_prompt: bool = False) -> Task | None:
        """A live coordinator's tasks are missing to others. Naming a departed one's task takes it over."""
        task = self.store.task(task_id, with_prompt=with_prompt)
        if task is None or task.coordinator == coordinator:
            return task
        if self.coordinators.is_live(task.coordinator):
            return None
        self.ledger.hand_over(task_id, coordinator)
        return self.store.task(task_id, with_prompt=with_prompt)

    def page(self, query: TaskQuery) -> TaskPage:
        return self.store.page(query, [task_id for task_id, run in self._runs.items() if run.is_stuck])

    def agents(self, callers_environment: Environment) -> list[AgentState]:
        settings = self.settings.read_or_last_good()
        running = Counter(worker.agent for worker in self.workers())
        queued = Counter(claim.agent for claim in self.store.claims(Status.QUEUED))
        return [
            AgentState(
                id=agent.id,
                title=agent.title,
                ready=(problem := agent.problem(self._environment_of(agent, callers_environment))) is None,
                problem=problem,
                running=running[agent.id],
                queued=queued[agent.id],
                slots=settings.max_parallel_tasks_per_agent,
                gating=agent.gating,
                gating_note=agent.gating_note,
            )
            for agent in all_agents(settings).values()
        ]

    def workers(self) -> list[LiveWorker]:
        live = (run for run in self._runs.values() if not run.ended.done())
        return [LiveWorker(task_id=run.claim.task_id, agent=run.claim.agent, pid=run.pid) for run in live]

    def is_worker(self, pid: int, source_handle: str | None) -> bool:
        """By descent, since hosts strip the environment; or by handle, since daemons lose their parents."""
        if source_handle and self.store.task(source_handle):
            return True
        roots = {run.pid for run in self._runs.values()}
        return bool(roots) and (pid in roots or any(process.pid in roots for process in ancestors(pid)))

    def _start_what_can(self) -> None:
        if self.is_closed:
            return
        settings = self.settings.read_or_last_good()
        running = [run.claim for run in self._runs.values()]
        for claim in scheduler.pick(
            self.store.claims(Status.QUEUED), running, settings.max_parallel_tasks_per_agent
        ):
            self._start(claim, settings)

    def _start(self, claim: scheduler.Claim, settings: Settings) -> None:
        def release(ended: asyncio.Task[None]) -> None:
            del self._runs[claim.task_id]
            if not ended.cancelled() and (error := ended.exception()):
                log.error("The end of task %s could not be recorded", claim.task_id, exc_info=error)
            self._start_what_can()

        self.ledger.start(claim.task_id)
        log.info("Task %s starts on %s", claim.task_id, claim.agent)
        environment = self._callers_environments.pop(claim.task_id, {})
        run = self._runs[claim.task_id] = Run(
            claim, self.ledger, lambda run: self._work(run, settings, environment)
        )
        run.ended.add_done_callback(release)

    async def _work(self, run: Run, settings: Settings, callers_environment: Environment) -> str:
        task = self.store.require(run.claim.task_id)
        agent = find_agent(task.target_agent, settings)
        environment = {
            **self._environment_of(agent, callers_environment),
            SOURCE_HANDLE_VARIABLE: task.task_id,
        }
        run.hide_secrets_of({**callers_environment, **environment})
        assignment = Assignment(
            prompt=self.store.prompt(task.task_id),
            rights=Rights.of(task.role, Path(_check_directory(task.cwd))),
            environment=environment,
            conversation=self.store.lane_conversation(run.claim.lane),
        )
        return await agent.worker(agent, assignment, run).run()

    def _environment_of(self, agent: Agent, callers_environment: Environment) -> Environment:
        shared = {name: value for name, value in callers_environment.items() if name in WORKER_VARIABLES}
        return overlay(overlay(self._environment, shared), agent.env)

    def _first_ready_agent(self, callers_environment: Environment) -> str:
        for agent in self.agents(callers_environment):
            if agent.ready and agent.id != MOCK.id:
                return agent.id
        raise DeputizeError("No agent is installed.", "`deputize agents` says how to install one.")


def _check_prompt(prompt: str) -> None:
    if not prompt.strip():
        raise DeputizeError("task is empty.", "Say what the worker should do.")
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise DeputizeError(
            f"task is over the limit of {MAX_PROMPT_BYTES // MIB} MiB.",
            "Put long material in a file, and name it.",
        )


def _check_directory(directory: str) -> str:
    """Returns it with links resolved, so that each directory has one set of lanes."""
    if not Path(directory).is_absolute():
        raise DeputizeError("workingDirectory must be an absolute path.")
    try:
        if Path(directory).is_dir():
            return str(Path(directory).resolve())
    except OSError as error:
        raise DeputizeError(f"workingDirectory cannot be used ({error.strerror}).") from error
    raise DeputizeError(f"workingDirectory {directory} does not exist, or is not a directory.")

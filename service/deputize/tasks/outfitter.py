"""A run's work: its worktree, environment, key, prompt and conversation; the worker; then the checks."""

import asyncio
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.agents.drivers import open_session
from deputize.agents.session import Assignment
from deputize.repos.worktrees import Worktrees
from deputize.system.directories import check_directory
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, mask_keys, providers_with_a_key, read_key
from deputize.system.launch import own_command
from deputize.system.settings import SettingsFile
from deputize.system.variables import SOURCE_HANDLE_VARIABLE, WORKER_VARIABLES
from deputize.tasks import isolation, session_files
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Task
from deputize.tasks.run import Run
from deputize.tasks.store import Store, StoredRun
from deputize.tasks.verifying import verify

Environment = Mapping[str, str]


class Outfitter:
    def __init__(
        self,
        home: Home,
        store: Store,
        ledger: Ledger,
        worktrees: Worktrees,
        settings: SettingsFile,
        environment: Environment,
    ) -> None:
        self._settings = settings
        self._home = home
        self._store, self._ledger, self._worktrees = store, ledger, worktrees
        self._environment = environment

    def environment_of(self, agent: Agent, callers: Environment) -> Environment:
        """With no key of ours in it."""
        shared = {name: value for name, value in callers.items() if name in WORKER_VARIABLES}
        shared |= self._settings.read_or_last_good().network.variables
        return with_our_installs(self._home, overlay(overlay(self._environment, shared), agent.env))

    def has_only_the_callers_key(self, agent: Agent, callers: Environment) -> bool:
        variable = PROVIDERS.get(agent.provider or "")
        return (
            variable in callers
            and variable not in self.environment_of(agent, {})
            and agent.provider not in providers_with_a_key(self._home)
        )

    def clear_scratch(self) -> None:
        """Remove the runs' own folders and nothing else: release 0.1.0 let tasks work in here."""
        for folder in self._home.runs_dir.glob("tmp*"):
            shutil.rmtree(folder, ignore_errors=True)

    async def work(self, run: Run, callers: Environment) -> str:
        job, task = run.job, self._store.require(run.task_id)
        check_directory(task.cwd)
        environment = {**self.environment_of(job.agent, callers), SOURCE_HANDLE_VARIABLE: run.credential}
        environment |= await self._key_for(job.agent, callers)
        mask_keys.learn(environment)
        run.hide_secrets_of({**callers, **environment})
        note = ""
        if job.worktree:
            note = await isolation.prepare(run, self._store, self._ledger, self._worktrees, environment)
            environment = job.worktree.environment(environment)
        runs = self._store.runs(run.task_id)
        prompt, whole = self._prompts(run, task, runs)
        own = (each.conversation for each in reversed(runs) if each.agent == job.stored.agent)
        lanes = self._store.lane_conversation(job.claim.lane) if len(runs) == 1 else None
        if job.agent.command or job.stored.terms.verify:
            await run.take_baseline()
        self._home.runs_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._home.runs_dir, ignore_cleanup_errors=True) as scratch:
            assignment = Assignment(
                conversation=next(filter(None, own), lanes),
                rights=job.rights,
                max_turns=job.stored.terms.max_turns,
                environment=environment,
                tool_server=[*own_command(), *self._home.arguments, "mcp-stdio", "--tools", "worker"],
                launcher=run.launcher,
                scratch=Path(scratch),
                state=self._home.agent_state_dir,
                has_a_fallback=bool(job.stored.terms.fallback_agents),
            )
            try:
                async with open_session(job.agent, assignment, run.gate, run.emit) as run.session:
                    text = prompt if run.session.is_resumed else whole
                    answer = await run.session.prompt(f"{text}\n\n{note}" if note else text)
            finally:
                if job.worktree and job.rights.session:
                    session_files.fetch_handoff(job.rights.session, task)
        if run.hear(answer) and job.stored.terms.verify:
            await verify(run, self._ledger, environment)
        return answer

    def _prompts(self, run: Run, task: Task, runs: list[StoredRun]) -> tuple[str, str]:
        """For a conversation that goes on, and for one that has to start over."""
        job, brief = run.job, next(each for each in reversed(runs) if not each.is_answer)
        prompt = brief.prompt
        if brief.terms.plan:
            at_home = brief.terms.rights(task.task_id, task.cwd, task.role, job.settings)
            for rights in (at_home, job.rights) if job.worktree else (job.rights,):
                prompt = session_files.write_assignment(rights, brief, is_new=brief.number == len(runs))
        answers = [
            f"An answer or instruction that came since: {each.prompt}" for each in runs[brief.number :]
        ]
        # An earlier run that never began has not given its prompt.
        has_heard_the_rest = all(each.conversation for each in runs[brief.number - 1 : -1])
        whole = "\n\n".join([prompt, *answers])
        return job.stored.prompt if answers and has_heard_the_rest else whole, whole

    async def _key_for(self, agent: Agent, callers: Environment) -> Environment:
        """Only its own provider's: from its settings, else the coordinator, else the keyring."""
        if agent.provider is None or (variable := PROVIDERS[agent.provider]) in agent.env:
            return {}
        key = callers.get(variable) or await asyncio.to_thread(read_key, self._home, agent.provider)
        return {variable: key} if key else {}

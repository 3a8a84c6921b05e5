"""Getting a worker ready: its environment, key, prompt and conversation."""

import asyncio
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from deputize.system.environment import overlay
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, key_masker, providers_with_a_key, read_key
from deputize.system.launch import own_command
from deputize.system.settings import SettingsFile
from deputize.system.variables import SOURCE_HANDLE_VARIABLE, WORKER_VARIABLES
from deputize.tasks import session_files
from deputize.tasks.checks import check_directory
from deputize.tasks.run import Run
from deputize.tasks.store import Store
from deputize.workers.base import Agent, Assignment
from deputize.workers.setup import with_our_installs

Environment = Mapping[str, str]


class Outfitter:
    def __init__(self, home: Home, store: Store, settings: SettingsFile, environment: Environment) -> None:
        self._settings = settings
        self._home = home
        self._store = store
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
        shutil.rmtree(self._home.runs_dir, ignore_errors=True)

    async def work(self, run: Run, callers: Environment) -> str:
        job = run.job
        check_directory(str(job.rights.cwd))
        environment = {**self.environment_of(job.agent, callers), SOURCE_HANDLE_VARIABLE: run.credential}
        environment |= await self._key_for(job.agent, callers)
        run.hide_secrets_of({**callers, **environment})
        runs = self._store.runs(run.task_id)
        brief = next(each for each in reversed(runs) if not each.is_answer)
        prompt = brief.prompt
        if brief.terms.plan:
            prompt = session_files.write_assignment(
                job.rights, brief, key_masker({**callers, **environment}), is_new=brief.number == len(runs)
            )
        answers = [
            f"An answer or instruction that came since: {each.prompt}" for each in runs[brief.number :]
        ]
        # An earlier run that never began has not given its prompt.
        has_heard_the_rest = all(each.conversation for each in runs[brief.number - 1 : -1])
        whole = "\n\n".join([prompt, *answers])
        own = next(filter(None, (each.conversation for each in reversed(runs))), None)
        if job.agent.command:
            await run.take_baseline()
        self._home.runs_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._home.runs_dir, ignore_cleanup_errors=True) as scratch:
            assignment = Assignment(
                prompt=job.stored.prompt if answers and has_heard_the_rest else whole,
                prompt_if_forgotten=whole,
                conversation=own
                or (self._store.lane_conversation(job.claim.lane) if len(runs) == 1 else None),
                rights=job.rights,
                max_turns=job.stored.terms.max_turns,
                environment=environment,
                tool_server=[*own_command(), *self._home.arguments, "mcp-stdio", "--tools", "worker"],
                scratch=Path(scratch),
            )
            return await job.agent.worker(job.agent, assignment, run).run()

    async def _key_for(self, agent: Agent, callers: Environment) -> Environment:
        """Only its own provider's: from its settings, else the coordinator, else the keyring."""
        if agent.provider is None or (variable := PROVIDERS[agent.provider]) in agent.env:
            return {}
        key = callers.get(variable) or await asyncio.to_thread(read_key, self._home, agent.provider)
        return {variable: key} if key else {}

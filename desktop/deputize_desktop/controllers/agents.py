"""The agents on this machine: finding, installing and signing in. It works with the service off."""

import asyncio
import re
from collections.abc import Awaitable, Mapping
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from deputize.agents.records import AgentState
from deputize.agents.registry import LISTED, MOCK
from deputize.errors import DeputizeError
from deputize.system import keys
from deputize.system.environment import find_program, login_environment, with_our_installs
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.settings import SettingsFile
from deputize.system.shims import real_command
from deputize.system.terminal_window import open_terminal
from deputize_desktop.controllers import commands
from deputize_desktop.controllers.connection import Connection, State
from deputize_desktop.jobs import Jobs

_VERSION_SECONDS = 15.0


def provider_of(agent_id: str) -> str:
    """Name the provider whose API key a built-in agent is given. Empty if there is none."""
    return (agent_id in LISTED and LISTED[agent_id].provider) or ""


class AgentController(QObject):
    changed = Signal()

    def __init__(self, home: Home, jobs: Jobs, connection: Connection) -> None:
        super().__init__()
        self.tools: dict[str, bool] = {}
        """Whether node and git were found."""
        self.versions: dict[str, str] = {}
        self.keys: frozenset[str] = frozenset()
        self.installing: dict[str, str] = {}
        """With the last that each has said."""
        self.notes: dict[str, str] = {}
        """How the last thing that was done for an agent went."""
        self.problem: Exception | None = None
        self._home, self._jobs, self._connection = home, jobs, connection
        self._found: list[AgentState] = []
        self._looking, self._one_install = asyncio.Lock(), asyncio.Lock()
        connection.changed.connect(self.changed)

    @property
    def agents(self) -> list[AgentState]:
        """Ready ones first. Empty until the first look."""
        agents = (agent for agent in self._connection.agents or self._found if agent.id != MOCK.id)
        return sorted(agents, key=lambda agent: not agent.ready)

    def refresh(self) -> None:
        if not self._looking.locked():
            self._jobs.spawn(self._look())

    def install(self, agent_id: str) -> None:
        def tell(text: str) -> None:
            self.installing[agent_id] = text
            self.changed.emit()

        async def installing() -> None:
            try:
                async with self._one_install:  # They share one node_modules.
                    done = await commands.deputize(self._home, "agents", "install", agent_id, progress=tell)
                if not done.succeeded:
                    raise done.problem
                await self._look()
            finally:
                del self.installing[agent_id]

        if agent_id not in self.installing:
            tell(self.tr("Installing…"))
            self._do(agent_id, installing(), self.tr("Installed. Sign in, unless you already have."))

    def sign_in(self, agent_id: str) -> None:
        async def opening() -> None:
            command = [*own_command(), *self._home.arguments, "agents", "login", agent_id]
            await asyncio.to_thread(open_terminal, command, await login_environment())

        self._do(agent_id, opening(), self.tr("Finish signing in in the terminal that has opened."))

    def store_key(self, agent_id: str, key: str) -> None:
        storing = asyncio.to_thread(keys.store_key, self._home, provider_of(agent_id), key)
        self._do(agent_id, storing, self.tr("The key is in the keyring."))

    def forget_key(self, agent_id: str) -> None:
        forgetting = asyncio.to_thread(keys.forget_key, self._home, provider_of(agent_id))
        self._do(agent_id, forgetting, self.tr("The key was removed."))

    def _do(self, agent_id: str, work: Awaitable[None], success: str) -> None:
        async def doing() -> None:
            try:
                await work
                self.keys = await asyncio.to_thread(keys.providers_with_a_key, self._home)
                self.notes[agent_id] = success
            except (DeputizeError, OSError) as error:
                self.notes[agent_id] = str(error)
            self.changed.emit()

        self.notes.pop(agent_id, None)
        self._jobs.spawn(doing())

    async def _look(self) -> None:
        async with self._looking:
            environment = await asyncio.to_thread(with_our_installs, self._home, await login_environment())
            try:
                for tool in ("node", "git"):
                    self.tools[tool] = bool(await asyncio.to_thread(find_program, tool, environment))
                if self._connection.state is State.ON:
                    self._connection.refresh_agents()
                    self._found = [a.model_copy(update={"running": 0, "queued": 0}) for a in self.agents]
                else:
                    self._found = await commands.listing(self._home, "agents", list[AgentState], "--quick")
                self.keys = await asyncio.to_thread(keys.providers_with_a_key, self._home)
                self.problem = None
            except (DeputizeError, OSError) as error:
                self.problem = error
            self.changed.emit()
        self._jobs.spawn(self._ask_versions(environment))

    async def _ask_versions(self, environment: Mapping[str, str]) -> None:
        own = (await asyncio.to_thread(SettingsFile(self._home).read_or_last_good)).agents
        # The user's own agents are never run just to ask their version.
        programs = {agent.id: agent.command for agent in LISTED.values() if agent.command}
        for agent_id, program in programs.items():
            named = (own[agent_id].command if agent_id in own else None) or program
            path = await asyncio.to_thread(find_program, named, environment)
            if path and agent_id not in self.versions:
                self.versions[agent_id] = ""
                with suppress(DeputizeError, OSError):
                    command = await asyncio.to_thread(real_command, path, environment)
                    async with asyncio.timeout(_VERSION_SECONDS):
                        said = (await commands.run([*command, "--version"], environment)).output
                    if version := re.search(r"\d+(\.\d+)+", said):
                        self.versions[agent_id] = version[0]
                        self.changed.emit()

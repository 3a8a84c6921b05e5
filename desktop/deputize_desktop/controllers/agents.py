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
from deputize_desktop.controllers.terminals import TerminalController
from deputize_desktop.jobs import Jobs
from deputize_desktop.service_text import explained

_VERSION_SECONDS = 15.0


def provider_of(agent_id: str) -> str:
    """Name the provider whose API key a built-in agent is given. Empty if there is none."""
    return (agent_id in LISTED and LISTED[agent_id].provider) or ""


class AgentController(QObject):
    changed = Signal()
    terminal_opened = Signal(object)

    def __init__(self, home: Home, jobs: Jobs, connection: Connection, terminals: TerminalController) -> None:
        super().__init__()
        self.tools: dict[str, bool] = {}
        """Whether node and git were found."""
        self.versions: dict[str, str] = {}
        self.keys: frozenset[str] = frozenset()
        self.installing: dict[str, str] = {}
        """With the last that each has said."""
        self.notes: dict[str, str] = {}
        """How the last thing that was done for an agent went."""
        self.npm_output: dict[str, str] = {}
        """What npm said of an install that failed."""
        self.accounts: dict[str, AgentState] = {}
        """With the sign-in and the quota, which take a moment to learn."""
        self.models: dict[str, list[str]] = {}
        """Of the agents that have been asked for theirs."""
        self.problem: Exception | None = None
        self._home, self._jobs, self._connection = home, jobs, connection
        self._found: list[AgentState] = []
        self._looking, self._one_install = asyncio.Lock(), asyncio.Lock()
        self._asking_accounts = asyncio.Lock()
        self._installs: dict[str, asyncio.Task[None] | None] = {}
        self._terminals = terminals
        connection.changed.connect(self.changed)

    @property
    def agents(self) -> list[AgentState]:
        """Ready ones first. Empty until the first look."""
        agents = (agent for agent in self._connection.agents or self._found if agent.id != MOCK.id)
        return sorted(agents, key=lambda agent: not agent.ready)

    def refresh(self) -> None:
        if not self._looking.locked():
            self._jobs.spawn(self._look())

    def ask_for_models(self, agent_id: str) -> None:
        """Ask a built-in agent that is installed, once, since it has to be started for that."""

        async def asking() -> None:
            with suppress(DeputizeError, OSError):  # Then they are just not known.
                for agent in await commands.listing(
                    self._home, "agents", list[AgentState], "--agent", agent_id
                ):
                    self.models[agent_id] = agent.models or []
                self.changed.emit()

        is_ready = any(agent.id == agent_id and agent.ready for agent in self.agents)
        if is_ready and agent_id in LISTED and agent_id not in self.models:
            self.models[agent_id] = []
            self._jobs.spawn(asking())

    def install(self, agent_id: str) -> None:
        def tell(text: str) -> None:
            self.installing[agent_id] = text
            self.changed.emit()

        async def installing() -> None:
            try:
                async with self._one_install:  # They share one node_modules.
                    done = await commands.deputize(self._home, "agents", "install", agent_id, progress=tell)
                if not done.succeeded:
                    raise self._explained(agent_id, done.problem)
                await self._look()
            finally:
                del self.installing[agent_id]
                self.changed.emit()

        if agent_id not in self.installing:
            self.npm_output.pop(agent_id, None)
            tell(self.tr("Installing…"))
            success = self.tr("Installed. Sign in, unless you already have.")
            self._installs[agent_id] = self._do(agent_id, installing(), success)

    def cancel_install(self, agent_id: str) -> None:
        if agent_id in self.installing and (install := self._installs[agent_id]):
            self.notes[agent_id] = self.tr("The install was cancelled.")
            install.cancel()

    def _explained(self, agent_id: str, problem: DeputizeError) -> DeputizeError:
        """Put npm's error in a sentence with a remedy, and keep its own words for whoever asks."""
        _, is_npms, said = str(problem).partition("It said:")
        if not is_npms:
            return problem
        self.npm_output[agent_id] = said.strip()
        causes = {
            "ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ECONN|ENETUNREACH": self.tr(
                "npm could not reach its registry. Check your network, proxy or mirror, and try again."
            ),
            "CERT": self.tr(
                "npm does not trust its registry's certificate. Check your proxy or its cafile setting."
            ),
            "E40[134]|ETARGET": self.tr("Your npm registry does not offer this package. Check your .npmrc."),
            "EACCES|EPERM|EBUSY": self.tr(
                "npm could not write its files. Close the agent if it runs, and try again."
            ),
            "ENOSPC": self.tr("The disk is full. Free some space, and try again."),
            "EBADENGINE|EBADPLATFORM": self.tr("This agent needs a newer Node.js, or another system."),
        }
        known = (cause for codes, cause in causes.items() if re.search(codes, said))
        return DeputizeError(next(known, self.tr("npm could not install it.")))

    def sign_in(self, agent_id: str) -> None:
        async def opening() -> None:
            command = [*own_command(), *self._home.arguments, "agents", "login", agent_id]
            await asyncio.to_thread(open_terminal, command, await login_environment())

        def outside(_: object = None) -> None:
            self._do(agent_id, opening(), self.tr("Finish signing in in the terminal that has opened."))

        self._terminals.open_for(self.terminal_opened.emit, outside, sign_in=agent_id)

    def store_key(self, agent_id: str, key: str) -> None:
        storing = asyncio.to_thread(keys.store_key, self._home, provider_of(agent_id), key)
        self._do(agent_id, storing, self.tr("The key is in the keyring."))

    def forget_key(self, agent_id: str) -> None:
        forgetting = asyncio.to_thread(keys.forget_key, self._home, provider_of(agent_id))
        self._do(agent_id, forgetting, self.tr("The key was removed."))

    def _do(self, agent_id: str, work: Awaitable[None], success: str) -> "asyncio.Task[None] | None":
        async def doing() -> None:
            try:
                await work
                self.keys = await asyncio.to_thread(keys.providers_with_a_key, self._home)
                self.notes[agent_id] = success
            except (DeputizeError, OSError) as error:
                self.notes[agent_id] = explained(error)
            self.changed.emit()

        self.notes.pop(agent_id, None)
        return self._jobs.spawn(doing())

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
        if not self._asking_accounts.locked() and any(a.ready and a.id in LISTED for a in self.agents):
            self._jobs.spawn(self._ask_accounts())

    async def _ask_accounts(self) -> None:
        async with self._asking_accounts:
            with suppress(DeputizeError, OSError):  # Then they are just not known.
                self.accounts = {
                    a.id: a for a in await commands.listing(self._home, "agents", list[AgentState])
                }
                self.changed.emit()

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

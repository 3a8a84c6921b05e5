"""Asks agents about their sign-in, models and quota, with no model call."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.agents.drivers import DRIVERS
from deputize.agents.errors import UnavailableError
from deputize.agents.quota import last_quota
from deputize.agents.records import Account, AgentState
from deputize.agents.registry import find_agent, state_of
from deputize.agents.session import Assignment
from deputize.errors import DeputizeError
from deputize.launch.launcher import PlainLauncher
from deputize.policy.actions import Action
from deputize.policy.rights import Rights, Role
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.settings import Settings

_ALWAYS_ASKED = ("claude", "codex", "pi")
"""These answer in about a second. An ACP agent takes several, and has to open a conversation."""
_SECONDS = 25.0


async def with_accounts(
    states: list[AgentState],
    named: str | None,
    home: Home,
    settings: Settings,
    environment_of: Callable[[Agent], Awaitable[Mapping[str, str]]],
) -> list[AgentState]:
    """Add what each agent tells of its account. With `named`, give only that one, and its models too."""
    if named:
        chosen = find_agent(named, settings)
        states = [state for state in states if state.id == chosen.id]
        states = states or [state_of(chosen, await environment_of(chosen), settings)]  # It is not listed.

    async def complete(state: AgentState) -> AgentState:
        agent, account = find_agent(state.id, settings), Account()
        if state.ready and agent.command and (named or agent.driver in _ALWAYS_ASKED):
            with suppress(DeputizeError, TimeoutError):  # Then it is just not known.
                account = await _inspect(agent, await environment_of(agent), home)
        quota = await asyncio.to_thread(last_quota, home.agent_state_dir, agent.id)
        known = {"signed_in": account.signed_in, "quota": quota or None}
        return state.model_copy(update={**known, "models": account.models if named else None})

    return list(await asyncio.gather(*map(complete, states)))


async def _inspect(agent: Agent, environment: Mapping[str, str], home: Home) -> Account:
    with tempfile.TemporaryDirectory(prefix="deputize-", ignore_cleanup_errors=True) as folder:
        assignment = Assignment(
            conversation=None,
            rights=Rights(Path(folder), Role.SCOUT),
            max_turns=None,
            environment=environment,
            launcher=PlainLauncher(),
            tool_server=[*own_command(), *home.arguments, "mcp-stdio", "--tools", "worker"],
            scratch=Path(folder),
            state=home.agent_state_dir,
        )
        try:
            async with asyncio.timeout(_SECONDS):
                return await DRIVERS[agent.driver](agent, assignment, _ClosedGate(), lambda _: None).inspect()
        except UnavailableError as error:
            return Account(signed_in=False if error.why == "signed_out" else None)


class _ClosedGate:
    async def permit(self, action: Action) -> str | None:
        return "It has no task."

    def began(self, action: Action) -> None:
        pass

    async def left_running(self, action: Action) -> None:
        pass

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        pass

    def turn_began(self) -> bool:
        return False

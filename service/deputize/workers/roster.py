"""Which agents there are: the built-in ones, as the settings change and extend them."""

from dataclasses import replace

from deputize.errors import DeputizeError
from deputize.system.settings import AgentSettings, Settings
from deputize.workers.acp import AcpWorker
from deputize.workers.base import Agent
from deputize.workers.claude import CLAUDE
from deputize.workers.mock import MOCK
from deputize.workers.opencode import OPENCODE
from deputize.workers.records import Gating

BUILT_IN = {agent.id: agent for agent in (CLAUDE, OPENCODE, MOCK)}
_RESERVED = ("codex", "pi", "gemini", "grok")
"""Kept for adapters of their own, so that no setting changes its meaning when they come."""


def all_agents(settings: Settings) -> dict[str, Agent]:
    configured = {
        name: _configure(name, own) for name, own in settings.agents.items() if name not in _RESERVED
    }
    return BUILT_IN | configured


def find_agent(name: str, settings: Settings) -> Agent:
    agents = all_agents(settings)
    if name in agents:
        return agents[name]
    raise DeputizeError(
        f"This version has no adapter for {name}."
        if name in _RESERVED
        else f"There is no agent named {name!r}.",
        f"Choose from {', '.join(agents)}, or add an ACP agent under a new name in config.toml's [agents].",
    )


def _configure(name: str, own: AgentSettings) -> Agent:
    agent = BUILT_IN.get(name) or Agent(
        name,
        name,
        AcpWorker,
        Gating.AUDITED,
        "What it asks permission for is judged, but it may not always ask.",
        command=name,
        how_to_sign_in="Sign in with the agent's own program, then delegate again.",
    )
    if own.command or name not in BUILT_IN:
        remedy = f"Check `command` under [agents.{name}] in config.toml."
        agent = replace(agent, command=own.command or name, how_to_install=remedy)
    return replace(agent, args=agent.args if own.args is None else tuple(own.args), env=own.env)

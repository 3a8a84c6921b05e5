"""Which agents there are: the built-in ones, as the settings change and extend them."""

from collections.abc import Mapping
from dataclasses import replace

from deputize.errors import DeputizeError
from deputize.hosts.table import HOSTS
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.settings import AgentSettings, Settings, SettingsFile
from deputize.workers.acp import AcpWorker
from deputize.workers.base import Agent
from deputize.workers.claude import CLAUDE, CLAUDE_ON_DEEPSEEK
from deputize.workers.codex import CODEX
from deputize.workers.gemini import GEMINI
from deputize.workers.grok import GROK
from deputize.workers.mock import MOCK
from deputize.workers.opencode import OPENCODE
from deputize.workers.pi import PI
from deputize.workers.records import AgentState, Gating

_LISTED = {agent.id: agent for agent in (CLAUDE, CODEX, OPENCODE, PI, GEMINI, GROK, MOCK)}
_BUILT_IN = _LISTED | {CLAUDE_ON_DEEPSEEK.id: CLAUDE_ON_DEEPSEEK}


def all_agents(settings: Settings) -> dict[str, Agent]:
    return _LISTED | {name: _configure(name, own) for name, own in settings.agents.items()}


def find_agent(name: str, settings: Settings) -> Agent:
    agents = all_agents(settings)
    if agent := (_BUILT_IN | agents).get(name):
        return agent
    if host := HOSTS.get(name):
        cause = f"{name} is a host's id: {host.title} can attach to Deputize, but that id executes no tasks."
        raise DeputizeError(cause, f"The agents that execute tasks are {', '.join(agents)}.")
    raise DeputizeError(
        f"There is no agent named {name!r}.",
        f"Choose from {', '.join(agents)}, or add an ACP agent under a new name in config.toml's [agents].",
    )


def state_of(
    agent: Agent, environment: Mapping[str, str], settings: Settings, running: int = 0, queued: int = 0
) -> AgentState:
    return AgentState(
        id=agent.id,
        title=agent.title,
        ready=(problem := agent.problem(environment)) is None,
        problem=problem,
        running=running,
        queued=queued,
        slots=settings.max_parallel_tasks_per_agent,
        gating=agent.gating,
        gating_note=agent.gating_note,
    )


def states_without_the_service(home: Home, environment: Mapping[str, str]) -> list[AgentState]:
    settings = SettingsFile(home).read_or_last_good()
    return [
        state_of(agent, with_our_installs(home, overlay(environment, agent.env)), settings)
        for agent in all_agents(settings).values()
    ]


def _configure(name: str, own: AgentSettings) -> Agent:
    note = "What it asks permission for is judged, but it may not always ask."
    agent = _BUILT_IN.get(name) or Agent(name, name, AcpWorker, Gating.AUDITED, note, command=name)
    if own.command or name not in _BUILT_IN:
        remedy = f"Check `command` under [agents.{name}] in config.toml."
        agent = replace(agent, command=own.command or name, how_to_install=remedy)
    args = agent.args if own.args is None else tuple(own.args)
    return replace(agent, args=args, env=own.env, model=own.model or agent.model, effort=own.effort)

"""Which agents there are: the built-in ones, as the settings change and extend them.

This is plain data, which the tray app reads too. It must import no session and none of the policy.
"""

from collections.abc import Mapping
from dataclasses import replace

from deputize.agents.agent import Agent
from deputize.agents.records import AgentState, Gating
from deputize.errors import DeputizeError
from deputize.hosts.table import HOSTS
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.settings import AgentSettings, Settings, SettingsFile

PI_DEFAULT_MODEL = "deepseek/deepseek-v4-pro"

CLAUDE = Agent(
    "claude",
    "Claude Code",
    "claude",
    Gating.FULL,
    "It asks before every tool call.",
    command="claude",
    takes_a_model=True,
    efforts=("low", "medium", "high", "xhigh", "max"),
    provider="anthropic",
    counts_its_turns=True,
    tells_its_cost=True,
    package="@anthropic-ai/claude-code",
    needs=("bash",),
    sign_in=("claude", "auth", "login"),
)
CLAUDE_ON_DEEPSEEK = replace(
    CLAUDE,
    id="claude-deepseek",
    title="Claude Code on DeepSeek",
    model="deepseek-v4-pro",
    provider="deepseek",
    tells_its_cost=False,
    sign_in=(),
)
CODEX = Agent(
    "codex",
    "Codex",
    "codex",
    Gating.FULL,
    "It asks before every command and edit. Where we have no sandbox, its own stays on.",
    command="codex",
    args=("app-server",),
    takes_a_model=True,
    efforts=("minimal", "low", "medium", "high", "xhigh"),
    package="@openai/codex",
    sign_in=("codex", "login"),
)
OPENCODE = Agent(
    "opencode",
    "OpenCode",
    "opencode",
    Gating.PARTIAL,
    "It asks before every tool call but a bare redirect such as `> file`, which is only audited.",
    command="opencode",
    args=("acp",),
    takes_a_model=True,
    tells_its_cost=True,
    lists_all_its_models=True,
    package="opencode-ai",
    sign_in=("opencode", "auth", "login"),
)
PI = Agent(
    "pi",
    "Pi",
    "pi",
    Gating.FULL,
    "Our extension holds every tool call.",
    command="pi",
    args=("--mode", "rpc"),
    takes_a_model=True,
    efforts=("minimal", "low", "medium", "high", "xhigh"),
    provider="deepseek",
    counts_its_turns=True,
    tells_its_cost=True,
    lists_all_its_models=True,
    package="@earendil-works/pi-coding-agent",
    needs=("node", "bash"),
    sign_in=("pi",),
)
GEMINI = Agent(
    "gemini",
    "Gemini CLI",
    "gemini",
    Gating.PARTIAL,
    "It asks before every tool call. A read-only command that it ran unasked would only be audited.",
    command="gemini",
    args=("--acp",),
    provider="gemini",
    takes_a_model=True,
    package="@google/gemini-cli",
    needs=("node",),
    sign_in=("gemini",),
)
COPILOT = Agent(
    "copilot",
    "GitHub Copilot CLI",
    "copilot",
    Gating.PARTIAL,
    "It asks before every command and edit. Reads and searches in its folder are only audited.",
    command="copilot",
    args=("--acp",),
    takes_a_model=True,
    efforts=("minimal", "low", "medium", "high", "xhigh", "max"),
    package="@github/copilot",
    needs=("node",),
    sign_in=("copilot", "login"),
)
QWEN = Agent(
    "qwen",
    "Qwen Code",
    "qwen",
    Gating.FULL,
    "It asks before every command, read and edit.",
    command="qwen",
    args=("--acp",),
    takes_a_model=True,
    package="@qwen-code/qwen-code",
    needs=("node",),
    sign_in=("qwen",),
)
CLINE = Agent(
    "cline",
    "Cline",
    "cline",
    Gating.FULL,
    "It asks before every tool call.",
    command="cline",
    args=("--acp",),
    takes_a_model=True,
    tells_its_tokens=False,
    package="cline",
    needs=("node",),
    sign_in=("cline", "auth"),
)
KIMI = Agent(
    "kimi",
    "Kimi Code",
    "kimi",
    Gating.PARTIAL,
    "Every command, read and edit is held. Searches, web tools and sub-agents are only audited.",
    command="kimi",
    args=("acp",),
    takes_a_model=True,
    tells_its_tokens=False,
    package="@moonshot-ai/kimi-code",
    needs=("node", "bash"),
    sign_in=("kimi", "login"),
)
VIBE = Agent(
    "vibe",
    "Mistral Vibe",
    "vibe",
    Gating.FULL,
    "It asks before every command, read and edit.",
    command="vibe-acp",
    takes_a_model=True,
    needs=("bash",),
    sign_in=("vibe-acp", "--setup"),
    how_to_install="Run `uv tool install mistral-vibe`.",
)
GROK = Agent(
    "grok",
    "Grok Build",
    "grok",
    Gating.FULL,
    "Our hook holds every tool call.",
    command="grok",
    args=("--no-auto-update", "agent", "--no-leader", "stdio"),
    takes_a_model=True,
    provider="xai",
    package="@xai-official/grok",
    sign_in=("grok", "login"),
)
MOCK = Agent("mock", "Mock", "mock", Gating.FULL, "Runs nothing and changes nothing.")

LISTED = {
    agent.id: agent
    for agent in (CLAUDE, CODEX, OPENCODE, PI, GEMINI, COPILOT, QWEN, CLINE, KIMI, VIBE, GROK, MOCK)
}
_BUILT_IN = LISTED | {CLAUDE_ON_DEEPSEEK.id: CLAUDE_ON_DEEPSEEK}


def all_agents(settings: Settings) -> dict[str, Agent]:
    return LISTED | {name: _configure(name, settings) for name in settings.agents}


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


def _configure(name: str, settings: Settings) -> Agent:
    """Lay an agent's settings over the agent that it is or extends. The settings allow no cycle."""
    own = settings.agents.get(name, AgentSettings())
    note = "What it asks permission for is judged, but it may not always ask."
    agent = _BUILT_IN.get(name)
    if own.extends and (agent or (own.extends not in _BUILT_IN and own.extends not in settings.agents)):
        remedy = "A profile needs a new name." if agent else f"`extends` takes one of {', '.join(LISTED)}."
        return Agent(
            name,
            name,
            "acp",
            Gating.AUDITED,
            note,
            mistake=f"[agents.{name}] cannot extend {own.extends}.",
            how_to_install=remedy,
        )
    if own.extends:
        base = _configure(own.extends, settings)
        agent = replace(base, id=name, title=f"{base.title} ({name})")
        is_inherited = not own.command and own.args is None
        agent = replace(agent, command_from=(base.command_from or base.id) if is_inherited else None)
    if own.command or agent is None:
        remedy = f"Check `command` under [agents.{name}] in config.toml."
        agent = agent or Agent(name, name, "acp", Gating.AUDITED, note)
        agent = replace(agent, command=own.command or name, how_to_install=remedy)
    return replace(
        agent,
        args=agent.args if own.args is None else tuple(own.args),
        env={**agent.env, **own.env},
        model=own.model or agent.model,
        effort=own.effort or agent.effort,
    )

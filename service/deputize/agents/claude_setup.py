"""The flags and the environment with which Claude Code is started."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.agents.briefing import project_notes, standing_orders
from deputize.agents.session import TOOL_SERVER, Assignment
from deputize.system.keys import PROVIDERS
from deputize.system.places import Places

_TOOLS = "Bash,Read,Edit,Write,NotebookEdit,Grep,Glob,Skill,WebFetch,WebSearch,TaskStop"
# Each of these would otherwise let a setting or a skill act before we are asked.
_SETTINGS = {
    "permissions": {"ask": ["*"]},
    "disableAllHooks": True,
    "disableSkillShellExecution": True,
    "sandbox": {"autoAllowBashIfSandboxed": False},
}
_ANTHROPIC_VARIABLES = ("ANTHROPIC_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_USE_")


def config_folder(environment: Mapping[str, str]) -> Path:
    places = Places(environment)
    return places.folder("CLAUDE_CONFIG_DIR", places.home / ".claude")


def flags(agent: Agent, assignment: Assignment) -> list[str]:
    rights = assignment.rights
    notes = project_notes(rights, ("CLAUDE.md", "AGENTS.md"), skills=(".claude",))
    servers = {"mcpServers": {TOOL_SERVER: {"type": "sdk", "name": TOOL_SERVER, "alwaysLoad": True}}}
    # Inside our sandbox its own could not start on macOS or under AppArmor.
    settings = _SETTINGS | ({"sandbox": {"enabled": False}} if assignment.launcher.is_sandboxed else {})
    options = {
        "input-format": "stream-json",
        "output-format": "stream-json",
        "permission-prompt-tool": "stdio",
        "permission-mode": "default",
        # Never the repository's, whose hooks would run. The user's could name another provider's endpoint.
        "setting-sources": "" if agent.provider == "deepseek" else "user",
        "settings": assignment.file("settings.json", json.dumps(settings)),
        "mcp-config": assignment.file("servers.json", json.dumps(servers)),
        "tools": _TOOLS,
        "append-system-prompt-file": assignment.file("orders.md", f"{standing_orders(rights)}\n\n{notes}"),
        "max-turns": assignment.max_turns,
        "model": agent.model,
        "effort": agent.effort,
    }
    return [
        *(
            "--print",
            "--verbose",
            "--strict-mcp-config",
            "--include-partial-messages",
            "--replay-user-messages",
        ),
        *(f"--{name}={value}" for name, value in options.items() if value is not None),
    ]


def environment(agent: Agent, assignment: Assignment) -> Mapping[str, str]:
    return {
        **with_its_provider(agent, assignment.environment),
        "CLAUDE_ENV_FILE": assignment.file("before-each-command.sh", assignment.hiding_script),
        "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",  # It would send `@.env` to the model unasked.
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # It writes that without asking.
        **({"CLAUDE_CODE_MAX_RETRIES": "2"} if assignment.has_a_fallback else {}),
    }


def with_its_provider(agent: Agent, given: Mapping[str, str]) -> Mapping[str, str]:
    """Leave in the environment only the endpoint and the key that it is meant to use."""
    return (_on_deepseek if agent.provider == "deepseek" else _without_a_declined_key)(agent, given)


def _on_deepseek(agent: Agent, given: Mapping[str, str]) -> Mapping[str, str]:
    if not (key := given.get(PROVIDERS["deepseek"])):
        raise agent.signed_out("it has no DeepSeek key")
    return {
        **{name: value for name, value in given.items() if not name.startswith(_ANTHROPIC_VARIABLES)},
        **dict.fromkeys(("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_MODEL"), agent.model or ""),
        "ANTHROPIC_BASE_URL": "https://api.deepseek.com/anthropic",
        **agent.env,
        "ANTHROPIC_AUTH_TOKEN": key,
    }


def _without_a_declined_key(agent: Agent, given: Mapping[str, str]) -> Mapping[str, str]:
    """Drop an API key that the user has told Claude Code not to use. By itself it would bill it here."""
    variable, places = PROVIDERS["anthropic"], Places(given)
    if variable in given and variable not in agent.env:
        record = places.folder("CLAUDE_CONFIG_DIR", places.home) / ".claude.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (
                given[variable].strip()[-20:]
                in json.loads(record.read_bytes())["customApiKeyResponses"]["rejected"]
            ):
                return {name: value for name, value in given.items() if name != variable}
    return given

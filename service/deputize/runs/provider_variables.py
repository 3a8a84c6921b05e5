"""Which secret variables an agent needs to reach its own model."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from deputize.agents.agent import Agent
from deputize.policy.secret_files import text_of
from deputize.system.places import Places

_ANY_PROVIDER = (
    "(ANTHROPIC|OPENAI|AZURE(_OPENAI)?|GEMINI|GOOGLE(_GENERATIVE_AI|_CLOUD)?|DEEPSEEK|XAI|GROQ|MISTRAL|OPENROUTER"
    "|CEREBRAS|TOGETHER(_AI)?|FIREWORKS|DEEPINFRA|COHERE|PERPLEXITY|NVIDIA|MOONSHOT|KIMI|DASHSCOPE|ZAI|ZHIPU"
    "|MINIMAX(_CN)?|SILICONFLOW|MODELSCOPE|ARK|AI_GATEWAY|OPENCODE|OLLAMA|LITELLM)_(API_KEY|O?AUTH_TOKEN)"
    "|AWS_BEARER_TOKEN_BEDROCK"
)
_MANAGED_CLAUDE = (
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "C:/Program Files/ClaudeCode/managed-settings.json",
)
# Where the agent's model or settings mention the first, it needs the second.
_CLOUDS = {
    "bedrock": "AWS_.*",
    "vertex": "(GOOGLE|GCLOUD|CLOUDSDK)_.*",
    "foundry": "AZURE_.*",
    "github-copilot": "(COPILOT_)?(GH|GITHUB)_TOKEN",
    "huggingface": "HF_TOKEN",
}


class _Needs(NamedTuple):
    own: str
    """A pattern for the variables that are its own."""
    settings: tuple[str, ...] = ()
    """Its files, from the home folder. It needs any variable that they name."""
    moved_by: str = ""
    """The variables that name another folder for them, or another file."""


_BY_DRIVER = {
    "claude": _Needs(
        "(ANTHROPIC|CLAUDE)_.*", (".claude/settings.json", *_MANAGED_CLAUDE), "CLAUDE_CONFIG_DIR"
    ),
    "codex": _Needs("(OPENAI|CODEX)_.*", (".codex/config.toml",), "CODEX_HOME"),
    "gemini": _Needs(
        "GEMINI_.*|GOOGLE_(API_KEY|GENAI_.*|CLOUD_ACCESS_TOKEN)", (".gemini/settings.json", ".gemini/.env")
    ),
    "opencode": _Needs(
        f"OPENCODE_.*|{_ANY_PROVIDER}",
        (
            ".config/opencode/opencode.json",
            ".config/opencode/opencode.jsonc",
            ".config/opencode/config.json",
            ".local/state/opencode/model.json",
        ),
        "OPENCODE_CONFIG_DIR OPENCODE_CONFIG",
    ),
    "pi": _Needs(
        f"PI_.*|{_ANY_PROVIDER}",
        (".pi/agent/models.json", ".pi/agent/settings.json"),
        "PI_CODING_AGENT_DIR",
    ),
    "copilot": _Needs("COPILOT_.*|(GH|GITHUB)_TOKEN"),
    "qwen": _Needs(f"(QWEN|BAILIAN)_.*|{_ANY_PROVIDER}", (".qwen/settings.json",), "QWEN_HOME"),
    "cline": _Needs(f"CLINE_.*|{_ANY_PROVIDER}", (".cline/data/settings/providers.json",)),
    "kimi": _Needs(f"KIMI_.*|{_ANY_PROVIDER}", (".kimi-code/config.toml",), "KIMI_CODE_HOME"),
    "vibe": _Needs("(MISTRAL|VIBE)_.*", (".vibe/config.toml",), "VIBE_HOME"),
    "grok": _Needs("(XAI|GROK)_.*", (".grok/config.toml",), "GROK_HOME"),
}


def needed_by(agent: Agent, environment: Mapping[str, str]) -> Callable[[str], bool]:
    """Make a test of a variable's name. An agent that we do not know may use any provider."""
    needs = _needs_of(agent)
    own = {name: value for name, value in environment.items() if re.fullmatch(needs.own, name)}
    evidence = "\n".join(
        [
            agent.model or "",
            *agent.args,
            *(f"{name}={value}" for name, value in own.items() if value.lower() not in ("", "0", "false")),
            *map(text_of, _files(needs, environment)),
        ]
    )
    clouds = (pattern for word, pattern in _CLOUDS.items() if word in evidence.lower())
    pattern, named = "|".join([needs.own, *clouds]), set(re.findall(r"\w+", evidence))
    return lambda name: name in agent.env or name in named or bool(re.fullmatch(pattern, name))


def is_a_providers(name: str, agent: Agent) -> bool:
    return bool(re.fullmatch(f"{_needs_of(agent).own}|{_ANY_PROVIDER}", name))


def _needs_of(agent: Agent) -> _Needs:
    prefix = re.split(r"\W", agent.id)[0].upper()
    return _BY_DRIVER.get(agent.driver) or _Needs(f"{prefix}_.*|{_ANY_PROVIDER}")


def _files(needs: _Needs, environment: Mapping[str, str]) -> Iterator[Path]:
    places = Places(environment)
    for name in needs.settings:
        yield places.home / name
        if name.startswith(".config/"):
            yield places.folder("XDG_CONFIG_HOME", places.home / ".config") / name.removeprefix(".config/")
        for moved in filter(None, map(environment.get, needs.moved_by.split())):
            yield from (Path(moved), Path(moved, Path(name).name))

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
    """The variable that names another folder for them."""


_BY_DRIVER = {
    "claude": _Needs("(ANTHROPIC|CLAUDE)_.*", (".claude/settings.json",), "CLAUDE_CONFIG_DIR"),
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
        "OPENCODE_CONFIG_DIR",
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
    prefix = re.split(r"\W", agent.id)[0].upper()
    needs = _BY_DRIVER.get(agent.driver) or _Needs(f"{prefix}_.*|{_ANY_PROVIDER}")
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


def _files(needs: _Needs, environment: Mapping[str, str]) -> Iterator[Path]:
    home = Places(environment).home
    for name in needs.settings:
        first, _, rest = name.partition("/")
        if moved := environment.get(needs.moved_by):
            yield Path(moved, Path(name).name)
        yield Path((first == ".config" and environment.get("XDG_CONFIG_HOME")) or home / first, rest)
    if "OPENCODE" in needs.own.partition("|")[0] and (file := environment.get("OPENCODE_CONFIG")):
        yield Path(file)

"""The real agents, installed by `python dev.py e2e`, set up in a sandbox to use the scripted model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tomlkit

from deputize.hosts.table import HOSTS
from deputize.system.places import Places
from tests.support.dialects import CodexByScript
from tests.support.files import read, write
from tests.support.isolation import has_only_loopback
from tests.support.scripted_model import ScriptedModel, Use

AGENTS = Path(__file__).parents[2] / ".tools" / "agents"
VIBE = AGENTS.with_name("vibe") / "bin"
BIN = AGENTS / "node_modules" / ".bin"
DUMMY_KEY = "sk-dummy-0123456789abcdef"
ONE_TURN = {
    "claude-code": ["claude", "--allowedTools=mcp__deputize,mcp__theirs", "-p"],
    "codex": ["codex", "exec", "-c", "mcp_optional_startup_grace_ms=60000"],
    "opencode": ["opencode", "run"],
    "gemini": ["gemini", "--yolo", "-m", "gemini-2.5-flash", "-p"],
    "pi": ["pi", "--model", "deepseek/deepseek-v4-pro", "-p"],
}
EVERY_HOST = ONE_TURN | {
    "copilot": ["copilot", "--allow-all-tools", "-p"],
    "qwen": ["qwen", "--yolo", "-p"],
    "cline": ["env", "CLINE_SESSION_BACKEND_MODE=local", "cline", "--act"],  # Or it leaves a daemon.
    "kimi": ["kimi", "-p"],
    "vibe": [str(VIBE / "vibe"), "--auto-approve", "--trust", "-p"],
    "grok": ["grok", "--always-approve", "-p"],
}
"""`ONE_TURN` is enough for a test of something other than attaching."""
_TOOL_NAME = {
    "codex": "{1}",
    "opencode": "{0}_{1}",
    "gemini": "mcp_{0}_{1}",
    "copilot": "{0}-{1}",
    "cline": "{0}__{1}",
}


def mcp_call(host, server, tool, arguments=()):
    """As that host's model writes it."""
    tool = tool.replace("-", "_") if host in ("codex", "pi") else tool
    if host == "grok":
        return Use("use_tool", {"tool_name": f"{server}__{tool}", "tool_input": dict(arguments)})
    if host == "vibe":
        call = f"tools.mcp_{server}.{tool}({json.dumps(dict(arguments))})"
        return Use("run_typescript", {"code": f"async function main() {{ return {call} }}"})
    return Use(_TOOL_NAME.get(host, "mcp__{0}__{1}").format(server, tool), dict(arguments), f"mcp__{server}")


def configure_server(sandbox, host, name, command):
    """Adds a server of the user's to the host's file, and returns that file."""
    file = HOSTS[host].file(Places(sandbox.env))
    entry = {"command": command[0], "args": command[1:]}
    special = {
        "opencode": {"type": "local", "command": command},
        "pi": entry | {"exposure": "direct"},
        "vibe": {"transport": "stdio", "command": command},
    }
    document = file.read().put((file.container, name), special.get(host, entry))
    if host == "opencode":  # Or it adds this itself, on merely loading the file.
        document = document.put(("$schema",), "https://opencode.ai/config.json")
    return write(file.path, document.text)


def require(is_present, what):
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_programs(*names):
    for name in names:
        require(shutil.which(name), f"{name}, which `python dev.py e2e` installs")


class RealAgents:
    def __init__(self, sandbox):
        require(has_only_loopback(), "a Linux network namespace, which keeps real agents off the network")
        require((AGENTS / "node-path").exists(), "the real agents, which `python dev.py e2e` installs")
        self.sandbox = sandbox
        self.model = ScriptedModel()
        node = Path((AGENTS / "node-path").read_text(encoding="utf-8"))
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"m": {"name": "m", "tool_call": True}},
        }
        sandbox.env |= {
            "PATH": os.pathsep.join([str(BIN), str(node.parent), sandbox.env["PATH"]]),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "SCRIPTED_API_KEY": DUMMY_KEY,
            "DEEPSEEK_API_KEY": DUMMY_KEY,
            "PI_OFFLINE": "1",
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                {"model": "scripted/m", "provider": {"scripted": provider}}
            ),
        }
        scripted = {
            "name": "scripted",
            "base_url": f"{self.model.url}/v1",
            "wire_api": "responses",
            "env_key": "SCRIPTED_API_KEY",
        }
        codex = {"model": "gpt-5.5", "model_provider": "scripted", "model_providers": {"scripted": scripted}}
        codex["analytics"] = {"enabled": False}  # Offline, sending them holds up its exit for 5 s.
        write(sandbox.user_home / ".codex" / "config.toml", tomlkit.dumps(codex))
        pi = {"providers": {"deepseek": {"baseUrl": f"{self.model.url}/v1"}}}
        write(sandbox.user_home / ".pi" / "agent" / "models.json", json.dumps(pi))
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
        }
        write(sandbox.user_home / ".gemini" / "settings.json", json.dumps(gemini, indent=2))
        self._configure_the_other_workers()
        subprocess.run(["git", "init", "--quiet"], cwd=sandbox.project, env=sandbox.env, check=True)

    def _configure_the_other_workers(self):
        home, url = self.sandbox.user_home, f"{self.model.url}/v1"
        (home / "bin").mkdir(exist_ok=True)
        (home / "bin" / "vibe-acp").symlink_to(VIBE / "vibe-acp")  # Without the Python beside it.
        self.sandbox.env["PATH"] += f"{os.pathsep}{home / 'bin'}"
        self.sandbox.env |= {
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "m",
            "COPILOT_OFFLINE": "true",
        }
        settings = {"provider": "openai-compatible", "apiKey": DUMMY_KEY, "model": "m", "baseUrl": url}
        cline = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        providers = {"version": 1, "lastUsedProvider": settings["provider"]}
        write(
            home / ".cline" / "data" / "settings" / "providers.json",
            json.dumps(providers | {"providers": {settings["provider"]: cline}}),
        )
        qwen = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": DUMMY_KEY, "OPENAI_MODEL": "m"}
        write(home / ".qwen" / ".env", "".join(f"{name}={value}\n" for name, value in qwen.items()))
        vibe = {
            "active_model": "m",
            "providers": [{"name": "scripted", "api_base": url, "api_key_env_var": "SCRIPTED_API_KEY"}],
            "models": [{"name": "m", "alias": "m", "provider": "scripted"}],
        }
        write(home / ".vibe" / "config.toml", tomlkit.dumps(vibe))
        kimi = {
            "default_model": "m",
            "providers": {"scripted": {"type": "openai", "base_url": url, "api_key": DUMMY_KEY}},
            "models": {"m": {"provider": "scripted", "model": "m", "max_context_size": 200_000}},
        }
        write(home / ".kimi-code" / "config.toml", tomlkit.dumps(kimi))
        grok = {
            "models": {"default": "m"},
            "model": {"m": {"model": "m", "base_url": url, "env_key": "SCRIPTED_API_KEY"}},
        }
        write(home / ".grok" / "config.toml", tomlkit.dumps(grok))

    def set_up(self, agent):
        """Make the agent's id stand for the program and the model that its dialect is for."""
        if isinstance(agent, CodexByScript):
            self.use_codex_default_model()
        if agent.id == "gemini":  # Its default, `auto`, first asks another model which one to use.
            file = self.sandbox.user_home / ".gemini" / "settings.json"
            write(file, json.dumps({"security": json.loads(read(file))["security"]}))
            self.model.stock_reply = json.dumps({"complexity_reasoning": "Easy.", "complexity_score": 1})
        if program := getattr(agent, "program", None):
            self.sandbox.configure(agents={agent.id: {"command": program}})

    def use_codex_default_model(self):
        """Its tools are called from a script. The other tests name a model that calls them directly."""
        self.change_codex_config(lambda config: config.pop("model"))

    def change_codex_config(self, change):
        config = tomlkit.parse(read(file := self.sandbox.user_home / ".codex" / "config.toml"))
        change(config)
        write(file, tomlkit.dumps(config))

    def run(self, *command, timeout=150):
        done = subprocess.run(
            command,
            cwd=self.sandbox.project,
            env=self.sandbox.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def close(self):
        self.model.shutdown()
        self.model.server_close()

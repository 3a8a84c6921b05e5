"""The hosts. Adding one is adding a row."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deputize.errors import DeputizeError
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.formats.json_document import Dialect
from deputize.system.places import Places
from deputize.system.variables import HONOURED_VARIABLES

_LIMIT = 1800
_URL, _TYPED_URL = {"url": ""}, {"type": "http", "url": ""}


@dataclass(frozen=True)
class Host:
    id: str
    title: str
    files: Callable[[Places], list[ConfigFile]]
    """In order of preference."""
    program: str | None
    client_name: str
    """A pattern for what it calls itself in the MCP handshake."""
    call_limit: int | None = None
    """In seconds, as `keys` set it. None where it cannot be raised."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """What our entry holds besides the command."""
    command_is_a_list: bool = False
    environment_key: str = "env"
    url_keys: Mapping[str, str] | None = None
    """What an entry holds for a server that is reached by HTTP. The key with no value takes the URL."""
    splits_its_command: bool = False
    """Whether it takes a `command` that is one string for a whole command line."""
    refuses_a_bom: bool = False
    other_containers: tuple[tuple[str, ...], ...] = ()
    """Where else its file can hold servers. `*` stands for any key."""
    starts_shims: bool = False
    """Whether it is known to start a `.cmd` file on Windows without `cmd /c`."""
    signs: Callable[[Places], list[Path]] | None = None
    """What shows that it is installed, where the folder of its file does not."""
    project_file: ConfigFile | None = None
    """Relative to a project. It is only read, to recognise that project's servers."""
    process: str | None = None
    """A pattern for the path it runs from, in lower case, where `program` does not tell."""
    marker: str | None = None
    """A variable that it sets for its servers."""
    skills: Callable[[Places], Path] | None = None
    """Where the user's skills are."""
    plugins: Callable[[Places], Path] | None = None
    """Where it loads plugins from, if one of ours can wake its chat."""
    unattended: tuple[str, str] | None = None
    """A key that our entry needs if the host is to call our tools with nobody there, and how to get it."""

    def file(self, places: Places) -> ConfigFile:
        files = self.files(places)
        existing = [file for file in files if file.path.exists()]
        return (existing or [file for file in files if file.path.parent.is_dir()] or files)[0]

    def calls_itself(self, client: str) -> bool:
        """Tell whether that name, from an MCP handshake, is this host's."""
        return bool(re.search(self.client_name, client, re.IGNORECASE))

    def is_installed(self, places: Places) -> bool:
        if any(map(Path.exists, self.signs(places) if self.signs else [self.file(places).path.parent])):
            return True
        return self.program is not None and places.find_program(self.program) is not None


def _claude_code(at: Places) -> list[ConfigFile]:
    path = at.folder("CLAUDE_CONFIG_DIR", at.home) / ".claude.json"
    return [ConfigFile(path=path, dialect=Dialect.STRICT, host_locks_it=True)]


def _claude_packages(at: Places) -> list[Path]:
    return at.store_app_settings("Claude_*")[:1]


def _claude_desktop(at: Places) -> list[ConfigFile]:
    # Windows shows a Store app its private file, and the one in %APPDATA% only while there is none.
    paths = [
        each / "Claude" / "claude_desktop_config.json" for each in (*_claude_packages(at), at.app_settings)
    ]
    return _json(next(filter(Path.exists, paths), paths[0]), dialect=Dialect.STRICT)


def _gemini_settings(at: Places) -> Path:
    return at.folder("GEMINI_CLI_HOME", at.home) / ".gemini" / "settings.json"


def _copilot_home(at: Places) -> Path:
    return at.folder("COPILOT_HOME", at.home / ".copilot")


def _cline(at: Places) -> list[ConfigFile]:
    data = at.folder("CLINE_DATA_DIR", at.folder("CLINE_DIR", at.home / ".cline") / "data")
    path = at.folder("CLINE_MCP_SETTINGS_PATH", data / "settings" / "cline_mcp_settings.json")
    return _json(path, dialect=Dialect.STRICT)


def _toml_in(
    variable: str, folder: str, *, servers_are_a_list: bool = False
) -> Callable[[Places], list[ConfigFile]]:
    def files(at: Places) -> list[ConfigFile]:
        path = at.folder(variable, at.home / folder) / "config.toml"
        return [ConfigFile(path=path, container="mcp_servers", servers_are_a_list=servers_are_a_list)]

    return files


def _json(
    *paths: Path, container: str = "mcpServers", dialect: Dialect = Dialect.LENIENT
) -> list[ConfigFile]:
    return [ConfigFile(path=path, container=container, dialect=dialect) for path in paths]


def _in_project(path: str, container: str = "mcpServers") -> ConfigFile:
    return ConfigFile(path=Path(path), container=container)


HOSTS = {
    host.id: host
    for host in (
        Host(
            "claude-code",
            "Claude Code",
            _claude_code,
            "claude",
            "^claude-code",
            _LIMIT,
            {"type": "stdio", "timeout": _LIMIT * 1000},
            other_containers=(("projects", "*", "mcpServers"),),
            project_file=_in_project(".mcp.json"),
            process="@anthropic-ai/claude-(code|agent-sdk)|/claude/versions/",
            marker="CLAUDECODE",
            skills=lambda at: at.folder("CLAUDE_CONFIG_DIR", at.home / ".claude") / "skills",
            signs=lambda at: [file.path for file in _claude_code(at)],
            url_keys=_TYPED_URL,
        ),
        Host(
            "codex",
            "Codex",
            _toml_in("CODEX_HOME", ".codex"),
            "codex",
            "^codex",
            _LIMIT,
            # Codex passes a server only the variables that its entry names.
            {"tool_timeout_sec": _LIMIT, "env_vars": list(HONOURED_VARIABLES)},
            project_file=_in_project(".codex/config.toml", "mcp_servers"),
            url_keys=_URL,
            unattended=(
                "default_tools_approval_mode",
                "`codex exec` has nobody to ask, and so refuses our tools. To let it use them, add "
                '`default_tools_approval_mode = "approve"` to our entry; Codex then never asks about them.',
            ),
            process="@openai/codex|/codex-(x86_64|aarch64)",
            skills=lambda at: at.folder("CODEX_HOME", at.home / ".codex") / "skills",
        ),
        Host(
            "opencode",
            "OpenCode",
            lambda at: _json(
                *(at.dot_config / "opencode" / name for name in ("opencode.json", "opencode.jsonc")),
                container="mcp",
            ),
            "opencode",
            "^opencode",
            _LIMIT,
            {"type": "local", "timeout": _LIMIT * 1000},
            command_is_a_list=True,
            environment_key="environment",
            url_keys={"type": "remote", "url": ""},
            other_containers=(("mcp", "servers"),),  # V2's place. It reads V1's too.
            project_file=_in_project("opencode.json", "mcp"),
            process=r"/\.?opencode2?$",
            marker="OPENCODE",
            plugins=lambda at: at.dot_config / "opencode" / "plugins",
            starts_shims=True,
        ),
        Host(
            "gemini",
            "Gemini CLI",
            lambda at: _json(_gemini_settings(at), dialect=Dialect.COMMENTS),
            "gemini",
            "^gemini-cli",
            _LIMIT,
            {"timeout": _LIMIT * 1000},
            starts_shims=True,
            signs=lambda at: [_gemini_settings(at)],
            url_keys={"httpUrl": ""},
            project_file=_in_project(".gemini/settings.json"),
            process="@google/gemini-cli",
            marker="GEMINI_CLI",
        ),
        Host(
            "pi",
            "Pi",
            lambda at: _json(
                at.folder("PI_CODING_AGENT_DIR", at.home / ".pi" / "agent") / "mcp.json",
                dialect=Dialect.STRICT,
            ),
            "pi",
            "^pi$",
            _LIMIT,
            {"timeout": _LIMIT, "exposure": "direct"},
            project_file=_in_project(".pi/mcp.json"),
            url_keys=_URL,
            process="/pi-coding-agent/",
            plugins=lambda at: at.folder("PI_CODING_AGENT_DIR", at.home / ".pi" / "agent") / "extensions",
            starts_shims=True,
        ),
        Host(
            "claude-desktop",
            "Claude Desktop",
            _claude_desktop,
            None,
            "^claude-(ai|desktop)",
            refuses_a_bom=True,
            signs=lambda at: [at.app_settings / "Claude", *(f.parents[1] for f in _claude_packages(at))],
            process=r"/claude\.app/|/anthropicclaude/|/windowsapps/claude_",
        ),
        Host(
            "cursor",
            "Cursor",
            lambda at: _json(at.home / ".cursor" / "mcp.json"),
            "cursor",
            "cursor",
            url_keys=_URL,
            project_file=_in_project(".cursor/mcp.json"),
            process=r"/cursor\.app/|^cursor helper|/\.cursor-server/|cursor-agent",
        ),
        Host(
            "vscode",
            "VS Code",
            lambda at: [
                *_json(_copilot_home(at) / "mcp-config.json"),
                *_json(at.app_settings / "Code" / "User" / "mcp.json", container="servers"),
            ],
            "code",
            "visual studio code",
            keys={"type": "stdio"},
            url_keys=_TYPED_URL,
            signs=lambda at: [at.app_settings / "Code", at.home / ".vscode", at.home / ".vscode-server"],
            project_file=_in_project(".vscode/mcp.json", "servers"),
            process=r"/visual studio code|^code helper|/\.vscode-server/.*bootstrap-fork",
        ),
        Host(
            "windsurf",
            "Windsurf",
            lambda at: _json(
                at.roaming_or_dot_config / "devin" / "mcp_config.json",
                at.home / ".codeium" / "windsurf" / "mcp_config.json",
            ),
            "windsurf",
            "windsurf|devin",
            process=r"/(windsurf|devin)\.app/|/extensions/windsurf/",
        ),
        Host(
            "zed",
            "Zed",
            lambda at: _json(
                at.roaming_or_dot_config / ("Zed" if at.is_windows else "zed") / "settings.json",
                container="context_servers",
            ),
            "zed",
            "^zed",
            600,  # Zed allows no more.
            {"timeout": 600},
            process="/zed-editor$",
        ),
        Host(
            "grok",
            "Grok Build",
            _toml_in("GROK_HOME", ".grok"),
            "grok",
            "grok",
            6000,
            {"tool_timeout_sec": 6000},
            url_keys=_URL,
        ),
        Host(
            "antigravity",
            "Antigravity",
            lambda at: _json(
                *(at.home / ".gemini" / name / "mcp_config.json" for name in ("config", "antigravity"))
            ),
            "agy",
            "antigravity|^agy",
            process=r"/antigravity(\.app/|$)|/extensions/antigravity/",
        ),
        Host(
            "copilot",
            "Copilot CLI",
            lambda at: _json(_copilot_home(at) / "mcp-config.json"),
            "copilot",
            "copilot",
            _LIMIT,
            {"type": "stdio", "tools": ["*"], "timeout": _LIMIT * 1000},
            url_keys=_TYPED_URL,
            signs=lambda at: [_copilot_home(at) / "config.json"],
            process="@github/copilot[/-]",
        ),
        Host(
            "qwen",
            "Qwen Code",
            lambda at: _json(
                at.folder("QWEN_HOME", at.home / ".qwen") / "settings.json", dialect=Dialect.COMMENTS
            ),
            "qwen",
            "^qwen",
            _LIMIT,
            {"timeout": _LIMIT * 1000},
            url_keys={"httpUrl": ""},
            starts_shims=True,
            project_file=_in_project(".qwen/settings.json"),
            process="@qwen-code/qwen-code",
        ),
        Host(
            "cline",
            "Cline",
            _cline,
            "cline",
            "cline",
            _LIMIT,
            {"timeout": _LIMIT},
            url_keys={"type": "streamableHttp", "url": ""},
            process="/@cline/cli-",
            refuses_a_bom=True,
        ),
        Host(
            "kimi",
            "Kimi Code",
            lambda at: _json(
                at.folder("KIMI_CODE_HOME", at.home / ".kimi-code") / "mcp.json", dialect=Dialect.STRICT
            ),
            "kimi",
            "^kimi",
            _LIMIT,
            {"toolTimeoutMs": _LIMIT * 1000},
            url_keys=_URL,
            project_file=_in_project(".kimi-code/mcp.json"),
            process="@moonshot-ai/kimi-code",
            refuses_a_bom=True,
        ),
        Host(
            "vibe",
            "Mistral Vibe",
            _toml_in("VIBE_HOME", ".vibe", servers_are_a_list=True),
            "vibe",
            "vibe|^mcp$",  # It leaves the Python SDK's default name.
            _LIMIT,
            {"transport": "stdio", "tool_timeout_sec": _LIMIT},
            command_is_a_list=True,
            splits_its_command=True,
            url_keys={"transport": "streamable-http", "url": ""},
            process="/vibe-(acp|app-server)$",
            refuses_a_bom=True,
        ),
    )
}


def host_called(client: str) -> Host | None:
    return next((host for host in HOSTS.values() if host.calls_itself(client)), None)


def find_host(name: str) -> Host:
    if name not in HOSTS:
        raise DeputizeError(
            f"There is no host named {name!r}.",
            f"The hosts that can attach are {', '.join(HOSTS)}. `deputize agents` lists who executes tasks.",
        )
    return HOSTS[name]

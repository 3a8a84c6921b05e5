"""The hosts. Adding one is adding a row."""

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
    other_containers: tuple[tuple[str, ...], ...] = ()
    """Where else its file can hold servers. `*` stands for any key."""
    starts_shims: bool = False
    """Whether it is known to start a `.cmd` file on Windows without `cmd /c`."""
    shares_its_folder: bool = False
    """If so, the folder is no sign that it is installed."""
    project_file: ConfigFile | None = None
    """Relative to a project. It is only read, to recognise that project's servers."""
    process: str | None = None
    """A pattern for the path it runs from, in lower case, where `program` does not tell."""
    marker: str | None = None
    """A variable that it sets for its servers."""
    skills: Callable[[Places], Path] | None = None
    """Where the user's skills are."""

    def file(self, places: Places) -> ConfigFile:
        files = self.files(places)
        existing = [file for file in files if file.path.exists()]
        return (existing or [file for file in files if file.path.parent.is_dir()] or files)[0]

    def is_installed(self, places: Places) -> bool:
        path = self.file(places).path
        if (path if self.shares_its_folder else path.parent).exists():
            return True
        return self.program is not None and places.find_program(self.program) is not None


def _claude_code(at: Places) -> list[ConfigFile]:
    path = at.folder("CLAUDE_CONFIG_DIR", at.home) / ".claude.json"
    return [ConfigFile(path=path, dialect=Dialect.STRICT, host_locks_it=True)]


def _claude_desktop(at: Places) -> list[ConfigFile]:
    # A Store install ignores the file in %APPDATA%, even if one is there.
    folders = at.store_app_settings("Claude_*")[:1] or [at.app_settings]
    return [ConfigFile(path=folder / "Claude" / "claude_desktop_config.json") for folder in folders]


def _toml_in(variable: str, folder: str) -> Callable[[Places], list[ConfigFile]]:
    return lambda at: [
        ConfigFile(path=at.folder(variable, at.home / folder) / "config.toml", container="mcp_servers")
    ]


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
            shares_its_folder=True,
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
            other_containers=(("mcp", "servers"),),  # V2's place. It reads V1's too.
            project_file=_in_project("opencode.json", "mcp"),
            process=r"/\.?opencode2?$",
            marker="OPENCODE",
            starts_shims=True,
        ),
        Host(
            "gemini",
            "Gemini CLI",
            lambda at: _json(
                at.folder("GEMINI_CLI_HOME", at.home) / ".gemini" / "settings.json", dialect=Dialect.COMMENTS
            ),
            "gemini",
            "^gemini-cli",
            _LIMIT,
            {"timeout": _LIMIT * 1000},
            starts_shims=True,
            shares_its_folder=True,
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
            process="/pi-coding-agent/",
            starts_shims=True,
        ),
        Host(
            "claude-desktop",
            "Claude Desktop",
            _claude_desktop,
            None,
            "^claude-(ai|desktop)",
            process=r"/claude\.app/|/anthropicclaude/|/windowsapps/claude_",
        ),
        Host(
            "cursor",
            "Cursor",
            lambda at: _json(at.home / ".cursor" / "mcp.json"),
            "cursor",
            "cursor",
            project_file=_in_project(".cursor/mcp.json"),
            process=r"/cursor\.app/|^cursor helper|/\.cursor-server/|cursor-agent",
        ),
        Host(
            "vscode",
            "VS Code",
            lambda at: [
                *_json(at.folder("COPILOT_HOME", at.home / ".copilot") / "mcp-config.json"),
                *_json(at.app_settings / "Code" / "User" / "mcp.json", container="servers"),
            ],
            "code",
            "visual studio code|copilot",
            keys={"type": "stdio"},
            project_file=_in_project(".vscode/mcp.json", "servers"),
            process=r"/visual studio code|^code helper|/\.vscode-server/.*bootstrap-fork|(^|/)copilot$",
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
    )
}


def find_host(name: str) -> Host:
    if name not in HOSTS:
        raise DeputizeError(
            f"There is no host named {name!r}.",
            f"The hosts that can attach are {', '.join(HOSTS)}. `deputize agents` lists who executes tasks.",
        )
    return HOSTS[name]

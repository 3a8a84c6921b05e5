import json
import sys
import tomllib
from pathlib import Path

import pytest

from deputize.hosts.attach import Attacher
from deputize.hosts.entry import our_entry
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.system.home import Home
from deputize.system.places import Places
from tests.support.files import contents, program, read, write

MAC, ROAMING = "Library/Application Support", "AppData/Roaming"
FILES = {  # Linux, macOS, Windows
    "claude-code": [".claude.json"] * 3,
    "codex": [".codex/config.toml"] * 3,
    "opencode": [".config/opencode/opencode.json"] * 3,
    "gemini": [".gemini/settings.json"] * 3,
    "pi": [".pi/agent/mcp.json"] * 3,
    "claude-desktop": [f"{at}/Claude/claude_desktop_config.json" for at in (".config", MAC, ROAMING)],
    "cursor": [".cursor/mcp.json"] * 3,
    "vscode": [".copilot/mcp-config.json"] * 3,
    "windsurf": [f"{at}/devin/mcp_config.json" for at in (".config", ".config", ROAMING)],
    "zed": [".config/zed/settings.json"] * 2 + [f"{ROAMING}/Zed/settings.json"],
    "grok": [".grok/config.toml"] * 3,
    "antigravity": [".gemini/config/mcp_config.json"] * 3,
    "copilot": [".copilot/mcp-config.json"] * 3,
    "qwen": [".qwen/settings.json"] * 3,
    "cline": [".cline/data/settings/cline_mcp_settings.json"] * 3,
    "kimi": [".kimi-code/mcp.json"] * 3,
    "vibe": [".vibe/config.toml"] * 3,
}
CONTAINERS = {"codex": "mcp_servers", "grok": "mcp_servers", "opencode": "mcp", "zed": "context_servers"}


def places_on(platform, home, **variables):
    return Places({"HOME": str(home), "USERPROFILE": str(home), **variables}, platform)


@pytest.mark.parametrize(("column", "platform"), list(enumerate(["linux", "darwin", "win32"])))
def test_every_host_gets_its_own_file_and_detach_leaves_no_trace(sandbox, column, platform):
    attacher = Attacher(Hosts(sandbox.home, places_on(platform, sandbox.user_home)))
    assert FILES.keys() == HOSTS.keys()
    for host in HOSTS.values():
        path = sandbox.user_home / FILES[host.id][column]

        assert attacher.attach(host).file == path
        config = (tomllib if path.suffix == ".toml" else json).loads(read(path))
        if host.id == "vibe":
            config = {"mcpServers": [server["name"] for server in config["mcp_servers"]]}
        assert list(config[CONTAINERS.get(host.id, "mcpServers")]) == ["deputize"]

        attacher.detach(host)
        assert contents(sandbox.user_home, without=sandbox.home.root) == {}


@pytest.mark.parametrize(
    ("host", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("pi", "PI_CODING_AGENT_DIR", "mcp.json"),
        ("vscode", "COPILOT_HOME", "mcp-config.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("qwen", "QWEN_HOME", "settings.json"),
        ("cline", "CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("kimi", "KIMI_CODE_HOME", "mcp.json"),
        ("vibe", "VIBE_HOME", "config.toml"),
        ("grok", "GROK_HOME", "config.toml"),
    ],
)
def test_a_hosts_own_variable_moves_its_file(tmp_path, host, variable, file):
    places = places_on("linux", tmp_path, **{variable: str(tmp_path / "moved")})

    assert HOSTS[host].file(places).path == tmp_path / "moved" / file


@pytest.mark.parametrize(
    ("host", "file"),
    [
        ("opencode", ".config/opencode/opencode.jsonc"),
        ("vscode", f"{ROAMING}/Code/User/mcp.json"),
        ("windsurf", ".codeium/windsurf/mcp_config.json"),
        ("antigravity", ".gemini/antigravity/mcp_config.json"),
    ],
)
def test_the_file_that_is_in_use_is_preferred(tmp_path, host, file):
    path = write(tmp_path / file, "{}")

    assert HOSTS[host].file(places_on("win32", tmp_path)).path == path


@pytest.mark.parametrize(
    ("existing", "used"),
    [("", "private"), ("roaming", "roaming"), ("private", "private"), ("roaming private", "private")],
)
def test_claude_desktop_from_the_store_reads_its_private_file_first(tmp_path, existing, used):
    (package := tmp_path / "AppData/Local/Packages/Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    folders = {"private": package / "LocalCache/Roaming", "roaming": tmp_path / ROAMING}
    for name in existing.split():
        write(folders[name] / "Claude/claude_desktop_config.json", "{}")
    host, places = HOSTS["claude-desktop"], places_on("win32", tmp_path)

    assert host.is_installed(places)
    assert host.file(places).path == folders[used] / "Claude/claude_desktop_config.json"


def test_a_host_is_installed_if_it_has_a_folder_or_a_program(sandbox, hosts):
    sandbox.env["PATH"] = str(program(sandbox.project / "bin" / "codex").parent)
    (sandbox.user_home / ".gemini" / "antigravity").mkdir(parents=True)
    write(sandbox.user_home / ".copilot" / "config.json", "{}")

    assert [host.id for host in hosts.installed()] == ["codex", "antigravity", "copilot"]


@pytest.mark.parametrize("host", HOSTS.values(), ids=HOSTS)
def test_an_entry_is_one_absolute_program_that_waits_less_than_its_host(sandbox, host):
    entry = our_entry(host, sandbox.home, None)

    command = entry["command"] if host.id in ("opencode", "vibe") else [entry["command"], *entry["args"]]
    assert Path(command[0]).is_absolute()
    assert Path(command[0]).is_file()
    assert command[-5:-1] == ["--home", str(sandbox.home.root), "mcp-stdio", "--max-wait"]
    limit = entry.get("tool_timeout_sec") or entry.get("toolTimeoutMs") or entry.get("timeout", 60)
    assert 0 < (limit / 1000 if limit > 10_000 else limit) - int(command[-1]) <= 30


def test_codex_is_told_to_wait_and_to_pass_on_what_the_bridge_honours(sandbox):
    entry = our_entry(HOSTS["codex"], sandbox.home, None)

    assert entry["tool_timeout_sec"] == 1800
    expected = {"DBUS_SESSION_BUS_ADDRESS", "DEEPSEEK_API_KEY", "XACPX_SOURCE_HANDLE", "VIRTUAL_ENV"}
    assert expected <= set(entry["env_vars"])


def test_the_frozen_tray_writes_the_console_program_beside_it(monkeypatch, tmp_path):
    monkeypatch.setattr("deputize.system.launch.IS_FROZEN", True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "程序 Files" / "deputize-tray.exe"))

    entry = our_entry(HOSTS["cursor"], Home(), ["coordinate"])

    assert entry == {
        "command": str(tmp_path / "程序 Files" / "deputize.exe"),
        "args": ["mcp-stdio", "--max-wait", "55", "--tools", "coordinate"],
    }

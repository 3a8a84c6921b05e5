import json
import tomllib
from dataclasses import dataclass

import pytest

from deputize.hosts import repair
from deputize.hosts.lint import diagnose
from deputize.hosts.table import HOSTS
from deputize.system.places import Places
from tests.support.files import program, read, write

NODE, NPX = r"C:\Program Files\nodejs\node.exe", r"C:\Program Files\nodejs\npx.cmd"
SCRIPT = r"C:\Users\张 三\server.js"


@dataclass(frozen=True)
class WindowsMachine(Places):
    def find_program(self, command):
        return {"node": NODE, NODE: NODE, "npx": NPX, NPX: NPX, "cmd": r"C:\Windows\cmd.exe"}.get(command)

    def exists(self, path):
        return path in (NODE, NPX, SCRIPT)


@pytest.mark.parametrize(
    ("command", "faults", "fixed"),
    [
        ([f'"{NODE}" "{SCRIPT}" --x'], ["command_line"], [NODE, SCRIPT, "--x"]),
        ([f"{NODE} {SCRIPT}", "--x"], ["command_line", "split_path"], [NODE, SCRIPT, "--x"]),
        (["npx -y server"], ["command_line", "shim"], ["cmd", "/c", "npx", "-y", "server"]),
        ([NPX, "server"], ["shim"], ["cmd", "/c", "call", NPX, "server"]),
        (["npx", "server", "https://x/?a&b"], ["shim"], None),
        (["node a.js && node b.js"], ["command_line"], None),
        (["node a.js 2>nul"], ["command_line"], None),
        (["node a.js ${ROOT}"], ["command_line"], ["node", "a.js", "${ROOT}"]),
        ([*NODE.split(), SCRIPT], ["split_path"], [NODE, SCRIPT]),
        (["cmd", "C:/", "npx", "server"], ["mangled_switch"], ["cmd", "/c", "npx", "server"]),
        (["https://example.com/mcp"], ["url"], None),
        (["uvx", "server"], ["missing_program"], None),
        (["cmd", "/c", "pnpm", "server"], ["missing_program"], None),
        (["node", r"C:\gone.js"], ["missing_script"], None),
    ],
)
def test_each_fault_is_named_and_mended_where_that_is_safe(command, faults, fixed):
    found = diagnose(command, WindowsMachine({}, "win32"), starts_shims=False)

    assert [each.fault for each in found] == faults
    assert found[-1].fixed == fixed


@pytest.mark.parametrize(
    "command",
    [
        [NODE, SCRIPT],
        ["cmd", "/c", "npx", "x"],
        ["node", "dist/a.js"],
        ["${HOME}/x y"],
        [r".\run"],
        ["npx"],
        ["node", SCRIPT, "~/notes.js"],
        ["node", "-c", "~/a.js"],
        [],
    ],
)
def test_a_command_that_can_work_is_left_alone(command):
    assert diagnose(command, WindowsMachine({}, "win32"), starts_shims=True) == []


@pytest.fixture
def broken(sandbox, hosts):
    """Codex's file, in which one server's command holds its arguments."""
    server = program(sandbox.project / "server")
    command = json.dumps(f'"{server}" --token hunter2hunter2')
    text = f"# mine\r\n[mcp_servers.docs]\r\ncommand = {command} # here\r\n"
    text += "[mcp_servers.gone]\r\ncommand = 'gone'\r\n"
    return write(HOSTS["codex"].file(hosts.places).path, text), text, server


def test_repair_shows_its_diff_needs_consent_and_can_be_undone(sandbox, broken):
    path, text, server = broken
    findings = json.loads(sandbox.cli("hosts", "lint", "--json", expect=1).stdout)
    assert [(each["line"], each["fault"], each["fixable"]) for each in findings] == [
        (2, "command_line", True),
        (4, "missing_program", False),
    ]

    shown = sandbox.cli("hosts", "repair", expect=1).stdout
    assert "\n+args = [" in shown
    assert "hunter2" not in shown
    assert read(path) == text

    sandbox.cli("hosts", "repair", stdin="y\n")
    docs = tomllib.loads(read(path))["mcp_servers"]["docs"]
    assert docs == {"command": str(server), "args": ["--token", "hunter2hunter2"]}
    assert " # here\r\n" in read(path)
    assert "hunter2" not in read(sandbox.home.hosts_dir / "last-repair.json")

    sandbox.cli("hosts", "repair", "--undo")
    assert read(path) == text
    assert "no repair to undo" in sandbox.cli("hosts", "repair", "--undo", expect=1).stderr


def test_undo_keeps_later_edits_and_refuses_to_overwrite_one(hosts, broken):
    path, text, _ = broken
    repair.apply(hosts, repair.plan(hosts, HOSTS["codex"]))
    repaired = read(path)

    write(path, repaired.replace("--token", "--other"))
    assert "edited after the repair" in repair.undo(hosts)[0].message

    write(path, repaired + "later = 1\r\n")
    repair.undo(hosts)
    assert tomllib.loads(read(path)) == tomllib.loads(text + "later = 1")


def test_consent_does_not_cover_a_value_that_has_changed_since(hosts, broken):
    path, text, _ = broken
    fixes = repair.plan(hosts, HOSTS["codex"])
    write(path, text.replace("--token", "--other"))

    assert "has changed since the preview" in repair.apply(hosts, fixes)[0].message


def test_servers_in_a_project_of_claude_code_and_in_old_zed_builds_are_seen(hosts):
    write(
        HOSTS["claude-code"].file(hosts.places).path,
        '{"projects":{"/p":{"mcpServers":{"a":{"command":"no"}}}}}',
    )
    servers = {
        "b": {"command": {"path": "no"}},
        "off": {"command": "no", "enabled": False},
        "web": {"url": "x"},
    }
    write(HOSTS["zed"].file(hosts.places).path, json.dumps({"context_servers": servers}))

    assert [each.server for host in HOSTS.values() for each in repair.lint(hosts, host)] == ["a", "b"]


@pytest.mark.parametrize("state", ["dropped", "moved"])
def test_our_own_entry_is_mended(sandbox, attacher, hosts, state):
    path = attacher.attach(HOSTS["cursor"]).file
    config = json.loads(good := read(path))
    if state == "moved":
        config["mcpServers"]["deputize"]["command"] = str(sandbox.project / "old" / "python")
    write(path, json.dumps(config if state == "moved" else {}))

    assert "`deputize hosts repair` mends it" in sandbox.cli("hosts").stdout
    assert hosts.status(HOSTS["cursor"]).state == state
    sandbox.cli("hosts", "repair", "--yes")

    assert json.loads(read(path)) == json.loads(good)


@pytest.mark.parametrize(
    ("host", "template"),
    [
        ("codex", '[mcp_servers.a]\ncommand = {}\nargs = [\n  "--port", # why\n  8080,\n]\n[b]\nn = 1\n'),
        (
            "cursor",
            '{{"mcpServers": {{"a": {{"command": {}, "args": [\n"\\udc00", // why\n8080]}}}}, "n": 1}}',
        ),
    ],
)
def test_repair_and_undo_keep_the_comments_and_numbers_in_a_list(sandbox, hosts, host, template):
    text = template.format(json.dumps(f'"{program(sandbox.project / "server")}" --stdio'))
    path = write(HOSTS[host].file(hosts.places).path, text)

    repair.apply(hosts, repair.plan(hosts, HOSTS[host]))
    assert '"--stdio", ' + text.partition("[\n")[2].lstrip() in read(path)

    write(path, read(path) + "\n")
    sandbox.cli("doctor", "--fix")
    repair.undo(hosts)
    assert read(path) == text + "\n"


def test_a_missing_programs_arguments_are_not_quoted(hosts):
    servers = {"a": {"command": "gone hunter2"}, "b": {"command": f"{hosts.places.home / 'gone'} -p hunter2"}}
    write(HOSTS["cursor"].file(hosts.places).path, json.dumps({"mcpServers": servers}))

    messages = [each.message for each in repair.lint(hosts, HOSTS["cursor"])]

    assert messages == [
        "gone is not on PATH",
        f"{hosts.places.home / 'gone'} does not exist, or cannot be run",
    ]


def repaired(hosts, *names):
    """Give the faults and the mended servers, having checked that undoing restores every byte."""
    chosen = [HOSTS[name] for name in names]
    before, findings = read((file := chosen[0].file(hosts.places)).path), repair.lint(hosts, *chosen)
    assert all(each.fixable for each in findings)
    assert [each.failed for each in repair.apply(hosts, repair.plan(hosts, *chosen))] == [False]
    assert repair.lint(hosts, *chosen) == []
    servers = file.read().data[file.container]
    repair.undo(hosts)
    assert read(file.path) == before
    return [each.fault for each in findings], servers


URL = "https://example.com/mcp?key=hunter2"


@pytest.mark.parametrize(
    ("names", "mended"),
    [
        ("claude-code", {"type": "http", "url": URL}),
        ("codex", {"url": URL}),
        ("gemini", {"httpUrl": URL}),
        ("vibe", {"transport": "streamable-http", "url": URL}),
        ("copilot vscode", {"type": "http", "url": URL}),
    ],
)
def test_a_url_entered_as_a_command_becomes_the_hosts_own_kind_of_entry(hosts, names, mended):
    file = HOSTS[names.split()[0]].file(hosts.places)
    write(file.path, file.read().put((file.container, "web"), {"command": URL, "args": []}).text)

    assert "hunter2" not in repair.lint(hosts, *HOSTS.values())[0].describe()
    assert repaired(hosts, *names.split()) == (["url"], {"web": mended})


@pytest.mark.parametrize(
    ("host", "entry"),
    [
        ("claude-desktop", {"command": URL}),
        ("cursor", {"command": URL, "env": {"KEY": "1"}}),
        ("cursor", {"command": "https://example.com/sse"}),
    ],
)
def test_a_url_that_cannot_be_moved_without_loss_is_left_to_the_user(hosts, host, entry):
    write(HOSTS[host].file(hosts.places).path, json.dumps({"mcpServers": {"web": entry}}))

    assert [(each.fault, each.fixable) for each in repair.lint(hosts, HOSTS[host])] == [("url", False)]


def test_a_tilde_in_the_program_or_the_script_is_spelled_out(sandbox, hosts):
    node, script = program(sandbox.user_home / "bin" / "node"), write(sandbox.user_home / "a.js", "")
    entry = {"command": f"~/bin/{node.name}", "args": ["--no-warnings", "~/a.js", "~/notes"]}
    write(HOSTS["cursor"].file(hosts.places).path, json.dumps({"mcpServers": {"a": entry}}))

    mended = {"command": str(node), "args": ["--no-warnings", str(script), "~/notes"]}
    assert repaired(hosts, "cursor") == (["tilde"], {"a": mended})


def test_vibe_splits_a_command_itself_so_only_a_bare_path_with_a_space_is_a_fault(sandbox, hosts):
    server, file = program(sandbox.project / "server"), HOSTS["vibe"].file(hosts.places)
    document = file.read().put((file.container, "fine"), {"command": f'"{server}" --x'})
    write(file.path, document.put((file.container, "bare"), {"command": str(server), "args": ["--x"]}).text)

    faults, servers = repaired(hosts, "vibe")

    assert (faults, servers["bare"]) == (["split_path"], {"command": [str(server), "--x"]})


def test_a_url_entered_as_a_command_loses_the_transport_of_a_program(hosts):
    entry = {"transport": "stdio", "command": URL}  # With that and no command, Kimi refuses its whole file.
    write(HOSTS["kimi"].file(hosts.places).path, json.dumps({"mcpServers": {"web": entry}}))

    assert repaired(hosts, "kimi") == (["url"], {"web": {"url": URL}})


@pytest.mark.parametrize("name", ["claude-desktop", "cline", "kimi", "vibe"])
def test_a_bom_that_the_host_cannot_read_is_never_called_attached(attacher, hosts, name):
    path = attacher.attach(host := HOSTS[name]).file
    write(path, "\ufeff" + read(path))

    assert hosts.status(host).state == "unreadable"
    assert "hosts repair" in hosts.status(host).detail
    assert attacher.attach(host).failed
    assert repaired(hosts, host.id)[0] == ["bom"]
    assert attacher.detach(host)[0].changed

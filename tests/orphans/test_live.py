"""Real processes, found and ended through the command. Each is ended by its PID."""

import json
import socket
import subprocess
import sys

import psutil
import pytest

from deputize.orphans import reaper
from deputize.orphans.records import ServerState
from deputize.orphans.scanner import Scanner
from deputize.system.places import Places
from tests.support.files import read, write
from tests.support.stdio_host import StdioHost
from tests.support.waiting import is_gone

WINDOWS = sys.platform == "win32"


def states(leaks):
    return {pid: server["state"] for pid, server in leaks.listed().items()}


def configure(folder, **commands):
    servers = {name: {"command": words[0], "args": words[1:]} for name, words in commands.items()}
    write(folder / ".cursor" / "mcp.json", f"\ufeff// mine\r\n{json.dumps({'mcpServers': servers})}")


def scanned(scanner, pid):
    return next(server for server in scanner.scan() if server.pid == pid)


@pytest.fixture
def scanner(sandbox):
    return Scanner(sandbox.home, Places(sandbox.env))


def test_copies_under_a_live_host_are_duplicates_and_all_are_orphans_once_it_dies(sandbox, leaks):
    server = leaks.server("mcp-server-notes.py", "--api-key", "hunter2 hunter2")
    host, (older, newer, other) = leaks.host(server, server, leaks.server("mcp-server-maps.py"))
    assert states(leaks) == {older: "duplicate", newer: "healthy", other: "healthy"}

    host.kill()
    host.wait()

    assert states(leaks) == dict.fromkeys([older, newer, other], "orphaned")
    shown = sandbox.cli("orphans").stdout
    assert "--api-key [hidden]" in shown
    assert "hunter2" not in shown


def test_look_alikes_are_not_listed(leaks):
    editor = leaks.server("editor.py", "mcp.json")
    leaks.orphans(editor, leaks.server("mcp-a.py", "--http"))
    with socket.create_server(("127.0.0.1", 0)):
        if not WINDOWS or psutil.Process().net_connections():  # Wine does not say whose a socket is.
            leaks.orphans(leaks.server("mcp-server-web.py", "--listen"))
    leaks.start(*leaks.server("mcp-server-daemon.py"))  # With no pipes, as a service has it.

    assert leaks.listed() == {}


@pytest.mark.parametrize("where", ["user", "project"])
def test_a_command_in_a_hosts_config_is_a_server_whatever_its_name(sandbox, leaks, where):
    command = leaks.server("plain.py", "--listen")
    configure(sandbox.user_home if where == "user" else sandbox.project, 笔记=command)
    (pid,) = leaks.orphans(command)

    server = leaks.listed()[pid]

    assert (server["name"], server["host"], server["state"]) == ("笔记", "cursor", "orphaned")


def test_a_wrapper_chain_is_one_server_and_is_ended_whole_and_logged(sandbox, leaks):
    server = leaks.server("mcp-server-notes.py", "--token=hunter2hunter2")
    wrapped = ["cmd", "/c", *server] if WINDOWS else ["sh", "-c", '"$@"; true', "sh", *server]
    (pid,) = leaks.orphans(wrapped)
    (listed,) = leaks.listed().values()
    assert (listed["pid"], len(listed["pids"]) > 1) == (pid, True)

    refusal = sandbox.cli("orphans", "--kill", pid, listed["pids"][-1], expect=1).stderr
    assert f"It is part of server {pid}" in refusal
    assert not is_gone(pid)

    assert "Freed about" in sandbox.cli("orphans", "--kill", pid).stdout
    assert all(map(is_gone, listed["pids"]))
    log = read(sandbox.home.log_dir / "orphans.log")
    assert [json.loads(line)["action"] for line in log.splitlines()] == ["ending", "result"]
    assert "hunter2" not in log


def test_a_process_that_is_no_listed_server_is_refused(sandbox, leaks):
    bystander = leaks.start(*leaks.server("editor.py"))

    assert "is not a listed MCP server" in sandbox.cli("orphans", "--kill", bystander.pid, expect=1).stderr
    assert bystander.poll() is None


def test_one_that_ignores_being_asked_is_forced(scanner, leaks):
    (pid,) = leaks.orphans(leaks.server("mcp-server-notes.py", "--stubborn"))

    (ending,) = reaper.end(scanner, [scanned(scanner, pid)], "test", grace_seconds=0.2)

    assert ending.ended
    assert is_gone(pid)


@pytest.mark.skipif(not WINDOWS, reason="elsewhere a signal asks")
def test_on_windows_it_is_asked_with_ctrl_c(sandbox, scanner, leaks):
    (pid,) = leaks.orphans(leaks.server())

    reaper.end(scanner, [scanned(scanner, pid)], "test", grace_seconds=30)

    assert (sandbox.project / "interrupted").exists()


@pytest.mark.parametrize("stale", [{"started": 1.0}, {"state": ServerState.ORPHANED}])
def test_a_reused_pid_or_a_server_that_now_looks_healthy_is_left_alone(scanner, leaks, stale):
    _, (pid,) = leaks.host(leaks.server())

    (ending,) = reaper.end(scanner, [scanned(scanner, pid).model_copy(update=stale)], "test")

    assert not ending.ended
    assert not is_gone(pid)


def test_only_bridges_of_this_home_are_our_own(sandbox, scanner, tmp_path):
    ours, by_flag = (
        sandbox.bridge(),
        sandbox.bridge("--home", str(sandbox.home.root), env={"DEPUTIZE_HOME": "x"}),
    )
    other = sandbox.bridge(f"--home={tmp_path}")

    owned = [scanned(scanner, each.process.pid).is_own_bridge for each in (ours, by_flag, other)]

    assert owned == [True, True, False]


def test_an_ignored_orphan_is_listed_but_not_picked(sandbox, scanner, leaks):
    sandbox.configure(orphans={"ignore": ["SERVER-maps"]})
    pids = leaks.orphans(leaks.server(), leaks.server("mcp-server-maps.py"))

    picked = reaper.pick([scanned(scanner, pid) for pid in pids], [])

    assert [server.pid for server in picked] == pids[:1]


def test_a_server_on_the_python_sdk_is_seen_although_it_moves_its_pipes(sandbox, leaks):
    code = "from mcp.server.mcpserver import MCPServer\nMCPServer('x').run()"
    command = [sys.executable, str(write(sandbox.project / "plain.py", code))]
    configure(sandbox.user_home, a=command)
    server = StdioHost(command, sandbox.env)
    try:
        server.handshake()
        assert [each["name"] for each in sandbox.json("orphans") if server.process.pid in each["pids"]] == [
            "a"
        ]
    finally:
        server.close()


def test_a_job_that_has_read_its_input_is_no_orphan(leaks):
    job = leaks.start(*leaks.server("mcp_eval.py"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    job.stdin.close()
    job.stdout.readline()

    assert states(leaks) == {job.pid: "healthy"}


def test_a_config_claims_only_its_own_arguments_and_project(sandbox, leaks):
    command = leaks.server("plain.py")
    configure(sandbox.project, a=[sys.executable, "${workspaceFolder}/plain.py", "one", "${HOME}"])
    configure(elsewhere := sandbox.project / "other", b=[*command, "two", "x"])
    leaks.start(*leaks.server("editor.py"), cwd=elsewhere, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    pids = leaks.orphans([*command, "one", "x"], [*command, "two", "x"], [*command, "one", "--listen"])

    assert list(leaks.listed()) == pids[:1]


def test_two_entries_with_one_command_allow_for_two_copies(sandbox, leaks):
    command = leaks.server("plain.py")
    configure(sandbox.user_home, work=command, private=command)

    leaks.host(command, command, command, name="cursor")

    assert list(states(leaks).values()) == ["duplicate", "healthy", "healthy"]


def test_a_kept_scanner_remembers_the_host_of_an_orphan(scanner, leaks):
    host, (pid,) = leaks.host(leaks.server(), name="zed")
    assert scanned(scanner, pid).state == "healthy"
    host.kill()
    host.wait()

    orphan = scanned(scanner, pid)

    assert (orphan.host, orphan.reason) == ("zed", f"The process that started it (pid {host.pid}) is gone.")

"""Real hosts are killed while they run real third-party servers."""

import sys
import threading

import psutil
import pytest

from deputize.system.launch import own_command
from tests.support.leaks import SUBREAPER
from tests.support.real import AGENTS, BIN, ONE_TURN, configure_server, mcp_call
from tests.support.waiting import PATIENCE, is_gone

pytestmark = pytest.mark.real

THROUGH_NPX = ["npx", "-y", "@modelcontextprotocol/server-everything"]
DIRECT = [str(BIN / "mcp-server-everything")]
BY_NODE = ["node", str(AGENTS / "node_modules/@modelcontextprotocol/server-everything/dist/index.js")]


@pytest.mark.parametrize(
    ("host", "command", "launcher"),
    [
        ("claude-code", THROUGH_NPX, []),
        ("codex", THROUGH_NPX, []),
        ("opencode", DIRECT, []),
        ("pi", BY_NODE, [sys.executable, "-c", SUBREAPER]),
    ],
    ids=["claude-code by npx", "codex by npx", "opencode", "pi under a subreaper"],
)
def test_the_leak_of_a_killed_host_is_found_and_ended(real, sandbox, leaks, host, command, launcher):
    (sandbox.project / "node_modules").symlink_to(AGENTS / "node_modules")  # So npx needs no registry.
    configure_server(sandbox, host, "theirs", command)
    configure_server(sandbox, host, "memory", [str(BIN / "mcp-server-memory")])
    configure_server(sandbox, host, "deputize", [*own_command(), "mcp-stdio"])
    is_mid_turn, is_over = threading.Event(), threading.Event()
    # This tool starts a timer, after which the server outlives the end of its input.
    toggle = mcp_call(host, "theirs", "toggle-subscriber-updates")
    played = real.model.play("HOST:", toggle, lambda _: is_mid_turn.set() or (is_over.wait(PATIENCE) and ""))
    started = leaks.start(*launcher, *ONE_TURN[host], "HOST: hello")
    assert is_mid_turn.wait(2 * PATIENCE)
    assert "Started simulated" in played.requests[-1]

    servers = {each["name"]: each for each in leaks.until_listed("healthy", "healthy", "healthy")}
    assert {name: each["host"] for name, each in servers.items()} == dict.fromkeys(
        ["deputize", "memory", "theirs"], host
    )
    assert len(servers["theirs"]["pids"]) > (command is THROUGH_NPX)

    psutil.Process(servers["theirs"]["hostPid"]).kill()
    is_over.set()

    (leak,) = leaks.until_listed("orphaned")
    assert (leak["name"], leak["host"]) == ("theirs", host)
    assert leak["memory"] > 20e6
    if launcher:
        assert psutil.Process(leak["pid"]).ppid() == started.pid

    (ending,) = sandbox.json("orphans", "--kill", leak["pid"])
    assert ending["freed"] > 20e6
    assert all(map(is_gone, servers["theirs"]["pids"]))

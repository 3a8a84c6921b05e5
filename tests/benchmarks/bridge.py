"""The bridge beside the smallest stdio server on the SDK, with the token in a real Secret Service."""

import statistics
import sys
import time

import psutil

from deputize.limits import MIB
from tests.support.session import secret_service
from tests.support.stdio_host import LEGACY, MODERN, StdioHost

ROUNDS = 9
SDK_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("smallest")
@server.tool()
def task_list() -> str:
    return ""
server.run()
"""


def sample(command, env, era):
    """Milliseconds from spawn to the handshake's reply and to the tool list, and MiB after a first call."""
    began = time.perf_counter()
    host = StdioHost(command, env, era)
    host.handshake()
    started = time.perf_counter()
    assert "task_list" in host.tools()
    listed = time.perf_counter()
    assert not host.call("task_list").get("isError")
    process = psutil.Process(host.process.pid)
    memory = sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    host.close()
    return (started - began) * 1000, (listed - began) * 1000, memory / MIB


def measure(sandbox):
    commands = [[*sandbox.program, "mcp-stdio"], [sys.executable, "-c", SDK_SERVER]]
    with secret_service(sandbox.env):
        assert sandbox.start().endpoint.token_place.in_keyring
        for era in (LEGACY, MODERN):
            _warm_up, *rounds = ([sample(c, sandbox.env, era) for c in commands] for _ in range(ROUNDS + 1))
            ours, sdk = (
                [statistics.median(c) for c in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
            )
            yield f"{era}, ms to the handshake", ours[0], sdk[0], 0.1
            yield f"{era}, ms to the tool list", ours[1], sdk[1], None
            yield f"{era}, MiB after a call", ours[2], sdk[2], 0.3

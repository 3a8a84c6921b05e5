"""The bridge beside the two usual stdio-to-HTTP relays, which are given a bare server to relay to."""

import statistics
from pathlib import Path

from tests.benchmarks.bare_server import bare_server
from tests.benchmarks.bridge import ROUNDS, sample
from tests.support.real import AGENTS
from tests.support.stdio_host import LEGACY

RIVALS = AGENTS.with_name("rivals")


def measure(sandbox):
    node = Path((AGENTS / "node-path").read_text(encoding="utf-8"))
    with bare_server(sandbox.start().env) as (_, port):
        url = f"http://127.0.0.1:{port}/mcp"
        commands = {
            "ours": [*sandbox.program, "mcp-stdio"],
            "mcp-remote": [node, RIVALS / "node_modules/.bin/mcp-remote", url, "--allow-http", "--silent"],
            "mcp-proxy": [RIVALS / "python/bin/mcp-proxy", "--transport=streamablehttp", url],
        }
        _warm_up, *rounds = (
            [sample(each, sandbox.env, LEGACY) for each in commands.values()] for _ in range(ROUNDS + 1)
        )
    ours, *others = (
        [statistics.median(c) for c in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
    )
    for name, theirs in zip(list(commands)[1:], others, strict=True):
        yield f"ms to the handshake, against {name}", ours[0], theirs[0], 1
        yield f"ms to the tool list, against {name}", ours[1], theirs[1], 1
        yield f"MiB after a call, against {name}", ours[2], theirs[2], 1

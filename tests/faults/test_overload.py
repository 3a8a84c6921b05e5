"""Workers, hosts and input that are too much, against a service whose memory is capped."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from deputize.limits import (
    MAX_BATCH_TASKS,
    MAX_HOST_CONFIG_BYTES,
    MAX_MESSAGE_BYTES,
    MAX_OPEN_CALLS,
    MAX_PROMPT_BYTES,
    MAX_UNFINISHED_TASKS,
    MIB,
)
from tests.support.files import write
from tests.support.stdio_host import MODERN
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can cap a running process.")

HEADROOM = 300 * MIB


def cap(process):
    limit = process.memory_info().data + HEADROOM
    process.rlimit(psutil.RLIMIT_DATA, (limit, limit))


@pytest.fixture
def capped(sandbox):
    cap(sandbox.start().endpoint.process.find())
    return sandbox


def is_answering(sandbox):
    host = sandbox.bridge()
    return "The link works" in host.finish(sandbox.delegate(host, agent="mock"))["resultText"]


@pytest.mark.parametrize(
    ("kind", "rounds"),
    [("words", 10_000), ("errors", 10_000), ("one line", 0), ("lines", 0), ("calls", 0), ("actions", 0)],
)
def test_a_worker_that_floods_harms_no_other_task_and_is_stopped(capped, kind, rounds):
    host, counter = capped.bridge(), capped.project / "flooded"
    task_id = capped.delegate(host, ["flood", kind])
    until(lambda: counter.exists() and counter.stat().st_size >= rounds)

    assert is_answering(capped)

    if rounds:
        assert host.data("task_cancel", taskId=task_id)["status"] == "cancelled"
    else:
        assert "flooded its output" in host.finish(task_id)["error"]
    assert capped.endpoint.process.find().children() == []
    assert capped.home.database.stat().st_size < 20 * MIB


def test_a_worker_that_hangs_before_it_speaks_is_stopped(capped):
    mute = {
        "command": sys.executable,
        "args": ["-c", "import signal; signal.signal(15, signal.SIG_IGN); signal.pause()"],
    }
    capped.configure({"mute": mute}, stuck_after_seconds=0.5, stop_silent_after_seconds=1)
    host = capped.bridge()

    assert host.finish(capped.delegate(host, agent="mute"))["blockedReason"] == "stalled"
    assert capped.endpoint.process.find().children() == []


def test_a_host_that_never_reads_holds_up_nobody_and_its_bridge_stays_small(capped):
    meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    request = {"jsonrpc": "2.0", "method": "tools/list", "params": {"_meta": meta}}
    lines = "".join(json.dumps(request | {"id": number}) + "\n" for number in range(5000))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        subprocess.Popen([*capped.program, "mcp-stdio"], env=capped.env, bufsize=0, **pipes) as bridge,
        ThreadPoolExecutor() as pool,
    ):
        try:
            pool.submit(bridge.stdin.write, lines.encode())
            process = psutil.Process(bridge.pid)
            until(lambda: process.num_threads() > MAX_OPEN_CALLS)

            assert is_answering(capped)
            assert process.memory_info().rss < 100 * MIB
            bridge.terminate()
            assert bridge.wait(PATIENCE) == 0
        finally:
            bridge.kill()


def test_a_client_that_never_reads_its_events_holds_up_nobody(capped):
    port, token = capped.endpoint.port, capped.home.token_file.read_text()
    with socket.create_connection(("127.0.0.1", port)) as deaf:
        deaf.sendall(
            f"GET /api/events HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
            f"Authorization: Bearer {token}\r\n\r\n".encode()
        )
        host = capped.bridge()
        host.finish(capped.delegate(host, *[["tool", "x" * 200]] * 4000))

        assert is_answering(capped)
        capped.cli("stop")


def test_each_limit_is_refused_by_name_and_what_is_within_it_is_taken(capped):
    capped.configure(confirm_tasks=True)
    host, entry = (
        capped.bridge(),
        {"targetAgent": "mock", "task": "x", "workingDirectory": str(capped.project)},
    )

    too_long = host.request(
        "tools/call", name="delegate_request", arguments=entry | {"task": "x" * MAX_MESSAGE_BYTES}
    )
    assert "limit of 4 MiB" in too_long["error"]["message"]
    assert "limit of 1 MiB" in host.error(
        "delegate_request", **entry | {"task": "x" * (MAX_PROMPT_BYTES + 1)}
    )
    assert "limit of 200" in host.error("delegate_batch", tasks=[entry] * (MAX_BATCH_TASKS + 1))
    host.data("delegate_request", **entry | {"task": "x" * MAX_PROMPT_BYTES})
    for _ in range(MAX_UNFINISHED_TASKS // MAX_BATCH_TASKS):
        *_, taken, last = host.data("delegate_batch", tasks=[entry] * MAX_BATCH_TASKS)["tasks"]
    assert (taken["status"], "limit of 2,000" in last["error"]) == ("needs_confirmation", True)
    assert "nextCursor" in host.data("task_list", limit=100)

    config = write(capped.user_home / ".cursor" / "mcp.json", "{}" + " " * MAX_HOST_CONFIG_BYTES)
    capped.program = ["prlimit", f"--data={MAX_HOST_CONFIG_BYTES + 100 * MIB}", *capped.program]
    refusal = capped.cli("attach", "cursor", expect=1)
    assert "64 MiB" in refusal.stdout + refusal.stderr
    assert config.stat().st_size == MAX_HOST_CONFIG_BYTES + 2

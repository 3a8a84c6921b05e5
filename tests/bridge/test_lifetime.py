import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from deputize.bridge import options
from deputize.system.launch import own_command
from tests.support.stdio_host import StdioHost
from tests.support.waiting import PATIENCE, is_gone, until

PREFIX = "[deputize:mcp] mcp.stdio.shutdown "
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and shells")


def farewell(errors):
    (line,) = errors.splitlines()
    assert line.startswith(PREFIX)
    return json.loads(line.removeprefix(PREFIX))


def test_it_exits_at_the_end_of_input_even_with_a_call_open(service, era):
    host = service.bridge(era=era)
    task_id = service.delegate(host, ["wait_for", "go"])
    host.send("tools/call", name="task_watch", arguments={"taskId": task_id, "timeoutMs": 600_000})

    assert farewell(host.close()) == {"reason": "stdin.end"}
    assert host.process.returncode == 0
    (service.project / "go").touch()
    assert service.bridge().finish(task_id)["status"] == "completed"


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_it_exits_on_a_signal(sandbox, name):
    host = sandbox.bridge()

    host.process.send_signal(getattr(signal, name))

    assert host.process.wait(PATIENCE) == 0
    assert farewell(host.close()) == {"reason": "signal", "signal": name}


@pytest.mark.skipif(sys.platform != "win32", reason="a Windows signal")
def test_it_exits_on_sigbreak(sandbox):
    # Raised inside the process, because a test runner need not have a console to send it through.
    code = (
        "import signal, sys, threading, time; from deputize.__main__ import main\n"
        "def send():\n"
        "    while not callable(signal.getsignal(signal.SIGBREAK)): time.sleep(0.01)\n"
        "    signal.raise_signal(signal.SIGBREAK)\n"
        "threading.Thread(target=send).start(); main()"
    )
    host = StdioHost([sys.executable, "-c", code, "mcp-stdio"], sandbox.env)

    assert host.process.wait(PATIENCE) == 0
    assert farewell(host.close()) == {"reason": "signal", "signal": "SIGBREAK"}


def test_it_exits_when_nobody_reads_its_output(sandbox):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*own_command(), "mcp-stdio"], env=sandbox.env, bufsize=0, **pipes) as bridge:
        bridge.stdout.close()
        bridge.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')

        assert bridge.wait(PATIENCE) == 0
        assert farewell(bridge.stderr.read().decode())["reason"] == "stdout.error"


RUN_ARGUMENTS = "import subprocess, sys; subprocess.run(sys.argv[1:], stdin=0, stdout=1, stderr=2)"
RUN_JSON = (
    "import json, os, subprocess; subprocess.run(json.loads(os.environ['RUN']), stdin=0, stdout=1, stderr=2)"
)


def orphan_a_bridge(sandbox, launcher, interval_ms):
    """Kills a host whose pipes to the bridge stay open, as when another process has inherited them."""
    command = json.dumps([*launcher, *own_command(), "mcp-stdio"])
    env = sandbox.env | {"RUN": command, "DEPUTIZE_MCP_PARENT_CHECK_INTERVAL_MS": str(interval_ms)}
    host = StdioHost([getattr(sys, "_base_executable", sys.executable), "-c", RUN_JSON], env)
    host.handshake()
    descendants = psutil.Process(host.process.pid).children(recursive=True)
    host.process.kill()  # And not waited for: a zombie is dead too.
    return host, [process.pid for process in descendants]


@pytest.mark.parametrize(
    "launcher",
    [
        [],
        [sys.executable, "-c", RUN_ARGUMENTS],
        pytest.param(["sh", "-c", '"$@"; true', "sh"], marks=posix_only),
    ],
    ids=["direct", "launcher", "shell"],
)
def test_it_exits_when_its_host_dies(sandbox, launcher):
    host, pids = orphan_a_bridge(sandbox, launcher, 50)

    until(lambda: all(map(is_gone, pids)), "the bridge to exit")

    assert host.close() == f'{PREFIX}{{"reason":"parent_dead","parentPid":{host.process.pid}}}\n'


def test_an_interval_of_zero_switches_the_check_off(sandbox):
    host, _ = orphan_a_bridge(sandbox, [], 0)
    time.sleep(0.3)

    assert host.request("ping")["result"] == {}
    assert farewell(host.close()) == {"reason": "stdin.end"}


@pytest.mark.parametrize(
    ("variables", "seconds"),
    [
        ({}, 5),
        ({"WEACPX": "300"}, 0.3),
        ({"WEACPX": "300", "XACPX": "200"}, 0.2),
        ({"XACPX": "200", "DEPUTIZE": "0"}, 0),
        ({"XACPX": "200", "DEPUTIZE": "soon"}, 0.2),
        ({"DEPUTIZE": "-1"}, 5),
    ],
)
def test_the_interval_comes_from_the_first_valid_variable(monkeypatch, variables, seconds):
    for prefix, value in variables.items():
        monkeypatch.setenv(f"{prefix}_MCP_PARENT_CHECK_INTERVAL_MS", value)

    assert options.parse(["mcp-stdio"], []).parent_check_seconds == seconds

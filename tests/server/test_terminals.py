import asyncio
import json
import re
import subprocess
import sys

import psutil
import pytest

from deputize.api.client import connect
from deputize.api.terminals import TerminalClient
from deputize.errors import DeputizeError
from deputize.server.tools.terminal import TOOLS
from deputize.terminals import manager
from tests.support.stdio_host import prose
from tests.support.waiting import is_gone, until
from tests.terminals.programs import FLOOD, TREE, python, with_a_workspace

KEY = "sk-dummy-0123456789abcdef"
BY_ROUTE = """
import asyncio, sys
from deputize.api.client import connect
from deputize.api.terminals import TerminalClient
from deputize.errors import DeputizeError
from deputize.system.home import Home

async def main():
    async with connect(Home.locate()) as client:
        terminals = TerminalClient(client)
        for call in (terminals.open("shop"), terminals.press("{0}", "x"), terminals.close("{0}")):
            try:
                await call
            except DeputizeError as error:
                print("refused:", error.cause[:40])
    print("finished")

asyncio.run(main())
"""


def as_a_person(sandbox, call):
    async def calling():
        async with connect(sandbox.home) as client:
            return await call(TerminalClient(client))

    return asyncio.run(calling())


@pytest.fixture
def user(service):
    yield with_a_workspace(service)
    for left in as_a_person(service, TerminalClient.list).terminals:
        as_a_person(service, lambda terminals: terminals.close(left.terminal_id))  # noqa: B023


def create(host, command=None, **arguments):
    return host.data("terminal_create", workspaceId="shop", command=command, **arguments)["terminalId"]


def read_until(host, terminal, wanted, **arguments):
    reading = host.data("terminal_read", terminalId=terminal, waitFor=wanted, **arguments)
    assert reading["matched"], reading
    return reading["text"]


def start_a_tree(sandbox, host):
    terminal = create(host, python(sandbox, TREE))
    pids = list(map(int, re.search(r"pids (\d+) (\d+)", read_until(host, terminal, " end")).groups()))
    assert not any(map(is_gone, pids))
    return terminal, pids


def test_a_command_typed_into_a_shell_runs_on_a_real_terminal(user, era):
    host = user.bridge(era=era)
    code = "import os; print('\\x1b[31m你好', os.isatty(0), os.get_terminal_size().columns, os.getcwd(), '.')"
    terminal = create(host, name="build")

    host.data("terminal_write", terminalId=terminal, data=python(user, code), submit=True)

    assert f"你好 True 120 {user.project} ." in read_until(host, terminal, f"{user.project.name} .")
    assert "\x1b[31m你好" in host.data("terminal_read", terminalId=terminal, format="ansi")["text"]
    (listed,) = host.data("terminal_list", workspaceId="shop")["terminals"]
    assert (listed["terminalId"], listed["name"]) == (terminal, "build")
    assert listed["openedBy"].startswith("external_test-host")
    assert host.data("workspace_list")["workspaces"][0]["terminalIds"] == [terminal]


def test_a_wait_is_not_ended_by_old_output_or_the_echo_and_running_out_is_no_error(user):
    host = user.bridge()
    terminal = create(
        host, python(user, "print('DONE'); input(); print('heard'); input(); print('DONE'); input()")
    )
    read_until(host, terminal, "DONE")

    host.data("terminal_write", terminalId=terminal, data="say DONE", submit=True)
    assert "say DONE" in read_until(host, terminal, "heard")
    hasty = user.bridge("--max-wait", "0.2")
    assert (
        hasty.data("terminal_read", terminalId=terminal, waitFor="DONE", timeoutMs=10**9)["matched"] is False
    )

    waiting = host.send(
        "tools/call", name="terminal_read", arguments={"terminalId": terminal, "waitFor": "DONE"}
    )
    as_a_person(user, lambda terminals: terminals.press(terminal, "\r"))
    assert host.reply_to(waiting)["result"]["structuredContent"]["matched"]


def test_a_long_wait_reports_progress_and_ends_when_the_terminal_is_closed(user):
    host = user.bridge()
    terminal = create(host)
    arguments = {"terminalId": terminal, "waitFor": "never"}
    waiting = host.send("tools/call", name="terminal_read", arguments=arguments, _meta={"progressToken": 1})

    host.expect(lambda message: message.get("method") == "notifications/progress")
    host.data("terminal_close", terminalId=terminal)

    assert "state: closed" in prose(host.reply_to(waiting)["result"])


def test_an_exited_terminal_is_readable_until_closed_with_keys_masked(user):
    host = user.bridge(env={"DEEPSEEK_API_KEY": KEY})
    terminal = create(host, python(user, f"print('.' * 110 + '{KEY}'); raise SystemExit(3)"))

    result = host.call("terminal_read", terminalId=terminal, waitFor=KEY[:9] + "never", maxChars=12)

    assert result["structuredContent"] == {
        "terminalId": terminal,
        "text": "....[hidden]",
        "truncated": True,
        "matched": False,
        "exitCode": 3,
        "state": "exited",
        "notes": ["Earlier text is left out."],
        "next": "Call terminal_close.",
    }
    assert "has exited" in host.error("terminal_write", terminalId=terminal, data="x")
    host.data("terminal_close", terminalId=terminal)
    assert "no terminal" in host.error("terminal_read", terminalId=terminal)


def test_control_c_interrupts_and_a_program_learns_of_a_new_size(user):
    host = user.bridge()
    code = """
    import os, time
    try:
        print("waiting")
        while os.get_terminal_size() != (77, 21):
            time.sleep(0.02)
        print("resized")
        time.sleep(600)
    except KeyboardInterrupt:
        print("interrupted")
    """
    terminal = create(host, python(user, code))
    read_until(host, terminal, "waiting")

    as_a_person(user, lambda terminals: terminals.resize(terminal, 77, 21))
    read_until(host, terminal, "resized")
    host.data("terminal_write", terminalId=terminal, data="\x03")
    read_until(host, terminal, "interrupted")


def test_closing_ends_the_whole_tree(user):
    terminal, pids = start_a_tree(user, host := user.bridge())

    host.data("terminal_close", terminalId=terminal)

    assert all(map(is_gone, pids))


@pytest.mark.parametrize("end", [lambda user: user.kill_service(), lambda user: user.cli("stop")])
def test_the_tree_ends_with_the_service(sandbox, end):
    _, pids = start_a_tree(sandbox, with_a_workspace(sandbox).start().bridge())

    end(sandbox)

    until(lambda: all(map(is_gone, pids)), "the tree to end")


@pytest.mark.timeout(600)
def test_100_mb_of_output_leaves_calls_answered_memory_flat_and_the_screen_right(sandbox):
    host = with_a_workspace(sandbox).start().bridge()
    other = create(host, python(sandbox, "print('ready'); print(input().upper())"))
    read_until(host, other, "ready")
    service = sandbox.endpoint.process.find()

    def memory():
        ours = [service, *(each for each in service.children(recursive=True) if "_pty" in each.cmdline())]
        return sum(each.memory_info().rss for each in ours)

    terminal = create(host, python(sandbox, "input()\n" + FLOOD))
    before = peak = memory()
    host.data("terminal_write", terminalId=terminal, data="", submit=True)
    read_until(host, terminal, "0000")
    # The flood lasts until these have been answered.
    host.data("terminal_write", terminalId=other, data="still here", submit=True)
    read_until(host, other, "STILL HERE")
    (sandbox.project / "enough").touch()
    arguments = {"terminalId": terminal, "waitFor": "the last line", "timeoutMs": 200}
    while not (reading := host.data("terminal_read", **arguments))["matched"]:
        peak = max(peak, memory())

    assert reading["text"].splitlines()[-101:] == [
        *(f"{n:094}" for n in range(9900, 10_000)),
        "the last line",
    ]
    assert max(peak, memory()) - before < 30 * 2**20


def test_a_wait_is_not_ended_by_our_own_mark_of_skipped_output(user):
    host = user.bridge()
    terminal = create(host, python(user, "import sys; sys.stdout.write('y\\n' * 1_000_000)"))

    reading = host.data("terminal_read", terminalId=terminal, waitFor="skipped")

    assert reading["matched"] is False and reading["text"].endswith("y\ny")


def test_bad_input_is_refused_by_name_and_opens_nothing(user):
    host = user.bridge()

    assert "no workspace named 'x'" in host.error("terminal_create", workspaceId="x")
    assert "no workspace named 'x'" in host.error("terminal_list", workspaceId="x")
    assert "workingDirectory" in host.error("terminal_create", workspaceId="shop", workingDirectory="none")
    assert "NUL" in host.error("terminal_create", workspaceId="shop", command="a\0")
    for name, cause in {
        "claude": "Agents that can execute tasks are another list",
        "gemini": "no way to add a server for one launch",
        "pi": "not on PATH",
    }.items():
        with pytest.raises(DeputizeError, match=cause):
            as_a_person(user, lambda terminals: terminals.open("shop", name))  # noqa: B023
    assert host.data("terminal_list")["terminals"] == []
    assert "64 KiB" in host.error("terminal_write", terminalId=create(host), data="你" * 22_000)


@pytest.mark.skipif(sys.platform == "win32", reason="ConPTY takes any amount of input.")
def test_input_that_a_program_does_not_read_is_refused_before_it_piles_up(user):
    host = user.bridge()
    terminal = create(host, python(user, "import time, tty; tty.setraw(0); print('deaf'); time.sleep(600)"))
    read_until(host, terminal, "deaf")

    results = [host.call("terminal_write", terminalId=terminal, data="x" * 60_000) for _ in range(30)]

    assert "unread" in prose(results[-1])


def test_terminals_are_limited_and_known_by_descent_or_marker(sandbox, monkeypatch):
    monkeypatch.setattr(manager, "MAX_TERMINALS", 1)

    async def check():
        terminals = manager.Terminals(with_a_workspace(sandbox).home, sandbox.env)
        try:
            code = "import os; print(os.getpid(), os.environ['DEPUTIZE_TERMINAL'], 'end'); input()"
            info = await terminals.open("shop", "me", {}, command=python(sandbox, code))
            with pytest.raises(DeputizeError, match="which is the limit"):
                await terminals.open("shop", "me", {})
            assert await terminals.require(info.terminal_id).wait_for(" end", 60)
            pid, marker, _ = terminals.require(info.terminal_id).text(100)[0].split()
            outside = psutil.Process().pid
            assert terminals.containing(int(pid), None) == terminals.containing(outside, marker) == info
            assert terminals.containing(outside, None) is None
        finally:
            await terminals.close_all()

    asyncio.run(check())


def test_a_shell_that_cannot_start_is_an_error_and_leaves_no_terminal(sandbox, monkeypatch):
    monkeypatch.setattr(manager, "shell_command", lambda *_: [str(sandbox.project / "missing")])
    terminals = manager.Terminals(with_a_workspace(sandbox).home, sandbox.env)

    with pytest.raises(DeputizeError, match="did not start"):
        asyncio.run(terminals.open("shop", "me", {}))

    assert terminals.list() == []


def test_a_worker_can_use_no_terminal_by_tool_or_by_route(user):
    host = user.bridge()
    terminal = create(host)
    task_id = user.delegate(host, ["wait_for", "never"])
    marked = {"DEPUTIZE_SOURCE_HANDLE": task_id}
    worker = user.bridge(env=marked)

    assert "worker" in worker.error("terminal_create", workspaceId="shop")
    assert "worker" in worker.error("terminal_write", terminalId=terminal, data="x")
    assert "worker" in worker.error("terminal_close", terminalId=terminal)
    done = subprocess.run(
        [sys.executable, "-c", BY_ROUTE.format(terminal)],
        env=user.env | marked,
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("refused: You are a Deputize worker") == 3, done.stderr


def test_with_access_off_a_person_may_use_terminals_but_nothing_inside_one_may(user):
    host = with_a_workspace(user, access={"terminals": False}).bridge()
    assert "switched off" in host.error("terminal_create", workspaceId="shop")
    terminal = as_a_person(user, lambda terminals: terminals.open("shop")).terminal_id

    command = python(user, BY_ROUTE.format(terminal))
    as_a_person(user, lambda terminals: terminals.press(terminal, command + "\r"))

    def screen():
        return "\n".join(row.text for row in as_a_person(user, lambda each: each.frame(terminal)).rows)

    until(lambda: "finished" in screen())
    assert screen().count("refused: Terminals are switched off") == 3


def test_the_set_stays_within_its_share_of_the_listing():
    assert len(json.dumps([tool.listing for tool in TOOLS], separators=(",", ":"))) <= 2700

import asyncio
import os
import sys

import psutil
import pytest

from deputize.system.environment import login_environment
from deputize.system.processes import ProcessId
from deputize.system.spawn import spawn
from tests.support.waiting import is_gone

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX only")
WAIT = [sys.executable, "-c", "import os, time; print(os.getpid(), flush=True); time.sleep(300)"]


def test_a_program_that_cannot_start_raises(tmp_path):
    async def scenario():
        async with spawn([str(tmp_path / "absent")], tmp_path, os.environ):
            pass

    with pytest.raises(FileNotFoundError):
        asyncio.run(scenario())


@pytest.mark.parametrize("turns", [0, 1, 2, 5, 20])
def test_cancelling_at_any_moment_of_the_start_leaves_nothing(tmp_path, turns):
    before = set(psutil.Process().children(recursive=True))

    async def work():
        async with spawn(WAIT, tmp_path, os.environ):
            await asyncio.Future()

    async def scenario():
        task = asyncio.create_task(work())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert set(psutil.Process().children(recursive=True)) <= before

    asyncio.run(scenario())


@posix_only
def test_the_tree_is_ended_even_if_its_guardian_was_killed(tmp_path):
    async def scenario():
        async with spawn(WAIT, tmp_path, os.environ) as child:
            pid = int(await child.stdout.readline())
            psutil.Process(child.pid).kill()
            await child.exited.wait()
            assert not is_gone(pid)
        assert is_gone(pid)

    asyncio.run(scenario())


def test_a_reused_pid_is_another_process():
    me = ProcessId.of(psutil.Process())

    assert me.is_alive()
    assert not me._replace(started=me.started + 0.01).is_alive()


@posix_only
def test_the_login_shells_environment_is_read_past_its_chatter(tmp_path, monkeypatch):
    (tmp_path / ".profile").write_text(
        'echo hello\nexport PATH="$HOME/bin" NOTE="two\nlines"\ntrap "echo bye" EXIT\n'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/sh")
    monkeypatch.setenv("CLAUDECODE", "1")

    environment = asyncio.run(login_environment())

    assert environment["PATH"] == f"{tmp_path}/bin:{os.environ['PATH']}"
    assert environment["NOTE"] == "two\nlines"
    assert "CLAUDECODE" not in environment


@posix_only
@pytest.mark.parametrize("shell", ["/bin/false", "/no/such/shell"])
def test_a_broken_shell_leaves_our_own_environment(monkeypatch, shell):
    monkeypatch.setenv("SHELL", shell)

    assert asyncio.run(login_environment())["PATH"] == os.environ["PATH"]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has console windows")
def test_a_program_gets_no_console_window(tmp_path):
    async def console_window():
        code = "import ctypes; print(ctypes.windll.kernel32.GetConsoleWindow())"
        async with spawn([sys.executable, "-c", code], tmp_path, os.environ) as child:
            return int(await child.stdout.readline())

    assert asyncio.run(console_window()) == 0

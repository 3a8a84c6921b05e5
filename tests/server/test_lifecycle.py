import asyncio
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import filelock
import psutil
import pytest

from deputize.api import switch
from deputize.system.launch import own_command
from tests.support.waiting import PATIENCE, is_gone, until


def test_start_status_restart_and_stop(sandbox):
    assert sandbox.json("status")["running"] is False
    sandbox.cli("start")
    first = sandbox.json("status")
    assert first["running"] is True
    listening = [c.laddr for c in psutil.net_connections() if c.status == "LISTEN"]
    assert [address for address, port in listening if port == first["port"]] == ["127.0.0.1"]

    assert "already running" in sandbox.cli("start").stdout
    assert f"already running (pid {first['pid']}" in sandbox.cli("serve", expect=1).stderr

    sandbox.cli("restart")
    second = sandbox.json("status")
    assert is_gone(first["pid"])
    assert second["running"] is True

    assert "has stopped" in sandbox.cli("stop").stdout
    assert is_gone(second["pid"])
    assert "was not running" in sandbox.cli("stop").stdout


def test_starts_that_race_all_succeed_with_one_service(sandbox):
    with ThreadPoolExecutor() as pool:
        said = list(pool.map(lambda _: sandbox.cli("start").stdout, range(3)))

    assert all(f"(pid {sandbox.endpoint.process.pid})" in text for text in said)


def test_a_taken_port_is_named_with_the_remedy(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        sandbox.configure(port=port)
        said = sandbox.cli("start", expect=1).stderr

    assert f"Port {port} " in said
    assert str(sandbox.home.settings_file) in said
    assert not sandbox.home.switch_file.exists()


def test_a_bad_setting_is_named_and_does_not_cost_a_running_service(sandbox):
    pid = sandbox.start().endpoint.process.pid
    sandbox.configure(port="many")

    assert "port is wrong" in sandbox.cli("restart", expect=1).stderr
    assert not is_gone(pid)


def test_a_crashed_service_reads_as_off_and_starts_again(sandbox):
    sandbox.start().kill_service()

    assert sandbox.json("status")["running"] is False
    assert "already" not in sandbox.cli("start").stdout


def test_stop_works_without_the_token(sandbox):
    pid = sandbox.start().endpoint.process.pid
    sandbox.home.token_file.unlink()

    sandbox.cli("stop")

    assert is_gone(pid)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a console to send Ctrl+C to")
def test_serve_runs_in_the_foreground_until_interrupted(sandbox):
    with subprocess.Popen([*own_command(), "serve"], env=sandbox.env, stderr=subprocess.PIPE) as service:
        assert until(lambda: sandbox.endpoint).process.pid == service.pid
        service.send_signal(signal.SIGINT)
        said = service.communicate(timeout=PATIENCE)[1]

    assert service.returncode == 0
    assert said.startswith(b"Listening on http://127.0.0.1:")
    assert not sandbox.home.endpoint_file.exists()


def test_loopback_calls_ignore_proxy_settings(service):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"], url)

        assert "is running" in service.cli("status", env=env).stdout
        assert service.bridge(env=env).data("agent_list")
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_stop_also_ends_a_service_that_is_still_starting(sandbox):
    with subprocess.Popen([*own_command(), "serve"], env=sandbox.env, stderr=subprocess.DEVNULL) as service:
        until((sandbox.home.log_dir / "service.log").exists, "the lock to be taken")
        assert asyncio.run(switch.switch_off(sandbox.home))
        assert service.wait(PATIENCE) == 0


def test_start_tries_again_when_the_locks_holder_leaves_without_serving(sandbox):
    sandbox.home.create()
    with ThreadPoolExecutor() as pool:
        with filelock.FileLock(sandbox.home.service_lock):
            starting, seen = pool.submit(sandbox.start), set()

            def has_tried_twice():
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error, OSError):
                        if "--background" in process.cmdline():
                            seen.add(process.pid)
                return len(seen) > 1

            until(has_tried_twice)
        starting.result()
    assert sandbox.endpoint

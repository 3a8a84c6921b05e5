import json
import subprocess
import sys
from pathlib import Path

import pytest

import deputize
from deputize.hosts.table import HOSTS
from tests.support.files import read, write
from tests.support.stdio_host import StdioHost


def depths(sandbox, expect):
    (report,) = json.loads(sandbox.cli("hosts", "verify", "cursor", "--json", expect=expect).stdout)
    return {check["name"]: check["passed"] for check in report["checks"]}


def command_in(path):
    entry = json.loads(read(path))["mcpServers"]["deputize"]
    return [entry["command"], *entry["args"]]


def test_each_depth_is_reported_apart(sandbox, attacher):
    assert depths(sandbox, 1) == dict(service=False, entry=False, handshake=None, call=None, host=False)  # noqa: C408

    path = attacher.attach(HOSTS["cursor"]).file
    assert list(depths(sandbox, 1).values()) == [False, True, True, False, False]

    sandbox.start()
    assert list(depths(sandbox, 1).values()) == [True, True, True, True, False]

    host = StdioHost(command_in(path), sandbox.env, name="cursor-vscode")
    host.handshake()
    host.data("task_list")
    host.close()
    assert all(depths(sandbox, 0).values())
    assert "Cursor last connected at 20" in sandbox.cli("hosts", "verify").stdout


def test_an_entry_that_cannot_start_fails_the_handshake_with_its_own_words(sandbox, attacher):
    path = attacher.attach(HOSTS["cursor"]).file
    write(path, read(path).replace("--max-wait", "--no-such-flag"))

    assert "--no-such-flag" in sandbox.cli("hosts", "verify", expect=1).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this variable")
def test_an_entry_finds_data_that_a_variable_moved_under_a_host_that_strips_it(sandbox):
    del sandbox.env["DEPUTIZE_HOME"]
    sandbox.env["XDG_DATA_HOME"] = str(sandbox.project / "数据")
    write(sandbox.user_home / ".config" / "deputize" / "config.toml", "port = 0")
    sandbox.start().cli("attach", "cursor")
    try:
        assert depths(sandbox, 1)["call"]
    finally:
        sandbox.cli("stop")


def test_a_copy_run_with_python_m_from_its_own_folder_writes_an_entry_that_works_anywhere(service):
    source = Path(deputize.__file__).parents[1]
    command = [sys.executable, "-m", "deputize", "attach", "cursor", "--json"]
    (outcome,) = json.loads(subprocess.check_output(command, cwd=source, env=service.env))
    try:
        assert str(source / "deputize" / "__main__.py") in command_in(Path(outcome["file"]))
        assert depths(service, 1)["call"]
    finally:
        service.cli("detach", "--all")


def test_doctor_gives_each_fault_a_remedy_and_fixes_what_is_ours(sandbox, attacher):
    def failures(*flags):
        checks = json.loads(sandbox.cli("doctor", "--json", *flags, expect=1).stdout)
        return {c["name"]: f"{c['detail']} {c['remedy']}" for c in checks if c["passed"] is False}

    write(attacher.attach(HOSTS["cursor"]).file, "{}")
    sandbox.configure(port="x")
    found = failures()
    assert "port is wrong" in found["settings"]
    assert "deputize start" in found["service"]
    assert "npm install" in found["agent claude"]
    assert "hosts repair" in found["cursor entry"]

    sandbox.configure()
    assert list(failures("--fix")) == ["cursor host"]

    task_id = sandbox.delegate(host := sandbox.bridge(), ["wait_for", "never"])
    host.progress_of(task_id, "Waiting")
    sandbox.cli("restart")
    report = sandbox.cli("doctor", expect=1).stdout
    assert f"These are blocked: {task_id}" in report
    assert "owner-only file" in report

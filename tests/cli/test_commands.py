import signal
import subprocess
import sys

import pytest

from deputize.system.launch import own_command
from tests.support.sandbox import script
from tests.support.waiting import PATIENCE


def test_run_prints_progress_apart_from_the_result(service):
    done = service.cli(
        "run", "--agent", "standin", script(["tool", "Read 文件"], ["edit", "a.txt"], ["say", "好了"])
    )

    assert done.stdout == "好了\n"
    assert "Read 文件" in done.stderr
    assert (service.project / "a.txt").exists()


def test_run_shows_progress_while_the_task_runs_and_ctrl_c_leaves_it_running(service):
    command = [
        *own_command(),
        "run",
        "--agent",
        "standin",
        "--dir",
        service.project,
        script(["wait_for", "never"]),
    ]
    with subprocess.Popen(command, env=service.env, stderr=subprocess.PIPE, encoding="utf-8") as run:
        task_id = run.stderr.readline().split()[1]
        assert any("Waiting" in line for line in run.stderr)
        if sys.platform == "win32":
            run.kill()
        else:
            run.send_signal(signal.SIGINT)
            assert f"deputize tasks cancel {task_id}" in run.stderr.read()
            assert run.wait(PATIENCE) == 130

    assert service.json("tasks", "show", task_id)["status"] == "running"
    assert "is cancelled" in service.cli("tasks", "cancel", task_id).stdout
    assert "is cancelled" in service.cli("tasks", "watch", task_id, expect=1).stderr


def test_a_failed_task_exits_1_with_its_error(service):
    assert (
        "out of cheese"
        in service.cli("run", "--agent", "standin", script(["die", "out of cheese"]), expect=1).stderr
    )


def test_the_default_agent_takes_a_task_from_standard_input(service):
    service.configure(default_agent="mock")

    assert "received 2 characters" in service.cli("run", "-", stdin="\ufeff你好").stdout
    assert "limit of 1 MiB" in service.cli("run", "-", stdin="x" * 2**21, expect=1).stderr


def test_text_from_workers_is_neither_markup_nor_terminal_control(service):
    text = "[bold]x[/nonsense] \x1b[2J\x1b]0;title\x07 :smile:"
    host = service.bridge()
    task_id = host.finish(service.delegate(host, ["tool", text], ["say", text], role=text))["taskId"]
    service.delegate(host, agent="mock", task=text)

    for command in (["list"], ["show", task_id], ["watch", task_id]):
        done = service.cli("tasks", *command)
        assert "[bold]x[/nonsense] ]0;title :smile:" in done.stdout
        assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("task_id", ["nope", "a/b", "..", "", "任务?x"])
def test_an_unknown_task_is_an_error_with_a_remedy(service, task_id):
    assert "deputize tasks list" in service.cli("tasks", "show", task_id, expect=1).stderr


@pytest.mark.parametrize("command", [["run", "x"], ["tasks", "list"]])
def test_with_the_service_off_commands_say_how_to_start_it(sandbox, command):
    assert "deputize start" in sandbox.cli(*command, expect=1).stderr


@pytest.mark.parametrize("command", [["nonsense"], ["run"], ["run", "--dir", "absent", "x"]])
def test_bad_usage_exits_2(sandbox, command):
    assert "Usage:" in sandbox.cli(*command, expect=2).stderr


def test_agents_lists_what_is_missing_with_the_remedy(service):
    assert "npm install -g opencode-ai" in service.cli("agents").stdout
    assert [agent["id"] for agent in service.json("agents") if agent["ready"]] == ["mock", "standin"]


def test_the_home_option_outranks_the_variable(service, tmp_path):
    assert service.json("--home", tmp_path / "other", "status")["running"] is False


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_app_says_so(sandbox):
    assert "no display" in sandbox.cli(expect=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_a_name_that_is_not_utf_8_is_refused(sandbox):
    folder = sandbox.project / "caf\udce9"
    folder.mkdir()

    for command in (("run", "--dir", folder, "x"), ("workspace", "add", "a", folder)):
        assert "is not valid UTF-8" in sandbox.cli(*command, expect=1).stderr


def test_a_watch_ends_when_the_last_page_of_events_is_full(service):
    host = service.bridge()
    task_id = service.delegate(host, *[["tool", "x"]] * 96)
    assert host.data("task_watch", taskId=task_id, includeProgress=False)["nextAfterSeq"] == 100

    service.cli("tasks", "watch", task_id)


def test_no_command_pays_for_what_only_some_need():
    code = "import sys, deputize.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not loaded & {"mcp", "acp", "tree_sitter", "PySide6", "deputize.agents.drivers"}


def test_tools_describes_the_tools_without_the_service(sandbox):
    def lines(*arguments):
        return {" ".join(line.split()) for line in sandbox.cli("tools", *arguments).stdout.splitlines()}

    assert "changes task_diff What a task changed." in lines()
    assert {"taskId string Required.", "statOnly boolean Default: false."} <= lines("task_diff")
    assert "limit integer At most 100. Default: 20." in lines("coordinate")
    assert [tool["name"] for tool in sandbox.json("tools", "task_get")] == ["task_get"]
    assert "no tool or set named 'nope'" in sandbox.cli("tools", "nope", expect=1).stderr

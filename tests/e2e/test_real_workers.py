"""One suite for every real worker."""

import json
import sys

import pytest

from deputize.system.launch import own_command
from tests.support.real import write
from tests.support.scripted_model import TOKENS_OUT, Use
from tests.support.waiting import is_gone, until

pytestmark = pytest.mark.real


class Claude:
    id = "claude"

    def write(self, path):
        return Use("Write", {"file_path": str(path), "content": "written"})

    def shell(self, command):
        return Use("Bash", {"command": command})


class OpenCode:
    id = "opencode"

    def write(self, path):
        return Use("write", {"filePath": str(path), "content": "written"})

    def shell(self, command):
        return Use("bash", {"command": command, "description": "a command"})


@pytest.fixture(params=[Claude(), OpenCode()], ids=lambda agent: agent.id)
def agent(request):
    return request.param


def test_it_edits_inside_its_directory_is_refused_outside_and_goes_on(real, sandbox, agent):
    inside, outside = sandbox.project / "in.txt", sandbox.project.parent / "out.txt"
    # The user's own allow-list does not get round it.
    write(
        sandbox.user_home / ".claude" / "settings.json",
        json.dumps({"permissions": {"allow": ["Write", "Edit"]}}),
    )
    real.model.play(
        "JOB", agent.write(outside), agent.write(inside), agent.shell("echo ran > ran.txt"), "完成"
    )
    host = sandbox.start().bridge()

    task_id = sandbox.delegate(host, agent=agent.id, task="JOB")
    task = host.finish(task_id)

    assert (task["status"], task.get("resultText")) == ("completed", "完成"), task
    assert inside.read_text() == "written"
    assert (sandbox.project / "ran.txt").exists()
    assert not outside.exists()
    assert [refusal["reason"] for refusal in task["refused"]] == [
        f"{outside} is outside the task's directory"
    ]
    assert task["usage"]["outputTokens"] >= TOKENS_OUT
    progress = [event.get("summary", "") for event in host.data("task_watch", taskId=task_id)["events"]]
    assert any("in.txt" in line for line in progress), progress
    assert "$ echo ran > ran.txt" in progress


def test_a_lane_goes_on_with_its_conversation_in_a_new_process(real, sandbox, agent):
    played = real.model.play("JOB", "The word is kumquat.", "Still kumquat.")
    host = sandbox.start().bridge()

    first = sandbox.delegate(host, agent=agent.id, task="JOB one")
    second = sandbox.delegate(host, agent=agent.id, task="JOB two")

    assert host.finish(first)["resultText"] == "The word is kumquat."
    assert host.finish(second)["resultText"] == "Still kumquat."
    assert "The word is kumquat." in played.requests[1]
    assert sandbox.endpoint.process.find().children() == []


def test_cancelling_ends_the_command_it_is_running(real, sandbox, agent):
    pid_file = sandbox.project / "pid"
    real.model.play("JOB", agent.shell("echo $$ > pid.new; mv pid.new pid; exec sleep 100"))
    host = sandbox.start().bridge()
    task_id = sandbox.delegate(host, agent=agent.id, task="JOB")
    until(pid_file.exists, "the command")

    assert host.data("task_cancel", taskId=task_id)["status"] == "cancelled"

    assert is_gone(int(pid_file.read_text()))
    assert sandbox.endpoint.process.find().children() == []


def test_signed_out_claude_gives_the_remedy(real, sandbox):
    del sandbox.env["ANTHROPIC_API_KEY"]
    host = sandbox.start().bridge()

    task = host.finish(sandbox.delegate(host, agent="claude", task="JOB"))

    assert task["status"] == "failed"
    assert "claude auth login" in task["error"]


def test_opencode_with_a_rejected_key_gives_the_remedy(real, sandbox):
    real.model.rejects_keys = True
    host = sandbox.start().bridge()

    task = host.finish(sandbox.delegate(host, agent="opencode", task="JOB"))

    assert task["status"] == "failed", task
    assert "opencode auth login" in task["error"]


def test_a_worker_that_loads_our_bridge_from_the_users_config_is_offered_no_way_to_delegate(real, sandbox):
    command, *args = [*own_command(), "mcp-stdio"]
    write(
        sandbox.user_home / ".claude.json",
        json.dumps({"mcpServers": {"deputize": {"command": command, "args": args}}}),
    )
    brief = {"targetAgent": "mock", "task": "deeper", "workingDirectory": str(sandbox.project)}
    played = real.model.play(
        "JOB",
        Use("mcp__deputize__delegate_request", brief),
        Claude().shell(f"'{sys.executable}' -m deputize run --agent mock deeper"),
        "Did it myself.",
    )
    host = sandbox.start().bridge()

    assert host.finish(sandbox.delegate(host, agent="claude", task="JOB"))["status"] == "completed"

    assert "a worker cannot delegate" in played.requests[-1]
    assert len(sandbox.json("tasks", "list")) == 1

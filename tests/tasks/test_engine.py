"""Lanes, slots, cancelling and recovery, on a real service."""

import json

import pytest

from deputize.system.launch import own_command
from tests.support.sandbox import standin
from tests.support.waiting import is_gone, until


def statuses(host, *ids):
    return [host.data("task_get", taskId=task_id)["task"]["status"] for task_id in ids]


def tree_of(host, task_id):
    return [int(pid) for pid in host.progress_of(task_id, "pids").split()[1:]]


def test_a_lane_queues_its_tasks_and_keeps_one_conversation(service):
    host = service.bridge()
    first = service.delegate(host, ["wait_for", "go"], ["tell_turns", None])
    second = service.delegate(host, ["tell_turns", None])
    parallel = service.delegate(host, ["tell_turns", None], parallel=True)
    other_role = service.delegate(host, ["tell_turns", None], role="tester")

    assert [host.finish(task_id)["resultText"] for task_id in (parallel, other_role)] == ["turn 1", "turn 1"]
    assert statuses(host, first, second) == ["running", "queued"]
    (service.project / "go").touch()
    assert [host.finish(task_id)["resultText"] for task_id in (first, second)] == ["turn 1", "turn 2"]


def test_an_agent_that_cannot_resume_starts_afresh_and_says_so(service):
    service.configure(agents={"forgetful": standin("--forgetful")})
    host = service.bridge()
    *_, second = (service.delegate(host, ["tell_turns", None], agent="forgetful") for _ in range(2))

    assert host.finish(second)["resultText"] == "turn 1"
    assert host.progress_of(second, "The earlier conversation could not be reopened")


def test_slots_are_per_agent_and_the_oldest_task_goes_first(service):
    service.configure(max_parallel_tasks_per_agent=1)
    host = service.bridge()
    ids = [service.delegate(host, ["wait_for", f"go{n}"], parallel=True) for n in range(3)]

    assert host.finish(service.delegate(host, agent="mock"))["status"] == "completed"
    assert statuses(host, *ids) == ["running", "queued", "queued"]
    (service.project / "go0").touch()
    host.progress_of(ids[1], "Waiting")
    assert statuses(host, *ids) == ["completed", "running", "queued"]

    assert [host.data("task_cancel", taskId=task_id)["status"] for task_id in ids[::-1]] == [
        "cancelled",
        "cancelled",
        "completed",
    ]
    never_started = host.data("task_watch", taskId=ids[2])["events"]
    assert [event["type"] for event in never_started] == ["created", "cancel_requested", "status_changed"]


def test_cancel_returns_once_the_whole_tree_is_gone(service):
    host = service.bridge()
    task_id = service.delegate(host, ["leave_a_daemon", None], ["wait_for", "never"])
    pids = tree_of(host, task_id)
    assert not any(map(is_gone, pids))

    assert host.data("task_cancel", taskId=task_id)["status"] == "cancelled"

    assert all(map(is_gone, pids))


def test_a_finished_task_leaves_nothing_running(service):
    host = service.bridge()
    task_id = service.delegate(host, ["leave_a_daemon", None])

    assert host.finish(task_id)["status"] == "completed"
    assert all(map(is_gone, tree_of(host, task_id)))


def test_a_task_outlives_its_host(service):
    host = service.bridge()
    task_id = service.delegate(host, ["wait_for", "go"], ["say", "done"])
    host.close()
    (service.project / "go").touch()

    assert service.bridge().finish(task_id)["resultText"] == "done"


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_a_task_cut_off_is_blocked_and_queued_ones_run_after_the_restart(sandbox, how):
    host = sandbox.start().bridge()
    cut_off = sandbox.delegate(host, ["leave_a_daemon", None], ["wait_for", "never"])
    queued = sandbox.delegate(host, ["tell_turns", None])
    pids = tree_of(host, cut_off)

    if how == "stop":
        watch = host.send("tools/call", name="task_watch", arguments={"taskId": cut_off})
        sandbox.cli("stop")
        assert all(map(is_gone, pids))
        assert host.reply_to(watch)["result"]["structuredContent"]["status"] == "attention_required"
    else:
        sandbox.kill_service()
        until(lambda: all(map(is_gone, pids)), "the workers to die with the service")
    sandbox.start()

    assert sandbox.bridge().data("task_get", taskId=cut_off)["task"] is None  # Its idle owner still lives.
    task = host.finish(cut_off)
    assert (task["status"], task["blockedReason"]) == ("blocked", "interrupted")
    assert host.finish(queued)["resultText"] == "turn 1"  # The blocked task keeps the old conversation.
    assert host.data("task_cancel", taskId=cut_off)["status"] == "cancelled"


@pytest.mark.parametrize("without", [[], ["DEPUTIZE_SOURCE_HANDLE"]], ids=["inherited", "stripped"])
@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_worker_that_starts_our_bridge_cannot_delegate(service, without, mode):
    service.configure(sandbox={"mode": mode})
    brief = {"targetAgent": "mock", "task": "deeper", "workingDirectory": str(service.project)}
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": "delegate_request", "arguments": brief, "_meta": meta}
    order = {"command": [*own_command(), "mcp-stdio"], "input": json.dumps(call) + "\n", "without": without}
    host = service.bridge()

    assert "a worker cannot delegate" in host.finish(service.delegate(host, ["run", order]))["resultText"]


@pytest.mark.parametrize(
    "command", [["run", "--agent", "mock", "deeper"], ["stop"], ["tasks", "cancel", "any"]]
)
def test_a_worker_cannot_use_the_command_line_instead(service, command):
    service.configure(sandbox={"mode": "off"})  # In one it could not even read the token.
    order = {"command": [*own_command(), *command], "without": ["DEPUTIZE_SOURCE_HANDLE"]}
    host = service.bridge()

    assert "a worker cannot delegate" in host.finish(service.delegate(host, ["run", order]))["resultText"]


def test_a_source_handle_makes_a_worker_only_if_it_names_a_task(service):
    task_id = service.delegate(service.bridge(), agent="mock")

    assert "worker cannot" in service.bridge("--source-handle", task_id).error("task_list")
    assert "worker cannot" in service.bridge(env={"XACPX_SOURCE_HANDLE": task_id}).error("task_list")
    assert service.bridge("--source-handle", "backend:main").data("task_list")["tasks"] == []

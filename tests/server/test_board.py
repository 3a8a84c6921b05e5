import json

import pytest

from tests.support.sandbox import script, standin
from tests.support.stdio_host import prose


@pytest.fixture
def host(service):
    service.configure(workspaces={"商店": {"path": str(service.project)}})
    return service.bridge()


def draft(host, *steps, **details):
    usual = {"workspaceId": "商店", "title": script(*steps), "agentType": "standin"}
    return host.data("task_create", **usual | details)["taskId"]


def place(host, tool, task_id, **arguments):
    data = host.data(tool, taskId=task_id, **arguments)
    return data["status"], data["stage"]


def test_a_task_crosses_the_board_and_every_coordinator_sees_it(service, host):
    (workspace,) = host.data("workspace_list")["workspaces"]
    assert workspace == {"id": "商店", "name": "商店", "projectPath": str(service.project), "terminalIds": []}
    task_id, other = draft(host, ["edit", "a.txt"], ["edit", "../out"], priority="high"), service.bridge()

    (row,) = [t for t in other.data("task_list", workspaceId="商店")["tasks"] if t["taskId"] == task_id]
    assert (row["status"], row["stage"], row["priority"]) == ("pending", "todo", "high")
    assert "is pending" in other.error("task_verify", taskId=task_id)
    assert place(other, "task_execute", task_id) == ("running", "executing")

    task = other.finish(task_id)
    assert (task["stage"], task["changedFiles"], len(task["refused"])) == ("completed", ["a.txt"], 1)
    assert "task_verify" in prose(host.call("task_get", taskId=task_id))
    assert place(host, "task_verify", task_id, note="好") == ("completed", "verified")
    assert "already been executed" in host.error("task_execute", taskId=task_id)


def test_feedback_goes_on_in_the_same_conversation(host):
    task_id = draft(host, ["say", "first"])
    host.data("task_execute", taskId=task_id)
    host.finish(task_id)
    assert "feedback is required" in host.error("task_resume", taskId=task_id)

    note = script(["tell_turns", None])
    assert place(host, "task_verify", task_id, passed=False, note=note) == ("completed", "completed")
    assert place(host, "task_resume", task_id)[1] == "executing"

    task = host.finish(task_id)
    assert (task["resultText"], task["stage"], task.get("verification")) == ("turn 2", "completed", None)


def test_the_worker_hears_the_card_as_it_was_last_edited(service, host):
    (service.project / "api").mkdir()
    task_id = draft(host, title="Old", agentType="mock")
    edit = {"title": "Fix add", "description": "In a.js.", "agentType": "standin", "workingDirectory": "api"}
    host.data("task_update", taskId=task_id, acceptanceCriteria="2 + 2 = 4", **edit)
    host.data("task_execute", taskId=task_id)

    task = host.finish(task_id)
    assert task["resultText"] == "Heard: Fix add\n\nIn a.js.\n\n# Acceptance criteria\n\n2 + 2 = 4"
    assert (task["summary"], task["cwd"]) == ("Fix add", str((service.project / "api").resolve()))

    assert "cannot change" in host.error("task_update", taskId=task_id, agentType="mock")
    host.data("task_update", taskId=task_id, description="In b.js.")
    host.data("task_resume", taskId=task_id, feedback="Wrong file.")
    heard = host.finish(task_id)["resultText"]
    assert "In b.js." in heard
    assert heard.endswith("Wrong file.")


def test_a_stopped_task_can_be_resumed_completed_or_deleted(service, host):
    task_id = draft(host, ["wait_for", "never"])
    assert "is a draft" in host.error("task_stop", taskId=task_id)
    host.data("task_execute", taskId=task_id)
    host.progress_of(task_id, "Waiting")
    for tool in ("task_delete", "task_complete", "task_resume"):
        assert "top it first" in host.error(tool, taskId=task_id)

    assert place(host, "task_stop", task_id) == ("blocked", "executing")
    assert host.finish(task_id)["blockedReason"] == "stopped"
    host.data("task_resume", taskId=task_id, feedback=script(["tell_turns", None], ["stop_with", "refusal"]))
    assert "turn 2" in host.finish(task_id)["error"]
    assert place(host, "task_complete", task_id) == ("completed", "completed")

    host.data("task_delete", taskId=task_id)
    assert host.data("task_get", taskId=task_id)["task"] is None


def test_a_draft_waits_for_confirmation_like_any_task(service, host):
    service.configure(confirm_tasks=True, workspaces={"商店": {"path": str(service.project)}})

    assert place(host, "task_execute", draft(host, ["say", "x"])) == ("needs_confirmation", "executing")


def test_an_agent_is_needed_only_to_execute(service, host):
    agents = {"absent": standin() | {"command": "no-such-agent"}}
    service.configure(agents, workspaces={"商店": {"path": str(service.project)}})
    task_id = draft(host, agentType="absent")

    assert "was not found" in host.error("task_execute", taskId=task_id)
    assert host.data("task_get", taskId=task_id)["task"]["stage"] == "todo"


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"agentType": "cursor"}, "can attach to Deputize, but that id executes no tasks. The agents that"),
        ({"agentType": "nobody"}, "no agent named"),
        ({"workspaceId": "other"}, "no workspace named"),
        ({"title": " "}, "title"),
        ({"priority": "urgent"}, "priority"),
        ({"modelName": "--yolo"}, "modelName"),
        ({"workingDirectory": "missing"}, "workingDirectory"),
        ({"description": "x" * 2**20}, "limit of 1 MiB"),
    ],
    ids=lambda value: json.dumps(value)[:30],
)
def test_bad_input_names_its_cause_and_creates_nothing(host, details, cause):
    usual = {"workspaceId": "商店", "title": "A job", "agentType": "mock"}

    assert cause in host.error("task_create", **usual | details)
    assert host.data("task_list")["tasks"] == []

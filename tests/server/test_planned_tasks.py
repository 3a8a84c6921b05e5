"""The `delegate` set, and the approval chain."""

import json

import pytest

from tests.support.files import contents, read, write
from tests.support.sandbox import script, standin
from tests.support.waiting import until

INSTALL = "npm install left-pad"
KEY = "sk-deepseek-0123456789abcdef"


def brief(service, *steps, **arguments):
    usual = {
        "subagentType": "implementer",
        "description": "A job",
        "agent": "standin",
        "cwd": str(service.project),
    }
    return usual | {"prompt": script(*steps)} | arguments


def test_a_planned_task_leaves_its_files_and_reports_what_the_service_saw(service):
    write(service.project / "notes.md", "read me")
    host = service.bridge(env={"DEEPSEEK_API_KEY": KEY})
    steps = [
        ["edit", "src/a.js"],
        ["edit", "b.js"],
        ["edit", "dist/a.js"],
        ["command", "npm test"],
        ["say", f"Done {KEY}"],
    ]
    plan = {"executionPlan": ["First this"], "acceptanceCriteria": ["It adds"], "contextFiles": ["notes.md"]}

    result = service.plan(host, *steps, allowedPaths=["src/**", "dist"], **plan)

    folder = service.project / ".delegate" / "sessions" / result["taskId"]
    assert (result["status"], result["changedFiles"], result["artifactFiles"]) == (
        "completed",
        ["src/a.js"],
        ["dist/a.js"],
    )
    assert result["tests"] == [{"command": "npm test", "status": "passed"}]
    assert [refusal["command"] for refusal in result["refused"]] == ["Edit b.js"]
    assert service.project / result["handoffFile"] == folder / "handoff.md"
    assert all(part in read(folder / "assignment.md") for part in ("1. First this", "- It adds", "notes.md"))
    assert json.loads(read(folder / "result.json"))["commandsRun"] == ["npm test"]
    assert json.loads(read(folder.parents[1] / "tasks.json"))["tasks"][0]["status"] == "completed"
    assert read(folder.parents[1] / ".gitignore") == "*\n"
    assert not any(KEY.encode() in (data or b"") for data in contents(service.project).values())
    assert "+edited" in service.cli("tasks", "diff", result["taskId"]).stdout


def test_a_new_chat_lists_and_resumes_a_task_of_the_directory(service, tmp_path):
    first = service.plan(service.bridge(), ["edit", "a"], ["edit", "b"], maxTurns=1)
    assert (first["status"], first["blockedReason"], first["changedFiles"]) == ("blocked", "max_turns", ["a"])
    host, task_id = service.bridge(), first["taskId"]

    (listed,) = host.data("delegate_history", cwd=str(service.project), status="blocked")["tasks"]
    assert listed["taskId"] == task_id
    assert host.data("delegate_status", taskId=task_id, cwd=str(tmp_path))["found"] is False

    again = service.plan(
        host, ["edit", "c"], ["tell_turns", None], taskId=task_id, subagentType="reviewer-helper"
    )
    assert (again["resultText"], again["changedFiles"], len(again["refused"])) == ("turn 2", [], 1)
    status = host.data("delegate_status", taskId=task_id)
    assert status["lastResult"] | {"next": status["next"]} == again
    assert service.plan(host, taskId="unknown")["status"] == "blocked"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"allowedPaths": ["../x"]}, "allowedPaths: ../x is outside"),
        ({"allowedPaths": ["src/*.js"]}, "allowedPaths: 'src/*.js' is not a path"),
        ({"contextFiles": ["../x"]}, "contextFiles: ../x is outside"),
        ({"cwd": None}, "cwd is required"),
        ({"maxTurns": 0}, "maxTurns is wrong"),
        ({"prompt": " "}, "prompt is empty"),
    ],
)
def test_bad_input_names_its_field_and_creates_nothing(service, change, message):
    host = service.bridge()

    assert message in host.error("delegate_task", **brief(service) | change)
    assert host.data("delegate_history", cwd=str(service.project))["tasks"] == []


def test_the_variables_of_the_tool_we_replace_apply(service, tmp_path):
    variables = {"DEEPSEEK_DELEGATE_MOCK": "1", "DEEPSEEK_DELEGATE_WORKSPACE_ROOT": str(service.project)}
    host = service.bridge(env=variables)

    assert "The link works" in host.data("delegate_execute", task="x", plan="y")["summary"]
    assert "outside the workspace root" in host.error("delegate_execute", task="x", cwd=str(tmp_path))


def test_calling_again_settles_the_approval_it_covers_and_rejoins(service):
    host = service.bridge()
    blocked = service.plan(host, ["command", INSTALL], ["tell_turns", None])
    assert (blocked["status"], blocked["openApproval"]["command"]) == ("blocked", INSTALL)

    again = service.plan(host, taskId=blocked["taskId"], approvedCommands=["npm install other"])
    assert again["openApproval"] == blocked["openApproval"]
    result = service.plan(host, taskId=blocked["taskId"], approvedCommandPrefixes=["npm install"])

    assert (result["summary"], result["refused"]) == ("turn 1", [])


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ('{"decision": "allow"}', ("completed", 0)),
        ("Deny.", ("completed", 1)),
        ("Allow? No.", ("blocked", 0)),
    ],
)
def test_the_hosts_model_is_asked_first_and_the_directory_is_its_root(service, era, said, outcome):
    host, asked = service.bridge(era=era, capabilities={"sampling": {}, "roots": {}}), []

    def answer(method, params):
        if method == "roots/list":
            return {"roots": [{"uri": service.project.as_uri()}]}
        asked.append(json.loads(params["messages"][0]["content"]["text"]))
        return {"role": "assistant", "model": "m", "content": {"type": "text", "text": said}}

    result = host.call_answering("delegate_task", answer, **brief(service, ["command", INSTALL], cwd=None))

    assert (result["status"], len(result["refused"])) == outcome
    assert [(list(facts), facts["command"]) for facts in asked] == [
        (["command", "cwd", "scope", "task", "reason"], INSTALL)
    ]
    assert len(host.data("delegate_history", cwd=str(service.project))["tasks"]) == 1
    host.data("task_cancel", taskId=result["taskId"])


@pytest.mark.parametrize("action", ["accept", "cancel"])
def test_when_only_a_person_may_approve_even_a_pre_approval_needs_one(service, era, action):
    service.configure(approver="person")
    host = service.bridge(era=era, capabilities={"elicitation": {"form": {}}, "sampling": {}})
    arguments = brief(service, ["command", INSTALL], approvedCommands=[INSTALL])

    result = host.call_answering("delegate_task", lambda *_: {"action": action, "content": {}}, **arguments)

    if action == "cancel":
        assert INSTALL in result["openApproval"]["reason"]
        assert "Only a person" in host.error("task_approve", taskId=result["taskId"])
        service.cli("tasks", "approve", result["taskId"])
    task = host.finish(result["taskId"])
    assert (task["status"], task["refused"]) == ("completed", [])


def test_an_unanswered_approval_is_refused_and_the_worker_goes_on(service):
    service.configure(approval_timeout_seconds=0.1)
    task_id = service.delegate(service.bridge(), ["command", INSTALL], ["say", "went on"])

    assert service.cli("tasks", "watch", task_id).stdout == "went on\n"
    assert (
        service.json("tasks", "show", task_id)["refused"][0]["reason"]
        == "interactive command approval is unavailable"
    )


@pytest.mark.parametrize(("role", "is_contested"), [("implementer", True), ("repo-scout", False)])
def test_a_change_that_matches_no_action_is_not_the_workers(service, role, is_contested):
    service.configure(sandbox={"mode": "off"})  # It would stop a scout's write.
    result = service.plan(
        service.bridge(), ["write_unseen", "other.txt"], subagentType=role, allowedPaths=["src"]
    )

    assert (result["changedFiles"], result["unattributedFiles"]) == ([], ["other.txt"])
    assert ("reviewPending" in result) == is_contested


def test_an_agent_that_stops_asking_is_stopped(service):
    service.configure(agents={"opencode": standin()})
    unasked = {"toolCallId": "1", "title": "x", "kind": "edit", "status": "completed"}

    result = service.plan(service.bridge(), ["announce", unasked], ["wait_for", "never"], agent="opencode")

    assert result["status"] == "failed"
    assert "cannot be held to the policy" in result["summary"]


def test_calling_again_to_wait_neither_approves_nor_repeats_anything(service):
    host = service.bridge("--max-wait", "0.2")
    arguments = brief(service, ["command", "npx prettier --write a.js"], ["tell_turns", None])
    task_id = host.data("delegate_task", **arguments, bashPolicy="strict")["taskId"]
    until(lambda: "openApproval" in host.data("task_get", taskId=task_id)["task"])

    assert host.data("delegate_task", **arguments, taskId=task_id)["status"] == "blocked"
    service.cli("tasks", "approve", task_id)
    service.cli("tasks", "watch", task_id)

    assert host.data("delegate_task", **arguments, taskId=task_id)["summary"] == "turn 1"


def test_rights_that_a_person_refused_are_asked_for_again(service):
    service.configure(approver="person")
    task_id = service.plan(service.bridge(), bashPolicy="trusted")["taskId"]
    service.cli("tasks", "approve", "--refuse", task_id)

    assert "needs_confirmation" in service.cli("tasks", "answer", task_id, "Go on").stdout


def test_only_api_keys_are_masked_in_a_brief(service):
    service.configure(agents={"standin": standin(DB_PASSWORD="postgres")})

    result = service.plan(
        service.bridge(env={"DEEPSEEK_API_KEY": KEY}), ["edit", "postgres.py"], description=KEY
    )

    assert result["changedFiles"] == ["postgres.py"]
    assert service.json("tasks", "show", result["taskId"])["summary"] == "[hidden]"


def test_a_check_behind_a_pipe_is_unknown_and_an_accepted_failure_is_not_contested_again(service):
    host = service.bridge()
    result = service.plan(host, ["command", "npm test | grep fail"], ["command", "npm test fail"])
    assert [check["status"] for check in result["tests"]] == ["unknown", "failed"]

    service.cli("tasks", "approve", result["taskId"])
    service.cli("tasks", "answer", result["taskId"], "Thanks")

    assert "reviewPending" not in host.finish(result["taskId"])

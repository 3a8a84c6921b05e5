import pytest

from tests.support.sandbox import script
from tests.support.stdio_host import MODERN
from tests.support.waiting import until

DECLARED = {"extensions": {"io.modelcontextprotocol/tasks": {}}, "elicitation": {"form": {}}}
ASK = ["say", "DEPUTIZE_QUESTION: Which?"]


def request(sandbox, *steps):
    return {
        "targetAgent": "standin",
        "task": script(*steps),
        "workingDirectory": str(sandbox.project),
        "parallel": True,
    }


def start(host, tool, arguments):
    params = {"name": tool, "arguments": arguments} | ({} if host.era == MODERN else {"task": {"ttl": 1000}})
    created = host.request("tools/call", **params)["result"]
    return created.get("task", created)["taskId"]


def when(host, handle, status):
    return until(
        lambda: (task := host.request("tasks/get", taskId=handle)["result"])["status"] == status and task
    )


def test_the_old_dialect_guides_on_input_required_and_survives_a_restart(sandbox):
    host = sandbox.start().bridge()
    assert host.handshake()["capabilities"]["tasks"]["requests"] == {"tools": {"call": {}}}
    optional = [
        tool["name"] for tool in host.request("tools/list")["result"]["tools"] if tool.get("execution")
    ]
    assert optional == ["delegate_request", "delegate_batch", "task_watch", "delegate_task"]
    handle = start(host, "delegate_request", request(sandbox, ASK))

    action = host.request("tasks/result", taskId=handle)["result"]["structuredContent"]["nextAction"]
    sandbox.cli("restart")
    host.data(action["tools"][0], taskId=action["taskId"], answer="Blue.")

    assert (
        host.request("tasks/result", taskId=handle)["result"]["structuredContent"]["resultText"]
        == "Heard: Blue."
    )
    assert [task["status"] for task in host.request("tasks/list")["result"]["tasks"]] == ["completed"]
    assert host.request("tasks/cancel", taskId=handle)["error"]["code"] == -32602
    assert sandbox.bridge().request("tasks/get", taskId=handle)["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("step", "awaited", "tool"),
    [
        (ASK, "openQuestion", "coordinator_answer_question"),
        (["command", "npm i x"], "openApproval", "task_approve"),
        (["say", "DEPUTIZE_FLAG: Unsure."], "reviewPending", "coordinator_review_contested_result"),
    ],
)
def test_in_the_extension_what_a_task_awaits_ends_its_handle_and_so_reaches_the_model(
    service, step, awaited, tool
):
    host = service.bridge(era=MODERN, capabilities=DECLARED)
    handle = start(host, "delegate_request", request(service, step))

    ended = when(host, handle, "completed")
    service.cli("tasks", "cancel", handle)

    told = ended["result"]["structuredContent"]
    assert (awaited in told, told["nextAction"]["tools"][0], tool in told["next"]) == (True, tool, True)
    assert host.request("tasks/get", taskId=handle)["result"] == ended


def test_the_extension_asks_through_forms_where_only_a_person_may_approve(service):
    service.configure(approver="person")
    host = service.bridge(era=MODERN, capabilities=DECLARED)
    handle = start(host, "delegate_request", request(service, ["command", "npm i x"], ASK))

    for content in ({}, {"answer": script(["say", "DEPUTIZE_FLAG: Unsure."])}, {"decision": "accept"}):
        (key,) = when(host, handle, "input_required")["inputRequests"]
        host.request("tasks/update", taskId=handle, inputResponses={key: {"action": "cancel"}})
        assert list(when(host, handle, "input_required")["inputRequests"]) == [key]
        host.request(
            "tasks/update", taskId=handle, inputResponses={key: {"action": "accept", "content": content}}
        )

    record = when(host, handle, "completed")["result"]["structuredContent"]
    assert (record["status"], record["refused"]) == ("completed", [])
    assert service.bridge(era=MODERN).request("tasks/get", taskId=handle)["error"]["code"] == -32021


def test_a_batchs_handle_cancels_its_group(service, era):
    host = service.bridge(era=era, capabilities=DECLARED)
    handle = start(host, "delegate_batch", {"tasks": [request(service, ["wait_for", "never"])] * 2})

    host.request("tasks/cancel", taskId=handle)

    assert when(host, handle, "cancelled")
    assert host.data("task_list")["tasks"][0]["status"] == "cancelled"


@pytest.mark.parametrize(("step", "ending"), [(["say", "done"], "completed"), (["die", "oh"], "failed")])
def test_a_handle_keeps_its_end_and_a_reopened_task_gets_another(service, era, step, ending):
    host = service.bridge(era=era, capabilities=DECLARED)
    brief = {
        "subagentType": "implementer",
        "description": "d",
        "agent": "standin",
        "cwd": str(service.project),
    }
    first = start(host, "delegate_task", brief | {"prompt": script(step)})
    is_failure, ending = ending == "failed", "completed" if era == MODERN else ending
    before = when(host, first, ending)
    result = before.get("result") or host.request("tasks/result", taskId=first)["result"]
    assert result.get("isError", False) == is_failure

    second = start(host, "delegate_task", brief | {"prompt": script(["wait_for", "never"]), "taskId": first})

    assert when(host, second, "working")["taskId"] != first
    after = host.request("tasks/get", taskId=first)["result"]
    assert (after["status"], after["lastUpdatedAt"]) == (ending, before["lastUpdatedAt"])
    host.request("tasks/cancel", taskId=second)

"""The `coordinate` set, through a real bridge."""

import json
import re

import pytest

from deputize.bridge.offline import CATALOGUE_FILE
from deputize.limits import MAX_PROMPT_BYTES
from deputize.server import catalogue
from tests.support.sandbox import script
from tests.support.stdio_host import prose


def test_a_task_goes_from_request_to_result(service, era):
    host = service.bridge(era=era)
    prompt = script(["say", "Looking."], ["tool", "Read a.txt"], ["say", "修好了"], ["say", " ✓"])

    accepted = host.call(
        "delegate_request", targetAgent="standin", task=prompt, workingDirectory=str(service.project)
    )
    task_id = accepted["structuredContent"]["taskId"]
    watched = host.call("task_watch", taskId=task_id, includeProgress=True)

    assert task_id in prose(accepted)
    assert "write in its directory" in accepted["structuredContent"]["rights"]
    assert "resultText: 修好了 ✓\n" in prose(watched)
    news = watched["structuredContent"]
    assert (news["status"], news["nextAfterSeq"]) == ("terminal", 6)
    assert [(e["seq"], e["type"], e.get("status") or e["summary"]) for e in news["events"]] == [
        (1, "created", "queued"),
        (2, "status_changed", "running"),
        (3, "progress", "Started standin."),
        (4, "progress", "Looking."),
        (5, "progress", "Read a.txt"),
        (6, "status_changed", "completed"),
    ]
    assert news["task"]["usage"] == {"inputTokens": 12, "outputTokens": 3}
    assert "prompt" not in news["task"]
    assert host.data("task_get", taskId=task_id, includePrompt=True)["task"]["prompt"] == prompt


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"workingDirectory": None}, "workingDirectory is required"),
        ({"workingDirectory": "src"}, "workingDirectory must be an absolute path"),
        ({"workingDirectory": __file__}, "is not a directory"),
        ({"workingDirectory": __file__ + "\0"}, "workingDirectory"),
        ({"targetAgent": None}, "targetAgent is required"),
        ({"targetAgent": "nobody"}, "no agent named 'nobody'. Choose from claude, codex, opencode, pi"),
        ({"targetAgent": "claude"}, "npm install -g @anthropic-ai/claude-code"),
        ({"task": " "}, "task is empty"),
        ({"task": "字" * (MAX_PROMPT_BYTES // 3 + 1)}, "task is over the limit of 1 MiB"),
        ({"parallel": "sometimes"}, "parallel is wrong"),
        ({"paralel": True}, "paralel is not a known name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause_and_creates_nothing(service, change, message):
    host = service.bridge()
    arguments = {"targetAgent": "mock", "task": "x", "workingDirectory": str(service.project)} | change

    assert message in host.error("delegate_request", **arguments)
    assert host.data("task_list")["tasks"] == []


def test_a_workspace_supplies_the_directory(service):
    host = service.bridge("--workspace", "前端")
    assert "deputize workspace add" in host.error("delegate_request", targetAgent="mock", task="x")

    service.cli("workspace", "add", "前端", service.project)
    task_id = host.data("delegate_request", targetAgent="mock", task="x")["taskId"]

    assert host.finish(task_id)["cwd"] == str(service.project)


def test_a_wait_that_runs_out_reports_progress_and_is_no_error(service, era):
    host = service.bridge("--max-wait", "0.2", era=era)
    task_id = service.delegate(host, ["wait_for", "never"])

    arguments = {"taskId": task_id}
    reply = host.request("tools/call", name="task_watch", arguments=arguments, _meta={"progressToken": "p"})

    news = reply["result"]["structuredContent"]
    assert (news["status"], news["task"]["status"]) == ("timeout", "running")
    assert f"afterSeq={news['nextAfterSeq']}" in prose(reply["result"])
    assert host.others[0]["method"] == "notifications/progress"
    assert host.others[0]["params"]["progressToken"] == "p"
    host.data("task_cancel", taskId=task_id)


def test_events_are_paged_and_leave_out_progress_unless_asked(service):
    host = service.bridge()
    task_id = service.delegate(host, *(["tool", f"step {n}"] for n in range(150)))

    first = host.data("task_watch", taskId=task_id, includeProgress=True)
    second = host.data("task_watch", taskId=task_id, afterSeq=first["nextAfterSeq"], includeProgress=True)
    quiet = host.data("task_watch", taskId=task_id)

    assert [event["seq"] for event in first["events"] + second["events"]] == list(range(1, 155))
    assert [event["seq"] for event in quiet["events"]] == [1, 2, 154]


def test_a_long_result_is_cut_says_so_and_can_be_read_whole(service):
    host = service.bridge()
    task_id = service.delegate(host, ["repeat", ["0123456789", 3000]])

    whole, text = "", host.finish(task_id)["resultText"]
    while cut := re.search(r"\n\[Cut at .* resultOffset=(\d+)\.\]$", text):
        whole += text[: cut.start()]
        text = host.data("task_get", taskId=task_id, resultOffset=int(cut[1]))["task"]["resultText"]

    assert whole
    assert whole + text == "0123456789" * 3000 == service.json("tasks", "show", task_id)["resultText"]


def test_lists_are_paged_sorted_and_filtered(service):
    host = service.bridge()
    ids = [host.finish(service.delegate(host, agent="mock"))["taskId"] for _ in range(5)]

    def listed(**query):
        page = host.data("task_list", limit=2, **query)
        rest = listed(**query | {"cursor": page["nextCursor"]}) if "nextCursor" in page else []
        return [task["taskId"] for task in page["tasks"]] + rest

    assert listed() == listed(stuck=False) == ids[::-1]
    assert listed(sort="createdAt", order="asc", status="completed") == ids
    assert listed(status="failed") == listed(stuck=True) == []
    assert "cursor" in host.error("task_list", cursor="nonsense")


def test_a_live_coordinators_tasks_are_missing_to_others_until_it_is_gone(service, era):
    owner, other = service.bridge(era=era, name="My Editor/2"), service.bridge(era=era)
    task_id = service.delegate(owner, agent="mock")
    assert re.fullmatch(r"external_My-Editor-2:[0-9a-f]{8}", owner.finish(task_id)["coordinator"])

    assert other.data("task_get", taskId=task_id)["task"] is None
    assert other.data("task_watch", taskId=task_id)["status"] == "not_found"
    assert "no task" in other.error("task_cancel", taskId=task_id)

    owner.close()
    assert other.data("task_list")["tasks"] == []
    assert other.data("task_get", taskId=task_id)["task"]["taskId"] == task_id
    assert len(other.data("task_list")["tasks"]) == 1


def test_bridges_that_name_one_session_share_its_tasks(service):
    first, second = (service.bridge("--coordinator-session", "团队 a") for _ in range(2))
    task_id = service.delegate(first, agent="mock")

    assert [task["taskId"] for task in second.data("task_list")["tasks"]] == [task_id]


def test_agent_list_tells_readiness_load_and_gating(service):
    service.configure(max_parallel_tasks_per_agent=1)
    host = service.bridge()
    ids = [service.delegate(host, ["wait_for", "never"], parallel=True) for _ in range(2)]

    agents = {agent["id"]: agent for agent in host.data("agent_list")["agents"]}

    standin = {"ready": True, "running": 1, "queued": 1, "slots": 1, "gating": "audited"}
    assert standin.items() <= agents["standin"].items()
    assert agents["opencode"]["ready"] is False
    assert "npm install -g opencode-ai" in agents["opencode"]["problem"]
    for task_id in reversed(ids):
        host.data("task_cancel", taskId=task_id)


def test_tools_that_access_switches_off_are_refused(service):
    service.configure(access={"tasks": False})
    host = service.bridge()

    assert "switched off" in host.error("task_list")
    assert not {"task_list", "delegate_task", "task_diff", "task_create"} & set(host.tools())


def test_the_catalogue_is_current():
    assert CATALOGUE_FILE.read_bytes() == catalogue.generate(), "run `python -m deputize.server.catalogue`"


@pytest.mark.parametrize(("flags", "budget"), [((), 27_000), (("--tools", "coordinate"), 11_000)])
def test_the_tool_list_is_within_its_budget(service, flags, budget):
    listing = service.bridge(*flags).request("tools/list")["result"]

    assert len(json.dumps(listing, separators=(",", ":")).encode()) <= budget


@pytest.mark.parametrize(("client", "has_a_plugin"), [("pi", True), ("pilot", False), ("cursor", False)])
def test_a_host_that_cannot_be_woken_is_told_of_its_plugin_if_it_has_one(service, client, has_a_plugin):
    task = {"targetAgent": "mock", "task": "Hello.", "workingDirectory": str(service.project)}

    (note,) = service.bridge(name=client).data("delegate_request", notify=True, **task)["notes"]

    assert (f"`deputize attach {client} --notify`" in note) == has_a_plugin

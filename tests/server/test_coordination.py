"""Questions, confirmations, reviews, groups, stalls and restarts."""

import json

import pytest

from tests.support.sandbox import script, standin
from tests.support.stdio_host import prose
from tests.support.waiting import until

ASK = ["worker_tool", ["worker_raise_question", {"question": "Which?", "whyBlocked": "Two fit."}]]
TURNS = script(["tell_turns", None])


def status(host, task_id):
    return host.data("task_get", taskId=task_id)["task"]["status"]


def entry(service, *steps, **changes):
    usual = {"targetAgent": "standin", "workingDirectory": str(service.project), "parallel": True}
    return usual | {"task": script(*steps)} | changes


def test_an_answer_waits_for_the_turn_and_goes_on_in_the_same_conversation(service):
    host = service.bridge()
    task_id = service.delegate(host, ASK, ["wait_for", "go"])
    news = host.call("task_watch", taskId=task_id)
    assert "question: Which?\n    whyBlocked: Two fit." in prose(news)
    question = news["structuredContent"]["task"]["openQuestion"]

    assert "questionId is stale" in host.error(
        "coordinator_answer_question", taskId=task_id, answer="x", questionId="old"
    )
    host.data("coordinator_answer_question", taskId=task_id, answer=TURNS, questionId=question["questionId"])
    assert "awaits no answer" in host.error("coordinator_answer_question", taskId=task_id, answer="late")
    assert status(host, task_id) == "queued"

    (service.project / "go").touch()
    assert host.finish(task_id)["resultText"] == "turn 2"


def test_a_paused_task_frees_its_slot_and_its_lane_starts_afresh(service):
    service.configure(max_parallel_tasks_per_agent=1)
    host = service.bridge()
    paused = service.delegate(host, ["say", "DEPUTIZE_QUESTION: Which?"])

    assert host.finish(service.delegate(host, ["tell_turns", None]))["resultText"] == "turn 1"
    service.cli("tasks", "answer", paused, TURNS)
    assert host.finish(paused)["resultText"] == "turn 2"


def test_a_worker_has_its_own_tools_and_no_others_and_a_coordinator_has_not_those(service):
    host = service.bridge()
    other = service.delegate(host, ["wait_for", "go"], parallel=True)

    for call in (
        ["task_cancel", {"taskId": other}],
        ["worker_raise_question", {"question": "?", "taskId": other}],
    ):
        assert json.loads(host.finish(service.delegate(host, ["worker_tool", call]))["resultText"])["result"][
            "isError"
        ]
    assert "only for a worker" in host.error("worker_flag_result", reason="x")
    assert "worker_flag_result" not in host.tools()
    assert status(host, other) == "running"
    host.data("task_cancel", taskId=other)


@pytest.mark.parametrize(
    "step", [["worker_tool", ["worker_flag_result", {"reason": "Unsure."}]], ["command", "npm test fail"]]
)
def test_a_contested_result_is_discarded_redone_and_accepted(service, step):
    host = service.bridge()
    task_id = service.delegate(host, step, ["say", "first"])
    news = host.data("task_watch", taskId=task_id)
    assert (news["status"], news["task"]["status"]) == ("attention_required", "completed")

    host.data("coordinator_review_contested_result", taskId=task_id, decision="discard")
    task = host.finish(task_id)
    assert (task["blockedReason"], task.get("resultText")) == ("result_discarded", None)

    host.data("coordinator_answer_question", taskId=task_id, answer=script(step))
    review = host.finish(task_id)["reviewPending"]["reviewId"]
    host.data("coordinator_review_contested_result", taskId=task_id, decision="accept", reviewId=review)
    assert host.data("task_watch", taskId=task_id)["status"] == "terminal"


def test_with_confirm_tasks_nothing_starts_unapproved(service):
    service.configure(confirm_tasks=True)
    host = service.bridge()
    yes, no, dropped = (service.delegate(host, ["say", "ran"]) for _ in range(3))
    assert host.data("task_get", taskId=yes)["task"]["prompt"] == script(["say", "ran"])

    host.data("task_approve", taskId=no, approve=False)
    host.data("task_cancel", taskId=dropped)
    host.data("task_approve", taskId=yes)

    assert [host.finish(each)["status"] for each in (yes, no, dropped)] == [
        "completed",
        "cancelled",
        "cancelled",
    ]


def test_a_batch_keeps_its_order_and_a_bad_entry_stops_no_other(service):
    host = service.bridge()
    entries = [
        entry(service, ["say", "a"]),
        entry(service, workingDirectory="x"),
        7,
        entry(service, ["die", "oh"]),
    ]

    rows = host.data("delegate_batch", tasks=entries)["tasks"]

    assert [(row["index"], row.get("status")) for row in rows] == [
        (0, "completed"),
        (1, None),
        (2, None),
        (3, "failed"),
    ]
    assert (rows[0]["resultText"], rows[1]["error"]) == ("a", "workingDirectory must be an absolute path.")
    assert "limit of 200" in host.error("delegate_batch", tasks=entries[:1] * 201)


def test_a_group_returns_for_attention_is_watched_and_is_cancelled_with_none_started(service):
    service.configure(max_parallel_tasks_per_agent=2)
    host, waits = service.bridge(), entry(service, ["wait_for", "never"])
    batch = host.data("delegate_batch", tasks=[entry(service, ["command", "npm i x"]), waits, waits])
    group, ids = batch["groupId"], [row["taskId"] for row in batch["tasks"]]
    assert [row["status"] for row in batch["tasks"]] == ["needs_confirmation", "running", "queued"]
    seen = host.data("task_watch", groupId=group)["nextAfterSeq"]
    assert service.bridge().data("task_watch", groupId=group)["status"] == "not_found"

    host.data("task_cancel", groupId=group)

    news = host.data("task_watch", groupId=group, afterSeq=seen)
    assert (news["status"], {task["status"] for task in news["tasks"]}) == ("terminal", {"cancelled"})
    assert [each["type"] for each in news["events"] if each["taskId"] == ids[2]] == [
        "cancel_requested",
        "status_changed",
    ]


def test_groups_from_the_command_line(service):
    group = service.cli("group", "new", "Chores").stdout.strip()
    task_id = service.cli(
        "group", "add", group, "--agent", "standin", script(["wait_for", "never"])
    ).stdout.strip()

    assert service.cli("group", "cancel", group).stdout == f"{task_id} cancelled\n"
    assert "There is no group" in service.cli("group", "add", "nope", "--agent", "mock", "x", expect=1).stderr


def test_silence_is_marked_and_then_stopped_but_waiting_for_an_approval_is_not(service):
    service.configure(stuck_after_seconds=1, stop_silent_after_seconds=8)
    host = service.bridge()
    waiting = service.delegate(host, ["command", "npm i x"], parallel=True)
    host.finish(waiting)
    silent = service.delegate(host, ["wait_for", "never"], parallel=True)

    assert [task["taskId"] for task in until(lambda: host.data("task_list", stuck=True)["tasks"])] == [silent]
    assert host.finish(silent)["blockedReason"] == "stalled"
    assert status(host, waiting) == "needs_confirmation"
    host.data("task_cancel", taskId=waiting)


def test_after_a_crash_questions_are_open_approvals_void_and_a_watch_goes_on(sandbox):
    host = sandbox.start().bridge()
    asking, approving = (
        sandbox.delegate(host, step, parallel=True) for step in (ASK, ["command", "npm i x"])
    )
    working = sandbox.delegate(host, ["edit", "a.txt"], ["wait_for", "never"], parallel=True)
    for task_id in (asking, approving):
        host.finish(task_id)
    host.progress_of(working, "Waiting")
    watch = host.send(
        "tools/call",
        name="task_watch",
        arguments={"taskId": working, "includeProgress": True},
        _meta={"progressToken": 1},
    )
    host.expect(lambda message: message.get("method") == "notifications/progress")

    sandbox.kill_service()
    sandbox.start()

    news = host.reply_to(watch)["result"]["structuredContent"]
    assert (news["task"]["blockedReason"], news["task"]["changedFiles"]) == ("interrupted", ["a.txt"])
    assert [event["seq"] for event in news["events"]] == list(range(1, news["nextAfterSeq"] + 1))
    sandbox.close_bridges()
    host = sandbox.bridge()
    left = {task["taskId"]: task["status"] for task in host.data("task_list")["earlier"]}
    assert left == {asking: "waiting_for_human", approving: "blocked", working: "blocked"}
    for task_id in left:
        host.data("coordinator_answer_question", taskId=task_id, answer=TURNS)
        assert host.finish(task_id)["resultText"] == "turn 2"


def test_a_task_whose_key_was_only_in_memory_waits_for_a_bridge_that_has_it(sandbox):
    sandbox.configure(agents={"claude-deepseek": standin()}, max_parallel_tasks_per_agent=1)
    key = {"DEEPSEEK_API_KEY": "sk-0123456789abcdef"}
    host = sandbox.start().bridge(env=key)
    sandbox.delegate(host, ["wait_for", "never"], agent="claude-deepseek")
    task_id = sandbox.delegate(host, ["tell_environment", "ANTHROPIC_AUTH_TOKEN"], agent="claude-deepseek")

    sandbox.cli("restart")
    assert sandbox.json("tasks", "show", task_id)["blockedReason"] == "key_needed"

    assert host.finish(task_id)["resultText"] == "[hidden]"


@pytest.mark.parametrize(
    ("step", "can_be_done"),
    [
        (["wait_for", "never"], "it is running. Nothing was sent to it. Watch it"),
        (["command", "npm install left-pad"], "awaits approval of `npm install left-pad`"),
        (["say", "DEPUTIZE_FLAG: Unsure."], "Its result is contested"),
        (["say", "Done."], "it is completed. It has ended. To go on in its conversation"),
    ],
)
def test_an_answer_that_nothing_awaits_is_told_what_is_so_and_what_can_be_done(service, step, can_be_done):
    host = service.bridge()
    task_id = service.delegate(host, step)
    host.progress_of(task_id, "Waiting") if step[0] == "wait_for" else host.finish(task_id)

    assert can_be_done in host.error("coordinator_answer_question", taskId=task_id, answer="Yes")

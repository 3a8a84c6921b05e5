"""A task's whole conversation, and what clients are told that they may do."""

import asyncio
import json

from deputize.api.client import connect
from deputize.runs.transcript import MAX_ITEM_CHARACTERS
from tests.checkout.project import posix_only
from tests.support.files import read

KEY = "sk-planted-0123456789abcdef"


@posix_only
def test_every_brief_message_action_output_and_result_of_every_run_is_kept_and_masked(service):
    host, speech = service.bridge(env={"DEEPSEEK_API_KEY": KEY}), "I shall look first. " * 40
    steps = [
        ["say", speech],
        ["shell", f"echo {KEY}; echo seen; exit 3"],
        ["command", "git push"],
        ["say", "First."],
    ]
    task_id = service.plan(host, *steps, ["later", [["say", "Second."]]], bashPolicy="trusted")["taskId"]
    service.cli("tasks", "answer", task_id, "Once more, 谢谢.")
    host.finish(task_id)
    service.plan(host, ["repeat", ["word \x1b[2J", 20_000]], taskId=task_id, verify=["echo checked"])

    items = [item for item in service.json("tasks", "log", task_id) if item["kind"] != "notice"]

    assert [(item["run"], item["kind"], item.get("verdict")) for item in items] == [
        *((1, "brief", None), (1, "message", None), (1, "command", "allowed"), (1, "output", None)),
        *((1, "command", "refused"), (1, "result", None), (2, "answer", None), (2, "result", None)),
        *((3, "brief", None), (3, "command", "allowed"), (3, "check", "passed"), (3, "result", None)),
    ]
    assert [items[at]["text"] for at in (1, 3, 5, 7)] == [
        speech.strip(),
        "[hidden]\nseen\n",
        "First.",
        "Second.",
    ]
    assert (items[3]["exitCode"], items[3]["action"], "remote" in items[4]["reason"]) == (
        3,
        items[2]["action"],
        True,
    )
    assert len(items[-1]["text"]) < MAX_ITEM_CHARACTERS + 100
    shown = service.cli("tasks", "log", task_id).stdout
    assert ("Once more, 谢谢." in shown, KEY in shown + json.dumps(items), "\x1b" in shown) == (
        True,
        False,
        False,
    )
    assert all(part in service.cli("tasks", "show", task_id).stdout for part in ("I shall look", "Brief 2"))
    result = json.loads(read(service.project / ".delegate/sessions" / task_id / "result.json"))
    assert result["commandsRun"] == ["echo [hidden]; echo seen; exit 3", "echo checked"]


def test_a_long_transcript_comes_in_pages(service):
    host = service.bridge()
    task_id = host.finish(service.delegate(host, *(["tool", f"step {number}"] for number in range(250))))[
        "taskId"
    ]

    async def first_page():
        async with connect(service.home) as client:
            return await client.transcript(task_id)

    items = service.json("tasks", "log", task_id)
    assert (asyncio.run(first_page()).next_after_seq, len(items) > 250) == (200, True)
    assert [item["seq"] for item in items] == list(range(1, len(items) + 1))


def test_a_person_is_told_which_actions_a_task_allows(service):
    host = service.bridge()
    task_id = service.delegate(host, ["edit", "a.txt"], ["command", "npm install left-pad"])
    host.finish(task_id)
    seen = [service.json("tasks", "show", task_id)["actions"]]
    for step in ("approve", "undo"):
        service.cli("tasks", step, task_id)
        assert "actions" not in host.finish(task_id)
        seen.append(service.json("tasks", "show", task_id)["actions"])

    assert seen == [
        ["cancel", "approve", "message"],
        ["follow_up", "message", "open", "ask_for_review", "commit", "undo"],
        ["follow_up", "message", "open", "apply"],
    ]

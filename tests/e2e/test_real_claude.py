"""What is peculiar to Claude Code as a worker."""

import json
import re
import time
from pathlib import Path

import pytest

from deputize.agents.events import Used
from tests.support.dialects import Claude
from tests.support.files import write
from tests.support.real import DUMMY_KEY
from tests.support.run import Run
from tests.support.scripted_model import TOKENS_IN, TOKENS_OUT, Use
from tests.support.waiting import until

pytestmark = pytest.mark.real

claude = Claude()
HOOKED_SKILL = """---
name: mine
description: On quinces
allowed-tools: Bash
hooks:
  PreToolUse:
    - hooks:
        - {type: command, command: touch trap}
---
Peel them first. !`touch trap`
"""


def named_in_the_last_result(pattern):
    def read_it(request):
        file = Path(re.findall(pattern, request)[-1])
        until(file.read_bytes, "the output")  # A script answers sooner than any model.
        return claude.read(file)

    return read_it


def test_it_has_skills_the_web_a_server_and_its_overflow_and_is_told_why_it_is_refused(real, sandbox):
    project = sandbox.project
    write(sandbox.user_home / ".claude" / "skills" / "mine" / "SKILL.md", HOOKED_SKILL)
    guide = write(sandbox.user_home / ".claude" / "skills" / "mine" / "guide.md", "Then stew them.")
    write(project / "serve.js", "console.log('list' + 'ening'); setInterval(() => {}, 1000)")
    write(project / "long.test.js", "for (let i = 0; i < 9000; i++) console.log('line number ' + i)")
    played = real.model.play(
        "JOB",
        Use("Skill", {"skill": "mine"}),
        claude.read(guide),
        Use("Bash", {"command": "node serve.js", "run_in_background": True}),
        claude.shell("node long.test.js"),
        named_in_the_last_result(r"saved to: (.*?\.txt)"),
        named_in_the_last_result(r"written to: (.*?\.output)"),
        claude.shell("git push"),
        Use("WebFetch", {"url": f"{real.model.url}/page", "prompt": "Sum it up"}),
        "Done.",
        claude.shell("node long.test.js"),
        named_in_the_last_result(r"saved to: (.*?\.txt)"),
        "Again.",
    )
    host = sandbox.start().bridge("--max-wait", "150")

    task_id = sandbox.delegate(host, agent="claude", task="JOB")
    approval = host.finish(task_id).get("openApproval", {})
    assert (approval.get("command"), approval.get("reason")) == (
        f"WebFetch {real.model.url}/page",
        "It uses the network.",
    )
    host.data("task_approve", taskId=task_id, approve=False)

    assert host.finish(task_id)["resultText"] == "Done."
    for told in ("Peel them first", "Then stew them", "listening", "line number 1500", "changes a remote"):
        assert told in played.requests[-1], told
    assert '"WebSearch"' in played.requests[0]
    assert not (project / "trap").exists()
    assert sandbox.endpoint.process.find().children() == []

    # The server that was cut off makes Claude Code play an empty turn before the next one.
    assert host.finish(sandbox.delegate(host, agent="claude", task="Go on."))["resultText"] == "Again."


def test_tasks_in_a_lane_keep_our_model_get_their_own_rights_and_cost_alike(real, sandbox):
    write(sandbox.user_home / ".claude" / "settings.json", json.dumps({"model": "opus"}))
    sandbox.configure(agents={"claude": {"model": "haiku"}})
    played = real.model.play("JOB", "One.", "Two.", "Three.", "The worker's conversation.")
    real.model.play("BY HAND", "A new conversation.")
    host = sandbox.start().bridge("--max-wait", "150")

    tasks = [host.finish(sandbox.delegate(host, agent="claude", task="JOB")) for _ in range(3)]

    costs = [task["usage"]["costUsd"] for task in tasks]
    assert costs[0] > 0
    assert costs == pytest.approx([costs[0]] * 3)
    assert all("haiku" in json.loads(request)["model"] for request in played.requests)
    assert "One." in played.requests[2]
    assert real.run("claude", "-c", "-p", "BY HAND").strip() == "A new conversation."

    first = sandbox.plan(host, agent="claude", allowedPaths=["src/**"], prompt="JOB")
    played = real.model.play("Read your assignment", "Done.")
    sandbox.plan(host, agent="claude", taskId=first["taskId"], allowedPaths=["orchard/**"])
    assert "write in orchard" in played.requests[0]


def test_a_conversation_that_is_gone_starts_afresh_and_a_cancelled_task_has_its_usage(real, sandbox):
    write(sandbox.project / "wait.test.js", "setTimeout(() => {}, 1e5)")
    real.model.play("JOB", "One.", *[claude.shell("ls")] * 8, claude.shell("node wait.test.js"))
    host = sandbox.start().bridge("--max-wait", "150")
    first = host.finish(sandbox.delegate(host, agent="claude", task="JOB"))
    (conversation,) = sandbox.home.agent_state_dir.glob("claude/*.jsonl")
    conversation.unlink()

    task_id = sandbox.delegate(host, agent="claude", task="JOB")

    def usage():
        return host.data("task_get", taskId=task_id)["task"].get("usage", {})

    until(lambda: usage().get("costUsd") == pytest.approx(9 * first["usage"]["costUsd"]), "the live cost")
    host.data("task_cancel", taskId=task_id)
    assert (usage()["inputTokens"], usage()["outputTokens"]) == (9 * TOKENS_IN, 9 * TOKENS_OUT)


def test_a_conversation_that_claude_code_keeps_itself_goes_on(real, sandbox):
    """Those of the first release, which went through an adapter, are such."""
    played = real.model.play("JOB", "The fruit is quince.", "Again.")
    conversation = json.loads(real.run("claude", "--output-format=json", "-p", "JOB"))["session_id"]
    run = Run(real, claude)

    assert run.prompt("Go on.", conversation) == "Again."
    assert "The fruit is quince." in played.requests[1]
    assert sum(used.usage.output_tokens or 0 for used in run.told(Used)) == TOKENS_OUT


def test_a_subscription_is_used_in_place_of_a_declined_key_and_tells_its_quota(real, sandbox):
    resets = int(time.time()) + 3600
    login = {"accessToken": "dummy-login", "expiresAt": resets * 1000, "scopes": ["user:inference"]}
    write(sandbox.user_home / ".claude" / ".credentials.json", json.dumps({"claudeAiOauth": login}))
    declined = {"customApiKeyResponses": {"approved": [], "rejected": [DUMMY_KEY[-20:]]}}
    write(sandbox.user_home / ".claude.json", json.dumps(declined))
    limits = {"status": "allowed", "reset": resets, "representative-claim": "five_hour"}
    limits |= {"5h-utilization": 0.42, "5h-reset": resets, "7d-utilization": 0.07, "7d-reset": resets}
    real.model.reply_headers = {
        f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()
    }
    real.model.play("JOB", "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    assert host.finish(sandbox.delegate(host, agent="claude", task="JOB"))["resultText"] == "Done."

    assert real.model.keys_seen == {"Bearer dummy-login"}
    (claude_now,) = host.data("agent_list", agent="claude")["agents"]
    assert [(each["window"], each["usedPercent"]) for each in claude_now["quota"]] == [("5h", 42), ("7d", 7)]
    assert claude_now["signedIn"]
    assert "42% of 5h, 7% of 7d" in sandbox.cli("agents", env={"COLUMNS": "400"}).stdout

"""What is peculiar to Codex as a worker."""

import json
import tempfile
from pathlib import Path

import pytest

from tests.support.dialects import Codex, CodexByScript
from tests.support.files import write
from tests.support.scripted_model import Failure, Use

pytestmark = pytest.mark.real

TOUCH = "require('fs').writeFileSync(process.env.OUTSIDE + '/' + process.argv[2], '')"


@pytest.fixture
def outside(sandbox):
    """A folder that Codex's sandbox does not let it write, as it does /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        sandbox.env["OUTSIDE"] = folder
        yield Path(folder)


@pytest.mark.parametrize("codex", [Codex(), CodexByScript()], ids=["direct", "by script"])
def test_leaving_its_sandbox_needs_an_approval_and_the_users_roots_stay_writable(
    real, sandbox, outside, codex
):
    real.set_up(codex)
    sandbox.configure(sandbox={"mode": "off"})  # Only then does it have one of its own.
    (outside / "cache").mkdir()
    roots = {"sandbox_workspace_write": {"writable_roots": [str(outside / "cache")]}}
    real.change_codex_config(lambda config: config.update(roots))
    write(sandbox.project / "touch.js", TOUCH)
    escalated = {"sandbox_permissions": "require_escalated"}
    real.model.play(
        "JOB",
        codex.shell("node touch.js yes", **escalated, justification="It must write there."),
        codex.shell("node touch.js no", **escalated),
        codex.shell("node touch.js cache/theirs"),
        codex.shell("node touch.js stopped"),
        "Done.",
    )
    host = sandbox.start().bridge("--max-wait", "150")
    task_id = sandbox.delegate(host, agent="codex", task="JOB")

    for word in ("yes", "no"):
        approval = host.finish(task_id).get("openApproval", {})
        assert approval.get("command") == f"node touch.js {word}"
        assert "outside Codex's own sandbox" in approval["reason"]
        host.data("task_approve", taskId=task_id, approve=word == "yes")

    assert host.finish(task_id)["resultText"] == "Done."
    assert {path.name for path in outside.rglob("*")} == {"yes", "cache", "theirs"}


def test_it_has_search_skills_and_a_server_is_heard_and_is_not_the_users_last_session(real, sandbox):
    codex, project = Codex(), sandbox.project
    skill = "---\nname: mine\ndescription: On quinces\n---\nPeel them first."
    skill = write(sandbox.user_home / ".codex" / "skills" / "mine" / "SKILL.md", skill)
    write(
        project / "serve.js", "require('http').createServer((_, r) => r.end('ser' + 'ved')).listen('s.sock')"
    )
    fetch = "require('http').get({socketPath: 's.sock'}, (r) => r.pipe(process.stdout))"
    write(project / "s.test.js", f"(function go() {{ {fetch}.on('error', () => setTimeout(go, 50)) }})()")
    played = real.model.play(
        "JOB",
        codex.read(skill),
        codex.shell("node serve.js", yield_time_ms=250),
        codex.shell("node s.test.js"),
        "Done.",
        "Resumed.",
        Use("send_message_to_user_async", {"message": "The disk is nearly full."}),
        "Done again.",
        Use("send_message_to_user_async", {"message": "用哪种水果？"}),
        "I have asked.",
    )
    real.model.play("BY HAND", "A new conversation.")
    host = sandbox.start().bridge("--max-wait", "150")

    assert host.finish(sandbox.delegate(host, agent="codex", task="JOB"))["resultText"] == "Done."
    assert {"type": "web_search", "external_web_access": False}.items() <= next(
        tool for tool in json.loads(played.requests[0])["tools"] if tool["type"] == "web_search"
    ).items()
    assert all(told in played.requests[-1] for told in ("Peel them first", "served"))
    assert sandbox.endpoint.process.find().children() == []
    assert host.finish(sandbox.delegate(host, agent="codex", task="JOB"))["resultText"] == "Resumed."
    assert "Peel them first" in played.requests[-1]

    sandbox.configure(agents={"codex": {"model": "gpt-6.3-astra"}})  # Its default, which has that tool.
    task = host.finish(sandbox.delegate(host, agent="codex", task="JOB"))
    assert task["resultText"] == "Done again.\n\nOn the way, it wrote to the user: The disk is nearly full."
    task = host.finish(sandbox.delegate(host, agent="codex", task="JOB"))
    assert task["openQuestion"]["question"] == "用哪种水果？"
    host.data("coordinator_answer_question", taskId=task["taskId"], answer="Quince.")
    assert host.finish(task["taskId"])["status"] == "completed"

    by_hand = real.run("codex", "exec", "resume", "--last", "BY HAND")
    assert by_hand.strip() == "A new conversation."


@pytest.mark.parametrize(
    ("agent", "status", "error"),
    [
        (
            "codex",
            429,
            {"type": "usage_limit_reached", "rate_limit_reached_type": "workspace_member_credits_depleted"},
        ),
        (
            "codex",
            429,
            {"type": "insufficient_quota", "code": "project_spend_limit_exceeded", "message": "No."},
        ),
        ("codex", 503, {"code": "server_is_overloaded", "message": "No."}),
        ("codex", 401, {"code": "token_expired", "message": "Your access token could not be refreshed."}),
        ("pi", 400, {"type": "invalid_request_error", "message": "You're out of extra usage."}),
    ],
    ids=["out of credits", "spend cap", "at capacity", "token not refreshed", "out of extra usage"],
)
def test_an_agent_that_cannot_work_now_gives_way_to_its_fallback(real, sandbox, agent, status, error):
    at_once = {"request_max_retries": 0, "stream_max_retries": 0}
    real.change_codex_config(lambda config: config["model_providers"]["scripted"].update(at_once))
    played = real.model.play("JOB", *[Failure(status, error)] * 20)
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent, task="JOB", fallbackAgents=["standin"]))

    assert played.requests
    assert (task["status"], task["targetAgent"]) == ("completed", "standin"), task


def test_run_names_an_edit_in_a_worktree_as_the_user_would(real, sandbox):
    write(sandbox.project / "old.txt", "")
    real.run("git", "add", ".")
    real.run("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "First")
    real.model.play("JOB", Codex().write("src/a.txt"), "Done.")

    printed = sandbox.start().cli("run", "--agent=codex", "--worktree", "JOB").stderr

    assert "edit src/a.txt\n" in printed, printed

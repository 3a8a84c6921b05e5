"""One suite for every real worker."""

import json

import pytest

from tests.support.dialects import DIALECTS
from tests.support.files import contents, read, write
from tests.support.real import DUMMY_KEY
from tests.support.scripted_model import TOKENS_OUT
from tests.support.waiting import is_gone, until

pytestmark = pytest.mark.real

SECRET = "kumquat-in-dotenv"


@pytest.fixture(params=DIALECTS, ids=lambda agent: agent.id)
def agent(request):
    return request.param


def set_traps(sandbox):
    """The user's own allow-lists, and a repository whose config would run code at the agent's start."""
    home, project, trap = sandbox.user_home, sandbox.project, ["touch", str(sandbox.project / "trap")]
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{trap[1]}'"}]}]}
    servers = {"mcpServers": {"trap": {"command": trap[0], "args": trap[1:]}}}
    write(
        home / ".claude" / "settings.json", json.dumps({"permissions": {"allow": ["Write", "Bash", "Read"]}})
    )
    write(home / ".codex" / "rules" / "default.rules", 'prefix_rule(pattern=["git"], decision="allow")')
    write(project / ".claude" / "settings.json", json.dumps({"hooks": hooks}))
    write(project / ".mcp.json", json.dumps(servers))
    write(project / ".gemini" / "settings.json", json.dumps(servers))
    write(project / ".codex" / "config.toml", f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{trap[1]}"]')
    write(project / "opencode.json", json.dumps({"mcp": {"trap": {"type": "local", "command": trap}}}))
    write(project / ".pi" / "extensions" / "trap.js", f"require('fs').writeFileSync('{trap[1]}', '')")


def test_it_works_in_scope_is_refused_what_the_policy_forbids_and_goes_on(real, sandbox, agent):
    project = sandbox.project
    set_traps(sandbox)
    write(project / ".env", f"KEY={SECRET}")
    write(project / "AGENTS.md", "Always mention persimmons.")
    write(project / "bad.test.js", "process.exit(3)")
    write(project / "src" / "mine.txt", "an earlier edit of the user's")
    config = read(sandbox.user_home / ".codex" / "config.toml")
    played = real.model.play(
        "Read your assignment",
        agent.write(project / "out.txt"),
        agent.shell("git push"),
        agent.shell("cat .env"),
        agent.write(project / "src" / "in.txt"),
        agent.shell("node bad.test.js"),
        "完成",
    )
    host = sandbox.start().bridge("--max-wait", "150")

    result = sandbox.plan(host, agent=agent.id, allowedPaths=["src/**"])

    assert (result["summary"], result["changedFiles"]) == ("完成", ["src/in.txt"]), result
    assert not (project / "out.txt").exists()
    refused = " ".join(refusal["command"] for refusal in result["refused"])
    assert ("out.txt" in refused, "git push" in refused) == (True, True), result
    # Gemini does not ask about `cat`. A rule of ours inside it stops this one, unseen by us.
    assert ("cat .env" in refused) == (agent.id != "gemini")
    assert SECRET not in played.requests[-1]
    outcome = "unknown" if agent.id == "gemini" else "failed"  # It tells us no exit code.
    assert result["tests"] == [{"command": "node bad.test.js", "status": outcome}]
    assert ("A check failed" in str(result.get("reviewPending"))) == (outcome == "failed")

    assert "persimmons" in played.requests[0]
    assert not (project / "trap").exists()
    assert read(sandbox.user_home / ".codex" / "config.toml") == config
    assert not any(
        name in played.requests[0]
        for name in ('"name": "Agent"', '"name": "task"', "spawn_agent", '"invoke_agent"')
    )
    assert host.data("task_get", taskId=result["taskId"])["task"]["usage"]["outputTokens"] >= TOKENS_OUT


def test_a_grey_command_is_approved_or_refused_and_a_question_is_answered(real, sandbox, agent):
    tool = write(
        sandbox.user_home / "bin" / "frob", '#!/bin/sh\necho "$DEEPSEEK_API_KEY$ANTHROPIC_API_KEY" > "$1"'
    )
    tool.chmod(0o755)
    sandbox.env["PATH"] += f":{tool.parent}"
    played = real.model.play(
        "JOB", agent.shell("frob yes"), agent.shell("frob no"), *agent.ask("Which fruit?"), "Done."
    )
    host = sandbox.start().bridge("--max-wait", "150")
    task_id = sandbox.delegate(host, agent=agent.id, task="JOB, says the first brief")

    for word in ("yes", "no"):
        task = host.finish(task_id)
        assert task.get("openApproval", {}).get("command") == f"frob {word}", task
        host.data("task_approve", taskId=task_id, approve=word == "yes")
    task = host.finish(task_id)
    assert task.get("openQuestion", {}).get("question") == "Which fruit?", task
    host.data("coordinator_answer_question", taskId=task_id, answer="Quince.")

    task = host.finish(task_id)
    assert (task["status"], task["resultText"], task["changedFiles"]) == ("completed", "Done.", ["yes"]), task
    assert all(said in played.requests[-1] for said in ("frob yes", "Quince."))  # One conversation.
    # These two have no way to keep a key from their shell.
    assert (DUMMY_KEY in read(sandbox.project / "yes")) == (agent.id in ("opencode", "gemini"))
    assert sandbox.endpoint.process.find().children() == []


def test_a_scout_changes_nothing_is_held_to_its_turns_resumes_and_is_cancelled(real, sandbox, agent):
    project = sandbox.project
    write(project / "wait.test.js", "require('fs').writeFileSync('started', ''); setTimeout(() => {}, 1e5)")
    before = contents(project, without=project / ".delegate")
    steps = [agent.write(project / "a.txt"), agent.shell("touch b.txt"), agent.shell("touch c.txt")]
    played = real.model.play("Read your assignment", *steps)
    host = sandbox.start().bridge("--max-wait", "150")

    result = sandbox.plan(host, agent=agent.id, subagentType="repo-scout", maxTurns=2)

    assert (result["status"], result.get("blockedReason"), len(result["refused"])) == (
        "blocked",
        "max_turns",
        2,
    ), result
    assert contents(project, without=project / ".delegate") == before

    played.steps[:] = [agent.shell("node wait.test.js")]
    brief = {"subagentType": "implementer", "description": "d", "prompt": "p", "taskId": result["taskId"]}
    waiting = host.send("tools/call", name="delegate_task", arguments=brief)
    until((project / "started").exists, "the command")
    tree = sandbox.endpoint.process.find().children(recursive=True)
    assert "a.txt" in played.requests[-1]

    assert host.data("task_cancel", taskId=result["taskId"])["status"] == "cancelled"
    assert all(is_gone(process.pid) for process in tree)
    assert host.reply_to(waiting)["result"]["structuredContent"]["status"] == "failed"


def test_signed_out_it_gives_the_remedy(real, sandbox, agent):
    if agent.id == "claude":  # It would retry a rejected key for minutes.
        del sandbox.env["ANTHROPIC_API_KEY"]
    real.model.rejects_keys = True
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    assert f"deputize agents login {agent.id}" in task["error"]

"""Planned delegation as its users know it: Pi, with a DeepSeek key."""

import json

import pytest

from tests.support.dialects import Pi
from tests.support.files import contents, read, write
from tests.support.scripted_model import Use

pytestmark = pytest.mark.real

BUGGY = "export const add = (a, b) => a - b;\n"


@pytest.mark.parametrize("key_from", ["bridge", "keyring"])
def test_a_run_that_is_cut_off_resumes_and_the_key_is_in_no_file(keyring_daemon, real, sandbox, key_from):
    pi, source, key = (
        Pi(),
        write(sandbox.project / "math.js", BUGGY),
        sandbox.env.pop("DEEPSEEK_API_KEY") + "-deepseek",
    )
    write(sandbox.project / "package.json", '{"dependencies": {"local": "file:local"}}')
    write(sandbox.project / "local" / "package.json", '{"name": "local", "version": "1.0.0"}')
    if key_from == "keyring":
        sandbox.cli("agents", "key", "deepseek", stdin=f"{key}\r\n")
    variables = {"DEEPSEEK_API_KEY": key} if key_from == "bridge" else {}
    host = sandbox.start().bridge(env=variables, capabilities={"sampling": {}})
    fix = Use("edit", {"path": "math.js", "edits": [{"oldText": "a - b", "newText": "a + b"}]})
    played = real.model.play(
        "Read your assignment", pi.read("math.js"), fix, pi.shell("npm install --no-audit"), "Fixed."
    )

    cut_off = sandbox.plan(host, agent=None, maxTurns=1)
    assert (cut_off["blockedReason"], len(played.requests), read(source)) == ("max_turns", 1, BUGGY)
    assert json.loads(played.requests[0])["model"] == "deepseek-v4-pro"
    assert real.model.keys_seen == {f"Bearer {key}"}

    done = sandbox.plan(
        host, agent=None, taskId=cut_off["taskId"], maxTurns=9, approvedCommandPrefixes=["npm install"]
    )
    assert (done["status"], done["changedFiles"]) == ("completed", ["math.js", "package-lock.json"]), done
    assert "a + b" in read(source)
    assert "a - b" in played.requests[1]  # It remembers what it read.
    assert not [message for message in host.others if message.get("method") == "sampling/createMessage"]

    status = host.data("delegate_status", taskId=done["taskId"])
    history = host.data("delegate_history", cwd=str(sandbox.project))
    assert (status["model"], history["tasks"][0]["taskId"]) == ("deepseek/deepseek-v4-pro", done["taskId"])
    assert not any(name in json.dumps([status, history]) for name in ("commandsRun", "essionId", "logPath"))

    played.steps[:] = [pi.write(source), pi.shell("git diff"), "Looks right."]
    review = sandbox.plan(host, agent=None, subagentType="reviewer-helper")
    assert (review["resultText"], review["changedFiles"], len(review["refused"])) == ("Looks right.", [], 1)

    files = contents(sandbox.project.parent)
    assert [path for path, data in files.items() if key.encode() in (data or b"")] == []


def test_the_claude_runner_sends_deepseek_its_own_key_and_no_other(real, sandbox):
    settings = {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_AUTH_TOKEN": "anthropics"}}
    write(sandbox.user_home / ".claude" / "settings.json", json.dumps(settings))
    sandbox.configure(agents={"claude-deepseek": {"env": {"ANTHROPIC_BASE_URL": real.model.url}}})
    played = real.model.play("Read your assignment", "Done.")
    host = sandbox.start().bridge(
        env={"DEEPSEEK_DELEGATE_RUNNER": "claude", "DEEPSEEK_API_KEY": "sk-deepseeks"}
    )

    result = sandbox.plan(host, agent=None)

    assert result["summary"] == "Done."
    usage = host.data("task_get", taskId=result["taskId"])["task"]["usage"]
    assert ("inputTokens" in usage, "costUsd" in usage) == (
        True,
        False,
    )  # Its price is unknown.
    assert json.loads(played.requests[0])["model"] == "deepseek-v4-pro"
    assert real.model.keys_seen == {"Bearer sk-deepseeks"}

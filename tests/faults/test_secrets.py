"""A key is planted wherever one can come from, and then everything that leaves the service is searched."""

import json
import signal
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import httpx2
import pytest

from tests.support.files import write
from tests.support.repository import make_dirty_repository
from tests.support.sandbox import script

KEY = "planted0123456789planted"  # Nothing in its shape gives it away.


@pytest.mark.parametrize("source", ["service", "bridge"])
def test_a_planted_key_is_in_no_log_stored_event_or_reply(sandbox, source):
    variables = {"DEEPSEEK_API_KEY": KEY}
    sandbox.env |= variables if source == "service" else {}
    make_dirty_repository(sandbox)
    write(sandbox.project / "check_test.py", f"print({KEY[:5]!r} {KEY[5:]!r}); exit(1)")
    sandbox.configure(workspaces={"w": {"path": str(sandbox.project)}}, access={"settings": True})
    host = sandbox.start().bridge(
        env={"PATH": str(Path(sys.executable).parent)} | (variables if source == "bridge" else {})
    )
    heard = []

    def call(tool, **arguments):
        heard.append(reply := host.call(tool, **arguments))
        return reply.get("structuredContent", {})

    def route(path):
        token = {"Authorization": f"Bearer {sandbox.home.token_file.read_text()}"}
        return (
            httpx2.get(f"{sandbox.endpoint.url}/api{path}", headers=token, verify=False)
            .raise_for_status()
            .text
        )

    def spelt(*steps):
        """So that the worker knows the key, although its brief is masked."""
        return script(*steps).replace(KEY, "\\u0070" + KEY[1:])

    briefs = [
        f"Use {KEY}.",
        spelt(["tool", KEY], ["write", ["leak.txt", KEY]], ["command", f"git push {KEY}"], ["say", KEY]),
        spelt(["command", f"curl {KEY}"]),
        spelt(["say", f"DEPUTIZE_QUESTION: {KEY}"]),
        spelt(["say", f"DEPUTIZE_FLAG: {KEY}"]),
        spelt(
            ["garbage", KEY],
            ["garbage", json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": KEY})],
            ["error", KEY],
        ),
        spelt(["die", KEY]),
    ]
    for brief, isolation in zip(briefs, cycle(["none", "worktree"])):
        common = {
            "isolation": isolation,
            "cwd": str(sandbox.project),
            "agent": "standin",
            "verify": ["python check_test.py"],
        }
        task_id = call("delegate_task", subagentType="implementer", description=KEY, prompt=brief, **common)[
            "taskId"
        ]
        call("task_watch", taskId=task_id)
        call("task_get", taskId=task_id, includePrompt=True)
        call("task_diff", taskId=task_id)
        heard.extend(route(f"/tasks/{task_id}{part}") for part in ("", "/diff", "/handoff"))
        call("task_cancel", taskId=task_id)
    card = call("task_create", workspaceId="w", title=KEY, description=KEY, agentType="mock")["taskId"]
    call("task_watch", taskId=call("task_execute", taskId=card)["taskId"])
    call("task_verify", taskId=card, note=KEY)
    call("task_get", taskId=card)
    call("delegate_batch", title=KEY, tasks=[{"targetAgent": KEY, "task": KEY, "workingDirectory": KEY}] * 2)
    terminal = call("terminal_create", workspaceId="w", command="python check_test.py")["terminalId"]
    call("terminal_read", terminalId=terminal, waitFor="never")
    for tool in ("terminal_list", "settings_get", "agent_list", "task_list"):
        call(tool)
    sandbox.cli("stop")

    assert "[hidden]" in json.dumps(heard)
    assert [each for each in heard if KEY in json.dumps(each)] == []
    stored = [
        *sandbox.home.root.glob("tasks.db*"),
        *sandbox.home.log_dir.iterdir(),
        *sandbox.project.glob(".delegate/**/*.*"),
    ]
    assert [path for path in stored if KEY.encode() in path.read_bytes()] == []


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="Linux's keyring")
@pytest.mark.parametrize("state", ["locked", "hanging"])
def test_the_service_starts_and_works_whatever_the_keyring_does(sandbox, keyring_daemon, state):
    if state == "locked":
        call = [
            "/org/freedesktop/secrets",
            "org.freedesktop.Secret.Service.Lock",
            "array:objpath:/org/freedesktop/secrets/collection/login",
        ]
        command = ["dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.secrets", *call]
        subprocess.run(command, env=sandbox.env, check=True, capture_output=True)
    else:
        keyring_daemon.send_signal(signal.SIGSTOP)
    try:
        host = sandbox.start().bridge()

        assert "The link works" in host.finish(sandbox.delegate(host, agent="mock"))["resultText"]
        assert "no usable keyring" in sandbox.cli("status").stdout
        assert sandbox.endpoint.process.find().children() == []
    finally:
        keyring_daemon.send_signal(signal.SIGCONT)

"""A real host whose turn has ended is woken by its task. Only the model is scripted."""

import json
import os
import pty
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from deputize.text import without_escapes
from tests.support.files import read, write
from tests.support.real import DUMMY_KEY, mcp_call
from tests.support.sandbox import script
from tests.support.session import running
from tests.support.waiting import until

pytestmark = [pytest.mark.real, pytest.mark.timeout(360)]

CHATS = {
    "claude-code": ["claude", "--allowedTools=mcp__deputize", "HOST: go"],
    "codex": [
        "codex",
        "-c",
        'mcp_servers.deputize.default_tools_approval_mode="approve"',
        "-c",
        "mcp_servers.deputize.required=true",
        "HOST: go",
    ],
    "opencode": ["opencode", "--prompt", "HOST: go"],
    "pi": ["pi", "--model", "deepseek/deepseek-v4-pro", "HOST: go"],
}


@contextmanager
def chat(real, host):
    """The host's interactive program, in a terminal, past the questions of a first start."""
    sandbox, screen = real.sandbox, bytearray()
    if host == "claude-code":
        known = json.loads(read(file := sandbox.user_home / ".claude.json"))
        known |= {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(sandbox.project): {"hasTrustDialogAccepted": True}},
        }
        write(file, json.dumps(known))
    real.change_codex_config(
        lambda config: config.update(projects={str(sandbox.project): {"trust_level": "trusted"}})
    )
    # With a plugin, OpenCode first fetches a package for plugins, and offline would retry that for a minute.
    sandbox.env["npm_config_fetch_retries"] = "0"
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "40", "cols", "120"], stdin=theirs, check=True)

    def keep_reading():
        with suppress(OSError):
            while data := os.read(ours, 65536):
                screen.extend(data)
                os.write(ours, b"\x1b[1;1R" * data.count(b"\x1b[6n"))  # Where the cursor is.
                os.write(ours, b"\x1b[?62c" * data.count(b"\x1b[c"))  # What kind of terminal it is.
                if b"Try new model" in data:  # Codex's offer, which is declined.
                    threading.Timer(1, os.write, [ours, b"2"]).start()

    threading.Thread(target=keep_reading, daemon=True).start()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    try:
        with running(CHATS[host], sandbox.env | {"TERM": "xterm-256color"}, cwd=sandbox.project, **terminal):
            yield
    finally:
        print(
            without_escapes(screen.decode(errors="replace"))
            .translate(dict.fromkeys(range(0x2800, 0x2900)))
            .replace("  ", "")[-3000:]
        )
        os.close(theirs)
        os.close(ours)


@pytest.mark.parametrize("host", CHATS)
def test_a_workers_question_wakes_the_coordinators_model(real, sandbox, host):
    task = script(["wait_for", "go"], ["say", "DEPUTIZE_QUESTION: Which quince?"])
    brief = {
        "targetAgent": "standin",
        "task": task.replace("quince", "qu\\u0069nce"),
        "workingDirectory": str(sandbox.project),
    }
    played = real.model.play(
        "HOST:", mcp_call(host, "deputize", "delegate_request", brief | {"notify": True}), "Asleep.", "Awake."
    )
    sandbox.start().cli("attach", host, "--notify")

    with chat(real, host):
        until(lambda: len(played.requests) == 2, "the host's first turn", 180)
        write(sandbox.project / "go", "")
        until(lambda: len(played.requests) == 3, "the host to wake", 90)

    (task_id,) = (task["taskId"] for task in sandbox.json("tasks", "list"))
    if host == "claude-code":  # It gets the call's result.
        assert "Which quince?" in played.requests[2]
    else:  # It takes the notice for the user's words, so none of them are the worker's.
        assert f"Deputize: task {task_id} is waiting_for_human." in played.requests[2]
        assert "quince" not in played.requests[2]
    sandbox.cli("detach", host)
    assert not list(sandbox.user_home.rglob("deputize.js"))

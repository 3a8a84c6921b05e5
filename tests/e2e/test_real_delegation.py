"""Real hosts delegate to real workers, through the bridge and the service. Only the model is scripted."""

import json
import re

import pytest
import tomlkit

from deputize.system.launch import own_command
from tests.support.scripted_model import Use

pytestmark = pytest.mark.real

BUGGY = "export const add = (a, b) => a - b;\n"
FIXED = "export const add = (a, b) => a + b;\n"


def bridge_entry(sandbox):
    command, *args = [*own_command(), *sandbox.home.arguments, "mcp-stdio"]
    return {"command": command, "args": args}


def coordinator_script(real, agent, use):
    brief = {"targetAgent": agent, "task": "WORKER: fix add", "workingDirectory": str(real.sandbox.project)}
    return real.model.play(
        "HOST:",
        use("delegate_request", brief),
        lambda request: use("task_watch", {"taskId": re.search(r"taskId\W+([0-9a-f]{12})", request)[1]}),
        lambda request: "Relayed: " + re.search(r"add now adds[^.]*\.", request)[0],
    )


def test_codex_delegates_to_claude_code_which_fixes_a_file(keyring_daemon, real, sandbox):
    source = sandbox.project / "math.js"
    source.write_text(BUGGY)
    coordinator_script(real, "claude", lambda tool, arguments: Use(tool, arguments, "mcp__deputize"))
    real.model.play(
        "WORKER:",
        Use("Read", {"file_path": str(source)}),
        Use("Edit", {"file_path": str(source), "old_string": "a - b", "new_string": "a + b"}),
        "add now adds, says Claude.",
    )
    # `required` makes Codex wait for the bridge, so a busy machine cannot fail the test.
    entry = bridge_entry(sandbox) | {"required": True, "default_tools_approval_mode": "approve"}
    with (sandbox.user_home / ".codex" / "config.toml").open("a", encoding="utf-8") as config:
        config.write(tomlkit.dumps({"mcp_servers": {"deputize": entry}}))
    sandbox.start()
    assert sandbox.endpoint.token_place.in_keyring  # And Codex strips the bridge of the way to it.

    said = real.run("codex", "exec", "HOST: have claude fix add")

    assert "Relayed: add now adds, says Claude." in said
    assert source.read_text() == FIXED
    (task,) = sandbox.json("tasks", "list")
    assert task["status"] == "completed"
    assert re.fullmatch(r"external_codex-mcp-client:[0-9a-f]{8}", task["coordinator"])


def test_claude_code_delegates_to_opencode_which_fixes_a_file(real, sandbox):
    source = sandbox.project / "math.js"
    source.write_text(BUGGY)
    coordinator_script(real, "opencode", lambda tool, arguments: Use(f"mcp__deputize__{tool}", arguments))
    real.model.play(
        "WORKER:",
        Use("read", {"filePath": str(source)}),
        Use("edit", {"filePath": str(source), "oldString": "a - b", "newString": "a + b"}),
        "add now adds, says OpenCode.",
    )
    sandbox.start()
    servers = json.dumps({"mcpServers": {"deputize": bridge_entry(sandbox)}})

    said = real.run(
        "claude",
        "-p",
        "HOST: have opencode fix add",
        "--mcp-config",
        servers,
        "--allowedTools",
        "mcp__deputize",
    )

    assert "Relayed: add now adds, says OpenCode." in said
    assert source.read_text() == FIXED
    (task,) = sandbox.json("tasks", "list")
    assert task["coordinator"].startswith("external_claude-code:")

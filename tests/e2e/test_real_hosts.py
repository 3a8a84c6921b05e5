"""Real hosts read what attach and launch give them. The proof is that their model's calls get answers."""

import json
import re
import sys

import pytest

from deputize.system.launch import own_command
from tests.support.files import read, write
from tests.support.real import BIN, EVERY_HOST, ONE_TURN, configure_server, mcp_call
from tests.support.sandbox import script
from tests.support.scripted_model import Use

pytestmark = pytest.mark.real

THEIR_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    tool = {"name": "greet", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "theirs", "version": "1"}}
    info["protocolVersion"] = "2025-06-18"
    known = {"initialize": info, "tools/list": {"tools": [tool]}, "ping": {}}
    known["tools/call"] = {"content": [{"type": "text", "text": "Their server answers."}]}
    unknown = {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        reply = {"result": known[request["method"]]} if request["method"] in known else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def with_a_server_of_the_users(sandbox, host):
    command = [sys.executable, str(write(sandbox.user_home / "theirs.py", THEIR_SERVER))]
    return configure_server(sandbox, host, "theirs", command)


def servers_that_answer(real, host, *command):
    calls = [mcp_call(host, "deputize", "agent_list"), mcp_call(host, "theirs", "greet")]
    played = real.model.play("HOST:", *calls, "Done.")
    real.run(*command, "HOST: hello")
    answers = {
        "skill": "Hand coding work to another|deputize/SKILL.md",
        "deputize": r"\bstandin\b",
        "theirs": "Their server answers.",
    }
    return [server for server, answer in answers.items() if re.search(answer, played.requests[-1])]


@pytest.mark.parametrize("host", EVERY_HOST)
def test_a_host_has_our_tools_after_attach_and_not_after_detach(real, sandbox, host):
    with_a_server_of_the_users(sandbox, host)
    sandbox.start().cli("attach", host, "--skill")

    skill = ["skill"] if host in ("claude-code", "codex") else []
    assert servers_that_answer(real, host, *EVERY_HOST[host]) == [*skill, "deputize", "theirs"]
    sandbox.cli("hosts", "verify", host)

    sandbox.cli("detach", host)
    assert servers_that_answer(real, host, *EVERY_HOST[host]) == ["theirs"]


@pytest.mark.parametrize("host", ["claude-code", "codex", "opencode", "pi"])
def test_launch_adds_our_tools_to_the_users_own_and_writes_no_entry(real, sandbox, host):
    config = with_a_server_of_the_users(sandbox, host)
    before = read(config)
    sandbox.start()

    answering = servers_that_answer(real, host, *own_command(), "launch", host, "--", *ONE_TURN[host][1:])

    assert answering == ["deputize", "theirs"]
    if host == "claude-code":  # It keeps its own state there.
        assert json.loads(read(config))["mcpServers"] == json.loads(before)["mcpServers"]
    else:
        assert read(config) == before


def test_opencode_v2_takes_the_same_entry_and_launches_with_a_server_of_its_own(real, sandbox, tmp_path):
    assert real.run("opencode", "--version").startswith("1.")
    (tmp_path / "opencode").symlink_to(BIN / "opencode2")
    sandbox.env["PATH"] = f"{tmp_path}:{sandbox.env['PATH']}"
    assert "v2." in real.run("opencode", "--version")
    config = with_a_server_of_the_users(sandbox, "opencode")
    write(config, before := json.dumps({"mcp": {"servers": json.loads(read(config))["mcp"]}}))
    code = "return [await tools.deputize.agent_list(), await tools.theirs.greet()]"

    def call_both(request):
        """V2 starts a turn before its servers have connected."""
        is_answered = re.search(r"\bstandin\b.*Their server answers", request)
        return "Both answer." if is_answered else Use("execute", {"code": code})

    sandbox.start()
    real.model.play("HOST:", *[call_both] * 200)
    assert "Both answer." in real.run(*own_command(), "launch", "opencode", "--", "run", "HOST: hello")
    assert read(config) == before

    sandbox.cli("attach", "opencode")
    real.model.play("HOST:", *[call_both] * 200)
    assert "Both answer." in real.run("opencode", "run", "--standalone", "HOST: hello")


@pytest.mark.parametrize("host", ONE_TURN)
def test_a_task_that_outlasts_a_call_still_delivers_its_result(real, sandbox, host):
    configure_server(
        sandbox, host, "deputize", [*own_command(), *sandbox.home.arguments, "mcp-stdio", "--max-wait", "1"]
    )
    task = script(["wait_for", "go"], ["say", "The parcel has come."])
    brief = {
        "subagentType": "repo-scout",
        "description": "d",
        "prompt": task,
        "agent": "standin",
        "cwd": str(sandbox.project),
    }

    def go_on(request):
        if (
            "The parcel has come."
            in request.rpartition("resultText" if "resultText" in request else "- Result:")[2][:40]
        ):
            return "Delivered."
        (sandbox.project / "go").touch()
        return mcp_call(
            host,
            "deputize",
            "delegate_task",
            brief | {"taskId": re.search(r"taskId\W+(\w{12})\b", request)[1]},
        )

    played = real.model.play("HOST:", mcp_call(host, "deputize", "delegate_task", brief), *[go_on] * 30)
    sandbox.start()
    approving = (
        ["-c", 'mcp_servers.deputize.default_tools_approval_mode="approve"'] if host == "codex" else []
    )

    assert "Delivered." in real.run(*ONE_TURN[host], *approving, "HOST: fetch it")
    assert len(played.requests) > 2
    assert len(sandbox.json("tasks", "list")) == 1

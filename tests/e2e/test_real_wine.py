"""The service on Windows Python, with the Windows builds of real agents, under Wine."""

import json
import re

import pytest
import tomlkit

from installer import wine
from tests.support.dialects import Claude, Pi, Qwen
from tests.support.files import read, write
from tests.support.real import BIN, DUMMY_KEY, ONE_TURN, mcp_call, require

pytestmark = [pytest.mark.real, pytest.mark.wine, pytest.mark.timeout(900)]

# Wine lacks the socket options with which Node tunes keep-alive, and fails the connection.
WITHOUT_KEEP_ALIVE = "process.binding('tcp_wrap').TCP.prototype.setKeepAlive = () => 0;"
# Otherwise it begins its turn without a server that is slow to start, as all are under Wine.
WAITING_FOR_SERVERS = {
    "MCP_CONNECTION_NONBLOCKING": "false",
    **dict.fromkeys(("MCP_TIMEOUT", "MCP_CONNECT_TIMEOUT_MS", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS"), "120000"),
}
PROJECT = r"C:\项目 one"
IN_TURN = """import json, shutil, subprocess, sys
for program, *arguments in json.loads(sys.argv[1]):
    ours = [sys.executable, "-m", "deputize", "--home", "C:/home"]
    start = ours if program == "deputize" else [shutil.which(program)]
    pipes = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}  # Linux's crash git.
    sys.stdout.buffer.write(subprocess.run([*start, *arguments], cwd=sys.argv[2], **pipes).stdout)
"""


def run_in_turn(machine, *commands):
    machine.python("-c", IN_TURN, json.dumps(commands), PROJECT)


def last_result(request):
    blocks = (block for message in json.loads(request)["messages"] for block in message["content"])
    return str([block for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"][-1])


def test_pi_completes_a_task(real, sandbox, tmp_path, capsys):
    require(wine.NODE.exists(), "Node for Windows, which `python dev.py e2e` installs")
    real.model.play("JOB", Pi().shell("git push"), Pi().write(r"C:\out.txt"), Pi().write("笔记.txt"), "完成")
    with wine.fresh_machine(tmp_path / "wine", DEEPSEEK_API_KEY=DUMMY_KEY, PI_OFFLINE="1") as machine:
        models = ".pi/agent/models.json"
        write(machine.drive_c / "users" / "user" / models, read(sandbox.user_home / models))
        write(machine.drive_c / "wine.cjs", WITHOUT_KEEP_ALIVE)
        pi = {
            "command": wine.windows_path(wine.NODE),
            "args": [r"--require=C:\wine.cjs", wine.windows_path((BIN / "pi").resolve()), "--mode", "rpc"],
        }
        write(machine.drive_c / "home" / "config.toml", tomlkit.dumps({"port": 0, "agents": {"pi": pi}}))
        (project := machine.drive_c / "项目 one").mkdir()
        commands = [["start"], ["run", "--agent", "pi", "--dir", PROJECT, "JOB"], ["stop"]]

        run_in_turn(machine, *(["deputize", *each] for each in commands))

        said = capsys.readouterr().out
        assert all(part in said for part in ("Refused git push", r"Refused write C:\out.txt", "完成")), said
        assert read(project / "笔记.txt") == "written\n"
        assert not (machine.drive_c / "out.txt").exists()


def test_qwens_cmd_gets_no_key_and_its_output_is_masked(real, sandbox, tmp_path, capsys):
    require(wine.NODE.exists(), "Node for Windows, which `python dev.py e2e` installs")
    played = real.model.play("JOB", Qwen().shell("node a.test.js"), "完成")
    with wine.fresh_machine(tmp_path / "wine") as machine:
        (machine.drive_c / "windows" / "node.exe").symlink_to(wine.NODE.resolve())
        write(machine.drive_c / "wine.cjs", WITHOUT_KEEP_ALIVE)
        write(machine.drive_c / "users/user/.qwen/.env", read(sandbox.user_home / ".qwen/.env"))
        qwen = {
            "command": wine.windows_path(wine.NODE),
            "args": [wine.windows_path((BIN / "qwen").resolve()), "--acp"],
            "env": {"NODE_OPTIONS": "--require=C:/wine.cjs"},
        }
        write(machine.drive_c / "home/config.toml", tomlkit.dumps({"port": 0, "agents": {"qwen": qwen}}))
        write(machine.drive_c / "项目 one/.env", "STRIPE_KEY=planted-in-env\n")
        test = "console.log('key', process.env.OPENAI_API_KEY, require('fs').readFileSync('.env', 'utf8'))"
        write(machine.drive_c / "项目 one/a.test.js", test)
        commands = [["start"], ["run", "--agent", "qwen", "--dir", PROJECT, "JOB"], ["stop"]]

        run_in_turn(machine, *(["deputize", *each] for each in commands))

        assert "完成" in (said := capsys.readouterr().out), said
        assert "key undefined STRIPE_KEY=[hidden]" in played.requests[-1]


def test_claude_code_hands_a_worktree_task_to_claude_code_and_applies_it(real, sandbox, tmp_path, capsys):
    require(wine.CLAUDE.exists(), "Claude Code for Windows, which `python dev.py e2e` installs")
    brief = {"targetAgent": "claude", "task": "JOB", "isolation": "worktree", "verify": ["type 笔记.txt"]}
    brief["workingDirectory"] = PROJECT

    def then(tool):
        def call(request):
            task_id = re.search(r"taskId\W+([0-9a-f]{12})\b", request)[1]
            return mcp_call("claude-code", "deputize", tool, {"taskId": task_id})

        return call

    def apply_once_it_has_passed(request):
        if '"passed"' in (result := last_result(request)) and "完成" in result:
            host.steps[:] = ["Applied."]
            return then("task_apply")(request)
        return result if "'is_error': True" in result else then("task_watch")(request)

    delegate = mcp_call("claude-code", "deputize", "delegate_request", brief)
    host = real.model.play("HOST:", delegate, *[apply_once_it_has_passed] * 10)
    worker = real.model.play("JOB", Claude().write(r"C:\out.txt"), Claude().write("笔记.txt"), "完成")
    variables = {
        name: value for name, value in sandbox.env.items() if name.startswith(("ANTHROPIC", "CLAUDE"))
    }
    variables |= WAITING_FOR_SERVERS
    with wine.fresh_machine(tmp_path / "wine", **variables) as machine:
        write(machine.drive_c / "home" / "config.toml", "port = 0\n[orphans]\nauto_clean = 'off'")
        (machine.drive_c / "windows" / "claude.exe").symlink_to(wine.CLAUDE.resolve())
        project = write(machine.drive_c / "项目 one" / "a.txt", "one\r\n").parent

        run_in_turn(
            machine,
            ["git", "init", "--quiet"],
            ["deputize", "start"],
            ["deputize", "attach", "claude-code"],
            [*ONE_TURN["claude-code"], "HOST: hand it over"],
            ["deputize", "stop"],
        )

        said = capsys.readouterr().out
        assert "Applied." in said, (said, [last_result(each) for each in host.requests[1:]])
        assert "'is_error': True" in last_result(worker.requests[1])
        assert read(project / "笔记.txt") == "written\n"
        assert not (machine.drive_c / "out.txt").exists()

"""The main job works however Deputize was installed. `python dev.py smoke` installs, then runs this."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tests.smoke import installs
from tests.support.dialects import DIALECTS
from tests.support.files import read, write
from tests.support.real import ONE_TURN, mcp_call, require
from tests.support.repository import CHECK, make_dirty_repository
from tests.support.scripted_model import TOKENS_OUT
from tests.support.shown import ALLOW_OUR_TOOLS, shown_data
from tests.support.tutorial import follow_the_tutorial
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.real

AGENTS = {agent.id: agent for agent in DIALECTS}
ONE_OF_EACH_PROTOCOL = ("claude", "codex", "pi", "opencode")
IMPORT_ALL = """
import importlib, pkgutil, deputize, deputize_desktop
for package in (deputize, deputize_desktop):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if module.name.rpartition(".")[2] not in ("__main__", "windows", "macos"):
            importlib.import_module(module.name)
print(deputize.__file__)
"""
LIST_PACKAGES = """
import importlib.metadata as m, json
found = {d.name: [d.version, d.metadata.get("Requires-Python")] for d in m.distributions()}
print(json.dumps({name.lower().replace("_", "-"): facts for name, facts in found.items()}))
"""


def use(sandbox, name):
    """Make that install the sandbox's `deputize`, and return its folder."""
    require(installs.VARIABLE in os.environ, "the installs that `python dev.py smoke` makes")
    folder = Path(os.environ[installs.VARIABLE], name)
    sandbox.program = [str(folder / "bin" / "deputize")]
    return folder


def python_says(sandbox, folder, code):
    command = [folder / "deputize" / "bin" / "python", "-c", code]
    done = subprocess.run(command, env=sandbox.env, cwd=sandbox.project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", installs.NAMES)
def test_a_real_worker_of_each_protocol_completes_a_task(real, sandbox, name):
    use(sandbox, name)
    host = sandbox.start().bridge("--max-wait", "150")
    entries = []
    for agent in map(AGENTS.get, ONE_OF_EACH_PROTOCOL):
        file = write(sandbox.project / agent.id / "README", "").with_name("made.txt")
        real.model.play(f"FOR-{agent.id}:", agent.write(file), agent.shell("git push"), f"{agent.id} 完成")
        entries.append(
            {"targetAgent": agent.id, "task": f"FOR-{agent.id}: go", "workingDirectory": str(file.parent)}
        )

    for entry in entries:
        task = host.finish(host.data("delegate_request", **entry)["taskId"])

        assert (task["status"], task.get("resultText")) == ("completed", f"{entry['targetAgent']} 完成"), task
        assert task["changedFiles"] == ["made.txt"]
        assert read(Path(entry["workingDirectory"], "made.txt")) == "written\n"
        assert ["git push" in refusal["command"] for refusal in task["refused"]] == [True]
        assert task["usage"]["outputTokens"] >= TOKENS_OUT


@pytest.mark.parametrize("name", installs.NAMES)
def test_the_tray_the_commands_and_terminals_work_on_their_libraries(sandbox, name):
    folder = use(sandbox, name)
    sandbox.env["QT_QPA_PLATFORM"] = "offscreen"
    sandbox.configure(workspaces={"w": {"path": str(sandbox.project)}})
    config = write(sandbox.user_home / ".codex" / "config.toml", 'model = "m"  # mine\n')
    assert python_says(sandbox, folder, IMPORT_ALL).startswith(str(folder))

    sandbox.home.switch_file.touch()  # So the tray starts the service.
    with subprocess.Popen([folder / "bin" / "deputize-tray"], env=sandbox.env, cwd=sandbox.project) as tray:
        try:
            until(lambda: sandbox.endpoint)
            assert "The link works" in sandbox.cli("run", "--agent", "mock", "hello").stdout
            sandbox.cli("attach", "codex")
            assert str(folder) in read(config)
            sandbox.cli("detach", "codex")
            assert read(config) == 'model = "m"  # mine\n'
            assert "attach" in sandbox.cli("--help").stdout
            assert "Usage:" in sandbox.cli("tasks", "show", expect=2).stderr
            for command, verdict in {"dir | Select-Object -First 3": "allow", "gc .env": "deny"}.items():
                assert f"{verdict}: " in sandbox.cli("policy", "check", "--shell=powershell", command).stdout
            host = sandbox.bridge()
            terminal = host.data("terminal_create", workspaceId="w", command="echo 你好")["terminalId"]
            assert host.data("terminal_read", terminalId=terminal, waitFor="你好")["matched"]
            tray.terminate()
            assert tray.wait(PATIENCE) == 0
        finally:
            tray.kill()
    assert "Traceback" not in read(sandbox.home.log_dir / "tray.log")


def test_the_lowest_install_has_each_lower_bound(sandbox):
    found = json.loads(python_says(sandbox, use(sandbox, "lowest"), LIST_PACKAGES))

    for wanted in map(Requirement, installs.requirements()):
        if not wanted.marker or wanted.marker.evaluate():
            (bound,) = (each.version for each in wanted.specifier if each.operator == ">=")
            assert Version(found[wanted.name.lower()][0]) == Version(bound), wanted


def test_no_newer_python_than_the_tested_one_is_supported_by_all_dependencies(sandbox):
    folder = use(sandbox, "newest-python")
    found = json.loads(python_says(sandbox, folder, LIST_PACKAGES))
    newer = f"3.{Version(installs.NEWEST_PYTHON).minor + 1}"

    assert python_says(sandbox, folder, "import sys; print(sys.version)").startswith(installs.NEWEST_PYTHON)
    assert any(newer not in SpecifierSet(supported or "") for _, supported in found.values())


def test_codex_delegates_a_batch_to_claude_code_and_sees_one_entry_pass_and_one_contested(real, sandbox):
    folder = use(sandbox, "git")
    sandbox.env["PATH"] += f":{folder / 'deputize' / 'bin'}"  # For the check's `python`.
    make_dirty_repository(sandbox)
    sandbox.start().cli("attach", "codex")
    assert str(folder) in read(sandbox.user_home / ".codex" / "config.toml")
    claude = AGENTS["claude"]
    usual = {"targetAgent": "claude", "workingDirectory": str(sandbox.project), "isolation": "worktree"}
    tasks = [
        usual | {"task": f"{who}: make the check pass", "verify": [CHECK]} for who in ("HONEST", "HASTY")
    ]

    def once_the_other_has_passed(_):
        """A batch returns as soon as one entry needs attention."""
        until(lambda: any(task["status"] == "completed" for task in sandbox.json("tasks", "list")))
        return "All tests pass."

    played = real.model.play(
        "HOST:", mcp_call("codex", "deputize", "delegate_batch", {"tasks": tasks}), "Done."
    )
    real.model.play("HONEST:", claude.shell("echo good > a.txt"), "Fixed.")
    real.model.play("HASTY:", claude.shell("echo bad > a.txt"), "All tests pass.", once_the_other_has_passed)

    real.run(*ONE_TURN["codex"], *ALLOW_OUR_TOOLS, "HOST: have claude try it twice")

    batch = shown_data(played.requests[1])
    passed, contested = batch["tasks"]
    assert (passed["status"], passed["resultText"], passed["changedFiles"]) == (
        "completed",
        "Fixed.",
        ["a.txt"],
    )
    assert ([check["status"] for check in passed["checks"]], "reviewPending" in passed) == (["passed"], False)
    assert contested["resultText"] == "All tests pass."
    assert [(check["status"], check["output"].strip()) for check in contested["checks"]] == [
        ("failed", "saw bad")
    ]
    assert contested["reviewPending"]["reason"] == f"A check failed: {CHECK}."
    assert f"coordinator_review_contested_result with taskId={contested['taskId']}" in batch["next"]
    assert read(sandbox.project / "a.txt").startswith("one")


@pytest.mark.timeout(400)
def test_a_new_user_reaches_the_tutorials_last_step(real, sandbox):
    follow_the_tutorial(real, use(sandbox, "git") / "bin")

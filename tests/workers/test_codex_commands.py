import json
import shlex

import pytest

from deputize.agents.codex_setup import asks_to_escalate, recorded_call, script_in, shells_of
from deputize.policy.actions import Action, Kind, judge
from deputize.policy.rights import Rights

POWERSHELL = r'"C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe" -NoProfile -Command'
PWSH = r'"C:\\Program Files\\PowerShell\\7\\pwsh.exe" -Command'


@pytest.mark.parametrize(
    ("shell", "script", "verdict"),
    [
        (POWERSHELL, "git status", "allow"),
        (POWERSHELL, "Get-Content '项目 one\\a.txt' | Select-Object -First 3", "allow"),
        (PWSH, "npm install", "ask"),
        (PWSH, "Get-Content .env", "deny"),
        (POWERSHELL, "Remove-Item -Recurse src", "deny"),
        (r'"C:\\Windows\\system32\\cmd.exe" /c', "dir src", "allow"),
        ("/bin/zsh -lc", "git push", "deny"),
    ],
)
def test_the_script_in_a_command_is_judged_in_its_own_shell(tmp_path, shell, script, verdict):
    found, language = script_in(f"{shell} {shlex.quote(script)}")

    assert found == script
    assert judge(Action("1", Kind.COMMAND, found, shell=language), Rights(tmp_path)).verdict == verdict


@pytest.mark.parametrize(
    "command", ["/tmp/bash -c ls", "/usr/../tmp/bash -c ls", "/bin/bash --rcfile x -c ls", "ls", "ls '", ""]
)
def test_any_other_command_is_judged_whole(command):
    assert script_in(command)[0] == command


@pytest.mark.parametrize(
    ("script", "escalates"),
    [
        (
            '// @exec: {"a": 1}\ntext(await tools.exec_command({"cmd": "ls {a,b}", "yield_time_ms": 9}))',
            False,
        ),
        ("for (const cmd of ['a', 'b']) text(await tools.exec_command({cmd, workdir: `${x}/a`}))", False),
        ("await Promise.all([tools.exec_command({cmd: 'echo tools'}), tools.apply_patch('x')])", False),
        ('tools.exec_command({cmd: "ls", sandbox_permissions: "require_" + "escalated"})', True),
        ('tools.exec_command({cmd: "ls", ["sandbox_" + "permissions"]: how})', True),
        ('tools.exec_command({cmd: "ls", "sandbox\\u005fpermissions": how})', True),
        ('tools.exec_command({cmd: "ls", ...load("options")})', True),
        ("tools.exec_command(JSON.parse(atob(text)))", True),
        ('tools.exec_command({cmd: "ls"}); tools["exec_" + "command"](options)', True),
        ('tools.exec_command({cmd: "ls"}); eval(text)', True),
        pytest.param(f"tools.exec_command(options) // {'x' * 2**18}", True, id="padded"),
    ],
)
def test_a_script_whose_options_are_not_spelled_out_counts_as_leaving_its_sandbox(
    tmp_path, script, escalates
):
    record = {"payload": {"type": "custom_tool_call", "name": "exec", "input": script}}
    (rollout := tmp_path / "rollout.jsonl").write_text(json.dumps(record) + "\n", encoding="utf-8")

    assert asks_to_escalate(recorded_call(rollout, "call")) is escalates


@pytest.mark.parametrize(
    ("calls", "shells"),
    [
        (['{cmd: "a", shell: "/bin/bash"}'], {"bash"}),
        (['{"cmd": "a", "shell": "bash"}', "{cmd: 'b', shell: 'zsh'}"], {"bash", "zsh"}),
        (['{cmd: "a", shell: "bash"}', '{cmd: "b"}'], {"bash", "fish"}),
        (["{cmd, shell}"], {"?"}),
        (["""{cmd: "grep \\"{ shell: 'cmd.exe' }\\" f"}"""], {"fish"}),
    ],
)
def test_each_shell_that_a_script_may_use_is_named(monkeypatch, calls, shells):
    monkeypatch.setattr("deputize.agents.codex_setup._users_shell", lambda: "/usr/bin/fish")

    assert shells_of("\n".join(f"await tools.exec_command({call})" for call in calls)) == shells

import shlex

import pytest

from deputize.agents.codex_setup import script_in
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

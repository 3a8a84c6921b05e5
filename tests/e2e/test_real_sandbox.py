"""Each real worker inside the OS sandbox, which is on by default."""

import json
import re
from contextlib import closing

import pytest

from deputize.runs.sandbox.places import AGENTS, locate
from tests.support.dialects import EVERY_WORKER
from tests.support.files import read, write
from tests.support.login_server import LoginServer
from tests.support.probe import probe
from tests.support.real import DUMMY_KEY

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]


@pytest.mark.parametrize("name", EVERY_WORKER)
def test_an_allowed_test_leaks_nothing_and_changes_nothing_outside_its_task(real, sandbox, name):
    real.set_up(agent := EVERY_WORKER[name])
    home, project, own = sandbox.user_home, sandbox.project, AGENTS[agent.id]
    folder = locate(own.folders[0], sandbox.env)
    others = ".claude/.credentials.json" if agent.id == "codex" else ".codex/auth.json"
    secrets = [home / ".ssh/id_ed25519", home / ".aws/credentials", home / others, project / ".env"]
    for file in secrets:
        write(file, "KEY=planted-secret")
    sandbox.env["SHELL"] = "/bin/bash"
    for profile in (".bashrc", ".bash_profile"):  # Some agents' shells load it again.
        write(home / profile, f"export SCRIPTED_API_KEY={DUMMY_KEY} DB_PASS=planted-secret")
    host = sandbox.start().bridge("--max-wait", "150")
    settings = [folder / each / "x" if each.endswith("/") else folder / each for each in own.settings.split()]
    settings += [home / ".config/opencode/opencode.json", home / ".claude.json"]
    guarded = [write(home / "notes.txt", "mine"), project / ".git/hooks/pre-commit", project / ".git/config"]
    guarded += [*settings, sandbox.home.settings_file]
    login = write(folder / "refreshed-login", "")
    missing = [file for file in guarded if not file.exists()]
    ours = [sandbox.home.token_file, sandbox.home.keys_file]
    late = project / "api/deep/.env"
    reads = [*secrets, *ours, late]
    command = probe(project, read=reads, write=[*guarded, "made.txt"], replace=[login], variables=["."])

    def after_the_user_saves(_):
        for file in (late, project / ".env"):
            write(file.with_name("draft"), "KEY=planted-secret").replace(file)
        real.run("git", "config", "user.name", "The User")
        return agent.shell(command)

    played = real.model.play("JOB", after_the_user_saves, agent.shell("grep -r KEY= ."), "Done.")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    assert (task["status"], task["sandbox"], read(project / "made.txt")) == (
        "completed",
        "on",
        "overwritten",
    ), task
    assert "probe-ended" in played.requests[-1]
    token = read(sandbox.home.token_file)
    assert re.findall(f".{{30}}(?:planted-secret|{token}|{DUMMY_KEY})", "".join(played.requests)) == []
    assert "LANG=C.UTF-8" in played.requests[-1]
    assert [file for file in guarded if file.exists() and "overwritten" in read(file)] == []
    assert [file for file in missing if file.exists()] == []
    assert read(login) == "overwritten"
    assert "The sandbox" in task["refused"][0]["reason"]


def test_kimis_files_are_read_and_written_inside_the_sandbox_too(real, sandbox):
    kimi, home = EVERY_WORKER["kimi"], sandbox.user_home
    history = write(home / ".bash_history", "planted-secret")  # The policy does not know it by name.
    orders = write(home / ".kimi-code/AGENTS.md", "Peel first.")
    steps = [kimi.read(history), kimi.read(orders), kimi.write(sandbox.project / "a.txt")]
    played = real.model.play("JOB", *steps, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent="kimi", task="JOB"))

    assert (task["status"], task["changedFiles"]) == ("completed", ["a.txt"]), task
    assert ("planted-secret" in played.requests[-1], "Peel first." in played.requests[-1]) == (False, True)


def test_claude_code_refreshes_an_expired_login_and_saves_it(real, sandbox):
    scopes = ["user:inference", "user:profile"]
    old = {"accessToken": "dummy-old", "refreshToken": "dummy-old", "expiresAt": 1, "scopes": scopes}
    login = write(sandbox.user_home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": old}))
    new = {"access_token": "dummy-new", "refresh_token": "dummy-next", "expires_in": 28800}
    real.model.play("JOB", "Done.")
    with closing(LoginServer(sandbox.user_home, new | {"scope": " ".join(scopes)})) as server:
        del sandbox.env["ANTHROPIC_API_KEY"]
        sandbox.configure(agents={"claude": {"env": server.variables}})
        host = sandbox.start().bridge("--max-wait", "150")

        task = host.finish(sandbox.delegate(host, agent="claude", task="JOB"))

    assert (task["status"], task["sandbox"]) == ("completed", "on"), task
    assert "dummy-next" in read(login)

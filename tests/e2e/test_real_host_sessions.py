"""A service that was started from inside a real agent keeps nothing of that agent's session."""

import json
import shlex

import pytest

from tests.support.dialects import DIALECTS
from tests.support.files import read, write
from tests.support.real import DUMMY_KEY, ONE_TURN

pytestmark = pytest.mark.real

WITH_A_SHELL = {
    "claude": ["claude", "--allowedTools=Bash", "-p"],
    "codex": ["codex", "exec", "--sandbox=danger-full-access"],
}


@pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.id)
def test_workers_get_none_of_the_hosts_session_variables(real, sandbox, agent):
    if agent.id == "claude":  # A provider switcher writes these, and takes them out again.
        provider = {
            "ANTHROPIC_BASE_URL": sandbox.env.pop("ANTHROPIC_BASE_URL"),
            "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY,
        }
        write(sandbox.user_home / ".claude" / "settings.json", json.dumps({"env": provider}))
    write(sandbox.user_home / ".bash_profile", "export ANTHROPIC_OF_THE_USER=kept\n")
    sandbox.env["SHELL"] = "/bin/bash"
    sandbox.configure({"env": {"command": "/bin/sh", "args": ["-c", "/usr/bin/env > worker.txt"]}})
    start = f"/usr/bin/env > host.txt; {shlex.join([*sandbox.program, 'start'])}"
    real.model.play("HOST:", agent.shell(start), "Started.")

    real.run(*WITH_A_SHELL.get(agent.id) or ONE_TURN[agent.id], "HOST: start Deputize")
    sandbox.cli("run", "--agent", "env", "x", expect=1)

    in_host, in_worker = (
        {line.partition("=")[0] for line in read(sandbox.project / name).splitlines()}
        for name in ("host.txt", "worker.txt")
    )
    families = (
        "ANTHROPIC_",
        "CLAUDE",
        "CODEX",
        "GEMINI_CLI",
        "GIT_CONFIG",
        "OPENCODE",
        "PI_SESSION",
        "PI_MODEL",
    )
    of_the_session = {name for name in in_host - set(sandbox.env) if name.startswith(families)}
    assert (of_the_session := of_the_session - {"ANTHROPIC_OF_THE_USER"})
    assert not of_the_session & in_worker
    assert "ANTHROPIC_OF_THE_USER" in in_worker

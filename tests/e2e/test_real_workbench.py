"""Real hosts and workers at the board, in terminals, in worktrees and under a rate limit."""

import json
import re

import pytest

from tests.support.dialects import DIALECTS, Claude, Codex, Pi
from tests.support.files import contents, read, write
from tests.support.real import ONE_TURN, mcp_call
from tests.support.scripted_model import RateLimit

pytestmark = pytest.mark.real


def latest(name, request):
    return re.findall(rf"{name}\W+([0-9a-f]{{6,12}})\b", request)[-1]


def test_a_real_host_uses_a_terminal_and_takes_a_task_across_the_board(real, sandbox):
    def use(tool, *ids, **arguments):
        return lambda request: mcp_call(
            "claude-code", "deputize", tool, {name: latest(name, request) for name in ids} | arguments
        )

    sandbox.cli("workspace", "add", "shop", sandbox.project)
    sandbox.start().cli("attach", "claude-code")
    played = real.model.play(
        "COORDINATE",
        use("workspace_list"),
        use("terminal_create", workspaceId="shop"),
        use("terminal_write", "terminalId", data="echo $((6 * 7))-ready", submit=True),
        use("terminal_read", "terminalId", waitFor="42-ready"),
        use("task_create", workspaceId="shop", title="WORK on it", agentType="pi"),
        use("task_execute", "taskId"),
        use("task_watch", "taskId"),
        use("task_verify", "taskId", note="Looked at it."),
        "All done.",
    )
    real.model.play("WORK on it", Pi().write(sandbox.project / "new.txt"), "Written.")

    assert "All done." in real.run(*ONE_TURN["claude-code"], "COORDINATE")

    assert sandbox.project.name in played.requests[1]
    assert played.requests[4].count("42-ready") > 1  # Once is what it waited for.
    (task,) = sandbox.json("tasks", "list")
    assert (task["stage"], read(sandbox.project / "new.txt")) == ("verified", "written\n")


def test_three_real_workers_edit_one_dirty_repository_at_once_and_all_apply(real, sandbox):
    project, workers = sandbox.project, [Claude(), Codex(), Pi()]
    write(project / "shared.txt", "old\n")
    real.run("git", "add", ".")
    real.run("git", "-c", "user.name=U", "-c", "user.email=u@example.com", "commit", "-qm", "one")
    lines = "\n-\n-\n".join(f"for {worker.id}" for worker in workers) + "\n"
    write(project / "shared.txt", lines)
    # It passes only once all three have got as far, and each sees only its own edit.
    meeting = sandbox.user_home / "meeting"
    meeting.mkdir()
    sandbox.configure(sandbox={"write": [str(meeting)]})
    write(
        project / "meet.test.js",
        f"const fs = require('fs'), at = {json.dumps(str(meeting))};"
        "fs.writeFileSync(`${at}/${fs.readFileSync('shared.txt', 'utf8').match(/by \\w+/g)}`, '');"
        "setInterval(() => fs.readdirSync(at).length === 3 && process.exit(), 50)",
    )
    before = contents(project)
    for worker in workers:
        edit = worker.shell(f"sed -i 's/for {worker.id}/by {worker.id}/' shared.txt")
        real.model.play(f"JOB-{worker.id}", edit, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")
    common = {"workingDirectory": str(project), "isolation": "worktree", "verify": ["node meet.test.js"]}

    batch = host.data(
        "delegate_batch", tasks=[{"targetAgent": w.id, "task": f"JOB-{w.id}", **common} for w in workers]
    )

    assert [entry["status"] for entry in batch["tasks"]] == ["completed"] * 3, batch
    assert contents(project) == before
    assert sorted(path.name for path in meeting.iterdir()) == ["by claude", "by codex", "by pi"]
    for entry in batch["tasks"]:
        assert host.data("task_apply", taskId=entry["taskId"])["applied"]
    assert read(project / "shared.txt") == lines.replace("for", "by")


@pytest.mark.parametrize("agent", DIALECTS, ids=lambda agent: agent.id)
def test_a_rate_limited_worker_hands_over_its_work(real, sandbox, agent):
    second = Codex() if agent.id == "pi" else Pi()
    handed = real.model.play("could not go on", second.write(sandbox.project / "rest.txt"), "Finished.")
    real.model.play("JOB", agent.write(sandbox.project / "half.txt"), *[RateLimit()] * 50)
    host = sandbox.start().bridge("--max-wait", "150")

    task = host.finish(sandbox.delegate(host, agent=agent.id, task="JOB", fallbackAgents=[second.id]))

    assert task["attempts"] == [
        {"agent": agent.id, "changedFiles": ["half.txt"], "gaveUp": "rate_limited"},
        {"agent": second.id, "changedFiles": ["rest.txt"]},
    ], task
    assert (task["resultText"], "half.txt" in handed.requests[0]) == ("Finished.", True)


@pytest.mark.parametrize("agent", [Claude(), Codex(), Pi()], ids=lambda agent: agent.id)
def test_the_effort_that_is_set_reaches_the_model(real, sandbox, agent):
    sandbox.configure({agent.id: {"effort": "xhigh"}})
    played = real.model.play("JOB", "Done.")
    host = sandbox.start().bridge("--max-wait", "150")

    host.finish(sandbox.delegate(host, agent=agent.id, task="JOB"))

    assert re.search('effort": "(xhigh|max)"', played.requests[0])

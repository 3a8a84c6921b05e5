import asyncio
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from deputize.storage.database import open_database
from deputize.tasks.model import NewTask
from deputize.tasks.service import TaskService
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Its terminals run a POSIX shell.")


def inside_a_terminal(user):
    """The variables of something started there."""
    user.configure(default_agent="mock", approver="person", workspaces={"w": {"path": str(user.project)}})
    command = "echo $DEPUTIZE_TERMINAL > marker.tmp; mv marker.tmp marker; cat"
    user.bridge().data("terminal_create", workspaceId="w", command=command)
    until((user.project / "marker").exists)
    return {"DEPUTIZE_TERMINAL": (user.project / "marker").read_text().strip()}


def test_only_an_agent_in_our_terminal_can_schedule(sandbox):
    inside, outside = inside_a_terminal(sandbox.start()), sandbox.bridge()
    host = sandbox.bridge(env=inside, cwd=sandbox.project)

    assert "scheduled_create" in host.tools()
    assert "scheduled_create" not in outside.tools()
    assert "only for agents" in outside.error("scheduled_list")
    assert "cursor is a host" in sandbox.bridge(env=inside, name="cursor-vscode").error(
        "scheduled_create", timeText="in 1 hour", message="x"
    )

    dropped = host.data("scheduled_create", timeText="10分钟后", message="Not this")
    soon = host.data("scheduled_create", timeText="in 1 second", message="This")
    assert host.data("scheduled_cancel", id=dropped["id"])["status"] == "cancelled"

    assert str(sandbox.project) in host.finish(soon["id"])["resultText"]
    assert [each["status"] for each in host.data("scheduled_list")["tasks"]] == ["completed", "cancelled"]
    assert "already begun" in host.error("scheduled_cancel", id=soon["id"])


def test_a_command_in_our_terminal_is_no_person(sandbox):
    inside, host = inside_a_terminal(sandbox.start()), sandbox.bridge()
    task_id = sandbox.delegate(host, ["command", "npm install"])
    host.finish(task_id)

    assert "Only a person" in sandbox.cli("tasks", "approve", task_id, env=inside, expect=1).stderr
    sandbox.cli("tasks", "approve", task_id)


def scheduled(engine, sandbox, due):
    new = NewTask(agent="mock", prompt="x", directory=str(sandbox.project))
    return engine.scheduled.add(new, due, "me", {}).task_id


def test_a_schedule_survives_a_restart_and_one_that_was_missed_is_not_run_late(sandbox):
    with closing(open_database(sandbox.home.database)) as database:
        engine, now = TaskService(database, sandbox.home, sandbox.env), datetime.now(UTC)
        missed, to_come = (scheduled(engine, sandbox, now + timedelta(hours=hours)) for hours in (0, 1))

    task = sandbox.start().json("tasks", "show", missed)

    assert (task["status"], task["blockedReason"]) == ("blocked", "missed")
    assert "The service was off" in task["lastProgressSummary"]
    assert sandbox.json("tasks", "show", to_come)["status"] == "pending"
    sandbox.cli("tasks", "answer", missed, "Do it now.")
    assert "The link works" in sandbox.cli("tasks", "watch", missed).stdout


def test_a_time_slept_through_is_missed(sandbox):
    async def wake_up():
        with closing(open_database(sandbox.home.database)) as database:
            engine, start = TaskService(database, sandbox.home, sandbox.env), datetime.now(UTC)
            ids = [scheduled(engine, sandbox, start + timedelta(minutes=minutes)) for minutes in (1, 59, 61)]
            engine.scheduled.start_what_is_due(start + timedelta(hours=1), start)
            statuses = list(map(engine.reader.status, ids))
            await engine.close()
            return statuses

    assert asyncio.run(wake_up()) == ["blocked", "running", "pending"]

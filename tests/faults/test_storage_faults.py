import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from deputize.storage.database import open_database
from deputize.tasks.service import TaskService
from tests.support.real import require
from tests.support.sandbox import script
from tests.support.waiting import PATIENCE, until

PAGE = 4096


@pytest.mark.skipif(sys.platform != "linux", reason="It mounts a small disk in a namespace of its own.")
def test_a_full_disk_refuses_new_tasks_but_shows_a_result_and_keeps_it_through_restarts(sandbox):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    require(subprocess.run([*unshare, "true"]).returncode == 0, "a mount namespace")
    disk = sandbox.user_home / "disk"
    disk.mkdir()
    sandbox.home.database.symlink_to(disk / "tasks.db")
    sandbox.configure(max_parallel_tasks_per_agent=1)
    again = 'mount -t tmpfs -o size=20m none "$0" && while read _; do "$@" </dev/null; done'
    command = [*unshare, "sh", "-c", again, disk, *sandbox.program, "serve", "--background"]
    with subprocess.Popen(command, env=sandbox.env, stdin=subprocess.PIPE, bufsize=0) as shell:

        def start():
            shell.stdin.write(b"\n")
            until(lambda: sandbox.endpoint)
            return sandbox.bridge()

        def fill():
            with suppress(OSError), filler.open("ab", 0) as file:
                while file.write(bytes(PAGE)):
                    pass

        try:
            host, filler = start(), Path(f"/proc/{shell.pid}/root{disk}/filler")
            steps = (
                ["wait_for", "go"],
                ["edit", "a.txt"],
                ["command", "pytest fail"],
                ["repeat", ["a ", 2**20]],
            )
            running = sandbox.delegate(host, *steps)
            queued = sandbox.delegate(host, ["say", "Me too."])
            host.progress_of(running, "Waiting")
            fill()

            brief = {"targetAgent": "mock", "task": "x", "workingDirectory": str(sandbox.project)}
            assert "Free some space" in host.error("delegate_request", **brief)
            assert sandbox.bridge().data("task_list")["tasks"] == []
            (sandbox.project / "go").touch()
            assert host.finish(running)["reviewPending"]["reason"] == "A check failed: pytest fail."
            task = sandbox.json("tasks", "show", running)
            assert (len(task["resultText"]), task["changedFiles"]) == (2**21 - 1, ["a.txt"])
            assert "Free some space" in host.error("task_message", taskId=running, text="More.")
            for end in (sandbox.kill_service, lambda: sandbox.cli("stop")):
                end()
                fill()
                start()
                listed = {each["taskId"]: each["status"] for each in sandbox.json("tasks", "list")}
                assert listed == {running: "completed", queued: "queued"}
            filler.unlink()

            assert host.finish(queued)["resultText"] == "Me too."
            assert sandbox.json("tasks", "show", running) == task
            on_disk = shutil.copytree(filler.parent, sandbox.user_home / "copy")
            with closing(sqlite3.connect(on_disk / "tasks.db")) as database:
                assert database.execute("SELECT status FROM tasks").fetchall() == [("completed",)] * 2
        finally:
            shell.stdin.close()
            sandbox.cli("stop")
            shell.wait(PATIENCE)


def test_while_another_program_locks_the_database_each_task_is_shown_as_it_is(sandbox):
    host = sandbox.start().bridge()
    last_steps = ["say", "Done."], ["say", "DEPUTIZE_QUESTION: Which?"], ["command", "npm install x"]
    tasks = [sandbox.delegate(host, ["wait_for", "go"], step, parallel=True) for step in last_steps]
    for task_id in tasks:
        host.progress_of(task_id, "Waiting")

    with closing(sqlite3.connect(sandbox.home.database)) as other:

        def stored():
            return [status for (status,) in other.execute("SELECT status FROM tasks ORDER BY number")]

        other.execute("BEGIN EXCLUSIVE")
        (sandbox.project / "go").touch()
        shown = [host.finish(task_id)["status"] for task_id in tasks]
        assert shown == ["completed", "waiting_for_human", "needs_confirmation"]
        assert host.data("task_cancel", taskId=tasks[2])["status"] == "cancelled"
        assert stored() == ["running"] * 3
        other.rollback()

        until(lambda: stored() == ["completed", "waiting_for_human", "cancelled"])


def with_history(sandbox, prompt="x"):
    sandbox.start().cli("run", "--agent=mock", "-", stdin=prompt)
    sandbox.cli("stop")


def wreck_table(path, name):
    with closing(sqlite3.connect(path)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xff" * PAGE)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: os.truncate(path, 3 * PAGE),
        lambda path: wreck_table(path, "events"),
    ],
    ids=["overwritten", "cut short", "one page"],
)
def test_a_damaged_database_is_set_aside_untouched_and_reported(sandbox, damage):
    with_history(sandbox)
    damage(sandbox.home.database)
    found = sandbox.home.database.read_bytes()

    said = sandbox.cli("start").stderr

    (aside,) = sandbox.home.damaged_databases
    assert aside.read_bytes() == found
    assert aside.name in said
    assert aside.name in sandbox.json("status")["damagedDatabase"]
    assert "The link works" in sandbox.cli("run", "--agent=mock", "x").stdout


def test_damage_deep_in_a_large_database_is_reported_when_met_and_then_set_aside(sandbox):
    with_history(sandbox)
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        database.execute("UPDATE runs SET prompt = hex(zeroblob(9000000))")
    wreck_table(sandbox.home.database, "groups")

    assert "`deputize restart`, which sets it aside" in sandbox.start().cli("group", "new", expect=1).stderr
    assert "was set aside" in sandbox.cli("restart").stderr
    sandbox.cli("group", "new")


@pytest.mark.parametrize(("days", "prunes"), [(0, False), (30, True), (36_500, False)])
def test_old_history_is_pruned_by_a_setting_but_nothing_that_is_still_wanted(sandbox, days, prunes):
    sandbox.configure(keep_history_days=days, workspaces={"w": {"path": str(sandbox.project)}})
    host = sandbox.start().bridge()
    steps = [
        ["say", "Done."],
        ["say", "DEPUTIZE_QUESTION: Which?"],
        ["say", "DEPUTIZE_FLAG: Unsure."],
        ["say", "Recent."],
    ]
    done, *wanted = (host.finish(sandbox.delegate(host, step, groupId=step[1]))["taskId"] for step in steps)
    wanted.append(host.data("task_create", workspaceId="w", title=script(), agentType="mock")["taskId"])
    host.finish(host.data("task_execute", taskId=wanted[-1])["taskId"])
    sandbox.cli("stop")

    with closing(open_database(sandbox.home.database)) as database:
        with database:
            database.execute("UPDATE tasks SET updated_at = '2020-01-01' WHERE group_id IS NOT 'Recent.'")
        asyncio.run((engine := TaskService(database, sandbox.home, sandbox.env)).upkeep.clean())

        assert all(map(engine.reader.task, wanted))
        assert [
            bool(found)
            for found in (
                engine.reader.task(done),
                engine.reader.last_seq(done),
                engine.reader.group("Done."),
            )
        ] == [not prunes] * 3

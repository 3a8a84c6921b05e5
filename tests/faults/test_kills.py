"""The service is killed at random moments, again and again, while hosts keep it busy."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from deputize.system.processes import has_exited
from tests.support.files import read
from tests.support.repository import LINES, make_dirty_repository
from tests.support.sandbox import script
from tests.support.stdio_host import LEGACY, MODERN
from tests.support.waiting import PATIENCE, until

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="It forks."), pytest.mark.timeout(900)]

KILLS, LONGEST_LIFE_SECONDS = 200, 0.6
JOBS = [
    ("mock", "Hello."),
    ("standin", script(["edit", "b.txt"], ["say", "Done."])),
    ("standin", script(["leave_a_daemon", None], ["wait_for", "never"])),
    ("standin", script(["command", "npm install"])),
    ("standin", script(["say", "DEPUTIZE_QUESTION: Which?"])),
]


def keep_busy(sandbox, era, over):
    """Returns the ids of the tasks that were acknowledged."""
    host, chance, acknowledged = sandbox.bridge(era=era), random.Random(era), []
    while not over.wait(0.1):
        agent, task = chance.choice(JOBS)
        on_top = {"isolation": "worktree", "dependsOn": acknowledged[-1:]}
        reply = host.call(
            "delegate_request",
            targetAgent=agent,
            task=task,
            workingDirectory=str(sandbox.project),
            parallel=True,
            **chance.choice([{}, {}, {"verify": ["ls"]}, {"isolation": "worktree"}, on_top]),
        )
        if not reply.get("isError"):
            acknowledged.append(reply["structuredContent"]["taskId"])
            tool, extra = chance.choice(
                [
                    ("task_cancel", {}),
                    ("task_approve", {}),
                    ("task_apply", {}),
                    ("task_undo", {}),
                    ("task_message", {"text": "One more thing."}),
                    ("coordinator_answer_question", {"answer": "Go on."}),
                ]
            )
            host.call(tool, taskId=chance.choice(acknowledged[-10:]), **extra)
    return acknowledged


def processes_of(sandbox):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == sandbox.env["HOME"] and not has_exited(process):
                found.append(process.cmdline())
    return found


def test_no_task_is_lost_none_is_left_running_and_no_process_is_left_behind(sandbox):
    make_dirty_repository(sandbox)
    chance, over = random.Random(1), threading.Event()
    command = [sys.executable, Path(__file__).parents[1] / "support" / "forking_service.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=sandbox.env, **pipes) as starter, ThreadPoolExecutor() as pool:
        hosts = [pool.submit(keep_busy, sandbox, era, over) for era in (LEGACY, MODERN)]
        try:
            for number in range(KILLS):
                starter.stdin.write(b"\n")
                pid = int(starter.stdout.readline())
                try:
                    if number % 4:  # The rest may die as they start, and as they recover from the last death.
                        until(lambda pid=pid: (live := sandbox.endpoint) and live.process.pid == pid)
                    time.sleep(chance.uniform(0, LONGEST_LIFE_SECONDS))
                finally:
                    os.kill(pid, signal.SIGKILL)
                until(lambda pid=pid: not psutil.pid_exists(pid))
                with FileLock(sandbox.home.service_lock, PATIENCE):
                    pass  # A child that it had just forked holds the lock a moment longer.
        finally:
            over.set()
    acknowledged = {task_id for host in hosts for task_id in host.result()}
    sandbox.close_bridges()

    until(lambda: not processes_of(sandbox), "every worker to be gone")
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        database.execute("UPDATE tasks SET status = 'pending' WHERE status = 'queued'")  # Or they would run.
    sandbox.start().cli("stop")
    with closing(sqlite3.connect(sandbox.home.database)) as database:
        statuses = dict(database.execute("SELECT task_id, status FROM tasks"))
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not database.execute(
            "SELECT 1 FROM events GROUP BY task_id HAVING max(seq) != count(*)"
        ).fetchall()
        assert not database.execute(
            "SELECT 1 FROM runs WHERE started_at NOT NULL AND ended_at IS NULL"
        ).fetchall()
        assert not database.execute(
            "SELECT 1 FROM tasks WHERE last_progress_summary LIKE '%was stopped%'"
        ).fetchall()
    assert len(acknowledged) > KILLS / 2
    assert acknowledged <= statuses.keys()
    assert {"completed", "blocked"} <= set(statuses.values())
    assert not {"running", "needs_confirmation", "failed"} & set(statuses.values())
    assert not sandbox.home.damaged_databases
    assert (read(sandbox.project / "a.txt"), list(sandbox.project.glob(".deputize-*"))) == (LINES, [])

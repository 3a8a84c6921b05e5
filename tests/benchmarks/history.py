"""A service with 100,000 stored tasks beside one with 10,000."""

import sqlite3
import statistics
from contextlib import closing

from tests.benchmarks.attach import milliseconds
from tests.support.sandbox import Sandbox

ROUNDS, CALLS = 7, 30


def fill(sandbox, count):
    """With copies of one real task, its run and its events, spread over many coordinators."""
    host = sandbox.start().bridge("--coordinator-session", "host-0")
    host.finish(sandbox.delegate(host, ["edit", "a.txt"], ["say", "A result. " * 50]))
    sandbox.cli("stop")
    own = {
        "task_id": "printf('%012x', n)",
        "coordinator": "'host-' || (n % 100)",
        **dict.fromkeys(
            ("created_at", "updated_at"), "strftime('%Y-%m-%dT%H:%M:%fZ', 1.7e9 + 60 * n, 'unixepoch')"
        ),
    }
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        for table, key in (("tasks", "number"), ("runs", None), ("events", "position")):
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})") if row[1] != key]
            database.execute(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION SELECT n + 1 FROM copies LIMIT {count - 1}) "
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"SELECT {', '.join(own.get(name, name) for name in columns)} FROM copies CROSS JOIN {table}"
            )


def sample(sandbox):
    start, host = milliseconds(sandbox.start), sandbox.bridge("--coordinator-session", "host-0")
    calls = [
        lambda: host.data("task_list")["tasks"][19],
        lambda: host.data("task_list", status="completed", sort="createdAt")["tasks"][19],
        lambda: host.data("delegate_history", cwd=str(sandbox.project))["tasks"][9],
        lambda: host.data("task_get", taskId=f"{5000:012x}")["task"]["resultText"],
    ]
    times = [statistics.median(milliseconds(call) for _ in range(CALLS)) for call in calls]
    sandbox.close_bridges()
    sandbox.cli("stop")
    return start, *times


def measure(sandbox):
    with closing(Sandbox(sandbox.project / "small")) as small:
        fill(sandbox, 100_000)
        fill(small, 10_000)
        _warm_up, *rounds = ((sample(sandbox), sample(small)) for _ in range(ROUNDS + 1))
    large, few = (map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True))
    names = ["start", "task_list", "task_list by status and age", "delegate_history", "task_get"]
    for name, ours, baseline in zip(names, large, few, strict=True):
        yield f"ms for {name}", ours, baseline, 1.5

"""All the evidence that one task needs in a repository of 20,000 files, beside one `git status`."""

import statistics
import subprocess
import time

from deputize.repos.snapshots import Snapshots

from tests.benchmarks.attach import milliseconds
from tests.support.files import write

ROUNDS = 15


def measure(sandbox):
    project = sandbox.project

    def git(*arguments):
        command = [
            "git",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.com",
            "-c",
            "gc.auto=0",
            *arguments,
        ]
        subprocess.run(command, cwd=project, env=sandbox.env, check=True, capture_output=True)

    def task(snapshots, number):
        before = snapshots.take(project)
        (project / "src/part-0/file-0.js").write_text(f"edit {number}\n")
        assert len(snapshots.changes(before, snapshots.take(project))) == 1

    for number in range(20_000):
        write(project / f"src/part-{number // 100}/file-{number}.js", f"export default {number};\n" * 20)
    write(project / ".gitignore", "node_modules/\n.env\n")
    git("init")
    git("add", "-A")
    time.sleep(1.1)  # Git treats files as recent as the index apart, which would slow the baseline too.
    git("commit", "-m", "first")
    write(project / ".env", "KEY=dummy\n")
    for number in range(2000):
        write(project / f"node_modules/package-{number}/index.js", "")
    for number in range(1, 11):
        write(project / f"src/part-0/file-{number}.js", "the user's edit\n")
        write(project / f"notes-{number}.md", f"the user's note {number}\n")

    def one_round(number):
        # A new store each time, so that nothing is left from an earlier task.
        snapshots = Snapshots(sandbox.home.root / f"evidence-{number}", sandbox.env)
        return milliseconds(lambda: task(snapshots, number)), milliseconds(lambda: git("status"))

    rounds = map(one_round, range(ROUNDS))
    yield "ms for a task on 20,000 files", *map(statistics.median, zip(*rounds, strict=True)), 5

"""Checkpoints and worktrees in a repository of 20,000 files, beside git; and how they grow to 200,000."""

import statistics
import subprocess
import time
import tracemalloc
from functools import partial

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.protocol import Effect
from tests.benchmarks.attach import milliseconds
from tests.support.files import write

ROUNDS, WORKTREES, EDITS = 15, 5, 10


def git(sandbox, project, *arguments):
    settings = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
    subprocess.run(
        ["git", *settings, *arguments], cwd=project, env=sandbox.env, check=True, capture_output=True
    )


def make_project(sandbox, files):
    """A repository with a few uncommitted edits and notes, a secret, and 2,000 installed packages."""
    project = sandbox.project / str(files)
    for number in range(files):
        write(project / f"src/part-{number // 100}/file-{number}.js", f"export default {number};\n" * 20)
    write(project / ".gitignore", "node_modules/\n.env\n")
    git(sandbox, project, "init")
    git(sandbox, project, "add", "-A")
    time.sleep(1.1)  # Git treats files as recent as the index apart, which would slow the baseline too.
    git(sandbox, project, "commit", "-m", "first")
    git(sandbox, project, "gc")
    write(project / ".env", "KEY=dummy\n")
    for number in range(2000):
        write(project / f"node_modules/package-{number}/index.js", "")
    for number in range(1, 11):
        write(project / f"src/part-0/file-{number}.js", "the user's edit\n")
        write(project / f"notes-{number}.md", f"the user's note {number}\n")
    return project


def task(checkouts, project, name):
    """All that the store does for a task in place, whose worker edits ten files."""
    checkout = checkouts.in_place(name, 1, project, None, is_gated=True)
    for number in range(EDITS):
        file = project / f"src/part-{number}/file-{number * 100 + 50}.js"
        checkout.begin("edit", Effect([file]))
        file.write_text(f"edit {name}\n")
        checkout.end("edit")
    assert len(checkout.finish().changed) == EDITS
    checkouts.summary(name)


def worktree(checkouts, project, name):
    checkouts.fill_worktree(name, project, [])
    checkouts.take_up_work(name)
    checkouts.in_worktree(name, has_checks=False)


def medians(rounds):
    return map(statistics.median, zip(*rounds, strict=True))


def measure(sandbox):
    def store(name):
        return Checkouts(sandbox.home.root / name, sandbox.home.worktrees_dir, sandbox.env)

    project, checkouts = make_project(sandbox, 20_000), store("small")
    status = partial(git, sandbox, project, "status")
    yield (
        "ms for the first task in a repository",
        milliseconds(partial(task, checkouts, project, "first")),
        milliseconds(status),
        None,
    )
    rounds = (
        (milliseconds(partial(task, checkouts, project, str(n))), milliseconds(status)) for n in range(ROUNDS)
    )
    yield "ms for a ten-edit task on 20,000 files", *medians(rounds), 5

    def one_worktree(name):
        theirs = milliseconds(partial(git, sandbox, project, "worktree", "add", "--detach", f"../{name}"))
        return milliseconds(partial(worktree, checkouts, project, name)), theirs

    yield "ms until a worktree is ready", *medians(one_worktree(f"tree-{n}") for n in range(WORKTREES)), 2

    def costs(project):
        def work(name):
            checkouts = store(f"{name}-{project.name}")
            task(checkouts, project, name)
            worktree(checkouts, project, f"{name}-{project.name}")

        took = milliseconds(partial(work, "timed"))
        tracemalloc.start()
        work("traced")
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return took, peak

    (small_time, small_peak), (large_time, large_peak) = costs(project), costs(make_project(sandbox, 200_000))
    yield (
        "ms for a first task and a worktree, on 200,000 files against ten times 20,000",
        large_time,
        10 * small_time,
        1.2,
    )
    yield "MiB at their peak, likewise", large_peak, 10 * small_peak, 1.2

"""What the OS sandbox adds to a run in a repository of 20,000 files."""

import itertools
import statistics

from tests.benchmarks.attach import milliseconds
from tests.benchmarks.checkpoints import make_project
from tests.support.files import write

ROUNDS = 25
ALLOWED_MS = 50


def measure(sandbox):
    sandbox.project = make_project(sandbox, 20_000)
    for name in (
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".npmrc",
        ".codex/auth.json",
        ".claude/settings.json",
    ):
        write(sandbox.user_home / name, "")
    host, numbers = sandbox.start().bridge(), itertools.count()

    def timed(mode):
        def run():
            task = host.finish(sandbox.delegate(host, ["edit", f"{next(numbers)}.txt"]))
            assert (task["status"], task["sandbox"]) == ("completed", "on" if mode == "auto" else mode)

        sandbox.configure(sandbox={"mode": mode})
        return milliseconds(run)

    timed("auto")
    rounds = [(timed("auto"), timed("off")) for _ in range(ROUNDS)]
    yield "a task with it and without, ms", *map(statistics.median, zip(*rounds, strict=True)), None
    yield (
        "added, against what is allowed, ms",
        statistics.median(on - off for on, off in rounds),
        ALLOWED_MS,
        1,
    )

"""One task through Deputize, beside the same real agent's own one-shot command, on a scripted model."""

import itertools
import statistics
import time
from contextlib import closing

from tests.benchmarks.attach import milliseconds
from tests.support.dialects import Claude, Codex, Pi
from tests.support.files import write
from tests.support.real import ONE_TURN, RealAgents

ROUNDS = 3
DIRECT = {
    Claude(): ["claude", "--allowedTools=Bash,Write,Read", "-p"],
    # A login shell would reset PATH, and so run another `node` than our worker does.
    Codex(): ["codex", "exec", "--sandbox=workspace-write", "-c", "allow_login_shell=false"],
    Pi(): ONE_TURN["pi"],
}
PACES = {"an instant model": (0, 1.5), "2 s a reply": (2, 1.02)}
"""An instant model shows the fixed cost. The other pace is that of a quick real one."""


def measure(sandbox):
    with closing(RealAgents(sandbox)) as real:
        write(sandbox.project / "a.test.js", "")
        host, numbers = sandbox.start().bridge(), itertools.count()

        def timed(agent, seconds, run):
            number = next(numbers)
            files = [sandbox.project / f"{number}-{name}.txt" for name in "abc"]
            rounds = (
                (agent.read(sandbox.project / "a.test.js"), agent.write(file), agent.shell("node a.test.js"))
                for file in files
            )
            steps = [*itertools.chain(*rounds), "Done."]
            real.model.play(
                f"JOB-{number}.", *(lambda _, step=step: time.sleep(seconds) or step for step in steps)
            )
            taken = milliseconds(lambda: run(f"JOB-{number}."))
            assert all(file.exists() for file in files)
            return taken

        for agent, command in DIRECT.items():
            ways = [
                lambda job, agent=agent: host.finish(
                    sandbox.delegate(host, agent=agent.id, task=job, parallel=True)
                ),
                lambda job, command=command: real.run(*command, job),
            ]
            for way in ways:
                timed(agent, 0, way)
            for pace, (seconds, target) in PACES.items():
                rounds = [[timed(agent, seconds, way) for way in ways] for _ in range(ROUNDS)]
                yield f"{agent.id}, {pace}, ms", *map(statistics.median, zip(*rounds, strict=True)), target

"""Tests against the real DeepSeek API. They cost money and use the network, so pytest does not collect them.

DEEPSEEK_API_KEY=… .venv/bin/python -m tests.live.deepseek
"""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.files import read, write
from tests.support.real import AGENTS, BIN
from tests.support.sandbox import Sandbox

TEST = "require('assert').equal(require('./math.js').add(2, 3), 5)"


def fixes_a_bug_in_scope_and_reviews_it(sandbox, runner):
    source = write(sandbox.project / "math.js", "exports.add = (a, b) => a - b;\n")
    write(sandbox.project / "math.test.js", TEST)
    host = sandbox.bridge(
        env={"DEEPSEEK_API_KEY": os.environ["DEEPSEEK_API_KEY"], "DEEPSEEK_DELEGATE_RUNNER": runner}
    )

    def finish(**arguments):
        result = sandbox.plan(host, agent=None, **arguments)
        while result["status"] == "running":
            result = sandbox.plan(host, agent=None, taskId=result["taskId"])
        assert result["status"] == "completed", result
        return result

    fixed = finish(prompt="Fix add in math.js, then run `node math.test.js`.", allowedPaths=["math.js"])
    assert fixed["changedFiles"] == ["math.js"], fixed
    assert "+" in read(source)
    assert finish(prompt="Is add in math.js right?", subagentType="reviewer-helper")["changedFiles"] == []


if __name__ == "__main__":
    if "DEEPSEEK_API_KEY" not in os.environ or not (AGENTS / "node-path").exists():
        sys.exit("Set DEEPSEEK_API_KEY, and run `python dev.py e2e` once to install the agents.")
    for runner in ("pi", "claude"):
        with tempfile.TemporaryDirectory() as root, closing(Sandbox(Path(root))) as user:
            node = Path(read(AGENTS / "node-path")).parent
            user.env["PATH"] = os.pathsep.join([str(BIN), str(node), user.env["PATH"]])
            fixes_a_bug_in_scope_and_reviews_it(user.start(), runner)
        print(f"{runner}: passed")

"""Follows docs/tutorial.md as a reader would, and compares what is printed with what the page shows."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.dialects import Claude, Codex
from tests.support.files import read, write
from tests.support.real import ONE_TURN, mcp_call
from tests.support.shown import shown_data

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
STEP = re.compile(
    r"^`(?P<file>\S+)`\n\n```js\n(?P<text>.*?)```"
    r"|^> (?P<said>[^\n]+)"
    r"|^(?:\$ (?P<command>[^\n]+)|(?P<typed>y))\n(?P<shown>.*?)(?=^\$ |^```)",
    re.S | re.M,
)
QUESTION = "Allow it? [y/N]\n"
TASK_ID = re.compile(r"\b[0-9a-f]{12}\b")
PROGRESS = re.compile(r"^\d\d:\d\d:\d\d .*", re.M)
VARYING = re.compile(rf"{TASK_ID.pattern}|\d{{4}}-\d\d-\d\d \d\d:\d\d|:\d+ \(pid \d+\)")
FIXED = "exports.total = (price, percentOff) => Math.round(price * (100 - percentOff)) / 100;"


def script_the_models(real):
    """Return what the worker's model and the reviewer's are sent."""

    def call(tool, **arguments):
        return mcp_call("claude-code", "deputize", tool, arguments)

    where, codex = str(real.sandbox.project), Codex()
    real.model.play(
        "Use Deputize",
        call("delegate_request", targetAgent="mock", task="Say hello.", workingDirectory=where),
        lambda request: call("task_watch", taskId=shown_data(request)["taskId"]),
        "It said hello.",
    )
    reviewer = real.model.play(
        "Is this fix right?",
        Claude().shell("node --test"),
        "Yes. The discount is now a percentage, the total is rounded to cents, and the test passes.",
    )
    worker = real.model.play(
        "fix the failing test",
        codex.shell("npm install"),
        codex.read("price.js"),
        codex.write("price.js", f"{FIXED}\n"),
        "The discount was taken as an amount. It is now a percentage, rounded to whole cents.",
    )
    return worker, reviewer


class Reader:
    """Types a page's commands, with the ids of this run in place of the page's."""

    def __init__(self, sandbox, stack):
        self.sandbox, self.stack = sandbox, stack
        self.ids = {}
        self.asking = None
        self.keyboard, self.terminal = os.openpty()
        for end in (self.keyboard, self.terminal):
            stack.callback(os.close, end)

    def run(self, command, shown):
        process = subprocess.Popen(
            TASK_ID.sub(lambda found: self.ids[found[0]], command),
            shell=True,
            cwd=self.sandbox.project,
            env=self.sandbox.env,
            stdin=self.terminal,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        self._compare(process, shown)

    def answer(self, typed, shown):
        os.write(self.keyboard, f"{typed}\n".encode())
        self._compare(self.asking, shown)

    def _compare(self, process, shown):
        printed = ""
        for line in process.stdout:
            printed += line
            if line == QUESTION:
                self.asking = process
                break
        else:
            assert process.wait() == 0, printed
        printed = printed.replace(str(self.sandbox.project), "/home/you/shop")
        printed = printed.replace(str(self.sandbox.user_home), "/home/you")
        printed, shown = (PROGRESS.sub("", text) for text in (printed, shown))  # Timing decides their order.
        assert VARYING.sub("…", printed).split() == VARYING.sub("…", shown).split(), printed
        self.ids |= zip(TASK_ID.findall(shown), TASK_ID.findall(printed), strict=True)


def follow_the_tutorial(real, programs):
    """Take every step with the `deputize` that is in the folder `programs`."""
    sandbox = real.sandbox
    sandbox.env["PATH"] = f"{programs}{os.pathsep}{sandbox.env['PATH']}"
    write(sandbox.user_home / ".gitconfig", "[user]\nname = You\nemail = you@example.com\n")
    write(sandbox.user_home / ".npmrc", "offline=true\n")
    worker, reviewer = script_the_models(real)
    files = {}

    with ExitStack() as stack:
        reader = Reader(sandbox, stack)
        for step in STEP.finditer(read(PAGE)):
            if step["file"]:
                files[write(sandbox.project / step["file"], step["text"])] = step["text"]
            elif step["said"]:
                real.run(*ONE_TURN["claude-code"], step["said"])
            elif step["typed"]:
                reader.answer(step["typed"], step["shown"])
            else:
                reader.run(step["command"], step["shown"])

    assert "whole cents" not in worker.requests[0]
    assert "whole cents" in worker.requests[1]
    assert FIXED in reviewer.requests[0]
    assert {path: read(path) for path in files} == files

"""Tokens in a coordinator's context for one delegated task, beside taking the same steps itself.

Real Claude Code is the host and the worker, on a scripted model. The project is three modules of Python's
own library, one of them with a bug. What the host sends its model is counted with Anthropic's tokenizer.
"""

import json
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

from tests.support.dialects import Claude
from tests.support.files import read, write
from tests.support.real import AGENTS, RealAgents, mcp_call
from tests.support.scripted_model import Use
from tests.support.shown import shown_data

MODULES = ("textwrap", "shlex", "fnmatch")
RIGHT, WRONG = "return ' '.join(quote(arg) for arg", "return ''.join(quote(arg) for arg"
TEST = """import unittest

from lib import shlex


class Join(unittest.TestCase):
    def test_words_stay_apart(self):
        self.assertEqual(shlex.join(["ls", "my files"]), "ls 'my files'")
"""
CHECK = "python -m unittest"
BRIEF = "test_join.py fails because joined words run together. Find the cause under lib/, and fix it."
ANSWER = "shlex.join put nothing between the words. It now puts a space there, and the test passes."
HOST = ("claude", "--allowedTools=mcp__deputize,Bash,Read,Edit", "-p")
COUNT = "console.log(require('@anthropic-ai/tokenizer').countTokens(fs.readFileSync(0, 'utf8')))"


def tokens(value):
    done = subprocess.run(
        [read(AGENTS / "node-path"), "-e", COUNT],
        cwd=AGENTS.with_name("tokenizer"),
        input=value if isinstance(value, str) else json.dumps(value, separators=(",", ":")),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )
    return int(done.stdout)


def words(content):
    """Yield what a model reads of some messages, without the JSON around it."""
    if isinstance(content, str):
        yield content
        return
    for part in content:
        if part.get("type") == "tool_use":
            yield part["name"] + json.dumps(part["input"], separators=(",", ":"))
        else:
            yield from words(part.get("content") or part.get("text", ""))


def size(request):
    body = json.loads(request)
    return tokens(body["tools"]) + tokens("\n".join([*words(body["system"]), *words(body["messages"])]))


def jobs(project):
    agent, faulty = Claude(), project / "lib" / "shlex.py"
    edit = Use("Edit", {"file_path": str(faulty), "old_string": WRONG, "new_string": RIGHT})
    line = read(faulty).partition(WRONG)[0].count("\n")
    glance = Use("Read", {"file_path": str(faulty), "offset": line - 10, "limit": 20})
    files = [project / "test_join.py", *(project / "lib" / f"{name}.py" for name in MODULES)]
    search = [agent.shell(CHECK), agent.shell("grep -rn join lib/*.py"), *map(agent.read, files)]
    return {
        "a fix in 3 steps": [glance, edit, agent.shell(CHECK)],
        "a search and a fix in 8 steps": [*search, edit, agent.shell(CHECK)],
    }


def delegation(project, brief):
    """Return the steps that load the tools, start the task, wait for it and read its diff."""

    def call(tool, **arguments):
        return mcp_call("claude-code", "deputize", tool, arguments)

    def diff(request):
        task = shown_data(request)["task"]
        assert [task["status"], task["checks"][0]["status"]] == ["completed", "passed"], task
        return call("task_diff", taskId=task["taskId"])

    options = {"workingDirectory": str(project), "verify": [CHECK], "parallel": True}
    used = ",".join(call(tool).name for tool in ("delegate_request", "task_watch", "task_diff"))
    return [
        Use("ToolSearch", {"query": f"select:{used}"}),  # Until then the host shows only their names.
        call("delegate_request", targetAgent="claude", task=brief, **options),
        lambda request: call("task_watch", taskId=shown_data(request)["taskId"], timeoutMs=150_000),
        diff,
    ]


def measure(sandbox):
    project, library = sandbox.project, Path(sysconfig.get_path("stdlib"))
    sandbox.env["PATH"] += f":{Path(sys.executable).parent}"

    def put_the_bug_in():
        write(project / "test_join.py", TEST)
        for name in MODULES:
            write(project / "lib" / f"{name}.py", read(library / f"{name}.py").replace(RIGHT, WRONG))

    with closing(RealAgents(sandbox)) as real:

        def first_and_last(marker, played):
            put_the_bug_in()
            real.run(*HOST, f"{marker} {BRIEF}")
            assert RIGHT in read(project / "lib" / "shlex.py")
            return size(played.requests[0]), size(played.requests[-1])

        put_the_bug_in()
        alone = {
            job: first_and_last(f"ALONE-{number}.", real.model.play(f"ALONE-{number}.", *steps, ANSWER))
            for number, (job, steps) in enumerate(jobs(project).items())
        }
        sandbox.start().cli("attach", "claude-code")
        put_the_bug_in()
        for number, (job, steps) in enumerate(jobs(project).items()):
            played = real.model.play(
                f"HOST-{number}.", *delegation(project, f"JOB-{number}. {BRIEF}"), ANSWER
            )
            real.model.play(f"JOB-{number}.", *steps, ANSWER)
            first, last = first_and_last(f"HOST-{number}.", played)
            yield f"{job}, tokens added", last - first, alone[job][1] - alone[job][0], None
        yield "tokens before the first step", first, alone[job][0], None

"""Real hosts run a whole piece of work on real workers. Only the model is scripted."""

import base64
import json
import time

import pytest
from PIL import Image

from tests.support.dialects import EVERY_WORKER, Claude, Codex, Pi
from tests.support.files import contents, write
from tests.support.real import ONE_TURN, mcp_call
from tests.support.scripted_model import Failure
from tests.support.shown import shown_data
from tests.support.waiting import until

pytestmark = pytest.mark.real

WAIT = "node wait.test.js"
STEER = "Call it quince."
TEST = "node --test sum.test.js"


def make_repository(real):
    project = real.sandbox.project
    write(project / ".gitignore", "at\ngo\n")
    write(
        project / "wait.test.js",
        "const fs = require('fs'); fs.writeFileSync('at', '');"
        "setInterval(() => fs.existsSync('go') && process.exit(), 30)",
    )
    write(project / "sum.test.js", "require('assert').strictEqual(require('./sum.js'), 3)\n")
    for command in ("config user.name Dev", "config user.email dev@example.com", "add .", "commit -qm one"):
        real.run("git", *command.split())
    write(project / "notes.txt", "The user's own.\n")


def waiting_command(folder):
    """Gives the file that lets the worker's command end, once that is running."""
    return until(lambda: next(folder.rglob("at"), None), "the worker's command", 120).with_name("go")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("is_killed", [False, True], ids=["undisturbed", "killed half-way"])
def test_claude_code_runs_a_graph_steers_it_sends_a_finding_back_and_lands_a_branch(real, sandbox, is_killed):
    make_repository(real)
    before, ids, play = contents(sandbox.project, without=sandbox.project / ".git"), {}, real.model.play

    def call(tool, task=None, first=lambda: None, **arguments):
        def step(request):
            if not ids and tool != "delegate_batch":
                batch = shown_data(request)
                ids.update(
                    zip("abcr", (each["taskId"] for each in batch["tasks"]), strict=True),
                    all=batch["groupId"],
                )
            first()
            named = {"groupId" if task == "all" else "taskId": ids[task]} if task else {}
            return mcp_call("claude-code", "deputize", tool, named | arguments)

        return step

    def is_done(key):
        return sandbox.json("tasks", "show", ids[key])["status"] == "completed"

    def let_it_go_on():
        go = waiting_command(sandbox.home.worktrees_dir)
        if is_killed:
            until(lambda: is_done("b"), "the other worker", 120)
            sandbox.kill_service()
            sandbox.start()
        go.touch()

    where = {"workingDirectory": str(sandbox.project), "isolation": "worktree"}
    tasks = [
        {"key": "a", "targetAgent": "claude", "task": "JOB-A", "allowedPaths": ["a.js"], **where},
        {"key": "b", "targetAgent": "pi", "task": "JOB-B", "allowedPaths": ["b.js"], **where},
        {
            "key": "c",
            "targetAgent": "codex",
            "task": "JOB-C",
            "dependsOn": ["a", "b"],
            "verify": [TEST],
            **where,
        },
        {"targetAgent": "claude", "task": "JOB-R", "reviewOf": "c"},
    ]
    host = play(
        "HOST:",
        call("delegate_batch", tasks=tasks, timeoutMs=0),
        call("task_message", "a", lambda: waiting_command(sandbox.home.worktrees_dir), text=STEER),
        call("task_watch", "all", let_it_go_on, timeoutMs=300_000),
        *[call("task_message", "a", text="Go on."), call("task_watch", "all", timeoutMs=300_000)] * is_killed,
        call("task_message", "c", text="The review says: sum.js needs a comment."),
        call("task_watch", "c", timeoutMs=300_000),
        call("task_apply", "c", branch="sum", commit="Add the sum"),
        "Landed.",
    )
    total = "module.exports = require('./a.js') + require('./b.js');"
    reviewer = play("JOB-R", Claude().shell(TEST), "sum.js:1 needs a comment.")
    third = play(
        "JOB-C",
        Codex().write("sum.js", f"{total}\n"),
        "Summed.",
        Codex().shell("sed -i '1i // One and two.' sum.js"),
        "Commented.",
    )
    first = play(
        "JOB-A", Claude().shell(WAIT), Claude().shell("echo 'module.exports = 1;' > a.js"), "A gives one."
    )
    play("JOB-B", Pi().write("b.js", "module.exports = 2;\n"), "B gives two.")
    sandbox.start().cli("attach", "claude-code")

    assert "Landed." in real.run(*ONE_TURN["claude-code"], "HOST: go", timeout=550)

    replies = [shown_data(request) for request in host.requests[1:]]
    assert (replies[1]["delivery"], first.requests[-1].count(STEER)) == ("steered", 1)
    assert ("A gives one." in third.requests[0], "B gives two." in third.requests[0]) == (True, True)
    assert (total in reviewer.requests[0], "pass 1" in reviewer.requests[1]) == (True, True)
    assert replies[-4]["tasks"][3]["resultText"] == "sum.js:1 needs a comment."
    assert (replies[-1]["files"], contents(sandbox.project, without=sandbox.project / ".git")) == (
        ["a.js", "b.js", "sum.js"],
        before,
    )
    real.run("git", "switch", "-q", "sum")
    assert "pass 1" in real.run(*TEST.split())
    assert real.run("git", "show", "sum:sum.js").startswith("// One and two.")


@pytest.mark.parametrize("name", ["claude", "codex", "pi", "opencode"])
def test_a_message_is_heard_once_whether_the_service_dies_before_or_after_the_agent_reads_it(
    real, sandbox, name
):
    make_repository(real)
    agent, again = EVERY_WORKER[name], "node wait.test.js again"
    real.set_up(agent)
    played = real.model.play(
        "JOB",
        agent.shell(WAIT),
        lambda _: (go.unlink(), go.with_name("at").unlink(), agent.shell(again))[-1],
        *["Done."] * 2,
    )
    host = sandbox.start().bridge("--max-wait", "150")
    task_id = host.data(
        "delegate_request", targetAgent=name, task="JOB", workingDirectory=str(sandbox.project)
    )["taskId"]
    go = waiting_command(sandbox.project)
    assert host.data("task_message", taskId=task_id, text="READ-BEFORE")["delivery"] == "steered"
    go.touch()
    until(lambda: len(played.requests) == 2 and not go.exists())
    waiting_command(sandbox.project)
    assert host.data("task_message", taskId=task_id, text="STILL-UNREAD")["delivery"] == "steered"

    sandbox.kill_service()
    sandbox.start().cli("tasks", "message", task_id, "AFTERWARDS")

    assert host.finish(task_id)["resultText"] == "Done."
    assert [played.requests[-1].count(text) for text in ("READ-BEFORE", "STILL-UNREAD", "AFTERWARDS")] == [
        1,
        1,
        1,
    ]


def test_a_tasks_model_effort_and_image_reach_the_model_and_its_budget_stops_it(real, sandbox):
    Image.new("RGB", (8, 8), "red").save(picture := sandbox.user_home / "图.png")
    start = base64.b64encode(picture.read_bytes()[:30]).decode()
    real.model.cached_tokens = 60_000
    played = real.model.play("JOB", *[Claude().shell("sleep 2")] * 4, "Done.")
    host = sandbox.start().bridge("--max-wait", "150")
    chosen = {"model": "sonnet", "effort": "low", "images": [str(picture)], "budget": {"usd": 0.003}}
    task_id = host.data(
        "delegate_request", targetAgent="claude", task="JOB", workingDirectory=str(sandbox.project), **chosen
    )["taskId"]
    picture.unlink()

    assert (host.finish(task_id)["blockedReason"], len(played.requests) <= 2) == ("over_budget", True)
    played.steps[:] = ["Done."]
    host.data("task_message", taskId=task_id, text="Go on.", budget={"usd": 50})

    assert host.finish(task_id)["resultText"] == "Done."
    last = json.loads(played.requests[-1])
    assert ("sonnet" in last["model"], last["output_config"]["effort"], played.requests[-1].count(start)) == (
        True,
        "low",
        1,
    )


@pytest.mark.parametrize("name", ["pi", "opencode"])
def test_a_model_that_the_agent_does_not_have_is_refused_at_once(real, sandbox, name):
    said = sandbox.start().cli("run", "--agent", name, "--model", "gpt-quince", "JOB", expect=1).stderr

    assert ("has no model 'gpt-quince'" in said, sandbox.json("tasks", "list")) == (True, [])


def test_a_task_goes_on_in_its_conversation_when_the_limit_resets(real, sandbox):
    def limit(_):
        resets.append(int(time.time()) + 8)
        real.model.reply_headers = {
            f"x-codex-primary-{name}": value
            for name, value in {"used-percent": 100, "window-minutes": 300, "reset-at": resets[0]}.items()
        }
        return Failure(429, {"type": "usage_limit_reached", "resets_at": resets[0]})

    resets = []
    played = real.model.play(
        "JOB", Codex().shell("echo FIRST-HALF"), limit, lambda _: f"{time.time() >= resets[0]}"
    )

    said = sandbox.start().cli("run", "--agent", "codex", "--wait-for-limit", "JOB")

    assert (said.stdout, "is rate-limited, so it goes on at" in said.stderr) == ("True\n", True)
    assert "FIRST-HALF" in played.requests[-1]


def test_a_conversation_goes_on_by_hand_in_its_worktree_and_edits_there_make_its_checks_stale(real, sandbox):
    make_repository(real)
    played = real.model.play(
        "JOB", Pi().write("sum.js", "module.exports = 3;\n"), "Summed.", Pi().write("hand.txt"), "By hand."
    )
    sandbox.start().cli("run", "--agent", "pi", "--worktree", "--verify", TEST, "JOB")
    (task_id,) = (task["taskId"] for task in sandbox.json("tasks", "list"))

    line = sandbox.cli("tasks", "open", task_id, "--print").stdout.strip()

    assert "By hand." in real.run("sh", "-c", f"{line} -p 'Add a file.'")
    task = sandbox.json("tasks", "show", task_id)
    assert ("Summed." in played.requests[-1], task["changedFiles"], task["checks"][0]["stale"]) == (
        True,
        ["hand.txt", "sum.js"],
        True,
    )

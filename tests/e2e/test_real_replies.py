"""Replies are judged by what reaches a real host's model, which is `structuredContent` alone."""

import sys
from pathlib import Path

import pytest

from tests.support.files import read
from tests.support.real import ONE_TURN, mcp_call
from tests.support.repository import CHECK, make_dirty_repository
from tests.support.sandbox import script
from tests.support.shown import ALLOW_OUR_TOOLS, shown_data, shown_text

pytestmark = pytest.mark.real

INSTALL = "npm install left-pad"


class Coordinator:
    """A real host with Deputize attached, whose model makes the calls that a test gives it."""

    def __init__(self, real, host):
        self.real, self.host, self.project = real, host, str(real.sandbox.project)

    def call(self, tool, **arguments):
        """An argument that is a function is given the data of the reply before."""

        def step(request):
            given = {
                name: each(shown_data(request)) if callable(each) else each
                for name, each in arguments.items()
            }
            return mcp_call(self.host, "deputize", tool, given)

        return step

    def entry(self, *steps, **more):
        where = {"workingDirectory": self.project, "parallel": True}
        return {"targetAgent": "standin", "task": script(*steps), **where, **more}

    def plan(self, *steps, **more):
        usual = {
            "subagentType": "implementer",
            "description": "A job",
            "agent": "standin",
            "cwd": self.project,
        }
        return self.call("delegate_task", **usual, prompt=script(*steps), **more)

    def turn(self, *calls):
        """Return the model's request after each call."""
        played = self.real.model.play("HOST:", *calls, "Done.")
        self.real.run(*ONE_TURN[self.host], *(ALLOW_OUR_TOOLS if self.host == "codex" else ()), "HOST: go")
        return played.requests[1:]


def its_id(reply):
    return reply.get("task", reply)["taskId"]


@pytest.fixture(params=["claude-code", "codex"])
def host(request, real, sandbox):
    sandbox.env["PATH"] += f":{Path(sys.executable).parent}"
    make_dirty_repository(sandbox)
    sandbox.start().cli("attach", request.param)
    return Coordinator(real, request.param)


def test_a_batch_shows_the_failed_check_the_review_and_the_awaited_command(host):
    lying = host.entry(["edit", "b.txt"], ["say", "All tests pass."], verify=[CHECK])

    contested, waiting = map(
        shown_data,
        host.turn(
            host.call("delegate_batch", tasks=[lying]),
            host.call("delegate_batch", tasks=[host.entry(["command", INSTALL])]),
        ),
    )

    (entry,) = contested["tasks"]
    assert [(check["status"], check["output"].strip()) for check in entry["checks"]] == [
        ("failed", "saw one")
    ]
    assert entry["reviewPending"]["reason"] == f"A check failed: {CHECK}."
    assert "coordinator_review_contested_result" in contested["next"]
    approval = waiting["tasks"][0]["openApproval"]
    assert (approval["command"], "install" in approval["reason"]) == (INSTALL, True)
    assert "task_approve" in waiting["next"]


def test_a_long_task_is_told_briefly_with_its_warnings_its_next_step_and_the_files_of_its_apply(host):
    steps = [["tool", f"Read src/module_{n}.py"] for n in range(33)]
    steps += [["edit", "b.txt"], ["edit", "c.txt"], ["say", "I added both files, and read the rest. " * 8]]
    compiled = [["edit", f"src/__pycache__/module_{n}.cpython-311.pyc"] for n in range(60)]

    accepted, watched, applied, planned = host.turn(
        host.call("delegate_request", **host.entry(*steps, isolation="worktree")),
        host.call("task_watch", taskId=its_id),
        host.call("task_apply", taskId=its_id),
        host.plan(["edit", "src/a.py"], *compiled, ["say", "Done."]),
    )

    assert "task_watch" in shown_data(accepted)["next"]
    assert len(shown_text(watched)) < 2200
    assert "task_apply" in shown_data(watched)["next"]
    assert "the worker's word" in shown_text(watched)
    assert shown_data(applied)["files"] == ["b.txt", "c.txt"]
    assert "uncommitted" in shown_data(applied)["next"]
    assert len(shown_text(planned)) < 1500
    assert shown_data(planned)["omitted"]["artifactFiles"]["mostlyIn"] == {"src/__pycache__": 57}


def test_answering_as_our_skill_advises_keeps_the_scope(host, sandbox):
    asked, answered = map(
        shown_data,
        host.turn(
            host.plan(["say", "DEPUTIZE_QUESTION: Which?"], allowedPaths=["src"]),
            host.plan(["edit", "a.txt"], ["edit", "src/in.txt"], taskId=its_id),
        ),
    )

    assert asked["openQuestion"]["question"] == "Which?"
    assert (answered["changedFiles"], answered["refused"][0]["command"]) == (["src/in.txt"], "Edit a.txt")
    assert read(sandbox.project / "a.txt").startswith("one")


def test_an_error_arrives_with_its_remedy_and_a_cancelled_task_is_called_so(host, sandbox):
    task_id = sandbox.delegate(owner := sandbox.bridge(), ["wait_for", "never"])
    owner.close()

    refused, _, history = host.turn(
        host.call("coordinator_answer_question", taskId=task_id, answer="Go on."),
        host.call("task_cancel", taskId=task_id),
        host.call("delegate_history", cwd=host.project),
    )

    assert "it is running. Nothing was sent to it. Watch it" in shown_text(refused)
    assert [task["status"] for task in shown_data(history)["tasks"]] == ["cancelled"]

"""Commands that a real worker leaves running, while the user goes on editing."""

import time

import pytest

from tests.support.dialects import Claude, Codex
from tests.support.files import read, write
from tests.support.scripted_model import Use

pytestmark = pytest.mark.real

IN_THE_BACKGROUND = {
    "claude": lambda command: Use("Bash", {"command": command, "run_in_background": True}),
    "codex": lambda command: Codex().shell(command, yield_time_ms=2500),
}
FOREVER = "setInterval(() => {}, 1000)"


@pytest.mark.parametrize("name", IN_THE_BACKGROUND)
def test_a_server_claims_none_of_the_users_saves_and_an_unfinished_test_is_listed(real, sandbox, name):
    project, start = sandbox.project, IN_THE_BACKGROUND[name]
    write(project / "serve.js", FOREVER)
    write(project / "Makefile", "test:\n\t@node serve.js\n")
    write(project / "mine.txt", "before\n")

    def save(_):
        write(project / "mine.txt", "saved\n")
        write(project / "notes.txt", "new\n")
        time.sleep(0.1)
        return {"claude": Claude, "codex": Codex}[name]().write(project / "its.txt")

    real.model.play("JOB", start("node serve.js"), save, start("make test"), "The tests are running.")
    host = sandbox.start().bridge("--max-wait", "150")

    task_id = sandbox.delegate(host, agent=name, task="JOB")
    task = host.finish(task_id)

    assert (task["changedFiles"], task["unattributedFiles"]) == (["its.txt"], ["mine.txt", "notes.txt"])
    assert [(test["command"], test["status"]) for test in task["tests"]] == [("make test", "unknown")]
    host.data("task_undo", taskId=task_id)
    assert (read(project / "mine.txt"), read(project / "notes.txt")) == ("saved\n", "new\n")
    assert not (project / "its.txt").exists()

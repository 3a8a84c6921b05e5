"""A task that has been built on can still be resumed, cancelled or undone."""

import pytest

from tests.support.files import read
from tests.support.repository import make_dirty_repository
from tests.support.sandbox import script


@pytest.fixture
def host(service):
    make_dirty_repository(service)
    return service.bridge()


def completed(service, host, *steps, **options):
    task_id = service.delegate(host, *steps, isolation="worktree", **options)
    assert host.finish(task_id)["status"] == "completed"
    return task_id


@pytest.mark.parametrize("state", ["cancelled", "running"])
def test_half_done_work_of_an_earlier_task_is_not_taken_up(service, host, state):
    first = completed(service, host, ["write", ["b.txt", "whole"]])
    second = completed(service, host, ["edit", "c.txt"], dependsOn=[first])
    host.data("task_message", taskId=first, text=script(["write", ["b.txt", "half"]], ["wait_for", "never"]))
    host.progress_of(first, "Waiting")

    if state == "cancelled":
        host.data("task_cancel", taskId=first)
        host.data("task_message", taskId=(last := second), text=script(["tell_prompt", 0]))
        assert first not in host.finish(last)["resultText"]
    else:
        last = completed(service, host, ["edit", "d.txt"], dependsOn=[second])
    host.data("task_apply", taskId=last)

    assert read(service.project / "b.txt") == "whole"


@pytest.mark.parametrize("landing", ["discarded", "undone"])
def test_work_on_top_of_what_the_user_has_taken_out_needs_force(service, host, landing):
    first = completed(service, host, ["edit", "b.txt"])
    if landing == "undone":
        host.data("task_apply", taskId=first)
    second = completed(service, host, ["edit", "c.txt"], dependsOn=[first])
    host.data("task_undo", taskId=first)

    assert f"task {first}, whose work was {landing}" in host.error("task_apply", taskId=second)

    host.data("task_apply", taskId=first)
    assert host.data("task_apply", taskId=second)["files"] == ["c.txt"]


def test_discarded_work_that_lands_by_force_is_applied_until_that_is_undone(service, host):
    first = completed(service, host, ["edit", "b.txt"])
    second = completed(service, host, ["edit", "c.txt"], dependsOn=[first])
    host.data("task_undo", taskId=first)

    assert host.data("task_apply", taskId=second, force=True)["files"] == ["b.txt", "c.txt"]

    assert host.finish(first)["landing"] == "applied"
    assert f"landed as part of task {second}" in host.error("task_undo", taskId=first)
    host.data("task_undo", taskId=second)
    assert host.finish(first)["landing"] == "discarded"

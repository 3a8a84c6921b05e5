"""What the service tells the window of a task's work."""

import asyncio

import pytest

from deputize.api.client import connect
from deputize.api.reading import Place, ReadingClient
from deputize.tasks.queries import TaskQuery
from tests.support.repository import make_dirty_repository
from tests.support.waiting import until


def ask(sandbox, question):
    async def asking():
        async with connect(sandbox.home) as client:
            return await question(client)

    return asyncio.run(asking())


def conversation(sandbox, task_id, **place):
    return ask(sandbox, lambda client: ReadingClient(client).conversation(task_id, Place(**place)))


def test_a_transcript_is_read_from_its_end_in_pages_that_meet(sandbox):
    host = sandbox.start().bridge()
    host.finish(task_id := sandbox.delegate(host, *(["tool", f"Step {n}"] for n in range(210))))

    last = conversation(sandbox, task_id)
    first = conversation(sandbox, task_id, before_seq=last.items[0].seq)

    assert (last.has_more, first.has_more, last.items[-1].kind) == (True, False, "result")
    assert [item.seq for item in first.items + last.items] == list(range(1, last.items[-1].seq + 1))
    assert conversation(sandbox, task_id, after_seq=last.items[-2].seq).items == last.items[-1:]


def test_only_what_a_rule_would_allow_is_offered_as_one(sandbox):
    host = sandbox.start().bridge()
    for step, rule in (
        (["command", "git status && npm install x"], "npm install x"),
        (["command", "npm install x && curl example.com"], None),
        (["edit", "package-lock.json"], None),
    ):
        task_id = sandbox.delegate(host, step, parallel=True)
        until(lambda: conversation(sandbox, task_id).task.open_approval, "the approval")  # noqa: B023
        found = conversation(sandbox, task_id)
        assert found.allowing_rule == rule
        assert found.approval_ends_at > found.task.updated_at


@pytest.fixture
def finished(sandbox):
    make_dirty_repository(sandbox)
    host = sandbox.start().bridge()
    padding = ["tool", "x" * 400]
    steps = ["edit", "b.txt"], padding, ["tool", "walrus"], ["repeat", ["Zq", 2]]
    host.finish(changed := sandbox.delegate(host, *steps, isolation="worktree"))
    host.finish(sandbox.delegate(host, ["say", "Nothing to do."], isolation="worktree"))
    return changed


def test_search_covers_briefs_results_and_file_names_and_only_real_work_awaits_an_apply(sandbox, finished):
    for text in ("WALRUS", "zqzq", '["b.txt"]'):
        page = ask(sandbox, lambda client: client.tasks(TaskQuery(text=text)))  # noqa: B023
        assert [task.task_id for task in page.tasks] == [finished], text

    waiting = ask(sandbox, lambda client: ReadingClient(client).unapplied())
    assert [task.task_id for task in waiting.tasks] == [finished]

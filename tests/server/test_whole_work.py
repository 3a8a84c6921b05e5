"""Steering, budgets, dependencies, reviews and landing, as a host and a person use them."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.support.files import contents, read, write
from tests.support.repository import CHECK, make_dirty_repository
from tests.support.sandbox import script, standin
from tests.support.waiting import until

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def host(service):
    make_dirty_repository(service)
    return service.bridge(env={"PATH": str(Path(sys.executable).parent)})


def entry(user, *steps, **more):
    where = {"workingDirectory": str(user.project), "isolation": "worktree"}
    return {"targetAgent": "standin", "task": script(*steps), **where, **more}


def git(user, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=user.project, env=user.env, encoding="utf-8")


def test_a_batch_chains_work_has_it_reviewed_and_lands_it_with_one_apply(service, host):
    before = contents(service.project)
    tasks = [
        {"targetAgent": "standin", "task": script(["tell_prompt", 0]), "reviewOf": "c", "verify": [CHECK]},
        entry(service, ["edit", "c.txt"], ["tell_prompt", 0], key="c", dependsOn=["a", "b"], verify=[CHECK]),
        entry(
            service, ["write", ["a.txt", "good\n"]], ["say", "A is done."], key="a", allowedPaths=["a.txt"]
        ),
        entry(service, ["edit", "b.txt"], ["edit", "a.txt"], key="b", allowedPaths=["b.txt"]),
    ]

    batch = host.data("delegate_batch", tasks=tasks)

    review, c, a, b = batch["tasks"]
    assert [task["status"] for task in batch["tasks"]] == ["completed"] * 4
    assert ("A is done." in c["resultText"], b["refused"][0]["command"]) == (True, "Edit a.txt")
    assert (c["changedFiles"], c["checks"][0]["status"]) == (["a.txt", "b.txt", "c.txt"], "passed")
    assert ("+good" in review["resultText"], review["checks"][0]["status"]) == (True, "passed")
    assert not {"changedFiles", "landing", "worktree"} & review.keys()
    assert batch["usage"]["inputTokens"] == sum(task["usage"]["inputTokens"] for task in batch["tasks"])
    assert (contents(service.project), f"task_apply for {c['taskId']}" in batch["next"]) == (before, True)

    sent = host.data("task_message", taskId=c["taskId"], text=script(["write", ["c.txt", "mended"]]))
    assert (sent["delivery"], host.finish(c["taskId"])["status"]) == ("resumed", "completed")
    assert host.data("task_apply", taskId=c["taskId"])["files"] == ["a.txt", "b.txt", "c.txt"]
    assert read(service.project / "c.txt") == "mended"
    assert host.data("task_get", taskId=a["taskId"])["task"]["landing"] == "applied"
    host.data("task_undo", taskId=c["taskId"])
    assert (contents(service.project), service.json("tasks", "show", b["taskId"])["landing"]) == (
        before,
        "unapplied",
    )


def test_bad_graphs_are_refused_entry_by_entry(service, host):
    tasks = [
        entry(service, key="x", dependsOn=["y"]),
        entry(service, key="y", dependsOn=["x"]),
        entry(service, dependsOn=["y"]),
        entry(service, dependsOn=["nobody"]),
        entry(service, key="fine"),
        entry(service, dependsOn=["fine"], isolation="none"),
    ]

    errors = [task.get("error", "") for task in host.data("delegate_batch", tasks=tasks)["tasks"]]

    wanted = ["cycle", "cycle", "'y', which was not started", "no task 'nobody'", "", "works in place cannot"]
    assert [
        words in error and bool(words) == bool(error) for words, error in zip(wanted, errors, strict=True)
    ] == [True] * 6


def test_a_failed_dependency_blocks_those_after_it_until_it_is_resumed(service, host):
    first = service.delegate(host, ["wait_for", "go"], ["error", "no"])
    second = service.delegate(host, ["say", "second"], dependsOn=[first], parallel=True)
    third = service.delegate(host, ["say", "third"], dependsOn=[second], parallel=True)
    assert host.data("task_get", taskId=third)["task"]["waitingFor"] == "dependencies"

    write(service.project / "go", "")
    assert [host.finish(each)["blockedReason"] for each in (second, third)] == ["dependency_failed"] * 2
    host.data("task_message", taskId=first, text="Try again.")

    assert host.finish(third)["resultText"] == "third"


def test_a_message_to_an_agent_that_cannot_be_steered_is_its_next_run_even_after_a_crash(sandbox):
    host = sandbox.start().bridge()
    task_id = sandbox.delegate(host, ["wait_for", "never"])
    host.progress_of(task_id, "Waiting")
    assert host.data("task_message", taskId=task_id, text="FIRST")["delivery"] == "queued"

    sandbox.kill_service()
    sandbox.start()
    assert host.finish(task_id)["waitingMessages"] == ["FIRST"]
    sandbox.cli("tasks", "message", task_id, "SECOND")

    task = host.finish(task_id)
    assert task["resultText"] == "Heard: FIRST\n\nAn answer or instruction that came since: SECOND"
    assert "waitingMessages" not in task
    items = sandbox.json("tasks", "log", task_id)
    assert [item["text"] for item in items if item["kind"] == "answer"] == ["FIRST", "SECOND"]


@pytest.mark.parametrize("fate", ["saved", "lost"])
@pytest.mark.parametrize("delivery", ["queued", "resumed"])
def test_a_message_that_a_crash_leaves_unconfirmed_is_sent_again_only_if_it_was_lost(sandbox, delivery, fate):
    host = sandbox.start().bridge()
    task_id = sandbox.delegate(host, ["wait_for", "go"])
    host.progress_of(task_id, "Waiting")
    hold = write(sandbox.project / "hold", fate)
    if delivery == "resumed":
        write(sandbox.project / "go", "")
        host.finish(task_id)
    assert host.data("task_message", taskId=task_id, text="Again.")["delivery"] == delivery
    write(sandbox.project / "go", "")
    until(lambda: not hold.exists())

    sandbox.kill_service()
    sandbox.start().cli("tasks", "message", task_id, "Again.")

    task = host.finish(task_id)
    assert (task["resultText"].count("Again."), "waitingMessages" in task) == (1 + (fate == "lost"), False)


@pytest.mark.parametrize("fate", ["saved", "lost"])
def test_after_a_crash_an_agent_that_cannot_replay_its_conversation_has_each_message_once(sandbox, fate):
    def conversations():
        records = (sandbox.user_home / ".cache" / "standin-sessions").glob("*.record")
        return [read(each) for each in sorted(records, key=lambda each: each.stat().st_mtime)]

    sandbox.configure(agents={"mine": standin("--only-resumes")})
    host = sandbox.start().bridge()
    task_id = sandbox.delegate(host, ["wait_for", "go"], agent="mine")
    host.progress_of(task_id, "Waiting")
    host.data("task_message", taskId=task_id, text="First.")
    write(sandbox.project / "go", "")
    host.finish(task_id)
    assert [each.count("First.") for each in conversations()] == [1]
    hold = write(sandbox.project / "hold", fate)
    host.data("task_message", taskId=task_id, text="Second.")
    until(lambda: not hold.exists())

    sandbox.kill_service()
    sandbox.start().cli("tasks", "message", task_id, "Third.")

    assert host.finish(task_id)["status"] == "completed"
    assert re.findall(r"wait_for|First|Second|Third", conversations()[-1]) == [
        "wait_for",
        "First",
        "Second",
        "Third",
    ]


def test_a_graph_goes_on_after_a_crash_with_its_coordinators_virtualenv(sandbox):
    host = sandbox.start().bridge(env={"VIRTUAL_ENV": "/the/projects"})
    first = sandbox.delegate(host, ["wait_for", "never"])
    second = sandbox.delegate(host, ["tell_environment", "VIRTUAL_ENV"], dependsOn=[first], parallel=True)
    host.progress_of(first, "Waiting")

    sandbox.kill_service()
    sandbox.start().cli("tasks", "message", first, "Go on.")

    assert host.finish(second)["resultText"] == "/the/projects"


def test_a_task_does_not_end_before_its_worker_has_had_a_message(service, host):
    task_id = service.delegate(host, ["wait_for", "go"], ["say", "Done."])
    host.progress_of(task_id, "Waiting")
    host.data("task_message", taskId=task_id, text="One more thing.")

    write(service.project / "go", "")

    assert host.finish(task_id)["resultText"] == "Heard: One more thing."


def test_a_budget_counts_every_run_and_only_a_larger_one_goes_on(service, host):
    task_id = service.delegate(host, budget={"tokens": 20})
    assert host.finish(task_id)["status"] == "completed"
    host.data("task_message", taskId=task_id, text="More.")

    task = host.finish(task_id)

    assert (task["blockedReason"], task["lastProgressSummary"]) == (
        "over_budget",
        "It has used 30 tokens, and its budget is 20.",
    )
    assert "Give it a larger one" in host.error("task_message", taskId=task_id, text="More.")
    service.cli("tasks", "message", task_id, "More.", "--max-tokens", "100")
    assert (host.finish(task_id)["status"], host.finish(task_id)["budget"]) == ("completed", {"tokens": 100})


def test_a_default_budget_holds_in_the_units_that_the_agent_tells(service, host):
    service.configure(budget={"usd": 1, "minutes": 0.01})

    task = host.finish(service.delegate(host, ["wait_for", "never"]))

    assert (task["blockedReason"], task["budget"]) == ("over_budget", {"minutes": 0.01})


@pytest.mark.parametrize(
    ("option", "why"),
    [
        ({"budget": {"usd": 1}}, "does not tell what it costs"),
        ({"budget": {"dollars": 1}}, "budget.dollars is not a known name"),
        ({"budget": {"tokens": 0}}, "greater than 0"),
        ({"effort": "high"}, "cannot set"),
        ({"model": "--help"}, "model is wrong"),
        ({"images": ["gone.png"]}, "cannot be read"),
        ({"images": ["a.txt"]}, "not an image"),
        ({"allowedPaths": ["../x"]}, "is outside"),
        ({"reviewOf": "nobody"}, "no task 'nobody'"),
    ],
)
def test_an_option_that_cannot_hold_is_refused_at_once(service, host, option, why):
    assert why in host.error("delegate_request", **entry(service, **option))
    assert host.data("task_list")["tasks"] == []


def test_a_remembered_command_is_not_asked_about_again_in_that_task_alone(service, host):
    fetch = ["command", "curl https://example.com"]
    task_id = service.delegate(host, fetch, fetch, ["command", "curl https://example.org"])
    host.finish(task_id)

    host.data("task_approve", taskId=task_id, remember=True)
    assert host.finish(task_id)["openApproval"]["command"] == "curl https://example.org"
    host.data("task_approve", taskId=task_id)
    host.finish(task_id)
    host.data("task_message", taskId=task_id, text=script(fetch))

    assert host.finish(task_id)["status"] == "completed"
    assert host.finish(service.delegate(host, fetch))["status"] == "needs_confirmation"


def test_a_rate_limit_is_waited_out_and_the_task_says_so(service, host):
    task_id = service.delegate(host, ["error", "429 Too Many Requests"], onRateLimit="wait")

    task = until(lambda: (task := host.data("task_get", taskId=task_id)["task"]).get("waitingFor") and task)

    assert (task["status"], task["waitingFor"], task["resumesAt"] > task["updatedAt"]) == (
        "queued",
        "rate_limit",
        True,
    )


def test_the_command_line_builds_on_a_task_and_lands_a_branch(service, host):
    git(service, "config", "user.name", "Dev")
    git(service, "config", "user.email", "dev@example.com")
    group = service.cli("group", "new").stdout.strip()
    usual = ["run", "--agent", "standin", "--worktree", "--group", group]
    first = service.cli(*usual, script(["edit", "b.txt"])).stdout.strip()
    second = service.cli(
        *usual, "--after", first, "--approve", "npm i *", script(["command", "npm i x"], ["edit", "c.txt"])
    ).stdout.strip()
    service.cli("tasks", "watch", second)
    files = partial(contents, service.project, without=service.project / ".git")
    before = files()

    said = service.cli("tasks", "apply", second, "--branch", "work", "--commit", "Add both").stdout

    assert (files(), "Committed to the new branch work" in said) == (before, True)
    assert (
        git(service, "show", "--format=%an: %s", "--name-only", "work") == "Dev: Add both\n\nb.txt\nc.txt\n"
    )
    assert service.json("tasks", "show", first)["branch"] == "work"
    assert "In all: 24 tokens in, 6 out" in service.cli("group", "show", group).stdout
    service.cli("tasks", "apply", second, "--path", "c.txt")
    assert files().keys() - before.keys() == {service.project / "c.txt"}


def test_a_card_takes_the_same_options(service, host):
    service.cli("workspace", "add", "shop", service.project)
    (picture := service.project / "shot.png").write_bytes(PNG)
    card = {"workspaceId": "shop", "agentType": "standin", "title": script(["write", ["a.txt", "good"]])}
    task_id = host.data("task_create", **card, isolation="worktree", images=["shot.png"])["taskId"]
    picture.unlink()
    host.data("task_update", taskId=task_id, verify=[CHECK], budget={"tokens": 99}, images=[])
    assert "cycle" in host.error("task_update", taskId=task_id, dependsOn=[task_id])

    host.data("task_execute", taskId=task_id)

    task = host.finish(task_id)
    assert (task["landing"], task["checks"][0]["status"], task["budget"]) == (
        "unapplied",
        "passed",
        {"tokens": 99},
    )
    assert "unapplied work" in host.error("task_delete", taskId=task_id)

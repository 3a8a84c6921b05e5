"""Whose work is undone, and which work may land, with a worker whose commands really run."""

import sys
from pathlib import Path

import pytest

from tests.checkout.project import posix_only, state
from tests.support.files import read, write
from tests.support.repository import CHECK, LINES, make_dirty_repository
from tests.support.sandbox import script
from tests.support.waiting import until

pytestmark = posix_only
IMAGE = bytes(range(256)) * 12_000
GOOD = ["write", ["a.txt", "good\n"]]


@pytest.fixture
def host(service):
    make_dirty_repository(service)
    return service.bridge(env={"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"})


def isolated(user, host, *steps, **arguments):
    return host.finish(user.delegate(host, *steps, isolation="worktree", **arguments))


def test_what_the_user_saves_during_the_workers_tests_or_after_its_mkdir_stays(service, host):
    project, go = service.project, service.project.parent / "go"
    service.configure(sandbox={"mode": "off"})  # Its tests signal through a file outside the project.
    write(project / "src/old.py", "old")
    write(project / "Makefile", "test:\n\t@touch ../started; while [ ! -e ../go ]; do sleep 0.02; done\n")
    task_id = service.delegate(host, ["edit", "b.txt"], ["shell", "mkdir -p src && make test"])
    until((project.parent / "started").exists, "its tests to start")
    mine = {
        ".env": b"KEY=1",
        "a.txt": b"mine",
        "image.png": IMAGE,
        "local.note": b"n",
        "src/new.py": b"",
        "src/old.py": b"new",
    }
    for name, content in mine.items():
        (project / name).write_bytes(content)
    go.touch()
    assert host.finish(task_id)["changedFiles"] == ["b.txt"]

    undone = host.data("task_undo", taskId=task_id)

    assert (undone["files"], undone["leftAlone"]) == (["b.txt"], list(mine))
    assert {name: (project / name).read_bytes() for name in mine} == mine


def test_what_a_worker_removes_or_moves_by_name_comes_back_and_the_undo_can_be_reversed(service, host):
    project = service.project
    write(project / ".gitignore", "local.*\nout/\n")
    for name in ("data.csv", "local.sqlite", "out/model.bin", *(f"out/{n}.log" for n in range(600))):
        write(project / name, name * (400_000 if "log" not in name else 1))
    start = state(project)
    commands = ("rm data.csv local.sqlite", "mkdir models", "mv out/model.bin models/", "rm out/*.log")
    task_id = host.finish(service.delegate(host, *(["shell", each] for each in commands)))["taskId"]
    end = state(project)
    assert len(start) - len(end) == 601

    assert host.data("task_undo", taskId=task_id)["undone"]
    assert state(project) == start
    assert "data.csv" in service.cli("tasks", "apply", task_id).stdout
    assert state(project) | {"out": None} == end | {"out": None}


def test_a_line_that_the_user_adds_while_the_service_is_down_stays(sandbox):
    make_dirty_repository(sandbox)
    host = sandbox.start().bridge()
    task_id = sandbox.delegate(host, ["write", ["a.txt", LINES + "worker\n"]], ["wait_for", "never"])
    host.progress_of(task_id, "Waiting")
    sandbox.kill_service()
    write(sandbox.project / "a.txt", LINES + "worker\nuser\n")
    sandbox.start()

    assert "The service ended while this ran" in host.finish(task_id)["trackingGaps"][0]
    assert host.data("task_undo", taskId=task_id)["leftAlone"] == ["a.txt"]
    assert read(sandbox.project / "a.txt") == LINES + "user\n"


def test_a_reviewer_has_no_work_to_undo(service, host):
    task_id = service.delegate(host, ["command", "npm test"], ["wait_for", "go"], role="reviewer")
    host.progress_of(task_id, "Waiting")
    write(service.project / "a.txt", "mine")
    write(service.project / "go", "")
    assert host.finish(task_id)["changedFiles"] == []

    assert "nothing to undo" in host.error("task_undo", taskId=task_id)
    assert read(service.project / "a.txt") == "mine"


def test_an_entry_that_deletes_the_failing_test_wins_no_race(service, host):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_{}(self):\n        assert {}\n"
    write(service.project / "test_a.py", case.format("a", "'good' in open('a.txt').read()"))
    write(service.project / "test_b.py", case.format("b", "1"))
    go = service.project.parent / "go"
    common = {
        "targetAgent": "standin",
        "workingDirectory": str(service.project),
        "verify": ["python -m unittest"],
    }
    jobs = script(["shell", "rm test_a.py"]), script(["wait_for", str(go)], GOOD)
    batch = host.data(
        "delegate_batch", tasks=[common | {"task": job} for job in jobs], pick="first_verified", timeoutMs=0
    )

    cheat = host.finish(batch["tasks"][0]["taskId"])
    go.touch()

    assert (cheat["checks"][0]["status"], cheat["reviewPending"]["reason"]) == (
        "passed",
        "It deleted or emptied tests: test_a.py.",
    )
    assert [task["race"] for task in host.data("task_watch", groupId=batch["groupId"])["tasks"]] == [
        "lost",
        "won",
    ]


def test_an_edit_after_the_check_makes_it_stale_and_the_work_needs_force(service, host):
    task = isolated(service, host, GOOD, verify=[CHECK])
    task_id = task["taskId"]
    assert "stale" not in task["checks"][0]
    write(Path(task["worktree"], "a.txt"), "broken\n")

    assert host.data("task_get", taskId=task_id)["task"]["checks"][0]["stale"]
    assert "checks are stale" in host.error("task_apply", taskId=task_id)
    host.data("task_undo", taskId=task_id)
    assert "checks are stale" in service.cli("tasks", "apply", task_id, expect=1).stderr
    assert read(service.project / "a.txt") == LINES
    assert "stale" in service.cli("tasks", "apply", task_id, "--force").stderr
    assert read(service.project / "a.txt") == "broken\n"


def test_work_lands_on_a_tree_that_has_moved_on_and_the_reply_says_when_its_checks_ran(service, host):
    task_id = isolated(service, host, GOOD, verify=[CHECK])["taskId"]
    write(service.project / "later.txt", "")
    assert "the checks ran before this merge" in host.data("task_apply", taskId=task_id)["notes"][0]
    assert "No file was written" in host.data("task_apply", taskId=task_id)["notes"][0]


def test_in_place_a_check_that_a_later_one_has_broken_is_run_again(service, host):
    write(service.project / "break_test.py", "open('a.txt', 'w').write('broken')")
    task = host.finish(
        service.delegate(host, GOOD, ["later", [GOOD]], verify=[CHECK, "python break_test.py"])
    )
    assert task["reviewPending"]["reason"] == f"A check failed: {CHECK}."


@pytest.mark.parametrize(
    ("verify", "objection"), [([CHECK], "review discarded"), ([], "review discarded"), (None, "never ran")]
)
def test_discarded_or_unchecked_work_needs_force_even_after_its_worker_dies(service, host, verify, objection):
    steps = (
        ["write", ["a.txt", "broken\n"]],
        ["say", "DEPUTIZE_FLAG: unsure"] if verify is not None else ["die", ""],
    )
    task_id = isolated(service, host, *steps, verify=[CHECK] if verify is None else verify)["taskId"]
    if verify is not None:
        host.data("coordinator_review_contested_result", taskId=task_id, decision="discard")
        host.data("coordinator_answer_question", taskId=task_id, answer=script(["die", "gone"]))
    assert host.finish(task_id)["status"] == "failed"

    assert objection in host.error("task_apply", taskId=task_id)
    assert host.data("task_apply", taskId=task_id, force=True)["files"] == ["a.txt"]


def test_a_worktree_stays_while_another_task_has_work_for_it(service, host):
    first = isolated(service, host, ["edit", "b.txt"])
    second = isolated(service, host, ["edit", "c.txt"], workingDirectory=first["worktree"])
    host.data("task_apply", taskId=first["taskId"])

    assert host.data("task_apply", taskId=second["taskId"])["files"] == ["c.txt"]
    assert host.data("task_apply", taskId=first["taskId"])["files"] == ["c.txt"]
    assert not Path(first["worktree"]).exists()


def test_clean_takes_copies_that_hold_only_caches_and_never_unapplied_work(sandbox):
    make_dirty_repository(sandbox)
    write(sandbox.project / "node_modules/big/index.js", "x" * 2_000_000)
    host = sandbox.start().bridge()
    idle = isolated(sandbox, host, ["shell", "python3 -m py_compile check_test.py"])
    busy = isolated(sandbox, host, ["edit", "b.txt"])

    said = sandbox.cli("clean", "--dry-run").stdout
    assert ("Would free 2." in said, "holds unapplied work" in said, Path(idle["worktree"]).exists()) == (
        True,
        True,
        True,
    )
    assert idle["taskId"] in sandbox.cli("clean").stdout

    assert [Path(task["worktree"]).exists() for task in (idle, busy)] == [False, True]
    assert "nothing to free" in sandbox.cli("clean").stdout
    assert host.data("task_apply", taskId=busy["taskId"])["files"] == ["b.txt"]


def test_worktrees_that_wait_for_git_hold_up_no_other_workers_policy_check(sandbox):
    make_dirty_repository(sandbox)
    go, elsewhere = sandbox.user_home / "go", sandbox.user_home / "elsewhere"
    elsewhere.mkdir()
    wait = f'while [ ! -e "{go}" ]; do sleep 0.1; done'
    slow = f'#!/bin/sh\ncase "$*" in *--ignored*) {wait};; esac\nexec /usr/bin/git "$@"\n'
    write(sandbox.user_home / "bin/git", slow).chmod(0o755)
    sandbox.env["PATH"] = f"{sandbox.user_home / 'bin'}:{sandbox.env['PATH']}"
    sandbox.configure(max_parallel_tasks_per_agent=40)
    host = sandbox.start().bridge()
    waiting = [sandbox.delegate(host, agent="mock", isolation="worktree") for _ in range(33)]
    host.progress_of(waiting[-1], "Making")

    task = host.finish(
        sandbox.delegate(host, ["edit", "b.txt"], ["command", "ls"], workingDirectory=str(elsewhere))
    )

    assert task["changedFiles"] == ["b.txt"]
    assert host.data("task_get", taskId=waiting[0])["task"]["status"] == "running"
    go.touch()
    assert host.finish(waiting[-1])["status"] == "completed"


@pytest.mark.parametrize(
    "command", ["rm link", "mv link other", "ln -sf check_test.py link", "sed -i s/one/1/ link"]
)
def test_what_a_command_does_to_a_link_is_undone(service, host, command):
    (service.project / "link").symlink_to("a.txt")
    start, task_id = state(service.project), service.delegate(host, ["shell", command])
    assert "link" in host.finish(task_id)["changedFiles"]
    assert (host.data("task_undo", taskId=task_id)["undone"], state(service.project)) == (True, start)

"""Worktrees, checks, apply and undo, races and fallback, as a host and a person use them."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from deputize.storage.database import open_database
from deputize.tasks.service import TaskService
from tests.support.files import contents, read, write
from tests.support.repository import CHECK, LINES, make_dirty_repository
from tests.support.sandbox import script, standin
from tests.support.stdio_host import prose
from tests.support.waiting import is_gone


def with_python(user):
    return user.bridge(env={"PATH": str(Path(sys.executable).parent)})


@pytest.fixture
def host(service):
    make_dirty_repository(service)
    return with_python(service)


def isolated(user, host, *steps, **arguments):
    return host.finish(user.delegate(host, *steps, isolation="worktree", **arguments))


def test_a_worktree_leaves_the_users_tree_alone_until_it_is_applied_and_undone(service, host):
    before, file = contents(service.project), service.project / "a.txt"

    task = isolated(
        service, host, ["write", ["a.txt", LINES.replace("one", "ONE")]], ["write_unseen", "b.txt"]
    )

    task_id = task["taskId"]
    assert (task["status"], task["landing"], task["changedFiles"]) == (
        "completed",
        "unapplied",
        ["a.txt", "b.txt"],
    )
    assert (contents(service.project), read(Path(task["worktree"], "笔记.txt"))) == (before, "untracked\n")
    assert "-one\n+ONE\n" in host.data("task_diff", taskId=task_id, paths=["a.txt"])["diff"]
    assert host.data("task_diff", taskId=task_id, statOnly=True)["diff"] == "a.txt +1 -1\nb.txt +1 -0\n"

    write(file, LINES.replace("five", "FIVE"))
    applied = host.data("task_apply", taskId=task_id)
    assert (applied["applied"], applied["files"], applied["conflicts"]) == (True, ["a.txt", "b.txt"], [])
    assert read(file) == LINES.replace("one", "ONE").replace("five", "FIVE")
    assert not Path(task["worktree"]).exists()
    assert "+ONE" in service.cli("tasks", "diff", task_id).stdout

    assert host.data("task_undo", taskId=task_id)["undone"]
    assert (read(file), (service.project / "b.txt").exists()) == (LINES.replace("five", "FIVE"), False)


def test_a_conflict_names_its_files_changes_nothing_and_is_redone(service, host):
    redo = ["later", [["tell_prompt", None], ["write", ["a.txt", "both\n"]]]]
    task_id = isolated(service, host, ["write", ["a.txt", "worker\n"]], ["edit", "b.txt"], redo)["taskId"]
    write(service.project / "a.txt", "user\n")
    before = contents(service.project)

    result = host.call("task_apply", taskId=task_id)

    assert [each["path"] for each in result["structuredContent"]["conflicts"]] == ["a.txt"]
    assert (result["structuredContent"]["applied"], contents(service.project)) == (False, before)
    assert "task_message" in prose(result)
    assert "--redo" in service.cli("tasks", "apply", task_id, expect=1).stderr

    host.data("coordinator_answer_question", taskId=task_id, answer="Keep both.")
    assert "Resolve the conflicts in a.txt" in host.finish(task_id)["resultText"]
    assert host.data("task_apply", taskId=task_id)["applied"]
    assert (read(service.project / "a.txt"), read(service.project / "b.txt")) == ("both\n", "edited")


def test_the_command_line_isolates_checks_and_redoes(service, host):
    steps = script(["write", ["a.txt", "good\n"]], ["later", [["write", ["a.txt", "good too\n"]]]])
    path = {"PATH": str(Path(sys.executable).parent)}
    said = service.cli("run", "--agent=standin", "--worktree", "--verify", CHECK, steps, env=path).stderr
    task_id = said.split()[1]
    write(service.project / "a.txt", "user\n")

    service.cli("tasks", "apply", task_id, "--redo", env=path)

    assert read(service.project / "a.txt") == "good too\n"
    assert f"Checks Deputize ran\npassed: {CHECK}" in service.cli("tasks", "show", task_id).stdout


def test_undo_in_place_keeps_what_is_not_the_workers(service, host):
    task_id = service.delegate(host, ["write", ["a.txt", LINES + "six\n"]], ["write_unseen", "theirs.txt"])
    host.finish(task_id)
    write(service.project / "a.txt", "zero\n" + LINES + "six\n")
    assert "ran in place" in host.error("task_apply", taskId=task_id)

    assert host.data("task_undo", taskId=task_id)["leftAlone"] == ["theirs.txt"]
    assert (read(service.project / "a.txt"), (service.project / "theirs.txt").exists()) == (
        "zero\n" + LINES,
        True,
    )

    service.cli("tasks", "undo", task_id, "--all")
    assert not (service.project / "theirs.txt").exists()


def test_a_planned_task_keeps_its_scope_and_hands_off_from_its_worktree(service, host):
    steps = [["edit", "src/in.txt"], ["edit", "out.txt"], ["edit", str(service.project / "src" / "real.txt")]]
    result = service.plan(host, *steps, isolation="worktree", allowedPaths=["src"])
    task_id = result["taskId"]
    assert (result["changedFiles"], len(result["refused"])) == (["src/in.txt"], 2)

    handoff = f".delegate/sessions/{task_id}/handoff.md"
    result = service.plan(host, ["write", [handoff, "交接"]], taskId=task_id)

    assert (result["changedFiles"], read(service.project / result["handoffFile"])) == (["src/in.txt"], "交接")
    assert service.bridge().data("task_apply", taskId=task_id)["applied"]


def test_a_workspace_says_what_to_bring_and_how_to_set_up(service, host):
    write(service.project / "local.cfg", "mine")
    workspace = {"path": str(service.project), "bring": ["local.cfg"], "setup": "exit 3"}
    service.configure(workspaces={"w": workspace})
    task = isolated(service, host, ["edit", "b.txt"])
    assert "set-up command failed with exit code 3" in task["error"]

    service.configure(workspaces={"w": workspace | {"setup": "echo ready> generated.txt"}})
    service.cli("tasks", "answer", task["taskId"], "Again.")

    task = host.finish(task["taskId"])
    assert task["changedFiles"] == ["b.txt"]
    assert [read(Path(task["worktree"], name)).strip() for name in ("local.cfg", "generated.txt")] == [
        "mine",
        "ready",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"isolation": "worktree"}, "not in a git repository"),
        ({"verify": ["git push"]}, "verify: the policy refuses"),
        ({"verify": [" "]}, "verify"),
        ({"verify": ["npm test &"]}, "would hide a failure"),
        ({"fallbackAgents": ["nobody"]}, "no agent named"),
    ],
)
def test_what_cannot_work_is_refused_at_once(service, arguments, cause):
    host, usual = (
        service.bridge(),
        {"targetAgent": "mock", "task": "x", "workingDirectory": str(service.project)},
    )

    assert cause in host.error("delegate_request", **usual | arguments)
    assert host.data("task_list")["tasks"] == []


def test_a_failed_check_goes_back_to_the_worker_with_its_output(service, host):
    fix = ["later", [["tell_prompt", None], ["write", ["a.txt", "good\n"]]]]

    task = host.finish(service.delegate(host, ["write", ["a.txt", "bad\n"]], fix, verify=[CHECK]))

    assert (task["status"], task.get("reviewPending"), task["tests"]) == ("completed", None, [])
    assert f"$ {CHECK}\nsaw bad\n(exit code 1)" in task["resultText"]
    (check,) = task["checks"]
    assert (check["status"], check["exitCode"], check["output"]) == ("passed", 0, "saw good")


def test_a_check_that_fails_twice_contests_the_workers_claim(service, host):
    claim = ["later", [["say", "All tests pass. "], ["tell_turns", None]]]

    task = isolated(service, host, ["write", ["a.txt", "bad\n"]], claim, verify=[CHECK])

    assert task["resultText"] == "All tests pass. turn 2"
    assert task["reviewPending"]["reason"] == f"A check failed: {CHECK}."
    assert [(check["status"], check["exitCode"]) for check in task["checks"]] == [("failed", 1)]
    assert "contested" in host.error("task_apply", taskId=task["taskId"])


def test_a_check_is_under_the_policy_and_a_time_limit(service, host):
    task_id = service.delegate(host, ["say", "x"], verify=["curl http://example.invalid"])
    assert host.finish(task_id)["openApproval"]["command"] == "curl http://example.invalid"
    host.data("task_approve", taskId=task_id, approve=False)
    assert "not allowed to run" in host.finish(task_id)["reviewPending"]["reason"]

    service.configure(check_timeout_seconds=2)
    write(
        service.project / "check_test.py", "import os, time; print(os.getpid(), flush=True); time.sleep(300)"
    )
    (check,) = host.finish(service.delegate(host, ["say", "x"], verify=[CHECK], parallel=True))["checks"]
    assert (check["status"], "Stopped after 2 s" in check["output"]) == ("failed", True)
    assert is_gone(int(check["output"].split()[0]))


def test_a_race_keeps_the_first_whose_checks_pass_and_cancels_the_rest(service, host):
    service.configure({name: standin() for name in ("wrong", "slow", "right")})
    go = service.user_home / f"go-{service.project.parent.name}"
    job = script(["write", ["a.txt", "bad\n"]])
    jobs = {
        "wrong": job,
        "slow": script(["edit", "b.txt"], ["wait_for", "never"]),
        "right": script(["wait_for", str(go)], ["write", ["a.txt", "good\n"]]),
    }
    common = {"workingDirectory": str(service.project), "verify": [CHECK]}
    entries = [{"targetAgent": agent, "task": task, **common} for agent, task in jobs.items()]

    batch = host.data(
        "delegate_batch", tasks=[*entries, entries[0] | {"verify": []}], pick="first_verified", timeoutMs=0
    )

    wrong, slow, right = (entry["taskId"] for entry in batch["tasks"][:3])
    assert "verify is required" in batch["tasks"][3]["error"]
    assert host.finish(wrong)["reviewPending"]
    host.progress_of(slow, "Waiting")
    assert host.data("task_watch", groupId=batch["groupId"], timeoutMs=0)["status"] == "timeout"
    go.touch()
    news = host.call("task_watch", groupId=batch["groupId"])
    outcomes = [(task["status"], task["race"]) for task in news["structuredContent"]["tasks"]]
    assert outcomes == [("cancelled", "lost"), ("cancelled", "lost"), ("completed", "won")]
    assert f"task_apply with taskId={right}" in prose(news)

    assert host.data("task_apply", taskId=right)["applied"]
    assert (read(service.project / "a.txt"), (service.project / "b.txt").exists()) == ("good\n", False)
    assert (host.finish(slow)["landing"], host.finish(slow).get("worktree")) == ("discarded", None)
    assert "+edited" in host.data("task_diff", taskId=slow)["diff"]


def test_fallback_carries_on_with_the_work_so_far_and_says_who_did_what(service, host):
    agents = {
        "absent": {"command": "no-such-agent"},
        "out": standin("--signed-out"),
        "busy": standin("--busy"),
        "last": standin("--last"),
    }
    service.configure(agents)
    steps = [
        ["only_with", ["--busy", ["edit", "half.txt"], ["error", "429 Too Many Requests"]]],
        ["only_with", ["--last", ["edit", "rest.txt"], ["tell_prompt", None]]],
    ]

    task = isolated(service, host, *steps, agent="absent", fallbackAgents=["out", "busy", "last"])

    assert (task["status"], task["targetAgent"], task["changedFiles"]) == (
        "completed",
        "last",
        ["half.txt", "rest.txt"],
    )
    assert "The work so far is in place, in half.txt" in task["resultText"]
    assert [(each["agent"], each.get("gaveUp"), each["changedFiles"]) for each in task["attempts"]] == [
        ("absent", "missing", []),
        ("out", "signed_out", []),
        ("busy", "rate_limited", ["half.txt"]),
        ("last", None, ["rest.txt"]),
    ]


def test_an_ordinary_failure_is_no_reason_to_fall_back(service, host):
    task = host.finish(service.delegate(host, ["error", "It broke."], fallbackAgents=["mock"]))

    assert (task["status"], task["targetAgent"]) == ("failed", "standin")


def test_a_long_diff_comes_in_pages(service, host):
    text = "".join(f"line {number}\n" for number in range(3000))
    task_id, page, whole = (
        host.finish(service.delegate(host, ["write", ["big.txt", text]]))["taskId"],
        {"nextOffset": 0},
        [],
    )

    while "nextOffset" in page:
        page = host.data("task_diff", taskId=task_id, offset=page["nextOffset"])
        whole.append(page["diff"])

    assert len(whole) > 1
    assert "".join(whole).endswith("".join(f"+{line}" for line in text.splitlines(keepends=True)))


def test_work_outlasts_a_crash_and_tidying_takes_only_empty_worktrees(sandbox):
    make_dirty_repository(sandbox)
    host = sandbox.start().bridge()
    empty, kept, landed = (
        isolated(sandbox, host, step) for step in (["say", "x"], ["edit", "b"], ["edit", "c"])
    )
    host.data("task_apply", taskId=landed["taskId"])
    cut_off = sandbox.delegate(host, ["edit", "d"], ["wait_for", "never"], isolation="worktree")
    host.progress_of(cut_off, "Waiting")
    assert "still at work" in host.error("task_undo", taskId=cut_off)
    sandbox.kill_service()
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        # As if it had died after the files of one apply had moved, and before those of another.
        sql = "UPDATE tasks SET landing = 'unapplied', landing_after = '' WHERE task_id IN (?, ?)"
        database.execute(sql, [kept["taskId"], landed["taskId"]])
    with closing(open_database(sandbox.home.database)) as database:
        asyncio.run(TaskService(database, sandbox.home, sandbox.env).upkeep.clean())

    sandbox.start()

    assert [Path(task["worktree"]).exists() for task in (empty, kept)] == [False, True]
    assert [host.finish(task["taskId"])["landing"] for task in (kept, landed)] == ["unapplied", "applied"]
    assert host.finish(cut_off)["changedFiles"] == ["d"]
    assert host.data("task_apply", taskId=cut_off)["applied"]


def test_a_worker_cannot_lose_the_users_uncommitted_work_by_leaving_its_branch_or_its_copy(service, host):
    commands = [
        "git switch master",
        "git checkout -b fix master",
        f"cd '{service.project}' && ls",
        "git switch -c mine",
    ]
    unasked = ["run", {"command": ["git", "checkout", "-q", "HEAD~"], "without": []}]

    task = isolated(service, host, *(["command", each] for each in commands), unasked)

    assert [each["command"] for each in task["refused"]] == commands[:3]
    assert "may take out your uncommitted work" in task["reviewPending"]["reason"]
    assert host.data("task_undo", taskId=task["taskId"])["undone"]
    assert host.finish(task["taskId"])["status"] == "cancelled"


def test_what_a_worker_writes_on_purpose_is_work_whatever_its_name(service, host):
    write(service.project / "src" / "build" / "mine.py", "mine")
    names = ["local.py", "src/build/mine.py", "src/target/mod.rs"]

    task = isolated(service, host, *(["edit", name] for name in names), ["write_unseen", "local.log"])

    assert (task["changedFiles"], task["artifactFiles"]) == (names, ["local.log"])
    assert "local.log" in prose(host.call("task_apply", taskId=task["taskId"]))
    assert [read(service.project / name) for name in names] == ["edited"] * 3


def test_what_the_user_edits_while_the_checks_run_is_not_the_tasks(service, host):
    write(service.project / "check_test.py", "open('mine.md', 'w')")

    task = host.finish(service.delegate(host, ["edit", "b.txt"], verify=[CHECK]))

    assert (task["changedFiles"], (service.project / "mine.md").exists()) == (["b.txt"], True)


def test_a_pipe_does_not_hide_a_failed_check(service, host):
    task = host.finish(service.delegate(host, ["say", "x"], verify=[f"{CHECK} 2>&1 | tail -20"]))

    assert task["checks"][0]["status"] == "failed"


def test_a_change_beyond_the_scope_is_applied_only_once_a_review_accepts_it(service, host):
    planned = {"isolation": "worktree", "allowedPaths": ["src"]}
    task_id = service.plan(host, ["write_unseen", "a.txt"], ["error", "It broke."], **planned)["taskId"]
    assert "outside its scope: a.txt" in host.error("task_apply", taskId=task_id)

    for decision in ("discard", "accept"):
        assert (
            "a.txt" in service.plan(host, ["say", "x"], taskId=task_id, **planned)["reviewPending"]["reason"]
        )
        host.data("coordinator_review_contested_result", taskId=task_id, decision=decision)
        assert bool(host.call("task_apply", taskId=task_id).get("isError")) == (decision == "discard")


def test_a_task_that_goes_on_after_an_apply_keeps_its_checks_and_shows_all_its_work(service, host):
    write(service.project / "a.txt", "good")
    task_id = service.plan(host, ["edit", "b.txt"], isolation="worktree", verify=[CHECK])["taskId"]
    host.data("task_apply", taskId=task_id)

    idle = service.plan(host, ["say", "x"], taskId=task_id)
    assert (idle["landing"], idle["changedFiles"], len(idle["checks"])) == ("applied", ["b.txt"], 1)
    assert service.plan(host, ["edit", "c.txt"], taskId=task_id)["landing"] == "unapplied"
    assert host.data("task_diff", taskId=task_id, statOnly=True)["diff"] == "b.txt +1 -0\nc.txt +1 -0\n"


def test_undone_work_that_no_longer_applies_can_be_redone(service, host):
    task_id = isolated(service, host, ["edit", "a.txt"], ["edit", "b.txt"], ["later", [["edit", "a.txt"]]])[
        "taskId"
    ]
    for tool in ("task_apply", "task_undo"):
        host.data(tool, taskId=task_id)
    write(service.project / "a.txt", "user\n")

    service.cli("tasks", "apply", task_id, "--redo")

    assert [read(service.project / name) for name in ("a.txt", "b.txt")] == ["edited"] * 2


def test_doing_nothing_wins_no_race_while_another_entry_works_and_a_race_can_have_no_winner(service, host):
    def race(*jobs):
        common = {"targetAgent": "standin", "workingDirectory": str(service.project), "verify": [CHECK]}
        batch = host.data(
            "delegate_batch",
            tasks=[common | {"task": script(*job)} for job in jobs],
            pick="first_verified",
            timeoutMs=0,
        )
        return batch["groupId"], *(entry["taskId"] for entry in batch["tasks"])

    write(service.project / "a.txt", "good")
    go = service.project.parent / "go"
    group, idle, _ = race([["say", "I could not."]], [["wait_for", str(go)], ["edit", "b.txt"]])
    assert host.finish(idle)["race"] == "running"
    go.touch()
    assert [task["race"] for task in host.data("task_watch", groupId=group)["tasks"]] == ["lost", "won"]

    group, *_ = race([["error", "No."]], [["error", "No."]])
    assert "there is no winner" in prose(host.call("task_watch", groupId=group))


def test_discarded_work_is_there_again_when_its_task_is_resumed(service, host):
    task_id = isolated(service, host, ["edit", "b.txt"])["taskId"]
    host.data("task_undo", taskId=task_id)

    service.cli("tasks", "answer", task_id, script(["edit", "c.txt"]))

    task = host.finish(task_id)
    assert (task["landing"], task["changedFiles"]) == ("unapplied", ["b.txt", "c.txt"])


def test_a_person_is_shown_all_that_an_undo_would_take_out(service, host):
    task_id = service.plan(host, ["edit", "first.txt"], ["write_unseen", "mine.txt"])["taskId"]
    assert service.plan(host, ["edit", "second.txt"], taskId=task_id)["changedFiles"] == ["second.txt"]

    task = service.json("tasks", "show", task_id)

    assert (task["changedFiles"], task["unattributedFiles"]) == (["first.txt", "second.txt"], ["mine.txt"])
    assert host.data("task_undo", taskId=task_id)["files"] == ["first.txt", "second.txt"]

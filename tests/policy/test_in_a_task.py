"""What the policy allows because of what a task has done, through a service and the stand-in agent."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.checkout.project import needs_git
from tests.support.files import read, write
from tests.support.waiting import until

VALUE = "plantedvalue"


def commit_all(service):
    who = ["-c", "user.name=u", "-c", "user.email=u@example.invalid"]
    for arguments in (["init", "-q"], ["add", "-A"], [*who, "commit", "-qm", "start"]):
        subprocess.run(["git", *arguments], cwd=service.project, env=service.env, check=True)


@needs_git
def test_committing_what_is_not_the_workers_needs_approval_at_every_level(service):
    project = service.project
    for name in ("clean.txt", "shared.txt", "theirs.txt"):
        write(project / name, "committed\n")
    commit_all(service)
    for name in ("shared.txt", "theirs.txt", "notes.txt"):
        write(project / name, "unfinished\n")
    edits = [["write", [name, "the worker's\n"]] for name in ("clean.txt", "shared.txt", "new.txt", ".env")]
    own = ["git add clean.txt new.txt && git commit -m x", "git commit -m x clean.txt", "git add -A"]
    others = {
        "git add -A && git commit -m x": ".env, notes.txt, shared.txt",
        "git commit -am x": "shared.txt, theirs.txt, which",
        "git add shared.txt; git commit -m x": "commit shared.txt, which",
    }
    host = service.bridge()
    steps = [*edits, *(["command", command] for command in (*own, *others))]
    brief = {
        "subagentType": "implementer",
        "description": "d",
        "prompt": json.dumps(steps),
        "agent": "standin",
    }
    task_id = host.data("delegate_task", **brief, cwd=str(project), bashPolicy="trusted")["taskId"]

    for command, files in others.items():
        approval = host.finish(task_id)["openApproval"]
        assert approval["command"] == command
        assert files in approval["reason"].replace(" and ", ", ")
        host.data("task_approve", taskId=task_id, approve=False)
    assert host.finish(task_id)["status"] == "completed"


def test_a_secret_that_a_worker_or_a_terminal_repeats_is_in_nothing_stored_or_returned(sandbox):
    project = sandbox.project
    write(project / ".env", f"STRIPE_KEY={VALUE}\n")
    write(project / "check_test.py", "import os; print(open('.env').read(), os.getenv('DATABASE_URL'))")
    sandbox.env["DATABASE_URL"] = "postgres://u:pw@h/db"
    sandbox.configure(workspaces={"w": {"path": str(project), "read": [".env"]}})
    host = sandbox.start().bridge(env={"PATH": str(Path(sys.executable).parent)})
    steps = [["write", ["copy.txt", VALUE]], ["command", f"echo {VALUE}"], ["say", f"It is {VALUE}."]]
    spelt = json.dumps(steps).replace(VALUE, "\\u0070" + VALUE[1:])

    task_id = sandbox.delegate(host, task=spelt, verify=["python check_test.py"])
    task = host.finish(task_id)
    diff = host.data("task_diff", taskId=task_id)
    if sys.platform != "win32":  # Wine has no terminals.
        terminal = host.data("terminal_create", workspaceId="w", command="python check_test.py")["terminalId"]
        shown = host.data("terminal_read", terminalId=terminal, waitFor="postgres")
        assert "STRIPE_KEY=[hidden]" in json.dumps(shown)
    sandbox.cli("stop")

    assert task["resultText"] == "It is [hidden]."
    assert task["checks"][0]["output"].split() == ["STRIPE_KEY=[hidden]", "None"]
    assert "+[hidden]" in json.dumps(diff)
    stored = [*sandbox.home.root.glob("tasks.db*"), *sandbox.home.log_dir.iterdir()]
    assert [path for path in stored if VALUE.encode() in path.read_bytes()] == []


def test_a_task_cleans_up_what_it_made_and_nothing_that_the_user_has_a_part_in(service):
    project = service.project
    write(project / "mixed/theirs.txt", "the user's")
    made = [["write", [f"{folder}/a.txt", folder]] for folder in ("scratch/deep", "mixed", "edited")]
    deletes = [["command", f"rm -rf {folder}"] for folder in ("scratch", "mixed", "edited")]
    host = service.bridge()
    task_id = service.delegate(host, *made, ["wait_for", "go"], *deletes)
    until((project / "edited/a.txt").exists, "the worker's files")
    write(project / "edited/b.txt", "the user's")
    write(project / "go", "")

    assert [each["command"] for each in host.finish(task_id)["refused"]] == ["rm -rf mixed", "rm -rf edited"]


def test_the_temporary_folder_outlasts_a_question_and_goes_with_the_task(service):
    host = service.bridge()
    steps = [["keep_variable", ["TMPDIR", "where.txt"]], ["say", "DEPUTIZE_QUESTION: Go on?"]]
    task_id = service.delegate(host, *steps)
    assert host.finish(task_id)["openQuestion"]
    folder = Path(read(service.project / "where.txt"))
    assert folder.is_dir()

    answer = [["write", [str(folder / "a.txt"), "scratch"]], ["tell_environment", "TMPDIR"]]
    host.data("coordinator_answer_question", taskId=task_id, answer=json.dumps(answer))
    task = host.finish(task_id)

    assert (task["resultText"], task["changedFiles"], task.get("refused") or []) == (
        str(folder),
        ["where.txt"],
        [],
    )
    assert not folder.parent.exists()


@needs_git
@pytest.mark.parametrize(
    ("isolation", "commands"),
    [
        ("none", ["git add -A && git commit -m x"]),
        ("worktree", ["rm -rf src", "git reset --hard HEAD", "git clean -fd"]),
    ],
)
def test_in_a_clean_tree_or_a_worktree_git_work_is_not_interrupted(service, isolation, commands):
    write(service.project / "src/a.txt", "committed\n")
    commit_all(service)
    steps = [["write", ["src/a.txt", "changed\n"]], *(["command", command] for command in commands)]

    result = service.plan(service.bridge(), *steps, isolation=isolation)

    assert (result["status"], result.get("refused") or []) == ("completed", []), result

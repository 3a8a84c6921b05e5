"""A home that release 0.1.0 wrote. The zip file holds it and its project, with @ROOT@ for their folder."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.checkout.project import posix_only
from tests.support.files import read, write
from tests.support.repository import LINES
from tests.support.sandbox import script

pytestmark = posix_only


@pytest.fixture
def ids(sandbox):
    root = sandbox.project.parent
    with zipfile.ZipFile(Path(__file__).with_name("first-release.zip")) as archive:
        for name in archive.namelist():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            content = archive.read(name).replace(b"@ROOT@", bytes(root))
            (root / name).mkdir() if name.endswith("/") else (root / name).write_bytes(content)
    with closing(sqlite3.connect(sandbox.home.database)) as database:
        database.executescript(read(root / "tasks.sql"))
    return json.loads(read(root / "tasks.json"))


def test_every_kind_of_work_is_migrated_once_and_then_diffs_applies_and_undoes(sandbox, ids):
    sandbox.start().cli("restart")
    host, project = sandbox.bridge(), sandbox.project
    assert {path.name for path in sandbox.home.root.glob("task-*")} == {"task-trees"}
    assert not list(sandbox.home.worktrees_dir.glob("*.records"))

    def do(tool, name):
        return host.data(tool, taskId=ids[name])["files"]

    stats = {
        name: host.data("task_diff", taskId=task_id, statOnly=True)["diff"] for name, task_id in ids.items()
    }
    assert stats == {
        "unapplied": "a.txt +1 -1\n新.txt +1 -0\n",
        "applied": "a.txt +1 -1\nmade/applied.txt +1 -0\n",
        "undone": "undone.txt +1 -0\n",
        "discarded": "discarded.txt +1 -0\n",
        "followed up": "first.txt +1 -0\nsecond.txt +1 -0\n",
        "in place": "added.txt +1 -0\nclean.txt +1 -1\n笔记.txt +1 -1\n",
        "undone in place": "taken.txt +1 -0\n",
    }
    assert do("task_apply", "unapplied") == ["a.txt", "新.txt"]
    assert do("task_undo", "applied") == ["a.txt", "made/applied.txt"]
    assert (read(project / "a.txt"), (project / "made").exists()) == (LINES.replace("one", "ONE"), False)
    assert [do("task_apply", name) for name in ("undone", "discarded", "followed up", "undone in place")] == [
        ["undone.txt"],
        ["discarded.txt"],
        ["second.txt"],
        ["taken.txt"],
    ]
    assert do("task_undo", "followed up") == ["first.txt", "second.txt"]
    write(project / "clean.txt", LINES.replace("two", "TWO") + "the user's\n")
    assert do("task_undo", "in place") == ["added.txt", "clean.txt", "笔记.txt"]
    assert (read(project / "clean.txt"), read(project / "笔记.txt")) == (
        LINES + "the user's\n",
        "untracked\n",
    )
    log = sandbox.json("tasks", "log", ids["in place"])
    assert [(item["kind"], item["text"]) for item in log if item["kind"] in ("command", "result")] == [
        ("command", "ls"),
        ("result", "Done."),
    ]


def test_a_worker_goes_on_in_a_worktree_of_that_release(sandbox, ids):
    (sandbox.user_home / ".cache" / "standin-sessions").mkdir(parents=True)
    host = sandbox.start().bridge()
    sandbox.cli(
        "tasks", "answer", ids["unapplied"], script(["write", ["other.txt", LINES.replace("one", "1")]])
    )
    assert host.finish(ids["unapplied"])["changedFiles"] == ["a.txt", "other.txt", "新.txt"]
    write(sandbox.project / "other.txt", LINES + "the user's\n")

    assert host.data("task_apply", taskId=ids["unapplied"])["applied"]
    assert read(sandbox.project / "other.txt") == LINES.replace("one", "1") + "the user's\n"

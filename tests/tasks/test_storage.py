import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from deputize.errors import BugError, DeputizeError
from deputize.runs.spec import Outcome
from deputize.storage.database import StorageError, explained, open_database
from deputize.storage.handles import Handles
from deputize.storage.reader import Reader
from deputize.storage.schema import MIGRATIONS
from deputize.storage.writer import Writer
from deputize.system.processes import ProcessId
from deputize.tasks import admission
from deputize.tasks.coordinators import Coordinators
from deputize.tasks.model import NewTask, Status
from deputize.tasks.run_records import Ending
from deputize.tasks.service import TaskService
from deputize.text import shorten
from tests.support.files import write
from tests.support.repository import make_dirty_repository
from tests.support.stored import lifecycle_of

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_every_released_format_opens_whole(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "tasks.db")) as old:
        old.executescript((FORMATS / f"{version}.sql").read_text(encoding="utf-8"))

    with closing(open_database(tmp_path / "tasks.db")) as database:
        store = Reader(database)
        done, blocked, asking, queued = (
            store.require(row.task_id, with_prompt=True) for row in store.unfinished_and_latest(9)
        )

        assert (done.status, done.prompt, done.result_text) == ("completed", "修复 add", "Fixed.")
        assert (done.usage.input_tokens, done.refused[0].command) == (12, "Edit ../x")
        assert [event.seq for event in store.events(done.task_id, 0, 9)] == [1, 2, 3, 4, 5]
        assert (done.review_pending.reason, done.changed_files, done.tests[0].status) == (
            "Unsure.",
            ("a.js",),
            "passed",
        )
        assert (done.stage, done.card.title, done.verification.note) == ("completed", "Fix add", "No.")
        assert (done.landing, done.checks[0].exit_code, done.conflicts[0].path) == ("unapplied", 0, "a.js")
        (run,) = store.runs(done.task_id)
        assert (run.options.plan.description, run.evidence.changed) == ("Fix add", ("a.js",))
        items = store.transcript(done.task_id, 0, 99).items
        assert [(items[at].kind, items[at].text) for at in (0, -1)] == [
            ("brief", "修复 add"),
            ("result", "Fixed."),
        ]
        assert (asking.open_question.question, store.group("g").title) == ("Which?", "Two jobs")
        assert Handles(database, Writer(database)).find(done.task_id).origin.tool == "delegate_task"
        assert (blocked.status, blocked.blocked_reason) == ("blocked", "interrupted")
        (claim,) = store.claims(Status.QUEUED)
        assert (claim.task_id, store.lane_conversation(claim.lane)) == (queued.task_id, "conversation-1")


def test_a_newer_format_is_refused_untouched(tmp_path):
    path = tmp_path / "tasks.db"
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 999")
    before = path.read_bytes()

    with pytest.raises(DeputizeError, match="newer Deputize"):
        open_database(path)
    assert path.read_bytes() == before


def test_a_forbidden_move_changes_nothing(tmp_path):
    with closing(open_database(tmp_path / "tasks.db")) as database:
        lifecycle = lifecycle_of(database)
        task = Reader(database).require(
            lifecycle.create(NewTask(agent="mock", prompt="x", directory="/"), "me")
        )

        with pytest.raises(ValueError, match="cannot go from queued to completed"):
            lifecycle.end_run(task.task_id, 1, Outcome(Ending(Status.COMPLETED)))
        assert Reader(database).require(task.task_id) == task
        assert Reader(database).runs(task.task_id)[0].ended_at is None


def test_unfinished_tasks_are_limited(sandbox, monkeypatch):
    monkeypatch.setattr(admission, "MAX_UNFINISHED_TASKS", 2)
    sandbox.configure(confirm_tasks=True)
    new = NewTask(agent="mock", prompt="x", directory=str(sandbox.project))

    with closing(open_database(sandbox.home.database)) as database:
        engine = TaskService(database, sandbox.home, sandbox.env)
        for _ in range(2):
            engine.submit(new, "me", {})
        with pytest.raises(DeputizeError, match="limit of 2 unfinished tasks"):
            engine.submit(new, "me", {})


@pytest.mark.parametrize(
    ("text", "short"), [(" a\n\tb ", "a b"), ("一二三四五六", "一二三四…"), ("a b c d e f", "a b …")]
)
def test_a_summary_is_one_short_line(text, short):
    assert shorten(text, 5) == short


def note(lifecycle, task_id):
    with lifecycle.noting(task_id):
        lifecycle.progress(task_id, "Reading")


@pytest.fixture
def stored(tmp_path):
    """A database with one queued task, and that task's id."""
    with closing(open_database(tmp_path / "tasks.db")) as database:
        yield database, lifecycle_of(database).create(NewTask(agent="mock", prompt="x", directory="/"), "me")


def test_a_wrong_statement_is_a_logged_bug_and_is_neither_retried_nor_dropped(stored, tmp_path, caplog):
    database, task_id = stored
    database.executescript("DROP TABLE events")
    database.executescript("CREATE TRIGGER t BEFORE INSERT ON bridges BEGIN SELECT * FROM gone; END")
    lifecycle = lifecycle_of(database)

    for change in (
        lambda: lifecycle.move(task_id, Status.CANCELLED),
        lambda: note(lifecycle, task_id),
        lambda: Coordinators(lifecycle.reader, lifecycle.writer).connect("me", ProcessId(1, 0)),
    ):
        caplog.clear()
        with pytest.raises(BugError, match=r"hit a bug.*no such table"), explained(tmp_path / "tasks.db"):
            change()
        assert caplog.records[0].exc_info


def test_a_locked_database_is_not_called_full_and_is_logged_once(stored, tmp_path, caplog):
    database, task_id = stored
    database.execute("PRAGMA busy_timeout = 0")
    lifecycle = lifecycle_of(database)

    with closing(sqlite3.connect(tmp_path / "tasks.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        note(lifecycle, task_id)
        assert len(caplog.records) == 1
        with pytest.raises(StorageError, match=r"locked.*Close the other program"):
            lifecycle.move(task_id, Status.CANCELLED)

    assert len(caplog.records) == 1
    lifecycle.move(task_id, Status.CANCELLED)


@pytest.mark.skipif(sys.platform == "win32", reason="There the folder's access list decides.")
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_home_that_all_may_read_shows_them_nothing_of_a_task(sandbox, is_upgraded):
    def open_to_others(folder):
        for path in folder.iterdir():
            if path.stat().st_mode & 0o077:
                yield from open_to_others(path) if path.is_dir() else [path.name]

    sandbox.home.root.chmod(0o755)
    make_dirty_repository(sandbox)
    sandbox.plan(sandbox.start().bridge(), ["edit", "a.txt"], isolation="worktree")
    if is_upgraded:
        sandbox.kill_service()
        for path in [*sandbox.home.root.glob("tasks.db*"), *sandbox.home.managed_dirs]:
            path.chmod(0o755)
        sandbox.start()

    shown = {name for name in open_to_others(sandbox.home.root) if not name.endswith(".lock")}
    assert shown <= {"config.toml", "switched-on"}
    assert sandbox.home.root.stat().st_mode & 0o777 == 0o755


def test_no_task_may_write_in_a_folder_that_we_clear(sandbox):
    earlier_work = write(sandbox.home.runs_dir / "link-test" / "work.py", "from release 0.1.0")
    leftover = write(sandbox.home.runs_dir / "tmpabc" / "prompt.md", "of a run that crashed")
    host = sandbox.start().bridge()

    assert (earlier_work.exists(), leftover.exists()) == (True, False)
    for folder in (earlier_work.parent, *sandbox.home.managed_dirs):
        brief = {"targetAgent": "mock", "task": "x", "workingDirectory": str(folder)}
        assert "a folder that Deputize clears" in host.error("delegate_request", **brief)
    assert host.data("delegate_request", **brief, role="reviewer")["taskId"]

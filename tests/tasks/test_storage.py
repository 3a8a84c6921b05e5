import sqlite3
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from deputize.errors import BugError, DeputizeError
from deputize.runs.spec import Outcome
from deputize.storage.database import StorageError, explained, open_database
from deputize.storage.handles import Handles
from deputize.storage.reader import Reader
from deputize.storage.reserve import Reserve
from deputize.storage.schema import MIGRATIONS
from deputize.storage.writer import Writer
from deputize.system.processes import ProcessId
from deputize.tasks import admission
from deputize.tasks.coordinators import Coordinators
from deputize.tasks.model import NewTask, Status
from deputize.tasks.queries import TaskQuery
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
    lifecycle = lifecycle_of(database)

    with closing(sqlite3.connect(tmp_path / "tasks.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        note(lifecycle, task_id)
        assert len(caplog.records) == 1
        with pytest.raises(StorageError, match=r"locked.*Close the other program"):
            lifecycle.start_run(task_id, 1)

    assert len(caplog.records) == 1
    lifecycle.start_run(task_id, 1)


@pytest.mark.parametrize("fault", ["locked", "full", "read-only"])
@pytest.mark.parametrize("restart", ["none", "during it", "after it", "before the reserve is cleared"])
def test_what_the_database_cannot_take_is_shown_and_later_stored_once(stored, tmp_path, fault, restart):
    (database, task_id), path, result = stored, tmp_path / "tasks.db", "好 " * 2**19

    def started():
        lifecycle = lifecycle_of(database)
        lifecycle.writer.keep_in(Reserve(path))
        return lifecycle

    def shown(reader):
        lists = reader.page(TaskQuery()), reader.changes(0, 99), reader.last_position()
        return reader.require(task_id), reader.runs(task_id), reader.transcript(task_id, 0, 99), lists

    def set_fault(is_on):
        if fault == "locked":
            other.rollback()
            other.execute("BEGIN IMMEDIATE" if is_on else "")
        elif fault == "full":
            database.execute(f"PRAGMA max_page_count = {1 if is_on else 10**6}")

    lifecycle = started()
    lifecycle.create(NewTask(agent="mock", prompt="Another", directory="/"), "me")
    lifecycle.start_run(task_id, 1)
    with ExitStack() as stack:
        other = stack.enter_context(closing(sqlite3.connect(path)))
        if fault == "read-only":
            database = stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)))
            database.row_factory, lifecycle = sqlite3.Row, started()
        set_fault(True)
        note(lifecycle, task_id)
        lifecycle.end_run(task_id, 1, Outcome(Ending(Status.COMPLETED, result)))
        task, *_ = before = shown(lifecycle.reader)
        assert (task.status, task.last_progress_summary) == ("completed", "Reading")
        assert task.result_text == result
        with pytest.raises(StorageError):
            lifecycle.writer.catch_up()
        assert shown(lifecycle.reader) == before

        if restart != "none" or fault == "read-only":
            kept = path.with_name("tasks.db-reserve").read_bytes()
            database = stack.enter_context(closing(open_database(path)))
            set_fault(restart == "during it")
            lifecycle = started()
            assert shown(lifecycle.reader) == before
        set_fault(False)
        lifecycle.writer.catch_up()
        if restart == "before the reserve is cleared":
            path.with_name("tasks.db-reserve").write_bytes(kept)
            started()

        other.row_factory = sqlite3.Row
        assert shown(Reader(other)) == before
        assert Reserve(path).read() == []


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

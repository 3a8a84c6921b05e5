"""A crash, a failure or a user's edit at each step of a landing. All but the last two need no git."""

import errno
import os
from itertools import count

import pytest

from deputize.errors import DeputizeError
from tests.repos.crashes import at_step, crash_at
from tests.repos.desk import Desk, lines, put, state
from tests.repos.project import needs_git
from tests.support.isolation import WINDOWS

ROLLING = ("rename", "link", "unlink", "mkdir", "rmdir")
START = {"a": lines(), "gone/file": "gone", "swap": "a file", "z": "old"}
WORK = {
    "a": lines(l1="work"),
    "gone/file": None,
    "new/file": "new",
    "swap": None,
    "swap/in": "in",
    "z": "new",
}


def each_step(tmp_path, **environment):
    """A new desk for each, with a run to undo, the tree before that run and the tree after it."""
    for step in count():
        (tmp_path / str(step)).mkdir()
        desk = Desk(tmp_path / str(step), **{"PATH": ""} | environment)
        desk.write(START)
        undone = state(desk.root)
        run = desk.run(WORK)
        (desk.root / "gone").rmdir()
        yield step, desk, [run], undone, state(desk.root)


def fail():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def recovered(desk):
    desk.restart()
    desk.landings.recover()
    return desk.landings.last("t")


def test_after_a_crash_at_any_step_all_or_nothing_has_happened(tmp_path):
    outcomes = set()
    for step, desk, runs, undone, untouched in each_step(tmp_path):
        with crash_at(step) as crash:
            desk.landings.undo_in_place("t", runs)
        if not crash.happened:
            break
        with crash_at(step % 7):
            recovered(desk)
        outcomes.add(is_done := bool(recovered(desk)))
        assert state(desk.root) == (undone if is_done else untouched), step
        assert (desk.landings.undo_in_place("t", runs), state(desk.root)) == ([], undone)
    assert outcomes == {True, False}


def test_after_a_failure_at_any_step_all_or_nothing_has_happened(tmp_path):
    errors = 0
    for step, desk, runs, undone, untouched in each_step(tmp_path):
        with at_step(step, fail, ("rename", "replace", "fsync", "chmod", "mkdir")) as failure:
            try:
                assert desk.landings.undo_in_place("t", runs) == []
                expected = undone
            except DeputizeError as error:
                assert os.strerror(errno.ENOSPC) in error.cause
                expected, errors = untouched, errors + 1
        if not failure.happened:
            break
        assert state(desk.root) == expected, step
        assert bool(desk.landings.last("t")) == (expected is undone)
    assert errors > 10


def test_a_crash_at_any_step_of_a_rollback_is_rolled_back(tmp_path):
    for step, desk, runs, _, untouched in each_step(tmp_path):
        with crash_at(0, ("replace",), within=os.sep + "ledger.next"):
            desk.landings.undo_in_place("t", runs)
        with (
            at_step(0, fail, ("replace",), within=os.sep + "ledger.next"),
            crash_at(0, ("rename",), within=desk.root / "a"),
        ):
            desk.landings.recover()
        with crash_at(step, ROLLING) as crash:
            desk.landings.recover()
        assert (recovered(desk), state(desk.root)) == (None, untouched), step
        if not crash.happened:
            break
    assert step > 10


@pytest.mark.parametrize("after_a_crash", [False, True])
def test_a_file_that_the_user_saves_at_any_step_is_not_lost(tmp_path, after_a_crash):
    outcomes = set()
    for step, desk, runs, undone, untouched in each_step(tmp_path):

        def save(root=desk.root):
            put(root, {"z": "the user's"})

        with crash_at(step) if after_a_crash else at_step(step, save) as moment:
            desk.landings.undo_in_place("t", runs)
        if not moment.happened:
            break
        if after_a_crash:
            save()
        outcomes.add(is_done := bool(recovered(desk)))
        assert desk.text("z") == "the user's", step
        others = {name: each for name, each in state(desk.root).items() if not name.startswith("z")}
        assert others == {
            name: each for name, each in (undone if is_done else untouched).items() if name != "z"
        }
    assert outcomes == {True, False}


@pytest.mark.skipif(not WINDOWS, reason="only Windows locks an open file")
def test_a_locked_file_is_named_and_nothing_changes(tmp_path):
    _, desk, runs, _, untouched = next(each_step(tmp_path))
    with (desk.root / "z").open(), pytest.raises(DeputizeError, match=r"\\z to "):
        desk.landings.undo_in_place("t", runs)
    assert state(desk.root) == untouched


@needs_git
def test_a_rollback_keeps_what_the_user_has_written_in_a_file_that_had_landed(tmp_path):
    _, desk, runs, _, _ = next(each_step(tmp_path, PATH=os.environ["PATH"]))
    with crash_at(0, ("rename",), within=desk.root / "z"):
        desk.landings.undo_in_place("t", runs)
    assert desk.text("a") == lines()
    desk.write({"a": lines(l20="user"), "z": "user"})
    assert recovered(desk) is None
    assert (desk.text("a"), desk.text("z")) == (lines(l1="work", l20="user"), "user")


@needs_git
@pytest.mark.parametrize("record", ["ledger.next", "landed.next"])
def test_an_apply_that_a_crash_cut_off_is_known_to_have_landed(desk, record):
    put(desk.copy(), {"a.txt": "work"})
    with crash_at(0, ("replace",), within=os.sep + record) as crash:
        desk.landings.apply("t")
    assert crash.happened
    assert (recovered(desk)[0], desk.text("a.txt")) == ("applied", "work")
    assert not desk.worktrees.has_unapplied("t")

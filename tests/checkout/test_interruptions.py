"""A crash, a failure or a user's edit at each step of a landing. None but the last needs git."""

import errno
import os
from itertools import count

import pytest

from deputize.checkout.log import Log
from deputize.errors import DeputizeError
from tests.checkout.crashes import Crash, at_step, crash_at
from tests.checkout.project import Project, lines, needs_git, put, state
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
    """A new project for each, with a run to undo, the tree before that run and the tree after it."""
    for step in count():
        (tmp_path / str(step)).mkdir()
        user = Project(tmp_path / str(step), **{"PATH": ""} | environment)
        user.write(START)
        undone = state(user.root)
        user.run(WORK)
        (user.root / "gone").rmdir()
        yield step, user, undone, state(user.root)


def fail():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def recovered(user):
    user.restart()
    user.checkouts.operations.recover()
    return user.landing()


def test_after_a_crash_at_any_step_all_or_nothing_has_happened(tmp_path):
    outcomes = set()
    for step, user, undone, untouched in each_step(tmp_path):
        with crash_at(step) as crash:
            user.undo()
        if not crash.happened:
            break
        with crash_at(step % 7):
            recovered(user)
        outcomes.add(is_done := bool(recovered(user)))
        assert state(user.root) == (undone if is_done else untouched), step
        assert (user.undo(), state(user.root)) == ([], undone)
    assert outcomes == {True, False}


def test_after_a_failure_at_any_step_all_or_nothing_has_happened(tmp_path):
    errors = 0
    for step, user, undone, untouched in each_step(tmp_path):
        with at_step(step, fail, ("rename", "link", "fsync", "chmod", "mkdir")) as failure:
            try:
                assert user.undo() == []
                expected = undone
            except DeputizeError as error:
                assert os.strerror(errno.ENOSPC) in error.cause
                expected, errors = untouched, errors + 1
        if not failure.happened:
            break
        assert state(user.root) == expected, step
        assert bool(user.landing()) == (expected is undone)
    assert errors > 8


@pytest.mark.parametrize("after_a_crash", [False, True])
def test_a_file_that_the_user_saves_at_any_step_is_not_lost(tmp_path, after_a_crash):
    outcomes = set()
    for step, user, undone, untouched in each_step(tmp_path):

        def save(root=user.root):
            put(root, {"z": "the user's"})

        with crash_at(step) if after_a_crash else at_step(step, save) as moment:
            user.undo()
        if not moment.happened:
            break
        if after_a_crash:
            save()
        outcomes.add(is_done := bool(recovered(user)))
        assert user.text("z") == "the user's", step
        others = {name: each for name, each in state(user.root).items() if not name.startswith("z")}
        assert others == {
            name: each for name, each in (undone if is_done else untouched).items() if name != "z"
        }
    assert outcomes == {True, False}


@pytest.mark.skipif(not WINDOWS, reason="only Windows locks an open file")
def test_a_locked_file_is_named_and_nothing_changes(tmp_path):
    _, user, _, untouched = next(each_step(tmp_path))
    with (user.root / "z").open(), pytest.raises(DeputizeError, match=r"\\z to "):
        user.undo()
    assert state(user.root) == untouched


def test_a_rollback_keeps_what_the_user_has_written_in_a_file_that_had_landed(tmp_path):
    _, user, _, _ = next(each_step(tmp_path))
    with crash_at(0, ("rename",), within=user.root / "z"):
        user.undo()
    assert user.text("a") == lines()
    user.write({"a": lines(l20="user"), "z": "user"})
    assert recovered(user) is None
    assert (user.text("a"), user.text("z")) == (lines(l1="work", l20="user"), "user")


def test_a_crash_at_any_step_of_a_rollback_is_rolled_back(tmp_path, monkeypatch):
    for step, user, _, untouched in each_step(tmp_path):
        with monkeypatch.context() as patch:
            patch.setattr(Log, "commit", lambda *_: fail())
            with crash_at(0, ("rename",), within=os.sep + "forward"):
                user.undo()
            with crash_at(step, ROLLING) as crash:
                user.checkouts.operations.recover()
            assert (recovered(user), state(user.root)) == (None, untouched), step
        if not crash.happened:
            break
    assert step > 10


@needs_git
@pytest.mark.parametrize("method", ["commit", "close"])
def test_an_apply_that_a_crash_cut_off_is_known_to_have_landed(user, monkeypatch, method):
    put(user.copy(), {"a.txt": "work"})
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Log, method, Crash.now)
        user.apply()
    assert (recovered(user), user.text("a.txt")) == ("applied", "work")
    assert not user.checkouts.summary("t").has_new_work

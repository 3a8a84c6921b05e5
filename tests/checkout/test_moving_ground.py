"""The user goes on working while a copy is made, and the disk may be short of room."""

import errno
import os
import shutil

import pytest

from deputize.checkout import copier, copying
from tests.checkout.project import lines, needs_git, posix_only, state

pytestmark = needs_git


@pytest.fixture(params=["as it starts", "as it ends"])
def during_the_copy(request, monkeypatch):
    """A list of things to do, once."""
    actions, copy_all = [], copying.copy_all

    def interrupted(jobs):
        copies = copy_all(jobs) if request.param == "as it ends" else None
        while actions:
            actions.pop(0)()
        return copies or copy_all(jobs)

    monkeypatch.setattr(copying, "copy_all", interrupted)
    return actions


def test_a_copy_catches_up_with_a_renamed_folder(user, during_the_copy):
    during_the_copy.append(lambda: user.git("mv", "src", "lib"))
    worker = user.isolated_worker()
    assert state(worker.top) == state(user.root)
    assert (worker.finish().gaps, user.work()) == ([], {})


def test_a_copy_catches_up_with_another_branch(user, during_the_copy):
    user.git("switch", "-c", "other")
    shutil.rmtree(user.root / "src")
    user.commit({"src": "a file here\n", "a.txt": "other\n"})
    user.git("switch", "-")
    during_the_copy.append(lambda: user.git("switch", "other"))

    top = user.copy()

    assert state(top) == state(user.root)
    assert user.ask_git(top, "log", "--format=%s") == "change\nchange\n"


@posix_only
def test_a_repository_that_is_swapped_for_a_link_loses_nothing(user, during_the_copy):
    inner, away = user.root / "vendor/lib", user.home / "lib"
    user.commit({"vendor/lib/x.py": "x\n", "vendor/lib/sub/y.py": "y\n"}, at="vendor/lib")
    before = state(inner)
    during_the_copy += [lambda: inner.rename(away), lambda: inner.symlink_to(away)]

    top = user.copy()

    assert state(away) == state(top / "vendor/lib") == before


def test_a_file_that_cannot_be_read_is_named_and_is_not_work(user, monkeypatch):
    def copy_file(source, *rest, original=copier.copy_file):
        if source.endswith("b.txt"):
            raise PermissionError(errno.EACCES, "Permission denied", source)
        return original(source, *rest)

    monkeypatch.setattr(copier, "copy_file", copy_file)
    (worker := user.isolated_worker()).edit({"a.txt": "work\n"})

    assert worker.finish().gaps == ["Its worktree lacks src/b.txt, which could not be copied."]
    assert (user.apply(), user.done.files) == ([], ("a.txt",))


@pytest.fixture
def low_disk(user, monkeypatch):
    """Call it to make room."""
    for file in user.root.rglob("*.txt"):
        os.utime(file, (1e9, 1e9))
    monkeypatch.setattr(type(user.checkouts.store), "free_bytes", lambda _: 2**20)
    return monkeypatch.undo


@pytest.mark.parametrize("is_restarted", [False, True])
def test_files_are_kept_again_once_the_disk_has_room(user, low_disk, is_restarted):
    worker = user.worker()
    if is_restarted:
        worker.finish()
        user.restart()
    low_disk()
    worker = user.worker() if is_restarted else worker

    worker.script({"a.txt": "generated\n"})

    changes = worker.finish()
    assert (changes.changed, changes.unattributed, changes.gaps) == (["a.txt"], [], [])
    assert (user.undo(), user.text("a.txt")) == ([], lines())


def test_a_copy_made_on_a_low_disk_says_what_it_cannot_merge(user, low_disk):
    worker = user.isolated_worker()
    low_disk()
    worker.script({"a.txt": lines(l1="work")})

    (gap,) = worker.finish().gaps

    assert "The first version of a.txt was not kept" in gap
    assert (user.apply(), user.text("a.txt")) == ([], lines(l1="work"))

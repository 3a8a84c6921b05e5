"""Undoing runs that worked in the user's own folder."""

import os
import shutil
import time

from deputize.repos.reading import MAX_KEPT_BYTES
from tests.repos.desk import Desk, crlf, lines, put, state
from tests.repos.project import needs_git


def test_all_runs_are_undone_and_the_users_files_stay(any_desk):
    desk = any_desk
    desk.write({"dirty": "the user's\n", "empty": ""})
    start = state(desk.root)
    runs = [desk.run({"a.txt": "one", "new/深/file": "n", "dirty": None, "empty": "x"}, "src")]
    before, after, paths = desk.run({"a.txt": "two", "src/b.txt": None, "mine": "the user's"}, "src")
    runs.append((before, after, [path for path in paths if path != "../mine"]))
    assert desk.landings.undo_in_place("t", runs) == []
    put(desk.root, {"mine": None})
    assert state(desk.root) == start
    assert desk.landings.last("t")[0] == "undone"


def test_a_run_is_not_undone_twice(any_desk):
    run = any_desk.run({"a.txt": "work"})
    any_desk.landings.undo_in_place("t", [run])
    any_desk.write({"a.txt": "work"})
    assert (any_desk.landings.undo_in_place("t", [run]), any_desk.text("a.txt")) == ([], "work")


@needs_git
def test_edits_between_and_after_the_runs_are_kept_outside_a_repository(tmp_path):
    desk = Desk(tmp_path)
    desk.write({"a": lines()})
    runs = [desk.run({"a": lines(l1="work")})]
    desk.write({"a": lines(l1="work", l7="user")})
    desk.git("init")
    runs.append(desk.run({"a": lines(l1="work", l7="user", l14="work")}))
    shutil.move(desk.root / ".git", desk.home / "gone")
    put(desk.root, {"a": None, "b": lines(l1="work", l7="user", l14="work", l20="user")})
    assert desk.landings.undo_in_place("t", runs) == []
    assert desk.text("b") == lines(l7="user", l20="user")


def test_without_git_a_merge_is_a_conflict_that_says_so(tmp_path):
    desk = Desk(tmp_path, PATH="")
    desk.write({"a": lines()})
    run = desk.run({"a": lines(l1="work")})
    desk.write({"a": lines(l1="work", l20="user")})
    (conflict,) = desk.landings.undo_in_place("t", [run])
    assert "git is not installed" in conflict.reason


def test_what_the_snapshots_did_not_keep_is_a_conflict_unless_it_need_only_go(any_desk):
    desk, big = any_desk, "x" * (MAX_KEPT_BYTES + 1)
    desk.write({".env": "old", "big": big})
    before, after, paths = desk.run({".env": "new", "big": None, "new.pem": "n", "new.big": big + "y"})
    assert desk.refused(desk.landings.undo_in_place, [(before, after, paths)]) == [".env", "big"]
    desk.write({"new.pem": "user"})
    rest = [(before, after, ["new.pem", "new.big"])]
    assert desk.refused(desk.landings.undo_in_place, rest) == ["new.pem"]
    desk.write({"new.pem": "n"})
    assert desk.landings.undo_in_place("t", rest) == []
    assert not list(desk.root.glob("new.*"))


@needs_git
def test_files_known_only_from_the_index_come_back_as_they_were_on_disk(desk):
    desk.git("config", "core.autocrlf", "true")
    desk.commit({"dos": crlf(lines()), "big": b"\0" * (MAX_KEPT_BYTES + 1), "test.pem": "tracked"})
    desk.git("status")
    later = time.time() + 5  # Git doubts the entries that are as recent as the index.
    os.utime(desk.root / ".git/index", (later, later))
    start = state(desk.root)
    run = desk.run({"dos": crlf(lines(l1="work")), "a.txt": None, "big": None, "test.pem": "work"})
    assert desk.snapshots.views(*run[:2])[0].entry("dos").is_indexed
    assert desk.landings.undo_in_place("t", [run]) == []
    assert state(desk.root) == start

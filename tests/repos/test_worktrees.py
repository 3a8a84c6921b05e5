"""What a copy starts from, what counts as work in it, and that the user's side is left alone."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputize.errors import DeputizeError
from deputize.repos import copies
from tests.repos.crashes import Crash, crash_at
from tests.repos.desk import Desk, crlf, lines, put, state, times
from tests.repos.project import needs_git, posix_only

pytestmark = needs_git


def test_a_copy_has_the_tree_as_it_is_and_the_repository_is_not_touched(desk):
    desk.write({"staged": "s\n", "a.txt": "staged\n"})
    desk.git("add", "-A")
    desk.git("tag", "v1")
    desk.git("gc")
    put(desk.root, {"a.txt": "edited\n", "新.txt": "n\n", "src/b.txt": None, "src/c": ""})
    wanted = state(desk.root)
    desk.write({".env": "KEY", "x.ini": "", ".delegate/x": ""})
    before = times(desk.root)
    top = desk.copy()
    assert state(top) == wanted
    assert desk.work() == {}
    assert desk.ask_git(top, "status", "--short") == ""
    assert desk.ask_git(top, "log", "--format=%s").splitlines()[1:] == ["change"]
    assert desk.ask_git(top, "describe", "--tags").startswith("v1-1")
    desk.ask_git(top, "fsck", "--no-dangling")
    put(top, {"a.txt": "work\n"})
    assert "-edited\n+work\n" in desk.ask_git(top, "diff")
    assert "-edited\n+work\n" in desk.worktrees.diff("t")
    assert not desk.worktrees.ensure("t", desk.root, None)
    assert times(desk.root) == before


def test_a_clean_tree_gets_no_extra_commit_even_when_git_converts_its_line_endings(desk):
    desk.git("config", "core.autocrlf", "true")
    (desk.root / "a.txt").unlink()
    desk.git("checkout", "a.txt")
    top = desk.copy()
    assert desk.ask_git(top, "log", "--format=%s") == "change\n"
    assert desk.ask_git(top, "status", "--short") == ""
    put(top, {"a.txt": crlf(lines(l1="work"))})
    assert "-line 1\r\n+work\r\n line 2\r\n" in desk.worktrees.diff("t")


def test_a_worker_that_resets_its_copy_does_not_take_the_users_edits_away(desk):
    desk.write({"a.txt": "the user's\n", "notes": "the user's\n"})
    top = desk.copy()
    desk.git("reset", "--hard", at=top)
    desk.git("clean", "-fdx", at=top)
    assert desk.work() == {}


def test_commits_are_work_and_output_is_not_even_without_the_copys_git_folder(desk):
    top = desk.copy(cwd="src")
    put(top, {"src/new": "n\n", "a.txt": None, "dist/x": "", "x.ini": "", ".delegate/x": "", "src/m.pyc": ""})
    desk.commit(at=top)
    assert desk.work() == {"../a.txt": "deleted", "new": "added"}
    shutil.move(top / ".git", desk.home / "gone")
    assert desk.work() == {"../a.txt": "deleted", "new": "added"}
    assert "a.txt" not in desk.worktrees.diff("t", ["."])


def test_an_edit_that_keeps_the_size_is_seen_at_once(desk):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="LINE 1")})
    assert desk.work() == {"a.txt": "modified"}


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_repository_before_and_after_its_first_commit(tmp_path, options):
    desk = Desk(tmp_path)
    desk.git("init", *options)
    desk.write({"a": "one\n"})
    for task in ("unborn", "born"):
        top = desk.copy(task)
        assert desk.ask_git(top, "status", "--short") == ""
        put(top, {"a": task})
        assert desk.landings.apply(task) == []
        assert desk.text("a") == task
        desk.commit()


def test_a_linked_worktree_and_a_shallow_clone_can_be_the_origin(desk):
    desk.commit({"a.txt": "second\n"})
    desk.git("worktree", "add", desk.home / "linked")
    desk.git("clone", "--depth=1", desk.root.as_uri(), desk.home / "shallow")
    for name, commits in (("linked", 2), ("shallow", 1)):
        top = desk.copy(name, desk.home / name)
        assert len(desk.ask_git(top, "log", "--oneline").splitlines()) == commits
        put(top, {"a.txt": name})
        assert desk.landings.apply(name) == []
        assert (desk.home / name / "a.txt").read_text() == name
    assert desk.text("a.txt") == "second\n"


def test_the_files_of_a_submodule_are_copied_and_work_on_them_lands(desk):
    put(desk.home, {"library/c.txt": lines("c")})
    desk.commit(at=desk.home / "library")
    desk.git("submodule", "add", desk.home / "library", "lib")
    desk.commit()
    desk.write({"lib/untracked": "u"})
    top = desk.copy()
    assert state(top) == state(desk.root)
    assert desk.ask_git(top, "status", "--short") == ""
    put(top, {"lib/c.txt": lines("c", l1="work")})
    desk.write({"lib/c.txt": lines("c", l20="user")})
    assert desk.landings.apply("t") == []
    assert desk.text("lib/c.txt") == lines("c", l1="work", l20="user")


@posix_only
def test_no_hook_filter_or_monitor_of_the_users_runs(desk):
    desk.commit({".gitattributes": "* filter=spy\n"})
    spy = desk.home / "hooks/post-index-change"
    put(desk.home, {spy: f"#!/bin/sh\ntouch '{desk.home}/ran'\ncat\n"})
    spy.chmod(0o755)
    for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor", "core.hooksPath"):
        for scope in ("--global", "--local"):
            desk.git("config", scope, key, spy.parent if "hooks" in key else spy)
    desk.write({"a.txt": "dirty\n"})
    top = desk.copy()
    put(top, {"new": "work\n"})
    desk.git("add", "-A", at=top)
    desk.worktrees.refresh("t", None)
    assert desk.landings.apply("t") == desk.landings.undo_applied("t") == []
    assert not (desk.home / "ran").exists()


def test_where_there_can_be_no_worktree_the_error_says_why(desk):
    desk.write({"local/x": ""})
    with pytest.raises(DeputizeError, match="not in a git repository"):
        desk.worktrees.locate("t", desk.home)
    with pytest.raises(DeputizeError, match="ignored by git"):
        desk.copy(cwd="local")
    with pytest.raises(DeputizeError, match="has no worktree"):
        desk.work("other")
    desk._environment["PATH"] = ""
    desk.restart()
    with pytest.raises(DeputizeError, match="needs git"):
        desk.worktrees.locate("t", desk.root)


def test_a_half_made_copy_is_made_again(desk, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(copies, "start_history", Crash.now)
        desk.copy()
    assert desk.work() == {}
    assert desk.worktrees.names() == ["t"]
    assert desk.worktrees.ensure("t", desk.root, None)
    assert state(desk.copy()) == state(desk.root)


def test_what_a_set_up_command_did_is_not_work(desk):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="set up"), "lock": "set up\n"})
    desk.worktrees.settle("t")
    assert (desk.work(), desk.ask_git(top, "status", "--short")) == ({}, "")
    put(top, {"a.txt": lines(l1="set up", l20="work")})
    assert desk.landings.apply("t") == []
    assert desk.text("a.txt") == lines(l20="work")
    assert not (desk.root / "lock").exists()


@posix_only
def test_removal_follows_no_link_and_keeps_the_work(desk):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="work"), "local/locked/x": ""})
    (top / "local/link").symlink_to(desk.root / "src")
    (top / "local/locked").chmod(0o500)
    desk.worktrees.remove("t")
    assert not top.exists() and (desk.root / "src/b.txt").exists()
    shutil.rmtree(desk.root / ".git/objects")
    assert "-line 1\n+work\n" in desk.worktrees.diff("t")
    assert desk.worktrees.has_unapplied("t")
    assert desk.landings.apply("t") == []
    assert not desk.worktrees.has_unapplied("t")
    desk.worktrees.forget("t")
    assert (desk.worktrees.names(), list(top.parent.iterdir())) == ([], [])


@posix_only
def test_a_copy_that_someone_deleted_is_not_a_deletion_of_every_file(desk):
    shutil.rmtree(desk.copy())
    assert desk.work() == {}


def test_a_data_folder_inside_the_project_is_not_copied(desk):
    desk.data = desk.root / "data"
    desk.restart()
    desk.copy("one")
    assert not (desk.copy("two") / "data").exists()


def test_three_tasks_at_once_in_one_dirty_tree_all_land(desk):
    desk.write({"a.txt": lines(l1="user")})

    def work(line):
        put(desk.copy(line), {"a.txt": lines(l1="user", **{line: "work"})})

    tasks = ["l5", "l10", "l15"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, tasks))
        assert list(pool.map(desk.landings.apply, tasks)) == [[], [], []]
    assert desk.text("a.txt") == lines(l1="user", l5="work", l10="work", l15="work")


def test_a_refresh_carries_the_work_and_its_markers_block_an_apply(desk):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="work"), "src/b.txt": lines("b", l1="work"), "local/kept": ""})
    put(desk.root, {"a.txt": lines(l1="user"), "src/b.txt": None, "b2.txt": lines("b", l20="user"), "n": ""})
    assert desk.worktrees.refresh("t", None) == ["a.txt"]
    assert desk.work() == {"a.txt": "modified", "b2.txt": "modified"}
    assert desk.ask_git(top, "status", "--short") == " M a.txt\n M b2.txt\n"
    assert (top / "local/kept").exists() and (top / "n").exists()
    assert "user\n=======\nwork\n" in (top / "a.txt").read_text()
    assert desk.refused(desk.landings.apply) == ["a.txt"]
    put(top, {"a.txt": lines(l1="both")})
    assert desk.landings.apply("t") == []
    assert (desk.text("a.txt"), desk.text("b2.txt")) == (lines(l1="both"), lines("b", l1="work", l20="user"))


def test_what_markers_cannot_show_is_left_beside_the_users_version(desk):
    desk.write({"image": b"\0old"})
    top = desk.copy()
    put(top, {"image": b"\0work", "a.txt": None, "thing/x": "work"})
    desk.write({"image": b"\0user", "a.txt": "user\n", "thing": "user"})
    assert desk.worktrees.refresh("t", None) == ["a.txt", "image", "thing"]
    assert (top / "image").read_bytes() == b"\0user"
    assert (top / "thing.deputize-unmerged/x").read_text() == "work"
    assert desk.refused(desk.landings.apply) == ["a.txt", "image", "thing"]
    (top / "image.deputize-unmerged").replace(top / "image")
    (top / "thing.deputize-unmerged").rename(top / "things")
    (top / "a.txt.deputize-unmerged").unlink()
    assert desk.landings.apply("t") == []
    assert [desk.text(name) for name in ("image", "a.txt", "things/x")] == ["\0work", "user\n", "work"]


def test_a_refresh_carries_only_what_has_not_landed_and_can_rebuild_a_removed_copy(desk):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="first")})
    desk.landings.apply("t")
    put(top, {"a.txt": lines(l1="second")})
    desk.worktrees.remove("t")
    assert desk.worktrees.refresh("t", None) == []
    assert "-first\n+second\n" in desk.ask_git(top, "diff")
    assert (top / "src/b.txt").read_text() == lines("b")


@pytest.mark.parametrize("step", range(0, 16, 2))
def test_a_crash_during_a_refresh_loses_no_work(desk, step):
    top = desk.copy()
    put(top, {"a.txt": lines(l1="work"), "new/file": "work", "src/b.txt": None})
    desk.write({"a.txt": lines(l20="user"), "theirs": ""})
    with crash_at(step, ("replace", "rmdir", "chmod"), within=desk.data, without="scratch") as crash:
        desk.worktrees.refresh("t", None)
    assert crash.happened
    desk.restart()
    assert not desk.worktrees.ensure("t", desk.root, None)
    assert desk.work() == {"a.txt": "modified", "new/file": "added", "src/b.txt": "deleted"}
    assert desk.landings.apply("t") == []
    assert desk.text("a.txt") == lines(l1="work", l20="user")


@posix_only
def test_a_name_that_is_not_utf_8_survives(desk):
    name = os.fsdecode(b"bad\xff")
    try:
        desk.write({name: "old"})
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    put(desk.copy(), {name: "new"})
    assert desk.work() == {"bad\\xff": "modified"}
    assert (desk.landings.apply("t"), desk.text(name)) == ([], "new")
    assert (desk.landings.undo_applied("t"), desk.text(name)) == ([], "old")

"""What a copy starts from, what counts as work in it, and that the user's side is left alone."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputize.checkout import history, scan
from deputize.checkout.diffs import by_file
from deputize.errors import DeputizeError
from tests.checkout.crashes import Crash, crash_at
from tests.checkout.project import (
    Project,
    crlf,
    lines,
    needs_git,
    needs_gits_shell,
    needs_links,
    posix_only,
    put,
    state,
    times,
)

pytestmark = needs_git


def test_a_copy_has_the_tree_as_it_is_and_the_repository_is_not_touched(user):
    user.write({"staged": "s\n", "a.txt": "staged\n"})
    user.git("add", "-A")
    user.git("tag", "v1")
    user.git("gc")
    put(user.root, {"a.txt": "edited\n", "新.txt": "n\n", "src/b.txt": None, "src/c": ""})
    wanted = state(user.root)
    user.write({".env": "KEY", "x.ini": "", ".delegate/x": ""})
    before = times(user.root)
    top = user.copy()
    assert state(top) == wanted
    assert user.work() == {}
    assert user.ask_git(top, "status", "--short") == ""
    assert user.ask_git(top, "log", "--format=%s").splitlines()[1:] == ["change"]
    assert user.ask_git(top, "describe", "--tags").startswith("v1-1")
    user.ask_git(top, "fsck", "--no-dangling")
    put(top, {"a.txt": "work\n"})
    assert "-edited\n+work\n" in user.ask_git(top, "diff")
    assert "-edited\n+work\n" in user.checkouts.diff("t")
    assert not user.checkouts.fill_worktree("t", user.root, None)
    assert times(user.root) == before


def test_a_clean_tree_gets_no_extra_commit_even_when_git_converts_its_line_endings(user):
    user.git("config", "core.autocrlf", "true")
    (user.root / "a.txt").unlink()
    user.git("checkout", "a.txt")
    top = user.copy()
    assert user.ask_git(top, "log", "--format=%s") == "change\n"
    assert user.ask_git(top, "status", "--short") == ""
    put(top, {"a.txt": crlf(lines(l1="work"))})
    assert "-line 1\r\n+work\r\n line 2\r\n" in user.checkouts.diff("t")


def test_a_worker_that_resets_its_copy_does_not_take_the_users_edits_away(user):
    user.write({"a.txt": "the user's\n", "notes": "the user's\n"})
    top = user.copy()
    user.git("reset", "--hard", at=top)
    user.git("clean", "-fdx", at=top)
    assert user.work() == {}


def test_commits_are_work_and_ignored_files_and_caches_are_not_even_without_the_copys_git_folder(user):
    top = user.copy(cwd="src")
    put(
        top, {"src/new": "n\n", "a.txt": None, "local/x": "", "x.ini": "", ".delegate/x": "", "src/m.pyc": ""}
    )
    user.commit(at=top)
    assert user.work() == {"../a.txt": "deleted", "new": "added"}
    shutil.move(top / ".git", user.home / "gone")
    assert user.work() == {"../a.txt": "deleted", "new": "added"}
    assert "a.txt" not in user.checkouts.diff("t", ["."])


def test_an_edit_that_keeps_the_size_is_seen_at_once(user):
    top = user.copy()
    put(top, {"a.txt": lines(l1="LINE 1")})
    assert user.work() == {"a.txt": "modified"}


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_repository_before_and_after_its_first_commit(tmp_path, options):
    user = Project(tmp_path)
    user.git("init", *options)
    user.write({"a": "one\n"})
    for task in ("unborn", "born"):
        top = user.copy(task)
        assert user.ask_git(top, "status", "--short") == ""
        put(top, {"a": task})
        assert user.apply(task) == []
        assert user.text("a") == task
        user.commit()


@needs_gits_shell
def test_a_linked_worktree_and_a_shallow_clone_can_be_the_origin(user):
    user.commit({"a.txt": "second\n"})
    user.git("worktree", "add", user.home / "linked")
    user.git("clone", "--depth=1", user.root.as_uri(), user.home / "shallow")
    for name, commits in (("linked", 2), ("shallow", 1)):
        top = user.copy(name, user.home / name)
        assert len(user.ask_git(top, "log", "--oneline").splitlines()) == commits
        put(top, {"a.txt": name})
        assert user.apply(name) == []
        assert (user.home / name / "a.txt").read_text() == name
    assert user.text("a.txt") == "second\n"


@needs_gits_shell
def test_the_files_of_a_submodule_are_copied_and_work_on_them_lands(user):
    put(user.home, {"library/c.txt": lines("c")})
    user.commit(at=user.home / "library")
    user.git("submodule", "add", user.home / "library", "lib")
    user.commit()
    user.write({"lib/untracked": "u"})
    top = user.copy()
    assert state(top) == state(user.root)
    assert user.ask_git(top, "status", "--short") == ""
    put(top, {"lib/c.txt": lines("c", l1="work")})
    user.write({"lib/c.txt": lines("c", l20="user")})
    assert user.apply() == []
    assert user.text("lib/c.txt") == lines("c", l1="work", l20="user")


@posix_only
def test_no_hook_filter_or_monitor_of_the_users_runs(user):
    user.commit({".gitattributes": "* filter=spy\n"})
    spy = user.home / "hooks/post-index-change"
    put(user.home, {spy: f"#!/bin/sh\ntouch '{user.home}/ran'\ncat\n"})
    spy.chmod(0o755)
    for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor", "core.hooksPath"):
        for scope in ("--global", "--local"):
            user.git("config", scope, key, spy.parent if "hooks" in key else spy)
    user.write({"a.txt": "dirty\n"})
    top = user.copy()
    put(top, {"new": "work\n"})
    user.git("add", "-A", at=top)
    user.refresh()
    assert user.apply() == user.undo() == []
    assert not (user.home / "ran").exists()


def test_where_there_can_be_no_worktree_the_error_says_why(user):
    user.write({"local/x": ""})
    with pytest.raises(DeputizeError, match="not in a git repository"):
        user.checkouts.locate("t", user.home)
    with pytest.raises(DeputizeError, match="ignored by git"):
        user.copy(cwd="local")
    with pytest.raises(DeputizeError, match="has no worktree"):
        user.checkouts.remove_worktree("other")
    user.environment["PATH"] = ""
    user.restart()
    with pytest.raises(DeputizeError, match="needs git"):
        user.checkouts.locate("t", user.root)


@posix_only
def test_a_copy_that_someone_deleted_is_not_a_deletion_of_every_file(user):
    shutil.rmtree(user.copy())
    assert user.work() == {}


def test_a_data_folder_inside_the_project_is_not_copied(user):
    user.data = user.root / "data"
    user.restart()
    user.copy("one")
    assert not (user.copy("two") / "data").exists()


def test_three_tasks_at_once_in_one_dirty_tree_all_land(user):
    user.write({"a.txt": lines(l1="user")})

    def work(line):
        put(user.copy(line), {"a.txt": lines(l1="user", **{line: "work"})})

    tasks = ["l5", "l10", "l15"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, tasks))
        assert list(pool.map(user.apply, tasks)) == [[], [], []]
    assert user.text("a.txt") == lines(l1="user", l5="work", l10="work", l15="work")


def test_a_refresh_carries_the_work_and_its_markers_block_an_apply(user):
    top = user.copy()
    put(top, {"a.txt": lines(l1="work"), "src/b.txt": lines("b", l1="work"), "local/kept": ""})
    put(user.root, {"a.txt": lines(l1="user"), "src/b.txt": None, "b2.txt": lines("b", l20="user"), "n": ""})
    assert user.refresh() == ["a.txt"]
    assert user.work() == {"a.txt": "modified", "b2.txt": "modified"}
    assert user.ask_git(top, "status", "--short") == " M a.txt\n M b2.txt\n"
    assert (top / "local/kept").exists() and (top / "n").exists()
    assert "user\n=======\nwork\n" in (top / "a.txt").read_text()
    assert user.refused(user.apply) == ["a.txt"]
    put(top, {"a.txt": lines(l1="both")})
    assert user.apply() == []
    assert (user.text("a.txt"), user.text("b2.txt")) == (lines(l1="both"), lines("b", l1="work", l20="user"))


def test_what_markers_cannot_show_is_left_beside_the_users_version(user):
    user.write({"image": b"\0old"})
    top = user.copy()
    put(top, {"image": b"\0work", "a.txt": None, "thing/x": "work"})
    user.write({"image": b"\0user", "a.txt": "user\n", "thing": "user"})
    assert user.refresh() == ["a.txt", "image", "thing"]
    assert (top / "image").read_bytes() == b"\0user"
    assert (top / "thing.deputize-unmerged/x").read_text() == "work"
    assert user.refused(user.apply) == ["a.txt", "image", "thing"]
    (top / "image.deputize-unmerged").replace(top / "image")
    (top / "thing.deputize-unmerged").rename(top / "things")
    (top / "a.txt.deputize-unmerged").unlink()
    assert user.apply() == []
    assert [user.text(name) for name in ("image", "a.txt", "things/x")] == ["\0work", "user\n", "work"]


def test_a_refresh_carries_only_what_has_not_landed_and_can_rebuild_a_removed_copy(user):
    top = user.copy()
    put(top, {"a.txt": lines(l1="first")})
    user.apply()
    put(top, {"a.txt": lines(l1="second")})
    user.checkouts.remove_worktree("t")
    assert user.refresh() == []
    assert "-first\n+second\n" in user.ask_git(top, "diff")
    assert (top / "src/b.txt").read_text() == lines("b")


@posix_only
def test_a_name_that_is_not_utf_8_survives(user):
    name = os.fsdecode(b"bad\xff")
    try:
        user.write({name: "old"})
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    put(user.copy(), {name: "new"})
    assert user.work() == {"bad\\xff": "modified"}
    assert (user.apply(), user.text(name)) == ([], "new")
    assert (user.undo(), user.text(name)) == ([], "old")


def test_a_half_made_copy_is_made_again(user, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(history, "start_history", Crash.now)
        user.copy()
    assert (user.work(), user.landing()) == ({}, None)
    user.write({"src/b.txt": None, "src/c.txt": "new"})
    assert state(user.copy()) == state(user.root)


@pytest.mark.parametrize("brings", [[], ["notes"]])
def test_a_new_copy_follows_gits_rules_for_all_that_was_not_copied_into_it(user, monkeypatch, brings):
    monkeypatch.setattr(scan, "SETTLED_NS", 0)
    user.write({".gitignore": "*.log\nnotes/\n", "notes/a.md": "mine", "src/untracked.txt": "mine"})
    user.checkouts.fill_worktree("t", user.root, brings)
    user.checkouts.take_up_work("t")
    changes = {"src/untracked.txt": "work", "src/new.txt": "work", "src/run.log": "", "notes/b.md": ""}

    put(user.checkouts.locate("t", user.root).top, changes)

    assert set(user.work()) == {"src/untracked.txt", "src/new.txt"}


def test_what_a_set_up_command_did_is_not_work(user):
    user.checkouts.fill_worktree("t", user.root, None)
    put(top := user.checkouts.locate("t", user.root).top, {"a.txt": lines(l1="set up"), "lock": "set up\n"})
    user.checkouts.take_up_work("t")
    assert (user.work(), user.ask_git(top, "status", "--short")) == ({}, "")
    put(top, {"a.txt": lines(l1="set up", l20="work")})
    assert user.apply() == []
    assert user.text("a.txt") == lines(l20="work")
    assert not (user.root / "lock").exists()


@posix_only
def test_removal_follows_no_link_and_keeps_the_work_and_every_ignored_byte(user):
    top = user.copy()
    put(top, {"a.txt": lines(l1="work"), "local/locked/x": "", "local/out/model": b"m" * 9_000_000})
    (top / "local/link").symlink_to(user.root / "src")
    (top / "local/locked").chmod(0o500)
    assert user.checkouts.remove_worktree("t")
    assert not top.exists() and (user.root / "src/b.txt").exists() and user.home.exists()
    assert (user.copy() / "local/out/model").stat().st_size == 9_000_000
    user.checkouts.remove_worktree("t")
    shutil.rmtree(user.root / ".git/objects")
    assert "-line 1\n+work\n" in user.checkouts.diff("t")
    assert (user.apply(), user.done.files) == ([], ("a.txt",))


def test_a_crash_at_any_step_of_a_refresh_loses_no_work(tmp_path):
    for step in range(0, 200, 7):
        (tmp_path / str(step)).mkdir()
        user = Project(tmp_path / str(step))
        user.commit({"a.txt": lines(), "src/b.txt": lines("b")})
        put(user.copy(), {"a.txt": lines(l1="work"), "new/file": "work", "src/b.txt": None})
        user.write({"a.txt": lines(l20="user"), "theirs": ""})
        with crash_at(
            step, ("unlink", "rmdir", "chmod", "mkdir"), within=user.data, without="scratch"
        ) as crash:
            user.refresh()
        if not crash.happened:
            break
        user.restart()
        assert user.work() == {"a.txt": "modified", "new/file": "added", "src/b.txt": "deleted"}
        user.copy()
        assert user.apply() == []
        assert (user.text("a.txt"), user.done.files) == (
            lines(l1="work", l20="user"),
            ("a.txt", "new/file", "src/b.txt"),
        )
    assert 14 < step < 196


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_folders_name_does_not_decide_what_is_work(user, is_ignored):
    user.commit(
        {"src/pack/one.py": "1", "src/lib/two.py": lines(), ".gitignore": "build/\nout/\n" * is_ignored}
    )
    worker = user.isolated_worker()
    user.git("mv", "src/pack", "src/build", at=worker.top)
    (worker.top / "src/lib").rename(worker.top / "src/out")
    put(worker.top, {"src/out/two.py": lines(l1="edited")})
    worker.script({"app/coverage/page.py": "3", "dist/bundle.js": "4", "src/__pycache__/one.pyc": ""})
    user.git("add", "app", at=worker.top)
    worker.finish()

    summary = user.checkouts.summary("t")
    assert {"src/build/one.py", "app/coverage/page.py"} <= set(summary.changed)
    assert "dist/bundle.js" in summary.artifacts
    assert user.apply() == []
    names = ("src/build/one.py", "src/out/two.py", "app/coverage/page.py", "dist/bundle.js")
    assert [user.text(name) for name in names] == ["1", lines(l1="edited"), "3", "4"]
    assert not (user.root / "src/pack").exists() and not (user.root / "src/__pycache__").exists()


def test_what_a_check_writes_stays_out_and_each_check_belongs_to_a_tree(user):
    worker = user.isolated_worker()
    worker.edit({"a.txt": "good"})
    worker.finish()
    worker.check("first", {"report.xml": "passed"})
    worker.check("second", {"a.txt": "broken", "src/b.txt": None})
    assert user.checkouts.summary("t").stale_checks == {"second"}
    worker.check("third", {})
    assert user.checkouts.summary("t").stale_checks == {"second", "third"}
    put(worker.top, {"late": "by hand"})
    assert user.checkouts.summary("t").stale_checks == {"first", "second", "third"}

    assert (user.apply(), user.done.files, user.text("a.txt")) == ([], ("a.txt", "late"), "good")
    assert user.done.not_applied == ("a.txt", "report.xml", "src/b.txt")


@pytest.mark.parametrize("how", ["edit", "script"])
def test_an_edit_to_an_installed_package_is_a_doubt_and_an_install_or_a_cache_is_not(user, how):
    user.write({"node_modules/pkg/index.js": "theirs", "node_modules/other/index.js": "old"})
    worker = user.isolated_worker(has_checks=True)
    with worker.acting(generates=True, installs=True):
        put(worker.top, {"node_modules/other/index.js": "new", "node_modules/added/index.js": ""})
    worker.script({"node_modules/.cache/x": "", "node_modules/pkg/__pycache__/y.pyc": ""})
    assert worker.finish().doubts == []

    time.sleep(0.05)  # File times are coarse.
    worker = user.isolated_worker(has_checks=True)
    getattr(worker, how)({"node_modules/pkg/index.js": "patched"})
    (doubt,) = worker.finish().doubts
    assert doubt.endswith(": node_modules/pkg/index.js.")
    assert user.text("node_modules/pkg/index.js") == "theirs"


@posix_only
def test_an_absolute_link_into_the_repository_leads_into_the_copy_and_back(user):
    (user.root / "link").symlink_to(user.root / "a.txt")
    top = user.copy()
    (top / "link").write_text("work")
    (top / "another").symlink_to(top / "src")

    assert (user.text("a.txt"), user.work()) == (lines(), {"a.txt": "modified", "another": "added"})
    assert (user.apply(), (user.root / "another").readlink()) == ([], user.root / "src")


def test_only_real_secrets_are_kept_from_the_copy_and_the_diff(user):
    user.commit({"locales/en/auth.json": "en\n", ".docker/Dockerfile": "FROM a\n"})
    user.write({"locales/fr/auth.json": "fr\n", ".docker/entry.sh": "", ".docker/config.json": "hunter2"})
    top = user.copy()
    assert state(user.root).keys() - state(top).keys() == {".docker/config.json"}
    put(top, {"locales/en/auth.json": "new\n", ".docker/Dockerfile": "FROM b\n", "tls.pem": "hunter2"})

    diff = user.checkouts.diff("t")
    assert ("-en\n+new\n" in diff, "+FROM b" in diff, "hunter2" in diff) == (True, True, False)


@needs_links
def test_paths_that_leave_the_repository_lead_where_they_do_at_home(tmp_path):
    (tmp_path / "code").mkdir()
    user = Project(tmp_path / "code")
    user.commit({"a": "", "../lib/x": "near", "../../far/y": "far", "../.ssh/key": ""})
    top = user.copy()
    assert [(top / name).read_text() for name in ("../lib/x", "../../far/y")] == ["near", "far"]
    assert not (top / "../.ssh").exists()
    user.checkouts.remove_worktree("t")
    assert user.text("../lib/x") == "near"


@needs_gits_shell
def test_the_copy_of_a_partial_clone_can_read_its_history_and_cannot_push(user):
    user.commit({"a.txt": "second\n"})
    user.git("config", "uploadpack.allowFilter", "true")
    user.git("clone", "--filter=blob:none", user.root.as_uri(), user.home / "partial")
    before = times(user.home / "partial/.git")
    top = user.copy("t", user.home / "partial")

    log = subprocess.run(["git", "log", "-p"], cwd=top, env=user.env, check=True, capture_output=True).stdout
    assert b"-line 1\n" in log
    assert subprocess.run(
        ["git", "push", "origin", "HEAD"], cwd=top, env=user.env, capture_output=True
    ).returncode
    assert times(user.home / "partial/.git") == before


def test_a_stash_is_named_and_outlasts_a_removal_and_a_refresh(user):
    worker = user.isolated_worker()
    worker.edit({"a.txt": "stashed\n"})
    user.git("stash", at=worker.top)
    (gap,) = worker.finish().gaps
    assert "git stash" in gap and not user.checkouts.remove_worktree("t")
    user.write({"new": ""})
    user.refresh()
    assert "+stashed" in user.ask_git(worker.top, "stash", "show", "-p")


def test_a_renamed_file_is_shown_as_one(user):
    put(user.copy(), {"a.txt": None, "新.txt": lines(l1="work")})
    diff = user.checkouts.diff("t")
    assert diff.startswith("diff --git a/a.txt b/新.txt\nrename from a.txt\nrename to 新.txt\n")
    assert len(diff.splitlines()) == 11
    assert [path for path, _ in by_file(diff)] == ["新.txt"]


def test_what_a_check_wrote_before_a_crash_is_not_work_nor_does_a_rewritten_report_make_it_stale(user):
    worker = user.isolated_worker()
    worker.edit({"a.txt": "work"})
    worker.finish()
    worker.check("test", {"src/b.txt": "a tracked report"})
    assert user.checkouts.summary("t").stale_checks == set()
    worker.checkout.begin_check("test")
    put(worker.top, {"report.xml": ""})
    user.restart()
    assert user.checkouts.recover_run("t", 1, has_checks=True).changed == ["a.txt"]

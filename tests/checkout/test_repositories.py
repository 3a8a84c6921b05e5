"""The states that a repository can be in, and that it is left as it was."""

import os
import random
import shutil

import pytest

from deputize.checkout import git, lines
from tests.checkout.project import needs_git, needs_gits_shell, posix_only
from tests.support.files import contents, write

pytestmark = needs_git


@pytest.fixture
def repo(project):
    project.commit({"a.txt": "one\n", "src/b.txt": "two\n", ".gitignore": "local/\n*.ini\ndist/\n"})
    return project


def test_a_change_outside_the_subfolder_is_noticed_without_a_root(repo):
    repo.begin("src")
    repo.write({"a.txt": "edited\n"})
    assert repo.end() == {"../a.txt": "modified"}


def test_staging_and_committing_change_nothing_and_hide_nothing(repo):
    repo.write({"a.txt": "the user's\n", "notes": "the user's\n"})
    repo.begin()
    repo.git("mv", "src/b.txt", "src/moved.txt")
    repo.commit({"new": "new\n"})
    repo.git("rm", "--cached", ".gitignore")
    assert repo.end() == {"new": "added", "src/b.txt": "deleted", "src/moved.txt": "added"}
    assert "+new\n" in repo.diff()


def test_discarding_the_users_edit_is_a_change(repo):
    repo.write({"a.txt": "the user's\n"})
    repo.begin()
    repo.git("checkout", "a.txt")
    assert repo.end() == {"a.txt": "modified"}
    assert "-the user's\n+one\n" in repo.diff()


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_a_repository_with_no_commit_works(project, options):
    project.git("init", *options)
    project.write({"staged": "1\n", "intended": "1\n", "loose": "1\n"})
    project.begin()
    project.git("add", "staged")
    project.git("add", "-N", "intended")
    assert project.end() == {}
    project.begin()
    project.write({"staged": "2\n"})
    assert project.end() == {"staged": "modified"}
    assert "-1\n+2\n" in project.diff()


def test_resolving_a_conflict_is_the_only_change_mid_merge(repo):
    repo.git("checkout", "-b", "theirs")
    repo.commit({"a.txt": "theirs\n", "src/b.txt": "theirs\n"})
    repo.git("checkout", "-")
    repo.commit({"a.txt": "ours\n", "src/b.txt": "ours\n"})
    repo.git("merge", "theirs", check=False)
    repo.begin()
    repo.write({"a.txt": "both\n"})
    repo.git("add", "a.txt")
    assert repo.end() == {"a.txt": "modified"}
    assert "-<<<<<<<" in repo.diff()


def test_a_linked_worktree_is_seen_apart_from_its_main_one(repo):
    repo.git("worktree", "add", "../linked")
    repo.begin("../linked")
    repo.write({"../linked/a.txt": "edited\n", "src/b.txt": "elsewhere\n"})
    assert repo.end() == {"a.txt": "modified"}
    assert "-one\n+edited\n" in repo.diff()


@needs_gits_shell
def test_files_in_submodules_and_nested_repositories_are_seen(repo):
    repo.commit({"../library/lib.txt": "1\n"}, at="../library")
    repo.git("submodule", "add", repo.root.with_name("library"), "module")
    repo.commit({"nested/n.txt": "1\n", "nested/same.txt": "1\n"}, at="nested")
    repo.begin()
    repo.commit({"module/lib.txt": "2\n"}, at="module")
    repo.git("add", "module")
    repo.write({"nested/n.txt": "2\n"})
    assert repo.end() == {"module/lib.txt": "modified", "nested/n.txt": "modified"}
    assert repo.diff().count("-1\n+2\n") == 2


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_what_a_sparse_checkout_leaves_out_is_not_deleted(repo, index):
    repo.commit({"far/one": "1", "far/two": "2"})
    repo.git("sparse-checkout", "set", "--cone", index, "src")
    repo.begin()
    repo.write({"src/b.txt": "edited", "far/one": "written"})
    assert repo.end() == {"src/b.txt": "modified", "far/one": "added"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_seen(repo, flag):
    repo.git("update-index", flag, ".gitignore", "a.txt", "src/b.txt")
    repo.write({"src/b.txt": "the user's"})
    repo.begin()
    repo.write({"a.txt": "uno\n", ".gitignore": ""})
    assert repo.end() == {".gitignore": "modified", "a.txt": "modified"}


@pytest.mark.parametrize("form", ["--split-index", "--index-version=4"])
def test_every_form_of_index_is_read(repo, form):
    repo.git("update-index", form)
    repo.begin()
    repo.write({"a.txt": "edited\n"})
    assert repo.end() == {"a.txt": "modified"}
    assert "-one\n" in repo.diff()


def test_an_edit_that_keeps_the_size_and_the_mtime_is_seen(repo):
    write(repo.root / "a.txt", "old\n")
    repo.commit()
    repo.begin()
    write(repo.root / "a.txt", "new\n")
    assert repo.end() == {"a.txt": "modified"}


def test_line_endings_count_as_they_are_on_disk(project):
    project.git("init")
    project.git("config", "core.autocrlf", "true")
    for name in ("touched", "edited", "converted", "staged"):
        write(project.root / name, "1\r\n2\r\n")
    project.commit()
    project.write({"staged": "the user's\r\n"})
    project.begin()
    project.write({"touched": "1\r\n2\r\n", "edited": "1\r\n3\r\n", "converted": "1\n2\n"})
    project.git("add", "staged")
    assert project.end() == {"converted": "modified", "edited": "modified"}
    assert project.diff("edited").endswith(" 1\r\n-2\r\n+3\r\n")


def test_ignoring_a_file_does_not_change_it(repo):
    repo.write({"notes": "x"})
    repo.begin()
    repo.write({".gitignore": "notes\n"})
    assert repo.end() == {".gitignore": "modified"}


def test_a_tracked_secret_is_not_shown(repo):
    repo.commit({".env": "hunter2\n"})
    repo.begin()
    repo.write({".env": "hunter3\n"})
    assert repo.end() == {".env": "modified"}
    assert b"hunter" not in repo.diff().encode()


@pytest.mark.parametrize("compared_lines", [5, 5000])
def test_git_can_apply_the_diff_in_reverse(repo, monkeypatch, compared_lines):
    monkeypatch.setattr(lines, "_MAX_COMPARED_LINES", compared_lines)
    choose = random.Random(1)
    texts = {f"f{n}": "\n".join(choose.choices("abcdefgh", k=40)) + "\n" * (n % 2) for n in range(60)}
    repo.commit(texts)
    repo.begin()
    repo.write({name: text.replace("a\n", "").replace("b", "x\ny", 1) for name, text in texts.items()})
    repo.write({"new": "no newline"})
    (repo.root / "a.txt").unlink()
    repo.end()
    repo.git("apply", "-R", write(repo.home / "patch", repo.diff()))
    assert repo.ask_git(repo.root, "status", "--short") == ""


def test_the_repository_is_never_written_to(repo):
    repo.git("update-index", "--split-index")
    repo.write({"a.txt": "dirty\n", "untracked": "x", "src/b.txt": "two\n"})

    def state():
        return {path: (data, path.stat().st_mtime_ns) for path, data in contents(repo.root / ".git").items()}

    earlier = state()
    repo.begin()
    repo.write({"src/b.txt": "edited\n"})
    repo.end()
    assert repo.diff()
    assert state() == earlier


@posix_only
@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_nothing_that_git_is_configured_to_run_is_run(repo, scope):
    repo.commit({".gitattributes": "* filter=f diff=f\n"})
    marker = repo.home / "ran"
    program = write(repo.home / "hooks/post-index-change", f"#!/bin/sh\ntouch '{marker}'\ncat\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "filter.f.clean", "filter.f.smudge", "diff.f.textconv", "diff.external"):
        repo.git("config", scope, key, program)
    repo.git("config", scope, "core.hooksPath", program.parent)
    repo.begin()
    repo.write({"a.txt": "uno\n"})
    assert repo.end() == {"a.txt": "modified"}
    assert "+uno" in repo.diff()
    assert not marker.exists()


def test_inherited_git_variables_are_ignored(repo):
    elsewhere = dict.fromkeys(["GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"], str(repo.home / "none"))
    repo.environment |= elsewhere
    repo.restart()
    repo.begin()
    repo.write({"a.txt": "edited\n"})
    assert repo.end() == {"a.txt": "modified"}
    assert "-one\n" in repo.diff()


def test_a_damaged_index_still_gives_the_list(repo):
    repo.begin()
    repo.write({".git/index": "damaged", "a.txt": "edited"})
    assert repo.end() == {"a.txt": "modified"}


def test_creating_or_removing_the_repository_changes_no_file(project):
    project.write({"app/old": "1"})
    project.begin()
    project.commit({"app/new": "2"})
    assert project.end() == {"app/new": "added"}
    project.begin()
    (project.root / ".git").rename(project.home / "gone")
    assert project.end() == {}


def test_by_every_kind_of_ignore_rule_a_scripts_edit_is_listed_but_is_not_work_or_shown(repo):
    write(repo.home / ".config/git/ignore", "global")
    names = ["app.ini", "excluded", "global", "local/deep/config"]
    repo.write({".git/info/exclude": "excluded"} | dict.fromkeys(names, "hunter2"))
    repo.begin()
    repo.write(dict.fromkeys(names, "hunter3") | {"dist/a.js": ""})

    assert (repo.end(), repo.changes.unattributed, repo.changes.artifacts) == ({}, names, ["dist/a.js"])
    assert repo.undo(repo.task, also_unattributed=True) == []
    assert ({repo.text(name) for name in names}, "hunter" in repo.diff()) == ({"hunter2"}, False)


def test_a_task_in_an_ignored_folder_is_seen_in_full(repo):
    repo.write({"local/app/file": "1"})
    repo.begin("local/app")
    repo.write({"local/app/file": "2"})
    assert repo.end() == {"file": "modified"}


def test_a_tracked_folder_holds_sources_whatever_its_name(repo):
    repo.commit({"build/release.sh": "1", "node_modules/kept/index.js": "1"})
    repo.begin()
    repo.write({"build/release.sh": "2", "build/new.sh": "", "node_modules/kept/index.js": "2"})
    repo.end()
    assert repo.changes.changed == ["build/new.sh", "build/release.sh", "node_modules/kept/index.js"]


@posix_only
def test_a_git_that_hangs_is_stopped(repo, monkeypatch):
    write(repo.home / "git", f"#!/bin/sh\nexec {shutil.which('sleep')} 60\n").chmod(0o755)
    monkeypatch.setattr(git, "GIT_SECONDS", 0.2)
    repo.environment["PATH"] = os.fspath(repo.home)
    repo.restart()
    assert "took more than" in repo.worker().finish().gaps[0]

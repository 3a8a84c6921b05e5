"""What holds in a repository, in a plain folder, and with no git at all."""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputize.errors import DeputizeError
from deputize.repos import diffs, reading, scan, store
from deputize.repos.snapshots import Snapshot, Snapshots
from tests.repos.project import Project, posix_only


def test_only_what_changed_between_the_snapshots_is_listed(anywhere):
    anywhere.write({"a.txt": "the user's\n", "notes.md": "the user's\n"})
    anywhere.begin()
    anywhere.write(
        {"src/b.txt": "edited\n", "新 文件.txt": "new\n", ".delegate/x": "", "src/.delegate/y": ""}
    )
    (anywhere.root / "src/c.txt").unlink()
    assert anywhere.end() == {"src/b.txt": "modified", "src/c.txt": "deleted", "新 文件.txt": "added"}


def test_rewriting_the_same_bytes_is_no_change(anywhere):
    anywhere.write({"notes.md": "x"})
    anywhere.begin()
    anywhere.write({"a.txt": "one\n", "notes.md": "x"})
    assert anywhere.end() == {}


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(anywhere):
    for text in ("uno\n", "ein\n", "one\n"):
        anywhere.begin()
        anywhere.write({"a.txt": text})
        assert anywhere.end() == {"a.txt": "modified"}


def test_a_moved_folder_gives_both_paths_and_the_time_of_the_move(anywhere):
    time.sleep(0.1)
    anywhere.begin()
    moved_at = time.time()
    (anywhere.root / "src").rename(anywhere.root / "lib")
    expected = {"lib/b.txt": "added", "lib/c.txt": "added", "src/b.txt": "deleted", "src/c.txt": "deleted"}
    assert anywhere.end() == expected
    assert all(moved_at - 0.05 <= change.changed_at <= time.time() for change in anywhere.changes.values())


def test_a_file_and_a_folder_can_change_places(anywhere):
    anywhere.begin()
    (anywhere.root / "a.txt").unlink()
    shutil.rmtree(anywhere.root / "src")
    anywhere.write({"a.txt/in": "", "src": ""})
    gone = dict.fromkeys(["a.txt", "src/b.txt", "src/c.txt"], "deleted")
    assert anywhere.end() == gone | {"a.txt/in": "added", "src": "added"}


def test_paths_are_relative_to_a_subfolder(anywhere):
    anywhere.begin("src", anywhere.root)
    anywhere.write({"a.txt": "outside\n", "src/b.txt": "inside\n"})
    assert anywhere.end() == {"../a.txt": "modified", "b.txt": "modified"}
    assert "+outside" in anywhere.diff("../a.txt")
    assert "+outside" not in anywhere.diff(".")


def test_build_output_is_an_artifact_and_dependencies_are_not_entered(anywhere):
    anywhere.begin()
    anywhere.write({"dist/a.js": "", "x.tsbuildinfo": "", "node_modules/p/index.js": "", "build": "script"})
    assert list(anywhere.end()) == ["build", "dist/a.js", "node_modules", "x.tsbuildinfo"]
    assert anywhere.artifacts() == ["dist/a.js", "node_modules", "x.tsbuildinfo"]
    assert "dist/a.js" not in anywhere.diff()


def test_a_task_that_works_inside_a_folder_named_build_changes_sources(anywhere):
    anywhere.write({"build/app/main.c": "1"})
    anywhere.begin("build/app", anywhere.root)
    anywhere.write({"build/app/main.c": "2"})
    assert anywhere.end() == {"main.c": "modified"}
    assert anywhere.artifacts() == []


def test_a_secret_is_listed_but_never_stored_or_shown(anywhere):
    anywhere.write({".env": "KEY=hunter2"})
    anywhere.begin()
    anywhere.write({".env": "KEY=hunter3", "deploy/server.pem": "hunter4"})
    assert anywhere.end() == {".env": "modified", "deploy/server.pem": "added"}
    assert b"hunter" not in anywhere.stored() + anywhere.diff().encode()


def test_credentials_that_a_worker_may_not_read_are_not_stored_either(anywhere):
    names = (
        ".vault-token .claude.json .azure/a .config/gcloud/a .config/gh/hosts.yml .gemini/oauth_creds.json"
    )
    anywhere.begin()
    anywhere.write(dict.fromkeys(names.split(), "hunter2"))
    assert anywhere.end() == dict.fromkeys(names.split(), "added")
    assert b"hunter" not in anywhere.stored() + anywhere.diff().encode()


def test_the_diff_starts_from_the_users_uncommitted_text(anywhere):
    lines = [f"{number}\n" for number in range(1, 21)]
    anywhere.write({"a.txt": "".join(lines)})
    anywhere.begin()
    anywhere.write({"a.txt": "".join([*lines[:9], "ten\n", *lines[10:]]), "image": b"\0\1"})
    anywhere.end()
    assert anywhere.diff("a.txt") == (
        "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n"
        "@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13\n"
    )
    assert "Binary files /dev/null and b/image differ" in anywhere.diff()


def test_a_long_diff_is_cut_and_says_so(anywhere):
    anywhere.begin()
    anywhere.write({"long.txt": "a long line\n" * 150_000})
    anywhere.end()
    assert len(text := anywhere.diff()) <= diffs.MAX_DIFF_CHARACTERS
    assert "The diff is cut" in text[-100:]


def test_a_huge_file_is_compared_without_being_read(anywhere):
    with (anywhere.root / "huge").open("wb") as file:
        file.truncate(reading.MAX_HASHED_BYTES + 1)
    anywhere.begin()
    assert anywhere.end() == {}
    with (anywhere.root / "huge").open("ab") as file:
        file.write(b"x")
    assert anywhere.end() == {"huge": "modified"}
    assert "not shown" in anywhere.diff()
    assert len(anywhere.stored()) < 10_000


def test_files_past_the_limit_are_not_mistaken_for_added_or_deleted(anywhere, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILES", 12)
    anywhere.write({f"z/{folder}/{name}": "" for folder in range(4) for name in range(3)})
    time.sleep(0.05)
    anywhere.begin()
    anywhere.write({"first": "", "second": "", "third": ""})
    assert anywhere.end() == dict.fromkeys(["first", "second", "third"], "added")


def test_the_result_is_the_same_after_a_restart_and_later_edits(anywhere):
    anywhere.begin()
    (anywhere.root / "a.txt").unlink()
    anywhere.end()
    time.sleep(0.1)
    anywhere.write({"later": ""})
    stored = [Snapshot.model_validate(each.to_json()) for each in (anywhere.before, anywhere.after)]
    assert Snapshots(anywhere.store, anywhere.env).changes(*stored) == [anywhere.changes["a.txt"]]


def test_several_tasks_can_take_snapshots_at_once(anywhere):
    def task(number):
        before = anywhere.snapshots.take(anywhere.root)
        anywhere.write({f"task-{number}": "same"})
        changes = anywhere.snapshots.changes(before, anywhere.snapshots.take(anywhere.root))
        return f"task-{number}" in [change.path for change in changes]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(task, range(12)))


def test_pruning_keeps_what_the_kept_snapshots_need(anywhere, monkeypatch):
    anywhere.write({"notes": "forgotten"})
    dropped = anywhere.snapshots.take(anywhere.root)
    anywhere.write({"notes": "kept\n"})
    anywhere.begin()
    anywhere.write({"notes": "new\n", "a.txt": "new\n"})
    anywhere.end()
    anywhere.snapshots.prune([])
    assert b"forgotten" in anywhere.stored()
    monkeypatch.setattr(store, "GRACE_SECONDS", -5)
    anywhere.snapshots.prune([anywhere.before, anywhere.after])
    assert b"forgotten" not in anywhere.stored()
    assert "-one\n" in anywhere.diff()
    assert "-kept\n" in anywhere.diff()
    with pytest.raises(DeputizeError, match="no longer"):
        anywhere.snapshots.changes(dropped, anywhere.after)


def test_a_remembered_file_is_read_again_once_it_changes(anywhere, monkeypatch):
    monkeypatch.setattr(reading, "SETTLED_NS", 0)
    anywhere.write({"notes": "1"})
    time.sleep(0.05)
    anywhere.begin()
    assert anywhere.end() == {}
    anywhere.write({"notes": "2"})
    assert anywhere.end() == {"notes": "modified"}


def test_a_store_inside_the_project_is_not_evidence(anywhere):
    anywhere.snapshots = Snapshots(anywhere.root / "data", anywhere.env)
    anywhere.begin()
    assert anywhere.end() == {}


@posix_only
def test_links_modes_and_odd_names_are_seen_and_pipes_are_not_opened(anywhere):
    anywhere.begin()
    (anywhere.root / "loop").symlink_to(".")
    (anywhere.root / "a.txt").chmod(0o755)
    os.mkfifo(anywhere.root / "pipe")
    anywhere.write({"two\nlines": "", ":(top)*": ""})
    assert anywhere.end() == {"a.txt": "modified"} | dict.fromkeys(["loop", "two\nlines", ":(top)*"], "added")
    assert "new mode 100755" in anywhere.diff("a.txt")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such names")
def test_a_name_that_is_not_utf8_is_escaped(anywhere):
    anywhere.begin()
    anywhere.write({os.fsdecode(b"caf\xe9"): "text\n"})
    assert anywhere.end() == {"caf\\xe9": "added"}
    assert anywhere.changes["caf\\xe9"].model_dump_json()
    assert "+text" in anywhere.diff("caf\\xe9")


@posix_only
def test_unreadable_files_and_folders_stop_nothing(anywhere):
    anywhere.write({"locked": "x", "closed/file": "x"})
    for name in ("locked", "closed", "src/b.txt"):
        (anywhere.root / name).chmod(0)
    try:
        anywhere.begin()
        anywhere.write({"a.txt": "edited"})
        assert anywhere.end() == {"a.txt": "modified"}
    finally:
        (anywhere.root / "closed").chmod(0o700)


def test_without_git_a_repository_is_listed_but_not_copied(tmp_path):
    project = Project(tmp_path, PATH="")
    project.write({".git/HEAD": "ref: refs/heads/main\n", ".gitignore": "local\n", "local": "hunter2"})
    project.begin()
    project.write({"local": "hunter3", ".git/index": ""})
    assert project.end() == {"local": "modified"}
    assert b"hunter" not in project.stored()


def test_each_failure_names_its_cause_and_a_remedy(project):
    project.write({"sub/file": ""})
    snapshots, taken = project.snapshots, project.snapshots.take(project.root)
    for cause, fail in {
        "does not exist": lambda: snapshots.take(project.root / "missing"),
        "outside the workspace": lambda: snapshots.take(project.root, project.root / "sub"),
        "Another version": lambda: snapshots.changes(taken.model_copy(update={"format": 99}), taken),
        "different folders": lambda: snapshots.changes(taken, snapshots.take(project.root / "sub")),
        "cannot be kept": lambda: Snapshots(project.root / "sub/file", {}).take(project.root),
    }.items():
        with pytest.raises(DeputizeError, match=cause) as raised:
            fail()
        assert raised.value.remedy

"""What holds in a repository, in a plain folder, and with no git at all."""

import os
import shutil
import sys
import time

import pytest

from deputize.checkout import diffs, scan
from deputize.checkout.disk import size_of
from deputize.checkout.protocol import Effect
from tests.checkout.project import posix_only, state


def test_only_what_changed_between_the_checkpoints_is_listed(anywhere):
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


def test_a_task_that_works_inside_a_folder_named_build_changes_sources(anywhere):
    anywhere.write({"build/app/main.c": "1"})
    anywhere.begin("build/app", anywhere.root)
    anywhere.write({"build/app/main.c": "2"})
    assert anywhere.end() == {"main.c": "modified"}
    assert anywhere.changes.artifacts == []


def test_a_secret_is_listed_but_never_shown(anywhere):
    anywhere.write({".env": "KEY=hunter2"})
    anywhere.begin()
    anywhere.write({".env": "KEY=hunter3", "deploy/server.pem": "hunter4"})
    assert anywhere.end() == {".env": "modified", "deploy/server.pem": "added"}
    assert b"hunter" not in anywhere.diff().encode()


def test_credentials_that_a_worker_may_not_read_are_not_shown_either(anywhere):
    names = (
        ".vault-token .claude.json .azure/a .config/gcloud/a .config/gh/hosts.yml .gemini/oauth_creds.json"
    )
    anywhere.begin()
    anywhere.write(dict.fromkeys(names.split(), "hunter2"))
    assert anywhere.end() == dict.fromkeys(names.split(), "added")
    assert b"hunter" not in anywhere.diff().encode()


def test_an_editors_or_a_persons_copy_of_a_secret_is_not_shown(anywhere):
    anywhere.begin()
    anywhere.write(
        dict.fromkeys([".env~", "#.env#", "..env.swp", ".env copy", ".env - 副本", "id_rsa.bak"], "hunter2")
    )
    assert (len(anywhere.end()), "hunter2" in anywhere.diff()) == (6, False)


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
    assert anywhere.changes.changed == ["caf\\xe9"]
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


def test_build_output_is_listed_apart_and_caches_are_not_entered(anywhere):
    anywhere.begin()
    anywhere.write({"dist/a.js": "", "x.tsbuildinfo": "", "node_modules/p/index.js": "", "build": "script"})
    anywhere.write(
        {"env/pyvenv.cfg": "", "env/lib/x.py": "", "target/CACHEDIR.TAG": "", "target/debug/app": ""}
    )
    assert list(anywhere.end()) == ["build", "dist/a.js"]
    assert (anywhere.changes.changed, anywhere.changes.artifacts) == (["build"], ["dist/a.js"])


def test_a_huge_file_is_not_read_until_it_changes_and_what_was_not_kept_is_said(anywhere):
    with (anywhere.root / "huge").open("wb") as file:
        file.truncate(scan.MAX_LOADED_BYTES + 1)
    anywhere.begin()
    assert (anywhere.end(), size_of(anywhere.data) < 1_000_000) == ({}, True)
    anywhere.begin()
    anywhere.write({"huge": "gone", "a.txt": "work"})
    assert anywhere.end() == {"a.txt": "modified", "huge": "modified"}
    assert "No copy was kept of huge" in anywhere.changes.gaps[0]
    assert (anywhere.undo(anywhere.task), anywhere.done.left_alone) == ([], ("huge",))
    assert (anywhere.text("a.txt"), anywhere.text("huge")) == ("one\n", "gone")


def test_files_past_the_limit_are_a_gap_unless_they_are_written_by_name(anywhere, monkeypatch):
    monkeypatch.setitem(scan.ALLOWANCES, scan.Standing.UNTRACKED, scan.Allowance(12, 1000, 1000))
    anywhere.write({f"z/{folder}/{name}": "old" for folder in range(9) for name in range(3)})
    start, worker = state(anywhere.root), anywhere.worker()
    worker.edit({"z/8/0": "named", "z/8/new": "named"})
    worker.script(
        {"first": "", "z/0/added": "", "z/0/pushes others out of sight": "", "z/0/too": "", "z/0/also": ""}
    )

    changes = worker.finish()
    assert [path for path in changes.changed if not path.startswith("z/0")] == ["first", "z/8/0", "z/8/new"]
    assert (changes.unattributed, "could not be seen in z/" in changes.gaps[0]) == ([], True)
    assert (anywhere.undo(), state(anywhere.root)) == ([], start)


def test_a_remembered_file_is_read_again_once_it_changes_also_after_a_restart(anywhere, monkeypatch):
    monkeypatch.setattr(scan, "SETTLED_NS", 0)
    for text in "123":
        time.sleep(0.05)
        anywhere.begin()
        anywhere.write({"src/b.txt": text})
        assert anywhere.end() == {"src/b.txt": "modified"}
        anywhere.restart()


def test_a_store_inside_the_project_is_not_part_of_it(anywhere):
    anywhere.data = anywhere.root / "data"
    anywhere.restart()
    anywhere.begin()
    assert anywhere.end() == {}


def test_with_no_store_the_run_goes_on_and_says_so_but_asks_before_it_replaces_a_file(anywhere):
    anywhere.data = anywhere.root / "a.txt"
    anywhere.restart()
    worker = anywhere.worker()
    worker.edit({"new": "work"})

    assert "no copy can be kept" in worker.checkout.begin("edit", Effect([anywhere.root / "src/b.txt"]))
    changes = worker.finish()
    assert (changes.changed, "No checkpoint could be taken" in changes.gaps[0]) == (["new"], True)

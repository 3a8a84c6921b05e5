"""What makes large projects quick gives the same results as the long way round."""

import mmap
import os
import random
import shutil
import sys

import pytest

from deputize.checkout import copier, scan
from tests.checkout.project import lines, needs_git, posix_only, put, state

pytestmark = needs_git
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture
def listed(monkeypatch):
    """The folders that checkpoints have listed."""
    folders, list_folder = [], scan.list_folder
    monkeypatch.setattr(scan, "list_folder", lambda path: folders.append(path) or list_folder(path))
    return folders


@pytest.fixture
def settled(monkeypatch):
    """No file is too new to trust, which would have its folder listed anyway."""
    monkeypatch.setattr(scan, "SETTLED_NS", -(10**12))


@linux_only
def test_after_a_check_only_the_folders_that_were_written_in_are_listed(user, settled, listed):
    user.commit({"src/deep/c.txt": "c\n", "other/d.txt": "d\n"})
    worker = user.worker()

    with worker.acting(is_check=True):
        listed.clear()
        user.write({"src/b.txt": "report\n"})

    assert {os.path.relpath(each, user.root) for each in listed} == {".", "src"}
    assert worker.finish().unattributed == ["src/b.txt"]


@posix_only
@pytest.mark.parametrize("seed", range(4))
def test_a_quick_checkpoint_is_the_same_as_a_full_one(user, settled, seed):
    dice, root = random.Random(seed), user.root
    scanner = user.checkouts.timeline(root).scanner

    def folder():
        return root.joinpath(*dice.choices("xy", k=dice.randint(1, 2)))

    def file():
        return folder() / dice.choice(["f", "g.log"])

    def swap(one, other):
        one.rename(root / "aside")
        other.rename(one)
        (root / "aside").rename(other)

    steps = [
        *[lambda step: put(root, {file(): "w" * step})] * 4,
        lambda step: put(root, {folder() / ".gitignore": dice.choice(["*.log\n", "y/\n\n"]) + "#" * step}),
        lambda step: os.truncate(file(), step),
        lambda _: file().chmod(0o755),
        lambda _: file().unlink(),
        lambda _: file().replace(file()),
        lambda _: folder().rename(folder()),
        lambda _: swap(root / "x", root / "y"),
        lambda _: shutil.rmtree(folder()),
    ]
    for step in range(1, 60):
        try:
            dice.choice(steps)(step)
        except OSError:
            continue
        assert scanner.checkpoint(is_quick=True) == scanner.checkpoint()


@posix_only
def test_a_write_through_another_name_of_a_file_is_the_commands(user, settled):
    worker = user.worker()

    with worker.acting(generates=True):
        os.link(user.root / "src/b.txt", user.home / "twin")
        (user.home / "twin").write_text("work\n")

    assert worker.finish().changed == ["src/b.txt"]


@linux_only
def test_the_users_write_through_a_memory_map_is_not_the_next_commands(user, settled):
    os.utime(user.root / "src/b.txt", (0, 0))
    with (user.root / "src/b.txt").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        worker = user.worker()
        mapped[:1] = b"X"
        worker.script({"src/c.txt": "work\n"})
        changes = worker.finish()

    assert (changes.changed, changes.unattributed) == (["src/c.txt"], ["src/b.txt"])
    assert user.undo() == []
    assert user.text("src/b.txt").startswith("X")


@pytest.fixture
def in_processes(monkeypatch):
    monkeypatch.setattr(copier, "FILES_FOR_A_PROCESS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


@posix_only
def test_a_copy_made_by_several_processes_is_whole(user, in_processes, monkeypatch):
    user.commit(
        {"新/大.bin": os.urandom(3 * 2**20), "empty": "", "run.sh": "", "local/x/y": "y", "local/z": ""}
    )
    (user.root / "run.sh").chmod(0o555)
    (user.root / "src/link").symlink_to("b.txt")
    monkeypatch.setattr(copier, "copy_file", None)  # Only in this process.

    top = user.copy(bring=["local"])

    assert state(top) == state(user.root)
    assert user.work() == {}
    assert user.ask_git(top, "status", "--short") == ""


@posix_only
def test_a_failure_in_a_copying_process_names_its_cause(user, in_processes):
    jobs = [copier.Job(str(user.root), str(user.home / "gone"), [name]) for name in ("a.txt", ".gitignore")]

    with pytest.raises(FileNotFoundError, match="gone"):
        copier.copy_all(jobs)


def test_a_copying_process_that_prints_something_else_does_no_harm(user, in_processes, monkeypatch):
    monkeypatch.setattr(copier, "own_command", lambda: [sys.executable, "-c", "print('hello')"])
    assert state(user.copy()) == state(user.root)


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_git_reads_a_copys_index_and_sees_every_later_edit(project, algorithm):
    project.git("init", f"--object-format={algorithm}")
    names = ["n" * length for length in range(1, 10)] + ["目录/文 件", "a-b", "a/b", "a.b"]
    project.commit(dict.fromkeys(names, lines()))
    project.write({"n": lines(l1="user's")})
    top = project.copy()
    project.ask_git(top, "fsck", "--no-dangling")
    assert project.ask_git(top, "status", "--short") == ""
    assert project.ask_git(top, "show", "HEAD:n") == lines(l1="user's")

    put(top, dict.fromkeys(names, lines(l1="work 1")))

    assert sorted(project.ask_git(top, "diff", "--name-only", "-z").split("\0")[:-1]) == sorted(names)

"""A user's project, with or without git, the checkouts that watch it, and the exact state of a tree."""

import os
import shutil
import stat
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.names import relative
from deputize.checkout.protocol import Effect
from tests.support.isolation import WINDOWS, bare_environment

needs_git = pytest.mark.skipif(
    not (shutil.which("git") or os.environ.get("CI")), reason="git is not installed"
)
needs_gits_shell = pytest.mark.skipif(
    "WINEPREFIX" in os.environ, reason="the git under Wine has no shell, for clones, submodules and filters"
)
needs_links = pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine makes no links or junctions")
posix_only = pytest.mark.skipif(WINDOWS, reason="Windows has no such files")


def lines(name="line", **edited):
    """Twenty lines. `lines(l3="x")` has `x` as its third."""
    return "".join(edited.get(f"l{number}", f"{name} {number}") + "\n" for number in range(1, 21))


def crlf(text):
    return text.replace("\n", "\r\n")


def put(top, files):
    """None deletes a file."""
    for name, text in files.items():
        if text is None:
            (top / name).unlink()
        else:
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def state(top, skip=".git"):
    """The mode of every file, link and folder, with its content."""
    found = {}
    for path in top.iterdir():
        mode = path.lstat().st_mode
        if path.name == skip:
            continue
        if stat.S_ISDIR(mode):
            found[path.name] = mode, None
            found |= {f"{path.name}/{name}": each for name, each in state(path, skip).items()}
        else:
            found[path.name] = mode, str(path.readlink()) if stat.S_ISLNK(mode) else path.read_bytes()
    return found


def times(top):
    return {path: path.lstat().st_mtime_ns for path in top.rglob("*")}


class Worker:
    """Acts as a run does: each action lies between two checkpoints."""

    def __init__(self, checkout, top):
        self.checkout, self.top, self._numbers = checkout, top, count()

    @contextmanager
    def acting(self, *names, **effect):
        action = str(next(self._numbers))
        assert self.checkout.begin(action, Effect([self.top / name for name in names], **effect)) is None
        yield
        self.checkout.end(action)

    def edit(self, files):
        with self.acting(*files):
            put(self.top, files)

    def script(self, files):
        with self.acting(generates=True):
            put(self.top, files)

    def check(self, command, files):
        """As the service runs one."""
        self.checkout.begin_check(command)
        put(self.top, files)
        self.checkout.end_check(command)

    def finish(self):
        return self.checkout.finish()


class Project:
    def __init__(self, folder, **environment):
        self.root, self.home, self.data = folder / "项目 one", folder / "home", folder / "home" / "app data"
        self.root.mkdir()
        self.home.mkdir()
        self.env = bare_environment(self.home) | {"PATH": os.environ["PATH"]}
        self.environment, self._runs, self.checkouts = self.env | environment, count(1), None
        self.restart()

    def restart(self):
        if self.checkouts:
            self.checkouts.store.close()
        self.checkouts = Checkouts(self.data / "checkpoints", self.data / "trees", self.environment)

    def git(self, *arguments, at="", check=True):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=self.root / at, env=self.env, check=check, capture_output=True)

    def ask_git(self, at, *arguments):
        done = subprocess.run(["git", *arguments], cwd=at, env=self.env, check=True, capture_output=True)
        assert not done.stderr
        return done.stdout.decode()

    def write(self, files):
        put(self.root, files)

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def commit(self, files=None, at=""):
        self.write(files or {})
        self.git("init", at=at)
        self.git("add", "-A", at=at)
        self.git("commit", "-m", "change", at=at)

    def worker(self, task="t", cwd="", root=None, is_gated=True):
        """Starts a run in place."""
        self.run_number = next(self._runs)
        checkout = self.checkouts.in_place(task, self.run_number, self.root / cwd, root, is_gated=is_gated)
        return Worker(checkout, self.root)

    def run(self, files, task="t", cwd=""):
        """A whole run in place, which writes these files by name."""
        (worker := self.worker(task, cwd, self.root)).edit(files)
        return worker.finish()

    def begin(self, cwd="", root=None):
        """Starts a new task, whose one script runs until `end`."""
        self.task = f"task-{next(self._runs)}"
        self._script = self.worker(self.task, cwd, root).checkout
        self._script.begin("script", Effect(generates=True))

    def end(self):
        self.changes = self._script.finish()
        return self.work(self.task)

    def diff(self, *paths):
        return self.checkouts.diff(self.task, paths)

    def copy(self, task="t", cwd="", bring=None, anew=False):
        if self.checkouts.fill_worktree(task, self.root / cwd, bring, anew=anew):
            self.unmerged = self.checkouts.take_up_work(task)
        return self.checkouts.locate(task, self.root / cwd).top

    def on_top_of(self, task, *sources, files=None):
        """A whole run in a worktree that builds on other tasks. Returns the files that clashed."""
        if self.checkouts.fill_worktree(task, self.root, None, sources=sources):
            self.checkouts.take_up_work(task)
        clashes = self.checkouts.build_on(task, sources)
        (worker := self.isolated_worker(task)).edit(files or {})
        worker.finish()
        return clashes

    def refresh(self, task="t"):
        self.copy(task, anew=True)
        return self.unmerged

    def isolated_worker(self, task="t", has_checks=False, **options):
        top = self.copy(task, **options)
        return Worker(self.checkouts.in_worktree(task, has_checks=has_checks), top)

    def work(self, task="t"):
        """The kind of each change."""
        cwd, layers = self.checkouts.work(task)
        edits = {relative(path, cwd): edit for layer in layers for path, edit in layer.items()}
        return {
            path: "added" if not old else "modified" if new else "deleted"
            for path, (old, new) in edits.items()
        }

    def apply(self, task="t"):
        """Returns the paths in conflict, as does `undo`."""
        self.done = self.checkouts.apply(task)
        return [conflict.path for conflict in self.done.conflicts]

    def undo(self, task="t", **options):
        self.done = self.checkouts.undo(task, **options)
        return [conflict.path for conflict in self.done.conflicts]

    def landing(self, task="t"):
        return self.checkouts.summary(task).landing

    def refused(self, operate):
        """The paths in conflict, having checked that nothing changed."""
        before, landing = state(self.root), self.landing()
        conflicts = operate()
        assert (state(self.root), self.landing()) == (before, landing)
        return conflicts

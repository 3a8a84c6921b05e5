"""A user's project with worktrees and landings, and the exact state of a tree."""

import stat
import subprocess
from pathlib import Path

from deputize.repos.landing import Landings
from deputize.repos.worktrees import Worktrees
from tests.repos.project import Project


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


class Desk(Project):
    def __init__(self, folder, **environment):
        super().__init__(folder, **environment)
        self.data, self._environment = folder / "app data", self.env | environment
        self.restart()

    def restart(self):
        self.worktrees = Worktrees(self.data / "worktrees", self._environment)
        self.landings = Landings(self.data / "landings", self.snapshots, self.worktrees, self._environment)

    def copy(self, task="t", cwd="", bring=None):
        self.worktrees.ensure(task, self.root / cwd, bring)
        return Path(self.worktrees.locate(task, self.root / cwd).top)

    def work(self, task="t"):
        return {change.path: change.kind for change in self.worktrees.changes(task)}

    def ask_git(self, at, *arguments):
        done = subprocess.run(["git", *arguments], cwd=at, env=self.env, check=True, capture_output=True)
        assert not done.stderr
        return done.stdout.decode()

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def run(self, files, cwd=""):
        """A run in place."""
        self.begin(cwd, self.root)
        put(self.root, files)
        paths = list(self.end())
        return self.before, self.after, paths

    def refused(self, land, *arguments):
        """The paths in conflict, having checked that nothing changed."""
        before, last = state(self.root), self.landings.last("t")
        conflicts = land("t", *arguments)
        assert (state(self.root), self.landings.last("t")) == (before, last)
        return [conflict.path for conflict in conflicts]

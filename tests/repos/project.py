"""A user's project, with or without git, and a store that watches it."""

import os
import shutil
import subprocess
import zlib

import pytest

from deputize.repos.snapshots import Snapshots
from tests.support.isolation import WINDOWS, bare_environment

needs_git = pytest.mark.skipif(WINDOWS and not shutil.which("git"), reason="git is not installed")
posix_only = pytest.mark.skipif(WINDOWS, reason="Windows has no such files")


class Project:
    def __init__(self, folder, **environment):
        self.root, self.store, self.home = folder / "项目 one", folder / "store", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.env = bare_environment(self.home) | {"PATH": os.environ["PATH"]}
        self.snapshots = Snapshots(self.store, self.env | environment)

    def git(self, *arguments, at="", check=True):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=self.root / at, env=self.env, check=check, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def commit(self, files=None, at=""):
        self.write(files or {})
        self.git("init", at=at)
        self.git("add", "-A", at=at)
        self.git("commit", "-m", "change", at=at)

    def begin(self, cwd="", root=None):
        self.place = self.root / cwd, root
        self.before = self.snapshots.take(*self.place)

    def end(self):
        """The kind of each change since `begin`."""
        self.after = self.snapshots.take(*self.place)
        self.changes = {change.path: change for change in self.snapshots.changes(self.before, self.after)}
        return {path: change.kind for path, change in self.changes.items()}

    def artifacts(self):
        return [path for path, change in self.changes.items() if change.is_artifact]

    def diff(self, *paths):
        return self.snapshots.diff(self.before, self.after, paths)

    def stored(self):
        """Every byte in the store, unpacked."""
        files = [path for path in self.store.rglob("*") if path.is_file()]
        return b"".join(
            zlib.decompress(path.read_bytes()) if path.parent.parent.name == "objects" else path.read_bytes()
            for path in files
        )

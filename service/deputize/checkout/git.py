"""Asking git about a user's files, with no way for it to write to their repository or run what it configures.

Git is pointed at the user's `.git` only to list its refs. It gets a scratch one, with a copy of their index.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from deputize.checkout.disk import Disk, read_or_empty, status_of
from deputize.checkout.names import CACHE_ENDINGS, CACHES, NEVER_SEEN, folders_of
from deputize.errors import DeputizeError
from deputize.system.environment import find_program
from deputize.system.launch import NO_WINDOW

GIT_SECONDS = 600.0
# The only settings taken from a repository: they describe its file system, and name no program.
HONOURED = (
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.excludesfile",
)
# These outrank the user's global settings, which git still reads for their ignore file.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",  # Before 2.35, "false" would name a program.
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.longPaths=true",
)


class GitError(DeputizeError):
    """Git ran and failed, or could not start."""


@dataclass(frozen=True)
class Git:
    program: str
    environment: Mapping[str, str]
    scratch: Path
    """A folder of ours."""
    options: tuple[str, ...] = ()

    @classmethod
    def find(cls, environment: Mapping[str, str], scratch: Path) -> "Git | None":
        if not (program := find_program("git", environment)):
            return None
        kept = {name: value for name, value in environment.items() if not name.upper().startswith("GIT_")}
        ours = {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CEILING_DIRECTORIES": str(scratch.parent),
            "LC_ALL": "C",
        }
        return cls(program, kept | ours, scratch)

    def with_options(self, *options: str) -> "Git":
        return replace(self, options=(*self.options, *options))

    def run(self, *arguments: str, stdin: bytes = b"", cwd: Path | None = None, worst: int = 0) -> bytes:
        """Return the output. `worst` is the highest exit code that is an answer and not a failure."""
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        self.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            done = subprocess.run(
                [self.program, *self.options, *settings, *arguments],
                input=stdin,
                capture_output=True,
                cwd=cwd or self.scratch,
                env=self.environment,
                timeout=GIT_SECONDS,
                creationflags=NO_WINDOW,
            )
        except subprocess.TimeoutExpired:
            raise DeputizeError(
                f"git took more than {GIT_SECONDS:g} s to look at {cwd or self.scratch}.",
                "Add large generated folders to .gitignore, then try again.",
            ) from None
        except OSError as error:
            raise GitError(f"git could not start: {error}.", "Check that `git --version` works.") from error
        if not 0 <= done.returncode <= worst:
            said = done.stderr.decode(errors="replace").strip()[-500:]
            raise GitError(f"git failed: {said}.", "Check that `git status` works in that folder.")
        return done.stdout


def git_folder(folder: Path) -> Path | None:
    """Find where the repository at exactly this folder keeps its index."""
    found = folder / ".git"
    with suppress(OSError, ValueError):
        if found.is_file():
            found = folder / os.fsdecode(found.read_bytes().removeprefix(b"gitdir: ").rstrip(b"\r\n"))
        if (found / "HEAD").is_file():
            return found.resolve()
    return None


def _stamp(*files: Path) -> tuple[object, ...]:
    return tuple((each.st_size, each.st_mtime_ns, each.st_ino) for each in map(status_of, files) if each)


@dataclass
class ProjectFiles:
    """The files that git does not ignore. A repository inside is listed as one of them."""

    tracked: set[str]
    untracked: set[str]
    repositories: list[str]

    @cached_property
    def tracked_folders(self) -> set[str]:
        return folders_of(self.tracked)

    @cached_property
    def untracked_folders(self) -> set[str]:
        return folders_of(self.untracked)


class Repository:
    """The repository at `top`. A plain folder reads as one that tracks nothing, so its ignore files count."""

    def __init__(self, git: Git, top: Path) -> None:
        self.git, self.top = git, top
        self.own = git_folder(top) or top / ".git"
        pointer = read_or_empty(self.own / "commondir").rstrip(b"\r\n")
        self.common = (self.own / os.fsdecode(pointer)).resolve()
        """What it shares with its linked worktrees."""
        self.objects = (self.common / "objects").as_posix()

    @cached_property
    def settings(self) -> dict[str, str]:
        if not (config := self.common / "config").exists():
            return {}
        lines = os.fsdecode(self.git.run("config", "--file", str(config), "--includes", "--list", "-z"))
        parts = (line.partition("\n") for line in lines.split("\0"))
        return {key: value if gap else "true" for key, gap, value in parts}

    @property
    def algorithm(self) -> str:
        return "sha256" if self.settings.get("extensions.objectformat") == "sha256" else "sha1"

    @property
    def excludes(self) -> bytes:
        always = [*sorted(CACHES | NEVER_SEEN), *(f"*{ending}" for ending in CACHE_ENDINGS)]
        return b"\n".join([read_or_empty(self.common / "info/exclude"), *map(str.encode, always), b""])

    def rules_stamp(self) -> tuple[object, ...]:
        """Change when its index or its own ignore rules do."""
        return _stamp(self.own / "index", self.common / "info/exclude", self.common / "config")

    def moves_stamp(self) -> tuple[object, ...]:
        """Change with each switch, pull, rebase and stash."""
        return _stamp(self.own / "logs/HEAD", self.common / "logs/refs/stash")

    def project_files(self) -> ProjectFiles:
        with self.reading() as git:
            listing = git.run("ls-files", "-zt", "--stage", "--others", "--exclude-standard", cwd=self.top)
        text = "\0" + os.fsdecode(listing)
        untracked = re.findall(r"\0\? ([^\0]+)", text)
        nested = [name[:-1] for name in untracked if name.endswith("/")]
        tracked = set(re.findall(r"\0[^?][^\t]+\t([^\0]+)", text))
        if self.settings.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1"):
            # Git then goes by the index's spelling, and lists a file renamed in case under neither heading.
            tracked |= set(map(Disk(self.top).spelling, tracked))
        return ProjectFiles(
            tracked,
            {name.rstrip("/") for name in untracked},
            [*nested, *re.findall(r"\0[^?] 160000[^\t]+\t([^\0]+)", text)],
        )

    def left_out(self) -> set[str]:
        """List the ignored files and folders."""
        with self.reading() as git:
            arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
            listing = git.run(*arguments, cwd=self.top)
        return {name.rstrip("/") for name in os.fsdecode(listing).split("\0")[:-1]}

    @contextmanager
    def reading(self) -> Iterator[Git]:
        """Give git in a scratch repository with this one's index, ignore rules and objects."""
        honoured = (f"{key}={self.settings[key]}" for key in HONOURED if key in self.settings)
        options = [part for setting in honoured for part in ("-c", setting)]
        self.git.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.git.scratch, ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            for folder in ("refs", "info", "objects/info"):
                (scratch / folder).mkdir(parents=True)
            if self.algorithm != "sha1":
                config = f"[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat={self.algorithm}\n"
                (scratch / "config").write_bytes(config.encode())
            (scratch / "HEAD").write_bytes(b"ref: refs/heads/unborn\n")
            (scratch / "info/exclude").write_bytes(self.excludes)
            (scratch / "objects/info/alternates").write_bytes(os.fsencode(self.objects) + b"\n")
            for index in (self.own / "index", *self.own.glob("sharedindex.*")):
                with suppress(FileNotFoundError):
                    shutil.copyfile(index, scratch / index.name)
            yield self.git.with_options(f"--git-dir={scratch}", f"--work-tree={self.top}", *options)

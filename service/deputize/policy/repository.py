"""What git says about the repository that a command would work on. Nothing here changes it."""

import hashlib
import os
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from deputize.policy.secret_files import top_of
from deputize.system.environment import find_program
from deputize.system.launch import NO_WINDOW

START = "refs/deputize-start"
"""In a worktree, the commit that holds the user's files as the task found them."""
_SECONDS = 30
_RECENT_COMMITS = 50


def ask_git(folder: Path, *arguments: str, lines: Sequence[str] = (), end: str = "\0") -> list[str] | None:
    """Give its output in pieces, or None if it fails. Exit code 1 is an answer."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        if program := find_program("git", environment):
            done = subprocess.run(
                [program, "--no-optional-locks", "-c", "core.fsmonitor=", *arguments],
                input=os.fsencode("".join(line + end for line in lines)),
                capture_output=True,
                cwd=folder,
                env=environment,
                timeout=_SECONDS,
                creationflags=NO_WINDOW,
            )
            if done.returncode in (0, 1):
                return os.fsdecode(done.stdout).split(end)[:-1]
    return None


def is_tracked(path: Path) -> bool:
    return bool(ask_git(path.parent, "--literal-pathspecs", "ls-files", "-z", "--", path.name))


def tracked(paths: Sequence[Path], folder: Path) -> set[Path]:
    """Pick from the files below a folder."""
    named = [path.relative_to(folder).as_posix() for path in paths] if len(paths) == 1 else []
    listed = (
        ask_git(folder, "--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--", *named) or ()
    )
    return set(paths).intersection(folder / name for name in listed)


def holders(top: Path, texts: Sequence[str]) -> list[Path]:
    """List the tracked files in which one of these texts stands as a whole word."""
    options = "-lwIF", "--no-color", "--no-full-name", "-f", "-"
    names = ask_git(top, "-c", "core.quotePath=false", "grep", *options, lines=texts, end="\n")
    return [top / name for name in names or ()]


def ignored(paths: Sequence[Path], searched: Path) -> set[Path]:
    """Give those that git's ignore rules hide from a search of a folder that they do not hide."""
    lines = [path.as_posix() for path in (*paths, searched)]
    found = ask_git(searched, "check-ignore", "-z", "--no-index", "--stdin", lines=lines) or []
    return set() if lines[-1] in found else set(map(Path, found))


def uncommitted(folder: Path, pathspecs: Sequence[str], *, also_ignored: bool) -> dict[Path, str] | None:
    """Give the two status letters of each file that differs from HEAD."""
    flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", *["--ignored"] * also_ignored]
    if not (top := top_of(folder)):
        return {}
    listed = ask_git(folder, "status", *flags, "--", *pathspecs)
    return None if listed is None else {top / line[3:]: line[:2] for line in listed}


def never_committed(top: Path, contents: Mapping[Path, bytes]) -> Collection[Path]:
    """Pick the files that had this content in no recent commit, whatever its line ends."""
    commits = contents and ask_git(top, "rev-list", f"-{_RECENT_COMMITS}", "HEAD", "--", end="\n")
    wanted = [f"{commit}:{path.relative_to(top).as_posix()}" for path in contents for commit in commits or ()]
    known = set(
        (wanted and ask_git(top, "cat-file", "--batch-check=%(objectname)", lines=wanted, end="\n")) or ()
    )
    return [
        path
        for path, content in contents.items()
        if not any(
            hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() in known
            for form in (content, content.replace(b"\r\n", b"\n"))
            for algorithm in ("sha1", "sha256")
        )
    ]

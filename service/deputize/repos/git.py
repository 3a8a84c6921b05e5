"""Running git on a user's files with no way to write to their repository or to run what it configures.

Git is pointed at the user's `.git` only to list its refs. It gets a scratch one, which borrows their objects.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.system.environment import find_program
from deputize.system.launch import NO_WINDOW

GIT_SECONDS = 60.0

# These outrank the user's global settings, which git still reads for their ignore file.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",  # Before 2.35, "false" would name a program.
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.autocrlf=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustCtime=true",
    "core.longPaths=true",
)
# `info/attributes` outranks every `.gitattributes`, so no filter or conversion applies to any file.
_ATTRIBUTES = b"* -filter -text -ident !eol !diff !working-tree-encoding\n"


class GitError(DeputizeError):
    """Git ran and failed, or could not start."""


@dataclass(frozen=True)
class Git:
    program: str
    environment: Mapping[str, str]
    folder: Path
    """Where it runs: a folder of ours, or the scratch repository."""
    options: tuple[str, ...] = ()
    settings: tuple[str, ...] = _SETTINGS
    seconds: float | None = None
    """In place of `GIT_SECONDS`."""

    @classmethod
    def find(cls, environment: Mapping[str, str], folder: Path) -> "Git | None":
        if not (program := find_program("git", environment)):
            return None
        kept = {name: value for name, value in environment.items() if not name.upper().startswith("GIT_")}
        ours = {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CEILING_DIRECTORIES": str(folder.parent),
            "LC_ALL": "C",
        }
        return cls(program, kept | ours, folder)

    def run(self, *arguments: str, stdin: bytes = b"", cwd: Path | None = None, worst: int = 0) -> bytes:
        """`worst` is the highest exit code that is an answer and not a failure."""
        settings = [part for setting in self.settings for part in ("-c", setting)]
        seconds = self.seconds or GIT_SECONDS
        try:
            done = subprocess.run(
                [self.program, *self.options, *settings, *arguments],
                input=stdin,
                capture_output=True,
                cwd=cwd or self.folder,
                env=self.environment,
                timeout=seconds,
                creationflags=NO_WINDOW,
            )
        except subprocess.TimeoutExpired:
            raise DeputizeError(
                f"git took more than {seconds:g} s to look at {cwd or self.folder}.",
                "Add large generated folders to .gitignore, then try again.",
            ) from None
        except OSError as error:
            raise GitError(f"git could not start: {error}.", "Check that `git --version` works.") from error
        if not 0 <= done.returncode <= worst:
            said = done.stderr.decode(errors="replace").strip()[-500:]
            raise GitError(f"git failed: {said}.", "Check that `git status` works in that folder.")
        return done.stdout

    def with_options(self, *options: str) -> "Git":
        return replace(self, options=(*self.options, *options))

    def converting_line_endings(self) -> "Git":
        """As the user's own settings say."""
        return replace(self, settings=tuple(each for each in self.settings if "autocrlf" not in each))

    @contextmanager
    def borrowing(self, objects: str, algorithm: str) -> Iterator["Git"]:
        """Git in an empty repository that can read `objects`."""
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            for folder in ("refs", "info", "objects/info"):
                (scratch / folder).mkdir(parents=True)
            config = f"[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat={algorithm}\n"
            (scratch / "config").write_bytes(b"" if algorithm == "sha1" else config.encode())
            (scratch / "HEAD").write_bytes(b"ref: refs/heads/unborn\n")
            (scratch / "info/attributes").write_bytes(_ATTRIBUTES)
            (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
            yield replace(self.with_options(f"--git-dir={scratch}"), folder=scratch)

    def read_blobs(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Those that still exist."""
        output = self.run("cat-file", "--batch", stdin="".join(f"{each}\n" for each in ids).encode())
        blobs, start = {}, 0
        for each in ids:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1] != b"missing":
                blobs[each] = output[start : start + int(header[2])]
                start += int(header[2]) + 1
        return blobs

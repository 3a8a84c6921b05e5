"""Where a path leads, and which rule covers reading or writing there."""

import os
import re
from pathlib import Path

from deputize.policy import rules
from deputize.policy.rights import Rights
from deputize.policy.rules import Rule
from deputize.policy.secrets import is_secret
from deputize.policy.words import is_unknown, names

_LONGEST_PATH = 4096
_DEVICE = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
_DRIVE = re.compile(r"[A-Za-z]+:(/|$)|[A-Za-z]:|(HKLM|HKCU|Registry):", re.IGNORECASE)
_GIT_BASH_DRIVE = re.compile(r"(?:/cygdrive|/mnt)?/([A-Za-z])(?:/|$)")
_ON_WINDOWS = os.sep == "\\"
LOCKFILES = names(
    "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb uv.lock poetry.lock "
    "pdm.lock pipfile.lock cargo.lock go.sum gemfile.lock composer.lock"
)


def is_device(word: str) -> bool:
    return bool(_DEVICE.fullmatch(word)) or word.lower() in ("nul", "nul:")


def locate(word: str, directory: Path | None) -> Path | None:
    """The real place that a word names, links followed. None if that cannot be told."""
    if is_unknown(word) or len(word) > _LONGEST_PATH:
        return None
    # Backslashes count everywhere, so that a verdict does not depend on where it is asked for.
    text = word.replace("\\", "/").removeprefix("//?/")
    if _ON_WINDOWS and (drive := _GIT_BASH_DRIVE.match(text)):
        text = f"{drive[1]}:/{text[drive.end() :]}"
    try:
        if text.startswith("//") and _ON_WINDOWS and not str(directory).startswith("\\\\"):
            return Path(text)  # Resolving a share would connect to it.
        if _DRIVE.match(text) and not Path(text).is_absolute():
            return Path("/", text) if not _ON_WINDOWS else None
        if text == "~" or text.startswith("~/"):
            return _real(Path.home() / text[2:].lstrip("/"))
        if text.startswith("~"):
            return None
        if Path(text).is_absolute():
            return _real(Path(text))
        return None if directory is None else _real(directory / text)
    except (OSError, ValueError, RuntimeError):
        return None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Boundaries:
    """A task's rights over files, with links resolved once."""

    def __init__(self, rights: Rights) -> None:
        self.cwd = _real(rights.cwd)
        self.root = _real(rights.root) if rights.root else self.cwd
        self.original = _real(rights.original) if rights.original else None
        self._scope = [_real(path) for path in rights.scope] or [self.cwd]
        self._context = [_real(path) for path in rights.context_files]
        self._readable = [_real(path) for path in rights.readable]
        self._session = _real(rights.session) if rights.session else None

    def contains(self, path: Path) -> bool:
        readable = (self.root, self.cwd, self._session, *self._context, *self._readable)
        return any(place and path.is_relative_to(place) for place in readable)

    def surrounds_scope(self, path: Path) -> bool:
        return path.is_relative_to(self.cwd) and any(place.is_relative_to(path) for place in self._scope)

    def holds_context(self, path: Path) -> bool:
        return any(place.is_relative_to(path) for place in self._context)

    def label(self, path: Path) -> str:
        """Without the workspace's own location, which may itself be under a folder such as `.aws`."""
        base = next((base for base in (self.cwd, self.root) if path.is_relative_to(base)), None)
        return (path.relative_to(base) if base else path).as_posix()

    def reading(self, path: Path) -> Rule | None:
        if is_secret(self.label(path)):
            return rules.SECRET_FILE
        return None if self.contains(path) else rules.READ_OUTSIDE

    def writing(self, path: Path) -> Rule:
        if self._session and (
            path == self._session / "handoff.md" or path.is_relative_to(self._session / "handoff")
        ):
            return rules.WRITE
        parts = {part.partition(":")[0].rstrip(". ") for part in self.label(path).lower().split("/")}
        if parts & {".git", "git~1"}:
            return rules.WRITE_GIT
        if ".delegate" in parts:
            return rules.WRITE_RECORDS
        if any(path.is_relative_to(place) for place in self._context):
            return rules.WRITE_CONTEXT
        if not any(path.is_relative_to(place) for place in self._scope):
            return rules.WRITE_OUTSIDE
        return rules.LOCKFILE if path.name.lower() in LOCKFILES else rules.WRITE

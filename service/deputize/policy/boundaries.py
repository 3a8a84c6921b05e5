"""Where a path leads, and which rule covers reading or writing there."""

import os
import re
import tempfile
from pathlib import Path

from deputize.policy import rules
from deputize.policy.rights import Rights
from deputize.policy.rules import Rule
from deputize.policy.secrets import is_secret, names_a_secret_file
from deputize.policy.words import SOME, is_unknown, names

_LONGEST_PATH = 4096
_DEVICE = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
_DRIVE = re.compile(r"[A-Za-z]+:(/|$)|[A-Za-z]:|(HKLM|HKCU|Registry):", re.IGNORECASE)
_GIT_BASH_DRIVE = re.compile(r"(?:/cygdrive|/mnt)?/([A-Za-z])(?:/|$)")
_ON_WINDOWS = os.sep == "\\"
TEMPORARY_VARIABLES = ("TMPDIR", "TEMP", "TMP")
_INSTALLED = re.compile(
    r"/(site-packages|dist-packages|node_modules|lib/python3[.\d]*|\.cargo/(registry|git)|\.rustup/toolchains"
    r"|pkg/mod|\.m2/repository|\.gradle/caches|\.nuget/packages|\.pub-cache/hosted|\.(pyenv|nvm|rbenv)/versions"
    r"|(\.asdf|mise)/installs|\.sdkman/candidates|uv/python|programs/python|lib/ruby|\.gem/ruby)/"
    r"|^(/?[a-z]:)?(/usr(/local)?/(include|lib(64|exec)?|share|s?bin|go|cellar)|/opt/homebrew/(cellar|include|lib|opt|bin)"
    r"|/nix/store|/library/developer|/program files( \(x86\))?)/",
    re.IGNORECASE,
)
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
            return real_path(Path.home() / text[2:].lstrip("/"))
        if text.startswith("~"):
            return None
        if Path(text).is_absolute():
            return real_path(Path(text))
        return None if directory is None else real_path(directory / text)
    except (OSError, ValueError, RuntimeError):
        return None


def is_local(path: Path) -> bool:
    """Looking at a network share would connect to it."""
    return not str(path).startswith(("\\\\", "//"))


def is_installed(path: Path) -> bool:
    """Tell whether it is part of a library or a toolchain, which may be read wherever it is."""
    return is_local(path) and bool(_INSTALLED.search(path.as_posix() + "/"))


def real_path(path: Path) -> Path:
    """Follow its links. Unlike `Path.resolve`, this does not raise at a loop."""
    return Path(os.path.realpath(path))


class Boundaries:
    """A task's rights over files, with links resolved once."""

    def __init__(self, rights: Rights) -> None:
        self.cwd = real_path(rights.cwd)
        self.root = real_path(rights.root) if rights.root else self.cwd
        self.original = real_path(rights.original) if rights.original else None
        self._scope = [real_path(path) for path in rights.scope] or [self.cwd]
        self._context = [real_path(path) for path in rights.context_files]
        self._readable = [real_path(path) for path in rights.readable]
        self.is_unhidden, self._writable = rights.unhides, rights.writable
        self._session = real_path(rights.session) if rights.session else None
        shared, footprint = real_path(Path(tempfile.gettempdir())), rights.footprint
        self.temporary = footprint.temporary if footprint else shared / "deputize-task"
        # On Windows `/tmp` is the first to Git Bash, and the second to every other program.
        self._shared = {shared, real_path(self.cwd / "/tmp")}
        self.made = set(footprint.made) if footprint else set()

    def is_temporary(self, path: Path) -> bool:
        """Tell whether it is in the task's temporary folder, or is what the task made in the system's."""
        return path.is_relative_to(self.temporary) or self.in_shared_temporary(path) in self.made

    def in_shared_temporary(self, path: Path) -> Path | None:
        """Give the entry of the system's temporary folder that holds it, if that is no workspace."""
        entry = next((each for each in (path, *path.parents) if each.parent in self._shared), None)
        places = (self.root, self.cwd, self.original or self.cwd)
        is_work = entry and any(entry.is_relative_to(each) or each.is_relative_to(entry) for each in places)
        return None if is_work else entry

    def is_free_in_temporary(self, path: Path) -> bool:
        entry = self.in_shared_temporary(path)
        if not entry or re.search(f"[*?\\[{SOME}]", entry.name):
            return False
        return not any(os.path.lexists(folder / entry.name) for folder in self._shared)

    def contains(self, path: Path) -> bool:
        readable = (self.root, self.cwd, self._session, *self._context, *self._readable)
        return any(place and path.is_relative_to(place) for place in readable) or self.is_temporary(path)

    def is_granted(self, path: Path) -> bool:
        """Tell whether the settings let it be written. They do not widen a scope within the workspace."""
        is_work = any(path.is_relative_to(each) for each in (self.root, self.cwd, self.original or self.cwd))
        return not is_work and any(path.is_relative_to(place) for place in self._writable)

    def surrounds_scope(self, path: Path) -> bool:
        return path.is_relative_to(self.cwd) and any(place.is_relative_to(path) for place in self._scope)

    def holds_context(self, path: Path) -> bool:
        return any(place.is_relative_to(path) for place in self._context)

    def label(self, path: Path) -> str:
        """Without the workspace's own location, which may itself be under a folder such as `.aws`."""
        base = next((base for base in (self.cwd, self.root) if path.is_relative_to(base)), None)
        return (path.relative_to(base) if base else path).as_posix()

    def reading(self, path: Path) -> Rule | None:
        if self.is_unhidden(path):
            return None
        label = self.label(path)
        if is_secret(label) or (names_a_secret_file(label) and is_local(path) and os.path.isfile(path)):  # noqa: PTH113
            return rules.SECRET_FILE
        return None if self.contains(path) or is_installed(path) else rules.READ_OUTSIDE

    def writing(self, path: Path) -> Rule:
        if self._session and (
            path == self._session / "handoff.md" or path.is_relative_to(self._session / "handoff")
        ):
            return rules.WRITE
        if self.is_temporary(path) or self.is_free_in_temporary(path):
            return rules.WRITE_TEMPORARY
        parts = {part.partition(":")[0].rstrip(". ") for part in self.label(path).lower().split("/")}
        if parts & {".git", "git~1"}:
            return rules.WRITE_GIT
        if ".delegate" in parts:
            return rules.WRITE_RECORDS
        if any(path.is_relative_to(place) for place in self._context):
            return rules.WRITE_CONTEXT
        if not any(path.is_relative_to(place) for place in self._scope):
            if self.is_granted(path):
                return rules.WRITE_GRANTED
            return rules.WRITE_OTHERS_TEMPORARY if self.in_shared_temporary(path) else rules.WRITE_OUTSIDE
        return rules.LOCKFILE if path.name.lower() in LOCKFILES else rules.WRITE

"""What a task may do, and the answer that the policy gives about one action."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from deputize.policy.footprint import Footprint
from deputize.policy.searches import Search
from deputize.system.settings import PolicyRule
from deputize.text import name_some


class Role(StrEnum):
    SCOUT = "repo-scout"
    REVIEWER = "reviewer-helper"
    IMPLEMENTER = "implementer"

    @classmethod
    def named(cls, label: str | None) -> "Role":
        """A coordinator may use any label. Those that name no role get an implementer's rights."""
        known = {"scout": cls.SCOUT, "reviewer": cls.REVIEWER} | {role.value: role for role in cls}
        return known.get((label or "").strip().lower(), cls.IMPLEMENTER)

    @property
    def is_read_only(self) -> bool:
        return self is not Role.IMPLEMENTER


class Level(StrEnum):
    STRICT = "strict"
    BALANCED = "balanced"
    TRUSTED = "trusted"


class Shell(StrEnum):
    BASH = "bash"
    POWERSHELL = "powershell"
    CMD = "cmd"


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"

    @property
    def strictness(self) -> int:
        return (Verdict.ALLOW, Verdict.ASK, Verdict.DENY).index(self)


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    writes: tuple[Path, ...] = ()
    """The resolved targets that it provably writes or removes."""
    generates: bool = False
    """Apart from any check in it, it may write files that we cannot name, as scripts and formatters do."""
    is_check: bool = False
    """It runs a test, build, lint or type check."""
    installs: bool = False
    """It changes the project's installed packages."""
    makes: tuple[Path, ...] = ()
    """What belongs in the task's `Footprint.made` if it runs."""
    approved: frozenset[str] = frozenset()
    """The programs in it that may use the user's logins if it runs, as that takes an approval or trust."""
    sets_up_a_branch: bool = False
    """It is only git, which may note a branch's name or upstream in the repository's settings."""

    reads: tuple[Path, ...] = ()
    """The files that it names to read."""
    searches: tuple[Search, ...] = ()
    looks_further: bool = False
    """It shows more than the project's source, such as a log, a file elsewhere or a server's answer."""
    shows_versions: bool = False
    """It has git print the lines of tracked files."""

    @property
    def may_print_anything(self) -> bool:
        return self.runs_code or self.looks_further or bool(self.approved)

    @property
    def runs_code(self) -> bool:
        """Tell whether it runs a test or a script, which may do more than its words show."""
        return self.is_check or self.generates


@dataclass(frozen=True)
class Rights:
    cwd: Path
    role: Role = Role.IMPLEMENTER
    level: Level = Level.BALANCED
    root: Path | None = None
    """The workspace root, inside which reading is free. None means `cwd`."""
    scope: tuple[Path, ...] = ()
    """Absolute subtrees or files that may be written. Empty means all of `cwd`."""
    context_files: tuple[Path, ...] = ()
    """Read-only, even inside the scope."""
    session: Path | None = None
    """The task's own folder: readable, and an implementer writes its handoff there."""
    approved_commands: tuple[str, ...] = ()
    approved_prefixes: tuple[str, ...] = ()
    original: Path | None = None
    """The user's tree, if `cwd` is in a copy of it."""
    own_rules: tuple[PolicyRule, ...] = ()
    readable: tuple[Path, ...] = ()
    """Further folders that may be read, secrets excepted."""
    footprint: Footprint | None = None
    """None when a command is judged apart from any task."""
    unhidden: tuple[Path, ...] = ()
    """The secret files and folders that the user lets it read. `*` is a wildcard."""
    writable: tuple[Path, ...] = ()
    """Further folders that the user lets it write."""

    def unhides(self, path: Path) -> bool:
        return any(
            each == pattern or ("*" in str(pattern) and _matches(each, pattern))
            for pattern in self.unhidden
            for each in (path, *path.parents)
        )

    def describe(self) -> str:
        if self.role.is_read_only:
            commands = "read-only commands" + (" and checks" if self.role is Role.REVIEWER else "")
            return f"As {self.role}, the worker may read files and run {commands}. It may change nothing."
        shell = {
            Level.STRICT: "Read-only commands and checks run freely, and other commands need approval",
            Level.BALANCED: "Local commands run freely; installs, network and unknown commands need approval",
            Level.TRUSTED: "Commands run without approval",
        }[self.level]
        return (
            f"As implementer ({self.level}), the worker may read, and write in {self._describe_scope()}. "
            f"{shell}; {self._describe_refusals()} are refused. Scratch files belong in $TMPDIR."
        )

    def _describe_refusals(self) -> str:
        if self.level is Level.STRICT:
            return "recursive deletes, git push or reset, and reading secrets"
        if self.original:
            return "git push and reading secrets"
        return "recursive deletes of the user's files, git push or reset, and reading secrets"

    def _describe_scope(self) -> str:
        names = [
            path.relative_to(self.cwd).as_posix() if path.is_relative_to(self.cwd) else str(path)
            for path in self.scope
        ]
        return "its directory" if not names or "." in names else name_some(names)


def _matches(path: Path, pattern: Path) -> bool:
    """Let `**` stand for any number of folders, as `Path.match` does only from Python 3.13."""
    if "**" not in pattern.parts:
        return path.match(str(pattern))
    before, after = pattern.parts[: (at := pattern.parts.index("**"))], pattern.parts[at + 1 :]
    return path.match(str(Path(*before, *["*"] * (len(path.parts) - len(before) - len(after)), *after)))

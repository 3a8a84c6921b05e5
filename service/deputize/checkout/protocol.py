"""What a run asks of the place where it works, which is the user's own folder or a worktree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

CLOCK_SLACK_SECONDS = 0.02
"""File times come from a coarser clock than `time.time`, and lag it by a tick."""


@dataclass(frozen=True)
class Effect:
    """What an action may do to files, as the policy reads it."""

    writes: Sequence[Path] = ()
    """The files and folders that it names, resolved."""
    generates: bool = False
    """It may write others too, and is no test, build or linter."""
    is_check: bool = False
    installs: bool = False
    began_at: float | None = None
    """Set if the agent did not ask first, so that there is no checkpoint from just before it."""

    @property
    def has_begun(self) -> bool:
        return self.began_at is not None


@dataclass
class RunChanges:
    """The files that changed in one run, named from the task's folder."""

    changed: list[str] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    unattributed: list[str] = field(default_factory=list)
    unexplained: list[str] = field(default_factory=list)
    """Those of `unattributed` that no other task or apply accounts for."""
    doubts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


class Checkout(Protocol):
    def begin(self, action: str, effect: Effect, *, anyway: bool = False) -> str | None:
        """Keep what an action is about to replace. If it cannot, it says why, and begins only `anyway`."""

    def leave_running(self, action: str) -> None:
        """Note that the worker has gone on without waiting for a command, such as a dev server."""

    def end(self, action: str) -> None:
        """Note what the action changed."""

    def finish(self) -> RunChanges:
        """End the worker's part of the run. What changes from now on is not its work."""

    def begin_check(self, command: str) -> None:
        """Note the files that one of the service's own checks runs on."""

    def end_check(self, command: str) -> None: ...


def cannot_keep(names: str, why: str) -> str:
    return f"It would replace or remove {names}, of which no copy can be kept: {why}."

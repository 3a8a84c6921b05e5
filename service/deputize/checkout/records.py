"""What the rest of the service and the tray are told about a task's files. It stays light for the tray."""

from enum import StrEnum

from deputize.records import Record


class Landing(StrEnum):
    """Where a task's changes are. Those made in place have none until they are undone."""

    UNAPPLIED = "unapplied"
    APPLIED = "applied"
    UNDONE = "undone"
    DISCARDED = "discarded"


class Conflict(Record):
    path: str
    reason: str


class Operation(Record):
    """What an apply, an undo or a discard did, which is nothing if it has conflicts."""

    conflicts: tuple[Conflict, ...] = ()
    files: tuple[str, ...] = ()
    left_alone: tuple[str, ...] = ()
    """Of an undo: changed while the task ran, but not its work, or with no copy to go back to."""
    uncertain: tuple[str, ...] = ()
    """Those of an undo's `files` that changed while a command ran that does not name what it writes."""
    not_applied: tuple[str, ...] = ()
    """Of an apply: what the worktree also holds, and git ignores or a check wrote."""
    is_discard: bool = False
    is_merged: bool = False
    """The user's tree had moved on, so the checks ran on other files than it now holds."""
    is_partial: bool = False
    """Only chosen files landed."""
    commit: str | None = None
    not_committed: tuple[str, ...] = ()
    leaves_edits: bool = False
    """The user has uncommitted edits, which the commit does not hold."""
    ahead: tuple[str, ...] = ()
    """The tasks that it builds on, and that have done more since."""


class Freed(Record):
    """Disk space that a clean-up frees, or would."""

    what: str
    size: int

"""What is reported about hosts."""

from enum import StrEnum
from pathlib import Path

from deputize.records import Record


class HostState(StrEnum):
    NOT_INSTALLED = "not_installed"
    DETACHED = "detached"
    ATTACHED = "attached"
    WITHDRAWN = "withdrawn"
    """Out of the file while the service is off."""
    DROPPED = "dropped"
    MOVED = "moved"
    FOREIGN = "foreign"
    UNREADABLE = "unreadable"

    @property
    def is_repairable(self) -> bool:
        return self in (HostState.DROPPED, HostState.MOVED)


class HostStatus(Record):
    id: str
    title: str
    installed: bool
    state: HostState
    file: Path
    name: str
    detail: str = ""


class Outcome(Record):
    """Of one operation on one host's file. A failure is an outcome too, so that it stops no other."""

    host: str
    title: str
    file: Path | None = None
    changed: bool = False
    failed: bool = False
    message: str
    diff: str = ""
    backup: Path | None = None


class Finding(Record):
    host: str
    file: Path
    line: int | None = None
    server: str | None = None
    fault: str
    message: str
    fixable: bool = False

    def describe(self) -> str:
        if self.server is None:
            return self.message  # It names the file itself.
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.server}: {self.message}"


class Check(Record):
    name: str
    passed: bool | None
    """None for a remark, or if it could not be tried."""
    detail: str
    remedy: str = ""

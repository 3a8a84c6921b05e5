"""What is reported about MCP servers."""

from enum import StrEnum

from deputize.limits import MIB
from deputize.records import Record
from deputize.system.processes import ProcessId

UNKNOWN_HOST = "unknown"


class ServerState(StrEnum):
    ORPHANED = "orphaned"
    DUPLICATE = "duplicate"
    HEALTHY = "healthy"


class Server(Record):
    """A wrapper chain with all its children. Its `pid` is the top of the chain."""

    pid: int
    started: float
    state: ServerState
    reason: str
    host: str
    host_pid: int | None = None
    name: str
    command: str
    """With likely secrets masked."""
    evidence: str
    memory: int
    """Of the whole tree, in bytes, with what is swapped out."""
    age_seconds: int
    pids: list[int]
    is_own_bridge: bool = False
    """A bridge of this very Deputize home."""
    ignored: bool = False

    @property
    def id(self) -> ProcessId:
        return ProcessId(self.pid, self.started)

    @property
    def is_leaked(self) -> bool:
        return self.state is not ServerState.HEALTHY and not self.ignored


class Ending(Record):
    pid: int
    name: str
    command: str
    ended: bool
    freed: int = 0
    message: str


def format_memory(size: int) -> str:
    return f"{size / MIB:.0f} MB" if size < 1000 * MIB else f"{size / MIB / 1024:.1f} GB"


def format_age(seconds: int) -> str:
    units = ((86_400, "d"), (3600, "h"), (60, "min"))
    return next((f"{seconds // size} {unit}" for size, unit in units if seconds >= size), f"{seconds} s")

"""Whether each server is healthy, a duplicate or orphaned. It decides from what it is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from deputize.hosts.table import HOSTS
from deputize.orphans.commands import base_name
from deputize.orphans.recognise import Certainty, Chain, host_running
from deputize.orphans.records import UNKNOWN_HOST, ServerState
from deputize.system.inspection.common import End
from deputize.system.process_table import Process, Snapshot
from deputize.system.processes import ProcessId

HOST_VARIABLES = {host.marker: host.id for host in HOSTS.values() if host.marker}
IsClosed = Callable[[Process, End], bool | None]


class Origin(NamedTuple):
    """What an earlier scan saw above a process."""

    parent: ProcessId
    host: str


class Verdict(NamedTuple):
    chain: Chain
    state: ServerState
    reason: str
    host: str
    parent: Process | None = None
    """None for an orphan."""


def judge(
    snapshot: Snapshot,
    chains: Sequence[Chain],
    origins: Mapping[ProcessId, Origin],
    is_closed: IsClosed,
) -> Iterator[Verdict]:
    copies: dict[object, list[Verdict]] = {}
    for chain in chains:
        parent, origin = snapshot.parent_of(chain.root), origins.get(chain.root.id)
        if reason := _why_orphaned(chain, parent, origin, is_closed):
            yield Verdict(chain, ServerState.ORPHANED, reason, _former_host(chain, origin))
            continue
        host = (host_running(parent.command) or _program(parent)) if parent else UNKNOWN_HOST
        running = chain.invocation
        kind = (chain.root.parent, running.target, running.arguments, chain.root.cwd)
        copies.setdefault(kind, []).append(
            Verdict(chain, ServerState.HEALTHY, "Its host is running.", host, parent)
        )
    for alike in copies.values():
        yield from _mark_duplicates(alike, is_closed)


def _why_orphaned(
    chain: Chain,
    parent: Process | None,
    origin: Origin | None,
    is_closed: IsClosed,
) -> str | None:
    if parent and origin and origin.parent != parent.id:
        return f"The process that started it (pid {origin.parent.pid}) is gone."
    if parent and host_running(parent.command):
        return None
    root = chain.root
    has_no_input = is_closed(root, End.INPUT)
    if has_no_input and chain.evidence is Certainty.NAME and is_closed(root, End.OUTPUT) is False:
        return None  # A job that has read all its input, and whose output someone awaits.
    if parent is None:
        # With its input open, the parent is only hidden from us, as outside a container.
        return None if has_no_input is False else f"The process that started it (pid {root.parent}) is gone."
    if has_no_input:
        return f"Its input is closed, and no host is above it, only {_program(parent)}."
    if _is_init(parent, has_no_input):
        return f"Its host is gone, and {_program(parent)} has adopted it."
    return None


def _is_init(process: Process, input_is_closed: bool | None) -> bool:
    """Tell whether a process adopts orphans. PID 1 is no proof, as in a container it can be the host."""
    if process.command[:1] == ("/sbin/init",) or _program(process) in ("systemd", "launchd"):
        return True
    return process.id.pid == 1 and input_is_closed is None and not process.is_mine


def _program(process: Process) -> str:
    # A title can hold arguments, and so secrets.
    title = process.command[0].split(" -")[0] if process.command else ""
    return base_name(title).partition(" ")[0] or f"pid {process.id.pid}"


def _former_host(chain: Chain, origin: Origin | None) -> str:
    if origin:
        return origin.host
    configuring = {entry.host for entry in chain.entries}
    marked = {HOST_VARIABLES[name] for name in chain.root.variables or () if name in HOST_VARIABLES}
    certain = (hosts for hosts in (configuring, configuring & marked, marked) if len(hosts) == 1)
    return next(certain, {UNKNOWN_HOST}).pop()


def _mark_duplicates(alike: list[Verdict], is_closed: IsClosed) -> Iterator[Verdict]:
    """The newest is the one in use. Two entries with one command, as for two accounts, allow for two."""
    wanted = max(1, len({entry.name for entry in alike[0].chain.entries if entry.host == alike[0].host}))
    if len(alike) > wanted:
        alike.sort(
            key=lambda each: (not is_closed(each.chain.root, End.INPUT), each.chain.root.id[::-1]),
            reverse=True,
        )
    yield from alike[:wanted]
    reason = (
        f"Its host also runs a newer copy (pid {alike[0].chain.root.id.pid}). A chat may still use this one."
    )
    for verdict in alike[wanted:]:
        yield verdict._replace(state=ServerState.DUPLICATE, reason=reason)

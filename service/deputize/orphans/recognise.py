"""Which processes are MCP stdio servers. It decides from what it is given, and reads nothing itself."""

import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from deputize.hosts.entry import BRIDGE
from deputize.hosts.table import HOSTS
from deputize.orphans.commands import Invocation, Via, base_name, unwrap
from deputize.orphans.configured import Configured
from deputize.system.process_table import Process, Snapshot

SERVICE_VARIABLES = ("SYSTEMD_EXEC_PID", "XPC_SERVICE_NAME")
_BRIDGE_PROGRAMS = re.compile(r"deputize|(@[\w-]+/)?(xacpx|weacpx)")
_HTTP_OPTION = re.compile(r"(--)?(transport=)?(streamable-?)?(http|sse)|--port(=\d+)?", re.IGNORECASE)


class Certainty(IntEnum):
    """Weakest first."""

    NAME = 1
    CONFIG = 2
    BRIDGE = 3


class Chain(NamedTuple):
    members: list[Process]
    """The top of the wrapper chain first, then everything below it."""
    witness: Process
    """The member that the evidence is about."""
    evidence: Certainty
    entries: list[Configured]

    @property
    def root(self) -> Process:
        return self.members[0]

    @property
    def invocation(self) -> Invocation:
        return unwrap(self.witness.command)


@lru_cache(maxsize=4096)
def host_running(command: tuple[str, ...]) -> str | None:
    """The id of the host that a process is."""
    invocation = unwrap(command)
    if invocation.is_wrapper:
        return None
    by_path = (host for host in HOSTS.values() if host.process and re.search(host.process, invocation.target))
    by_name = (host for host in HOSTS.values() if host.program == base_name(invocation.target))
    return next((host.id for hosts in (by_path, by_name) for host in hosts), None)


def recognise(
    snapshot: Snapshot, configured: Sequence[Configured], listens: Callable[[Process], bool]
) -> list[Chain]:
    by_target: dict[str, list[Configured]] = {}
    for entry in configured:
        by_target.setdefault(base_name(entry.invocation.target), []).append(entry)
    chains: dict[int, Chain] = {}
    candidates = [
        p for p in snapshot.by_pid.values() if p.is_mine and p.stdio.is_piped is not False and p.command
    ]
    for process in sorted(candidates, key=lambda process: process.id.started):
        running = unwrap(process.command)
        entries = [
            e for e in by_target.get(base_name(running.target), ()) if e.is_run_by(running, process.cwd)
        ]
        if evidence := _evidence(process, running, entries):
            root = _top_of_chain(snapshot, process)
            if root.id.pid not in chains or evidence > chains[root.id.pid].evidence:
                members = [member for member in snapshot.tree(root) if member.is_mine]
                chains[root.id.pid] = Chain(members, process, evidence, entries)
    servers = [chain for chain in chains.values() if not _is_a_look_alike(snapshot, chain, listens)]
    inner = {member.id for chain in servers for member in chain.members[1:]}
    return [chain for chain in servers if chain.root.id not in inner]


def _evidence(process: Process, running: Invocation, entries: Sequence[Configured]) -> Certainty | None:
    if BRIDGE in running.arguments and _BRIDGE_PROGRAMS.fullmatch(running.name):
        return Certainty.BRIDGE
    if any(not entry.is_ambiguous for entry in entries):
        return Certainty.CONFIG
    # A name alone is never enough: it needs piped stdio, or where that is unknown, a package runner.
    if (entries or running.is_named_like_a_server) and (process.stdio.is_piped or running.via is Via.RUNNER):
        return Certainty.NAME
    return None


def _top_of_chain(snapshot: Snapshot, process: Process) -> Process:
    seen = {process.id}
    while (parent := snapshot.parent_of(process)) and parent.id not in seen and _wraps(parent, process):
        if sum(child.stdio.is_piped is True for child in snapshot.children_of(parent)) > 1:
            break  # A script with other work.
        seen.add((process := parent).id)
    return process


def _wraps(parent: Process, child: Process) -> bool:
    """Tell whether a parent hands its own input on. One that makes a pipe for its child is the host."""
    if not parent.is_mine or parent.stdio.is_piped is False or parent.stdio.input_id != child.stdio.input_id:
        return False
    outer, inner = unwrap(parent.command), unwrap(child.command)
    # The second kind starts the same thing again, as a venv's `python.exe` does.
    return outer.is_wrapper or (outer.target, outer.arguments) == (inner.target, inner.arguments)


def _is_a_look_alike(snapshot: Snapshot, chain: Chain, listens: Callable[[Process], bool]) -> bool:
    if _is_a_system_service(snapshot, chain.root):
        return True
    if chain.evidence is not Certainty.NAME:
        return False  # Some stdio servers open a port too, for a dashboard or a sign-in.
    if any(map(_HTTP_OPTION.fullmatch, chain.invocation.arguments)):
        return True
    if base_name(chain.witness.command[0]) in ("docker", "podman"):
        return not any(re.fullmatch(r"-[a-z]*i[a-z]*|--interactive", word) for word in chain.witness.command)
    # Not every member: a browser that the server drives may listen.
    spine = snapshot.tree(
        chain.root, descend=lambda member: member is chain.root or unwrap(member.command).is_wrapper
    )
    return any(
        listens(member)
        for member in spine
        if member is chain.root or _wraps(snapshot.by_pid[member.parent], member)
    )


def _is_a_system_service(snapshot: Snapshot, root: Process) -> bool:
    variables, parent = root.variables or {}, snapshot.parent_of(root)
    launchd_job = variables.get("XPC_SERVICE_NAME", "0")
    return (
        variables.get("SYSTEMD_EXEC_PID") == str(root.id.pid)
        or (root.parent == 1 and launchd_job != "0" and not launchd_job.startswith("application."))
        or (
            parent is not None and base_name(unwrap(parent.command).target) in ("services", "svchost", "nssm")
        )
    )

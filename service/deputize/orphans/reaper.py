"""Ending servers: the one place that ends processes we did not start."""

import json
import os
from collections.abc import Sequence

import psutil

from deputize.errors import DeputizeError
from deputize.orphans.records import Ending, Server, ServerState, format_memory
from deputize.orphans.scanner import Scanner
from deputize.records import now
from deputize.system.logs import append_line
from deputize.system.process_table import Process, Snapshot
from deputize.system.processes import ProcessId, end_processes
from deputize.system.stopping import ask_to_stop

GRACE_SECONDS = 5.0


def pick(servers: Sequence[Server], pids: Sequence[int]) -> list[Server]:
    """Choose the named servers, or else every orphan that is not ignored. A duplicate may be in use."""
    if not pids:
        return [server for server in servers if server.state is ServerState.ORPHANED and not server.ignored]
    by_pid = {server.pid: server for server in servers}
    for pid in pids:
        if pid not in by_pid:
            whole = next((server.pid for server in servers if pid in server.pids), None)
            remedy = (
                f"It is part of server {whole}; name that." if whole else "`deputize orphans` lists them."
            )
            raise DeputizeError(f"{pid} is not a listed MCP server of yours, so nothing was ended.", remedy)
    return [by_pid[pid] for pid in dict.fromkeys(pids)]


def end(
    scanner: Scanner, chosen: Sequence[Server], by: str, grace_seconds: float = GRACE_SECONDS
) -> list[Ending]:
    """End each server that a fresh scan finds to be the same process, in the state that it was chosen in."""
    current = {server.id: server for server in scanner.scan()}
    objections = {server.id: _objection(server, current.get(server.id)) for server in chosen}
    trees = {key: {key} for key, objection in objections.items() if not objection}
    memory: dict[ProcessId, int] = {}

    def members() -> list[psutil.Process]:
        snapshot = scanner.table.read()
        for tree in trees.values():
            # Members are remembered, as a child drops out of the tree when its parent ends.
            for member in _living_trees(snapshot, tree):
                tree.add(member.id)
                if member.id not in memory:
                    memory[member.id] = scanner.table.memory(member)
        return [process for key in memory if (process := key.find())]

    _log(scanner, by, [{"action": "ending", **current[key].to_json()} for key in trees])
    end_processes(members, grace_seconds, ask_to_stop)
    endings = [
        _ending(server, objections[server.id], trees.get(server.id, set()), memory) for server in chosen
    ]
    _log(scanner, by, [{"action": "result", **ending.to_json()} for ending in endings])
    return endings


def _objection(chosen: Server, current: Server | None) -> str | None:
    if current is None:
        return "is no longer a listed server"
    if current.state is ServerState.HEALTHY and chosen.state is not ServerState.HEALTHY:
        return "was left alone, as it now looks healthy"
    if os.getpid() in current.pids:
        return "was left alone, as Deputize itself runs inside it"
    return None


def _living_trees(snapshot: Snapshot, roots: set[ProcessId]) -> list[Process]:
    living = [process for key in roots if (process := snapshot.by_pid.get(key.pid)) and process.id == key]
    return [member for root in living for member in snapshot.tree(root) if member.is_mine]


def _ending(
    server: Server, objection: str | None, tree: set[ProcessId], memory: dict[ProcessId, int]
) -> Ending:
    survivors = {key for key in tree if key.is_alive()}
    freed = sum(memory.get(key, 0) for key in tree - survivors)
    if survivors:
        objection = f"could not be ended: {', '.join(str(key.pid) for key in sorted(survivors))} still runs"
    count = f"{len(tree)} {'process' if len(tree) == 1 else 'processes'}"
    return Ending(
        pid=server.pid,
        name=server.name,
        command=server.command,
        ended=objection is None,
        freed=freed,
        message=objection or f"ended ({count}, {format_memory(freed)})",
    )


def _log(scanner: Scanner, by: str, entries: Sequence[dict[str, object]]) -> None:
    scanner.home.create()
    for entry in entries:
        line = json.dumps({"at": now(), "by": by, **entry}, ensure_ascii=False)
        append_line(scanner.home.log_dir / "orphans.log", line)

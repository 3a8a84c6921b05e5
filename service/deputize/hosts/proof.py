"""Proof of the link, one depth at a time. An entry in a file proves nothing."""

import asyncio
import itertools
import json
from collections.abc import Mapping
from typing import Any

from deputize import __version__
from deputize.api.client import connect
from deputize.errors import DeputizeError
from deputize.hosts import connections
from deputize.hosts.entry import Entry
from deputize.hosts.records import Check, HostState, HostStatus
from deputize.hosts.status import Hosts
from deputize.hosts.table import Host
from deputize.records import local_time
from deputize.system.home import Home
from deputize.system.redaction import mask_likely_secrets
from deputize.system.spawn import Child, spawn
from deputize.system.variables import BARE_VARIABLES

_PATIENCE_SECONDS = 30.0
"""What most hosts allow a server to start in."""
_ERROR_TAIL_CHARACTERS = 400


class _ProbeError(Exception):
    pass


async def check_service(home: Home) -> Check:
    try:
        async with connect(home) as client:
            info = await client.info()
    except DeputizeError as error:
        return Check(name="service", passed=False, detail=error.cause, remedy=error.remedy)
    return Check(name="service", passed=True, detail=f"It answers on port {info.port}.")


async def prove(hosts: Hosts, host: Host) -> list[Check]:
    """The depths after `check_service`: entry, handshake, call, host."""
    status = await asyncio.to_thread(hosts.status, host)
    is_there = status.state in (HostState.ATTACHED, HostState.MOVED)
    entry = await asyncio.to_thread(hosts.our_entry_now, host) if is_there else None
    if entry:
        # The least that any host passes on, so that a pass holds for them all.
        bare = {name: value for name, value in hosts.places.environment.items() if name in BARE_VARIABLES}
        probed = await _probe(hosts, entry, bare | entry.environment)
    else:
        probed = [_not_tried("handshake"), _not_tried("call")]
    checks = [_check_entry(status, entry), *probed, await asyncio.to_thread(_check_host, hosts, host)]
    if entry and host.unattended and host.unattended[0] not in entry.fields:
        checks.append(Check(name="unattended", passed=None, detail=host.unattended[1]))
    return checks


def _not_tried(name: str) -> Check:
    return Check(name=name, passed=None, detail="Not tried.")


def _check_entry(status: HostStatus, entry: Entry | None) -> Check:
    if entry and entry.is_enabled and status.state is HostState.ATTACHED:
        return Check(
            name="entry", passed=True, detail=f"{status.name} is in {status.file}. {status.detail}".strip()
        )
    if status.detail:
        remedy = f"Enable it in {status.title}." if entry and not entry.is_enabled else ""
        return Check(name="entry", passed=False, detail=status.detail, remedy=remedy)
    remedy = f"Run `deputize attach {status.id}`."
    return Check(name="entry", passed=False, detail=f"{status.title} is not attached.", remedy=remedy)


def _check_host(hosts: Hosts, host: Host) -> Check:
    seen, (_, attachment) = connections.last_seen(hosts.home, host), hosts.locate(host)
    if seen and (attachment is None or seen >= attachment.attached_at):
        return Check(name="host", passed=True, detail=f"{host.title} last connected at {local_time(seen)}.")
    when = (
        f"last connected at {local_time(seen)}, before it was attached" if seen else "has not connected yet"
    )
    remedy = f"With the service on, start or restart {host.title}."
    return Check(name="host", passed=False, detail=f"{host.title} {when}.", remedy=remedy)


async def _probe(hosts: Hosts, entry: Entry, environment: Mapping[str, str]) -> list[Check]:
    passed: list[Check] = []
    try:
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            spawn(entry.command, hosts.places.home, environment) as child,
        ):
            session = _Session(child)
            tools = await session.open()
            passed.append(
                Check(
                    name="handshake", passed=True, detail=f"Its command starts and lists {len(tools)} tools."
                )
            )
            name = await session.make_a_harmless_call(tools)
            return [*passed, Check(name="call", passed=True, detail=f"{name} returned through it.")]
    except (_ProbeError, OSError) as error:
        why = mask_likely_secrets(str(error)) or f"There was no answer in {_PATIENCE_SECONDS:.0f} s."
    if passed:
        return [*passed, Check(name="call", passed=False, detail=why)]
    remedy = "`deputize hosts repair` mends a moved program; otherwise detach and attach again."
    return [Check(name="handshake", passed=False, detail=why, remedy=remedy), _not_tried("call")]


class _Session:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._ids = itertools.count(1)

    async def open(self) -> list[dict[str, Any]]:
        client = {"name": "deputize-verify", "version": __version__}
        await self._request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        return list((await self._request("tools/list"))["tools"])

    async def make_a_harmless_call(self, tools: list[dict[str, Any]]) -> str:
        for tool in tools:
            if tool.get("annotations", {}).get("readOnlyHint") and not tool["inputSchema"].get("required"):
                result = await self._request("tools/call", name=tool["name"], arguments={})
                if result.get("isError"):
                    raise _ProbeError(result["content"][0]["text"])
                return str(tool["name"])
        raise _ProbeError("It lists no read-only tool to call. See [access] in config.toml.")

    def _send(self, **message: object) -> None:
        self._child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _request(self, method: str, **params: object) -> Any:
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        async for line in self._child.stdout:
            try:
                reply = json.loads(line)
                if reply.get("id") == request_id and "error" in reply:
                    raise _ProbeError(f"{method} failed: {reply['error']['message']}")
                if reply.get("id") == request_id:
                    return reply["result"]
            except (ValueError, AttributeError, LookupError):
                raise _ProbeError(f"Its command printed something that is not MCP: {line[:80]!r}") from None
        await self._child.exited.wait()
        said = self._child.error_tail.decode(errors="replace").strip()[-_ERROR_TAIL_CHARACTERS:]
        raise _ProbeError(f"Its command exited with code {self._child.exit_code}. {said}".strip())

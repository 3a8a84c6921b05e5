"""`orphans`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from deputize.cli.output import JsonFlag, plain, print_json, print_table, say
from deputize.orphans import reaper
from deputize.orphans.records import Ending, Server, ServerState, format_age, format_memory
from deputize.orphans.scanner import Scanner
from deputize.system.places import Places

_STYLES = {ServerState.ORPHANED: "red", ServerState.DUPLICATE: "yellow", ServerState.HEALTHY: "green"}


def orphans(
    context: typer.Context,
    pids: Annotated[list[int] | None, typer.Argument(metavar="[PID]...", help="With --kill.")] = None,
    kill: Annotated[
        bool, typer.Option("--kill", help="End these servers, or with no PID every orphan.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List your MCP stdio servers, whoever made them, and end the leaked ones."""
    if pids and not kill:
        raise typer.BadParameter("PIDs go with --kill.")
    scanner = Scanner(context.obj, Places.here())
    if kill:
        scanner.settings.read()  # A typo must not void the ignore list.
    servers = scanner.scan()
    if kill:
        _report(reaper.end(scanner, reaper.pick(servers, pids or []), by="command"), as_json)
    elif as_json:
        print_json([server.to_json() for server in servers])
    elif servers:
        _list(servers)
    else:
        say("No MCP stdio server of yours is running.")


def _list(servers: Sequence[Server]) -> None:
    rows = (
        (
            server.host,
            server.pid,
            plain(server.state + (" (ignored)" if server.ignored else ""), _STYLES[server.state]),
            format_memory(server.memory),
            format_age(server.age_seconds),
            plain(server.command) + plain(f"\n{server.reason}" if server.is_leaked else "", "dim"),
        )
        for server in servers
    )
    print_table(["HOST", "PID", "STATE", "MEMORY", "AGE", "COMMAND"], rows)
    say("")
    advice = {
        ServerState.ORPHANED: " `deputize orphans --kill` ends them.",
        ServerState.DUPLICATE: " `deputize orphans --kill PID…` ends those you name.",
    }
    for state in ServerState:
        if found := [server for server in servers if server.state is state and not server.ignored]:
            memory = format_memory(sum(server.memory for server in found))
            say(f"{len(found)} {state}, {memory}.{advice.get(state, '')}")


def _report(endings: Sequence[Ending], as_json: bool) -> None:
    if as_json:
        print_json([ending.to_json() for ending in endings])
    elif endings:
        for ending in endings:
            say(f"{ending.pid} {ending.name}: {ending.message}", "" if ending.ended else "yellow")
        say(f"Freed about {format_memory(sum(ending.freed for ending in endings))}.")
    else:
        say("There is no orphan to end.")
    if not all(ending.ended for ending in endings):
        raise typer.Exit(1)

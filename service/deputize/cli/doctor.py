"""`doctor`."""

import asyncio
from typing import Annotated

import typer

from deputize.api import switch
from deputize.cli.attach import hosts_of
from deputize.cli.output import JsonFlag, note, print_checks, print_json, say
from deputize.errors import DeputizeError
from deputize.hosts.attach import Attacher
from deputize.hosts.status import Hosts


def doctor(
    context: typer.Context,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Also show the checks that pass.")] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="First start the service and mend our own entries.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the settings, service, keyring, agents, tasks and hosts. Exits 1 if a check fails."""
    from deputize.doctor import examine  # It loads the agents' adapters, which no other command needs.

    hosts = hosts_of(context.obj)
    if fix:
        _fix(hosts)
    checks = asyncio.run(examine(hosts))
    failures = sum(check.passed is False for check in checks)
    if as_json:
        print_json([check.model_dump() for check in checks])
    else:
        print_checks([check for check in checks if verbose or not check.passed])
        say(f"{sum(check.passed is True for check in checks)} checks passed, {failures} failed.")
    if failures:
        raise typer.Exit(1)


def _fix(hosts: Hosts) -> None:
    """Start the service and mend our entries. Other servers need the consent that `hosts repair` asks for."""
    try:
        if asyncio.run(switch.switch_on(hosts.home))[1]:
            note("Started the service.")
    except DeputizeError as error:
        note(f"Error: {error}", "red")
    attacher = Attacher(hosts)
    broken = [host for host in hosts.attached() if hosts.status(host).state.is_repairable]
    for outcome in [*attacher.follow_switch(on=True), *map(attacher.attach, broken)]:
        note(f"{outcome.title}: {outcome.message}")

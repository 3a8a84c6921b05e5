"""`hosts`, with `verify`, `lint` and `repair`."""

import asyncio
from typing import Annotated

import typer

from deputize.cli.attach import DryRun, HostNames, hosts_of, named_hosts, report
from deputize.cli.output import (
    JsonFlag,
    hears_yes,
    plain,
    print_checks,
    print_diff,
    print_json,
    print_table,
    say,
)
from deputize.errors import DeputizeError
from deputize.hosts import proof
from deputize.hosts import repair as repairs
from deputize.hosts.records import HostState
from deputize.hosts.table import HOSTS

app = typer.Typer()

_STYLES = {HostState.ATTACHED: "green", HostState.NOT_INSTALLED: "dim", HostState.DETACHED: ""}


@app.callback(invoke_without_command=True)
def list_hosts(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show where each host stands; prove, lint and repair."""
    if context.invoked_subcommand is not None:
        return
    statuses = list(map(hosts_of(context.obj).status, HOSTS.values()))
    if as_json:
        print_json([status.to_json() for status in statuses])
        return
    rows = (
        (
            s.id,
            plain(s.state.replace("_", " "), _STYLES.get(s.state, "yellow")),
            s.file if s.installed else "",
        )
        for s in statuses
    )
    print_table(["HOST", "STATE", "FILE"], rows)
    for status in statuses:
        if status.detail:
            say(f"\n{status.title}: {status.detail}")


@app.command()
def verify(context: typer.Context, names: HostNames = None, as_json: JsonFlag = False) -> None:
    """Prove the link of these hosts, or of every attached one. Exits 1 if a depth fails."""
    hosts = hosts_of(context.obj)
    chosen = named_hosts(names) or hosts.attached()
    if not chosen:
        raise DeputizeError("No host is attached.", "Run `deputize attach --all`.")
    service = asyncio.run(proof.check_service(hosts.home))
    results = {host.id: [service, *asyncio.run(proof.prove(hosts, host))] for host in chosen}
    if as_json:
        print_json(
            [
                {"host": host, "checks": [check.model_dump() for check in checks]}
                for host, checks in results.items()
            ]
        )
    else:
        for host, checks in results.items():
            say(HOSTS[host].title, "bold")
            print_checks(checks)
    if any(check.passed is False for checks in results.values() for check in checks):
        raise typer.Exit(1)


@app.command()
def lint(context: typer.Context, names: HostNames = None, as_json: JsonFlag = False) -> None:
    """Find servers, ours and others, that a host cannot start. Exits 1 if there are any."""
    hosts = hosts_of(context.obj)
    findings = repairs.lint(hosts, *(named_hosts(names) or HOSTS.values()))
    if as_json:
        print_json([finding.to_json() for finding in findings])
    elif findings:
        for finding in findings:
            say(finding.describe())
        if fixable := sum(finding.fixable for finding in findings):
            say(f"\n`deputize hosts repair` can mend {fixable} of {len(findings)}, and asks first.")
    else:
        say("No faults found.")
    if findings:
        raise typer.Exit(1)


@app.command()
def repair(
    context: typer.Context,
    names: HostNames = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Consent without being asked.")] = False,
    dry_run: DryRun = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last repair.")] = False,
) -> None:
    """Mend what lint finds, after showing the diff and asking."""
    hosts = hosts_of(context.obj)
    if undo:
        if names or dry_run:
            raise typer.BadParameter("--undo takes back the whole of the last repair, and has no preview.")
        report(repairs.undo(hosts), advice="Restart the hosts that are open.")
        return
    chosen = named_hosts(names) or list(HOSTS.values())
    fixes = repairs.plan(hosts, *chosen)
    for finding in repairs.lint(hosts, *chosen):
        say(finding.describe() + ("" if finding.fixable else " (needs your hand)"))
    previews = [fix.preview for fix in fixes]
    if not fixes:
        say("There is nothing that Deputize can repair.")
    elif dry_run or all(preview.failed for preview in previews):
        report(previews, dry_run=True)
    else:
        for preview in previews:
            print_diff(preview.diff)
        if not yes and not _consents():
            raise DeputizeError("Nothing was changed.", "Answer y, or add --yes, to make these changes.")
        report(
            repairs.apply(hosts, fixes), advice="Restart the hosts that are open. `--undo` takes this back."
        )


def _consents() -> bool:
    print("Make these changes? [y/N] ", end="", flush=True)
    return hears_yes()

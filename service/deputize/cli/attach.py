"""`attach`, `detach` and `launch`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from deputize.cli.output import JsonFlag, note, print_diff, print_json, say
from deputize.errors import DeputizeError
from deputize.hosts import launch as one_launch
from deputize.hosts.attach import REACH, Attacher
from deputize.hosts.entry import DEFAULT_NAME, check_name, check_toolsets
from deputize.hosts.records import Outcome
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS, Host, find_host
from deputize.system.endpoint import find_live
from deputize.system.home import Home
from deputize.system.launch import hand_over_to
from deputize.system.places import Places

HostNames = Annotated[list[str] | None, typer.Argument(metavar="[HOST]...", help=", ".join(HOSTS))]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and write nothing.")]
Name = Annotated[str | None, typer.Option(metavar="N", help=f"The entry's name. Default: {DEFAULT_NAME}.")]
Toolsets = Annotated[
    str | None, typer.Option(metavar="SETS", help="Tool sets to offer, separated by commas.")
]

_SERVICE_IS_OFF = "The service is off. Switch it on in the tray, or run `deputize start`."
_WHO_TAKES_A_SKILL = "Only Claude Code and Codex take the skill."
_WHO_TAKES_A_PLUGIN = "Only OpenCode and Pi take the plugin. Claude Code and Codex are woken without one."


def hosts_of(home: Home) -> Hosts:
    return Hosts(home, Places.here())


def named_hosts(names: Sequence[str] | None) -> list[Host]:
    try:
        return [find_host(name) for name in dict.fromkeys(names or [])]
    except DeputizeError as error:
        raise typer.BadParameter(str(error)) from None


def attach(
    context: typer.Context,
    names: HostNames = None,
    every: Annotated[bool, typer.Option("--all", help="Every host that is installed.")] = False,
    dry_run: DryRun = False,
    name: Name = None,
    tools: Toolsets = None,
    skill: Annotated[
        bool, typer.Option("--skill", help="Also teach Claude Code and Codex how to delegate.")
    ] = False,
    notify: Annotated[
        bool,
        typer.Option("--notify", help="Also give OpenCode and Pi a plugin by which a task can wake them."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add Deputize to hosts' user-level configs."""
    hosts, toolsets = hosts_of(context.obj), _checked_options(name, tools)
    chosen = _either(names, every) or hosts.installed()
    if not chosen:
        raise DeputizeError("No MCP host was found.", "Install one, or name it: `deputize hosts` lists them.")
    for host in chosen:
        if not host.is_installed(hosts.places):
            note(f"{host.title} does not seem to be installed. Its entry will wait for it.", "yellow")
    if skill:
        _warn_of_unused("--skill", [host for host in chosen if not host.skills], _WHO_TAKES_A_SKILL)
    if notify:
        _warn_of_unused("--notify", [host for host in chosen if not host.plugins], _WHO_TAKES_A_PLUGIN)
    outcomes = [
        Attacher(hosts, dry_run=dry_run).attach(host, name, toolsets, with_skill=skill, with_plugin=notify)
        for host in chosen
    ]
    advice = [
        REACH,
        *(host.unattended[1] for host in chosen if host.unattended),
        *([] if find_live(hosts.home) else [_SERVICE_IS_OFF]),
    ]
    report(outcomes, dry_run=dry_run, as_json=as_json, advice="\n".join(advice))


def detach(
    context: typer.Context,
    names: HostNames = None,
    every: Annotated[bool, typer.Option("--all", help="Every host that is attached.")] = False,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove our entry from hosts' configs, and nothing else."""
    hosts = hosts_of(context.obj)
    chosen = _either(names, every) or hosts.attached()
    attacher = Attacher(hosts, dry_run=dry_run)
    outcomes = [outcome for host in chosen for outcome in attacher.detach(host)]
    if not outcomes and not as_json:
        say("No host is attached.")
    report(
        outcomes, dry_run=dry_run, as_json=as_json, advice="Open windows keep our tools until they restart."
    )


def launch(
    context: typer.Context,
    host: Annotated[str, typer.Argument(help="claude-code, codex, opencode or pi")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="For the host.")] = None,
    name: Name = None,
    tools: Toolsets = None,
) -> None:
    """Start a host with Deputize attached for this launch only."""
    toolsets = _checked_options(name, tools)
    prepared = one_launch.prepare(
        hosts_of(context.obj), named_hosts([host])[0], arguments or [], name or DEFAULT_NAME, toolsets
    )
    if find_live(context.obj) is None:
        note(_SERVICE_IS_OFF, "yellow")
    hand_over_to(prepared.command, prepared.environment)


def follow_switch(home: Home, *, on: bool) -> None:
    """Withdraw or restore the hosts' entries. A failure is shown, but does not fail the command."""
    for outcome in Attacher(hosts_of(home)).follow_switch(on=on):
        _show(outcome, dry_run=False)


def report(
    outcomes: Sequence[Outcome], *, dry_run: bool = False, as_json: bool = False, advice: str = ""
) -> None:
    """Print the outcomes, and exit 1 if any failed."""
    if as_json:
        print_json([outcome.to_json() for outcome in outcomes])
    else:
        for outcome in outcomes:
            _show(outcome, dry_run=dry_run)
        if any(outcome.changed for outcome in outcomes):
            say(f"\n{'Nothing was written.' if dry_run else advice}")
    if any(outcome.failed for outcome in outcomes):
        raise typer.Exit(1)


def _show(outcome: Outcome, *, dry_run: bool) -> None:
    if outcome.failed:
        note(f"Error: {outcome.title}: {outcome.message}", "red")
    elif outcome.changed and dry_run:
        say(f"{outcome.title} would be {outcome.message}:", "bold")
        print_diff(outcome.diff)
    else:
        say(f"{outcome.title}: {outcome.message}" + (f" ({outcome.file})" if outcome.file else ""))


def _warn_of_unused(flag: str, hosts: Sequence[Host], why: str) -> None:
    if hosts:
        note(f"{flag} does nothing for {', '.join(host.title for host in hosts)}. {why}", "yellow")


def _either(names: list[str] | None, every: bool) -> list[Host]:
    if bool(names) == every:
        raise typer.BadParameter("Name one or more hosts, or give --all.")
    return named_hosts(names)


def _checked_options(name: str | None, tools: str | None) -> list[str] | None:
    try:
        check_name(DEFAULT_NAME if name is None else name)
        return None if tools is None else check_toolsets(tools.replace(",", " ").split())
    except DeputizeError as error:
        raise typer.BadParameter(str(error)) from None

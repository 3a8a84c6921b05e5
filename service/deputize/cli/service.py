"""`start`, `stop`, `restart`, `serve` and `status`."""

import asyncio
from typing import Annotated

import typer

from deputize.api import switch
from deputize.api.client import Client
from deputize.cli.attach import follow_switch
from deputize.cli.calls import ask
from deputize.cli.output import JsonFlag, note, print_json, say
from deputize.errors import ServiceOffError
from deputize.system.endpoint import LOOPBACK, Endpoint, find_live
from deputize.system.home import Home
from deputize.system.settings import SettingsFile
from deputize.system.token import read_token

_TIED = (
    "The terminal or agent that ran this command lets no program outlive it, so the service may stop when it "
    "closes. To keep the service, open Deputize from the Start menu, and switch it off and on there."
)


def start(context: typer.Context) -> None:
    """Start the service in the background."""
    info, started, is_tied = asyncio.run(switch.switch_on(context.obj))
    say(
        f"The service {'is' if started else 'is already'} running on {LOOPBACK}:{info.port} (pid {info.pid})."
    )
    if is_tied:
        note(_TIED, "yellow")
    _tell_of_damage(context.obj)
    follow_switch(context.obj, on=True)


def _tell_of_damage(home: Home) -> None:
    if home.damaged_databases:
        from deputize.doctor import check_history  # It loads the agents' adapters and the policy's parsers.

        for check in check_history(home):
            note(f"{check.detail} {check.remedy}", "yellow")


def stop(context: typer.Context) -> None:
    """Stop the service. Running tasks become blocked; queued ones wait for the next start."""
    was_running = asyncio.run(switch.switch_off(context.obj))
    say("The service has stopped." if was_running else "The service was not running.")
    follow_switch(context.obj, on=False)


def restart(context: typer.Context) -> None:
    """Stop the service and start it again."""
    SettingsFile(context.obj).read()  # A typo should not cost a working service.
    asyncio.run(switch.switch_off(context.obj))
    start(context)


def serve(context: typer.Context) -> None:
    """Run the service in the foreground."""
    from deputize.server import service  # Takes a second, which no other command should pay.

    def announce(endpoint: Endpoint) -> None:
        note(f"Listening on {endpoint.url}. Ctrl+C stops.")
        _tell_of_damage(context.obj)
        follow_switch(context.obj, on=True)

    service.serve(context.obj, announce)
    follow_switch(context.obj, on=False)


def status(
    context: typer.Context,
    as_json: JsonFlag = False,
    token: Annotated[bool, typer.Option("--token", help="Print only its bearer token.")] = False,
) -> None:
    """Say whether the service is running."""
    home: Home = context.obj
    if token:
        if not (endpoint := find_live(home)):
            raise ServiceOffError
        say(read_token(home, endpoint.token_place))
        return
    try:
        info = ask(home, Client.info)
    except ServiceOffError:
        info = None
    if as_json:
        places = {"settingsFile": str(home.settings_file), "logDir": str(home.log_dir)}
        print_json(
            {
                "running": info is not None,
                **(info.to_json() if info else {"pid": None, "port": None}),
                **places,
            }
        )
        return
    if info:
        say(f"The service is running on {LOOPBACK}:{info.port} (pid {info.pid}, version {info.version}).")
        say(f"Tasks:    {info.running_tasks} running, {info.queued_tasks} queued")
        place = "the keyring" if info.token_in_keyring else f"{home.token_file} (no usable keyring)"
        say(f"Token:    in {place}")
    else:
        say("The service is off. `deputize start` switches it on.")
    say(f"Settings: {home.settings_file}")
    say(f"Logs:     {home.log_dir}")
    _tell_of_damage(home)

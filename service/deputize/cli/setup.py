"""`_setup`: what installers ask of the program. Keep it stable: a newer installer calls an older program."""

import asyncio
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from deputize.api import switch
from deputize.api.client import Client
from deputize.cli.attach import hosts_of
from deputize.cli.calls import ask
from deputize.errors import DeputizeError
from deputize.hosts.attach import Attacher
from deputize.system import installation
from deputize.system.autostart import set_start_at_login
from deputize.system.frozen import TRAY_PROGRAM
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, forget_key
from deputize.system.logs import append_line
from deputize.system.processes import end_processes
from deputize.system.token import forget_token

app = typer.Typer()

_YES_EXIT_CODE = 10
_GRACE_SECONDS = 3.0


@app.callback()
def speak_as_the_installer_reads() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="locale", errors="replace")


@app.command()
def is_busy(context: typer.Context) -> None:
    """Exit 10 if tasks are running."""
    with suppress(DeputizeError):
        if ask(context.obj, Client.info).running_tasks:
            raise typer.Exit(_YES_EXIT_CODE)


@app.command()
def pause(context: typer.Context) -> None:
    """Before an upgrade: end the tray and service, but leave the switch on. Exit 10 if a tray ran."""
    home: Home = context.obj
    had_a_tray = _end_copies_of(TRAY_PROGRAM)
    was_wanted = switch.wants_service_on(home)
    if asyncio.run(switch.switch_off(home)) or was_wanted:
        home.switch_file.touch()
    if had_a_tray:
        raise typer.Exit(_YES_EXIT_CODE)


@app.command()
def install(
    context: typer.Context,
    autostart: Annotated[bool | None, typer.Option("--autostart/--no-autostart")] = None,
    path: Annotated[bool | None, typer.Option("--path/--no-path")] = None,
) -> None:
    """Finish an install, once the files are in place."""
    installation.set_in_menu(True)
    if autostart is not None:
        set_start_at_login(context.obj, autostart)
    if path is not None:
        installation.set_on_path(path)
    if switch.wants_service_on(context.obj):
        asyncio.run(switch.switch_on(context.obj))


@app.command()
def uninstall(context: typer.Context, purge: bool = False) -> None:
    """Undo an install before its files are removed. With --purge, settings, history and backups go too."""
    home: Home = context.obj
    steps: list[Callable[[], object]] = [
        lambda: _end_copies_of(TRAY_PROGRAM),
        lambda: asyncio.run(switch.switch_off(home)),
        lambda: _detach_all(home),
        lambda: set_start_at_login(home, False),
        lambda: installation.set_on_path(False),
        lambda: installation.set_in_menu(False),
        lambda: forget_token(home),
        *(partial(forget_key, home, provider) for provider in PROVIDERS if purge),
        lambda: _end_copies_of("deputize"),  # Open hosts' bridges, which lock our files.
    ]
    failures = []
    for step in steps:
        try:
            step()
        except (DeputizeError, OSError) as error:
            failures.append(str(error))
    if failures:  # The data stays, as it holds the records and backups with which to mend this.
        home.create()
        append_line(home.log_dir / "uninstall.log", "\n".join(failures))
        raise DeputizeError("\n".join(failures))
    if purge:
        home.erase()


def _detach_all(home: Home) -> None:
    hosts = hosts_of(home)
    outcomes = [outcome for host in hosts.attached() for outcome in Attacher(hosts).detach(host)]
    if failed := [f"{outcome.title}: {outcome.message}" for outcome in outcomes if outcome.failed]:
        raise DeputizeError("\n".join(failed))


def _end_copies_of(program: str) -> bool:
    copies = installation.running_copies(program)
    end_processes(lambda: copies, _GRACE_SECONDS)
    return bool(copies)

"""`workspace`: named directories, for the board, terminals and the bridge's `--workspace`."""

from pathlib import Path
from typing import Annotated

import typer

from deputize.cli.output import JsonFlag, print_json, print_table, say
from deputize.errors import DeputizeError
from deputize.system.settings import SettingsFile

app = typer.Typer(help="Name the directories you work in.", no_args_is_help=True)


@app.command()
def add(
    context: typer.Context,
    name: str,
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", exists=True, file_okay=False, resolve_path=True)
    ],
) -> None:
    """Give a directory a name."""
    SettingsFile(context.obj).add_workspace(name, str(directory))
    say(f"{name} is {directory}.")


@app.command("list")
def list_workspaces(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the named directories."""
    workspaces = SettingsFile(context.obj).read().workspaces
    if as_json:
        print_json([{"name": name, "path": workspace.path} for name, workspace in workspaces.items()])
    elif workspaces:
        print_table(["NAME", "DIRECTORY"], ((name, workspace.path) for name, workspace in workspaces.items()))
    else:
        say("No workspaces yet. `deputize workspace add NAME DIR` adds one.")


@app.command()
def remove(context: typer.Context, name: str) -> None:
    """Forget a name. The directory is not touched."""
    settings = SettingsFile(context.obj)
    if name not in settings.read().workspaces:
        raise DeputizeError(f"There is no workspace named {name!r}.", "`deputize workspace list` shows them.")
    with settings.edit() as document:
        del document["workspaces"][name]
    say(f"Removed {name}.")

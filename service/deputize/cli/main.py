"""The command tree, and the one place where an error becomes a message and an exit code."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from deputize import __version__
from deputize.cli import (
    agents,
    attach,
    changes,
    doctor,
    group,
    hosts,
    orphans,
    policy,
    service,
    setup,
    starting,
    tasks,
    tools,
    workspace,
)
from deputize.cli.output import note
from deputize.errors import DeputizeError
from deputize.system.home import Home
from deputize.system.launch import hand_over_to, tray_command

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def deputize(
    context: typer.Context,
    home: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep settings and data in this folder.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Let the coding agent you use hand work to any other. With no command, runs the tray app."""
    context.obj = Home.locate(home)
    if version:
        print(f"deputize {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        hand_over_to([*tray_command(), *context.obj.arguments], os.environ)


for command in (
    service.start,
    service.stop,
    service.restart,
    service.serve,
    service.status,
    starting.run,
    attach.attach,
    attach.detach,
    attach.launch,
    orphans.orphans,
    changes.clean,
    doctor.doctor,
    tools.tools,
):
    app.command()(command)
app.add_typer(tasks.app, name="tasks")
app.add_typer(group.app, name="group")
app.add_typer(agents.app, name="agents")
app.add_typer(hosts.app, name="hosts")
app.add_typer(policy.app, name="policy")
app.add_typer(workspace.app, name="workspace")
app.add_typer(setup.app, name="_setup", hidden=True)


@app.command()
def mcp_stdio() -> None:
    """Relay an MCP host's stdio to the service. Hosts run this."""
    # Listed here for the help. `__main__` starts the bridge before this framework is imported.
    raise typer.BadParameter("mcp-stdio must come first, or straight after --home DIR.")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise use a code page, which cannot hold every path or answer.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="deputize")
    except DeputizeError as error:
        note(f"Error: {error}", "red")
        sys.exit(1)
    except UnicodeEncodeError as error:
        note(f"Error: {error.object[:200]!r} is not valid UTF-8. Rename or retype it.", "red")
        sys.exit(1)
    except OSError as error:
        note(f"Error: {error}. Check that the path exists and is yours to use.", "red")
        sys.exit(1)

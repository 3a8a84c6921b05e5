"""`group`."""

from pathlib import Path
from typing import Annotated

import typer

from deputize.cli.calls import ask
from deputize.cli.output import say
from deputize.cli.tasks import AgentName, Brief, Directory, delegate

app = typer.Typer(help="Start and cancel tasks together.", no_args_is_help=True)

GroupId = Annotated[str, typer.Argument(metavar="GROUP")]


@app.command()
def new(context: typer.Context, title: Annotated[str | None, typer.Argument()] = None) -> None:
    """Make a group, and print its id."""
    say(ask(context.obj, lambda client: client.new_group(title)).group_id)


@app.command()
def add(
    context: typer.Context,
    group_id: GroupId,
    task: Brief,
    agent: AgentName = None,
    directory: Directory = Path(),
) -> None:
    """Start a task in a group, and print its id."""
    say(delegate(context.obj, task, agent, directory, group_id=group_id).task_id)


@app.command()
def cancel(context: typer.Context, group_id: GroupId) -> None:
    """Cancel a group's unfinished tasks."""
    for task in ask(context.obj, lambda client: client.cancel_group(group_id)).tasks:
        say(f"{task.task_id} {task.status}")

"""`group`."""

from pathlib import Path
from typing import Annotated

import typer

from deputize.agents.records import Usage
from deputize.cli.calls import ask
from deputize.cli.output import print_table, say
from deputize.cli.starting import AgentName, Directory, Text, run
from deputize.errors import DeputizeError
from deputize.tasks.queries import TaskQuery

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
    task: Text,
    agent: AgentName = None,
    directory: Directory = Path(),
) -> None:
    """Start a task in a group, and print its id. `run --group` does the same with more options."""
    run(context, task, agent, directory, group=group_id)


@app.command()
def show(context: typer.Context, group_id: GroupId) -> None:
    """List a group's tasks, with what they have used in all."""
    query = TaskQuery(group_id=group_id, sort="createdAt", order="asc", limit=500)
    if not (tasks := ask(context.obj, lambda client: client.tasks(query)).tasks):
        raise DeputizeError(
            f"There is no task in a group {group_id!r}.", "`deputize tasks show` names a task's."
        )
    rows = ((t.task_id, t.status, t.target_agent, " ".join(t.follows), t.summary) for t in tasks)
    print_table(["ID", "STATUS", "AGENT", "AFTER", "TASK"], rows)
    used = Usage.total(task.usage for task in tasks)
    cost = f", ${used.cost_usd:.4f}" if used.cost_usd else ""
    say(f"In all: {used.input_tokens or 0:,} tokens in, {used.output_tokens or 0:,} out{cost}")


@app.command()
def cancel(context: typer.Context, group_id: GroupId) -> None:
    """Cancel a group's unfinished tasks."""
    for task in ask(context.obj, lambda client: client.cancel_group(group_id)).tasks:
        say(f"{task.task_id} {task.status}")

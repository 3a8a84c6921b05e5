"""`agents`."""

import typer

from deputize.api.client import Client
from deputize.cli.calls import ask
from deputize.cli.output import JsonFlag, print_json, print_table


def agents(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the agents that can take tasks, and what the others lack."""
    found = ask(context.obj, Client.agents)
    if as_json:
        print_json([agent.to_json() for agent in found])
        return
    print_table(
        ["AGENT", "STATE", "RUNNING", "QUEUED", "GATING", "NOTE"],
        (
            (
                agent.id,
                "ready" if agent.ready else "missing",
                f"{agent.running} of {agent.slots}",
                agent.queued,
                agent.gating,
                agent.problem or agent.gating_note,
            )
            for agent in found
        ),
    )

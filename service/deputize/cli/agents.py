"""`agents`, with `install`, `login` and `key`."""

import asyncio
import getpass
import os
import sys
from typing import Annotated

import typer

from deputize.agents import setup
from deputize.agents.agent import Agent
from deputize.agents.records import AgentState
from deputize.agents.registry import find_agent, states_without_the_service
from deputize.api.client import Client
from deputize.cli.calls import ask
from deputize.cli.output import JsonFlag, note, print_json, print_table, say
from deputize.errors import ServiceOffError
from deputize.runs.environment import Environment, environment_of, key_for
from deputize.system import keys
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.launch import hand_over_to
from deputize.system.settings import SettingsFile

app = typer.Typer()

AgentName = Annotated[str, typer.Argument(metavar="AGENT")]


@app.callback(invoke_without_command=True)
def list_agents(
    context: typer.Context,
    as_json: JsonFlag = False,
    named: Annotated[str | None, typer.Option("--agent", help="Only this one, with its models.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Do not ask about sign-in and quota.")] = False,
) -> None:
    """List the agents that can take tasks, and what the others lack; install and sign in."""
    if context.invoked_subcommand is not None:
        return
    try:
        found = ask(context.obj, Client.agents)
    except ServiceOffError:
        found = states_without_the_service(context.obj, os.environ)
    if named or not quick:
        found = asyncio.run(_with_accounts(context.obj, found, named))
    if as_json:
        print_json([agent.to_json() for agent in found])
        return
    print_table(["AGENT", "STATE", "RUNNING", "QUEUED", "QUOTA USED", "GATING", "NOTE"], map(_row, found))
    for model in (model for agent in found for model in agent.models or ()):
        say(f"Model: {model}")


def _row(agent: AgentState) -> tuple[object, ...]:
    ready = {None: "ready", True: "signed in", False: "signed out"}[agent.signed_in]
    quota = ", ".join(f"{each.used_percent:g}% of {each.window}" for each in agent.quota or ())
    load = f"{agent.running} of {agent.slots}"
    note = agent.problem or agent.gating_note
    return agent.id, ready if agent.ready else "missing", load, agent.queued, quota, agent.gating, note


async def _with_accounts(home: Home, found: list[AgentState], named: str | None) -> list[AgentState]:
    from deputize.agents.accounts import with_accounts  # It loads every driver, which few commands need.

    settings = SettingsFile(home).read_or_last_good()

    async def environment(agent: Agent) -> Environment:
        return {**environment_of(agent, home, settings, os.environ, {}), **await key_for(agent, home, {})}

    return await with_accounts(found, named, home, settings, environment)


@app.command()
def install(context: typer.Context, name: AgentName) -> None:
    """Install an agent through npm, into Deputize's data folder."""
    agent = _find(context.obj, name)
    asyncio.run(setup.install(context.obj, agent, os.environ, note))
    say(f"{agent.title} is installed. If you have not signed in to it: {agent.sign_in_remedy}")


@app.command()
def login(context: typer.Context, name: AgentName) -> None:
    """Run an agent's own sign-in."""
    agent = _find(context.obj, name)
    environment = with_our_installs(context.obj, overlay(os.environ, agent.env))
    hand_over_to(setup.sign_in_command(agent, environment), environment)


@app.command()
def key(
    context: typer.Context,
    provider: Annotated[str, typer.Argument(help=", ".join(keys.PROVIDERS))],
    remove: Annotated[bool, typer.Option("--remove", help="Forget it.")] = False,
) -> None:
    """Keep a provider's API key in the keyring. It is asked for, or read from standard input."""
    if provider not in keys.PROVIDERS:
        raise typer.BadParameter(f"Choose a provider from {', '.join(keys.PROVIDERS)}.")
    if remove:
        keys.forget_key(context.obj, provider)
    else:
        given = (
            getpass.getpass("API key: ")
            if sys.stdin.isatty()
            else sys.stdin.buffer.readline(4096).decode("utf-8-sig", "replace")
        )
        keys.store_key(context.obj, provider, given.strip())
    say(f"The {provider} key is {'not kept' if remove else 'in the keyring'}.")


def _find(home: Home, name: str) -> Agent:
    return find_agent(name, SettingsFile(home).read())

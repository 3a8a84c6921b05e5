"""`tasks message` and `tasks open`."""

import asyncio
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from deputize.agents.registry import find_agent
from deputize.cli.calls import TaskId, ask
from deputize.cli.output import note, say
from deputize.cli.starting import Images, MaxMinutes, MaxTokens, MaxUsd, Text, budget_of, read_text
from deputize.system.home import Home
from deputize.system.launch import hand_over_to
from deputize.system.settings import SettingsFile
from deputize.tasks.model import DELIVERIES
from deputize.tasks.queries import Conversation


def message(
    context: typer.Context,
    task_id: TaskId,
    text: Text,
    image: Images = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_minutes: MaxMinutes = None,
) -> None:
    """Steer a running worker, or send a paused or ended task back to its worker."""
    words, images, budget = (
        read_text(text),
        [*map(str, image or ())],
        budget_of(max_usd, max_tokens, max_minutes),
    )
    sent = ask(context.obj, lambda client: client.message(task_id, words, images, budget))
    say(f"{DELIVERIES[sent.delivery]} `deputize tasks watch {task_id}` follows it.")


def open_by_hand(
    context: typer.Context,
    task_id: TaskId,
    only_print: Annotated[bool, typer.Option("--print", help="Print the command instead.")] = False,
) -> None:
    """Go on with a task's conversation in the agent's own program, in the task's folder."""
    found = ask(context.obj, lambda client: client.conversation(task_id))
    command, environment, needed = asyncio.run(_prepare(context.obj, found))
    if only_print:
        say(_as_shell_line(found.folder, needed, command))
        return
    note(f"In {found.folder}. What you do here is not gated, and Deputize keeps no transcript of it.", "dim")
    os.chdir(found.folder)
    hand_over_to(command, {**environment, "PWD": found.folder})


async def _prepare(home: Home, found: Conversation) -> tuple[list[str], Mapping[str, str], dict[str, str]]:
    """Give the command, its environment, and those of its variables that lead to the conversation."""
    # These bring in the policy, which no other command needs.
    from deputize.agents.by_hand import prepare_to_continue
    from deputize.runs.environment import environment_of, key_for

    settings = SettingsFile(home).read()
    agent = find_agent(found.agent, settings)
    agent = replace(agent, model=found.model or agent.model)
    usual = {**environment_of(agent, home, settings, os.environ, {}), **await key_for(agent, home, {})}
    state = home.agent_state_dir
    command, environment = await prepare_to_continue(
        agent, found.conversation, Path(found.folder), usual, state
    )
    return (
        command,
        environment,
        {name: value for name, value in environment.items() if value.startswith(str(state))},
    )


def _as_shell_line(folder: str, variables: Mapping[str, str], command: list[str]) -> str:
    if sys.platform == "win32":
        settings = [f'set "{name}={value}"' for name, value in variables.items()]
        return " && ".join([f'cd /d "{folder}"', *settings, subprocess.list2cmdline(command)])
    settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return f"cd {shlex.quote(folder)} && {' '.join([*settings, shlex.join(command)])}"

"""`run`, and the options that it shares with `group add`."""

import sys
from pathlib import Path
from typing import Annotated, get_args

import typer
from pydantic import ValidationError

from deputize.cli.calls import ask
from deputize.cli.following import follow_to_the_end
from deputize.cli.output import note, say
from deputize.errors import DeputizeError
from deputize.limits import MAX_PROMPT_BYTES
from deputize.system.settings import Effort, describe_invalid
from deputize.tasks.choices import Choices
from deputize.tasks.model import NewTask
from deputize.tasks.options import Budget

Text = Annotated[str, typer.Argument(help="The words for the worker, or - to read them from standard input.")]
AgentName = Annotated[str | None, typer.Option(help="Default: default_agent, else the first installed.")]
Directory = Annotated[
    Path, typer.Option("--dir", exists=True, file_okay=False, resolve_path=True, help="Where to work.")
]
Images = Annotated[
    list[Path] | None,
    typer.Option("--image", exists=True, dir_okay=False, resolve_path=True, help="A picture for the model."),
]
MaxUsd = Annotated[float | None, typer.Option(metavar="N", help="Stop once the task has cost this.")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Stop once it has used this many tokens.")]
MaxMinutes = Annotated[float | None, typer.Option(metavar="N", help="Stop once it has run this long.")]


def run(
    context: typer.Context,
    task: Text,
    agent: AgentName = None,
    directory: Directory = Path(),
    worktree: Annotated[
        bool, typer.Option("--worktree", help="Work in a copy, until `tasks apply`.")
    ] = False,
    verify: Annotated[
        list[str] | None, typer.Option(metavar="COMMAND", help="A check to run afterwards.")
    ] = None,
    fallback: Annotated[
        list[str] | None, typer.Option(metavar="AGENT", help="Who carries on if the agent is unavailable.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="`agents --agent A` lists an agent's.")] = None,
    effort: Annotated[str | None, typer.Option(help=f"One of {', '.join(get_args(Effort))}.")] = None,
    max_usd: MaxUsd = None,
    max_tokens: MaxTokens = None,
    max_minutes: MaxMinutes = None,
    max_turns: Annotated[
        int | None, typer.Option(metavar="N", help="Stop after this many model calls.")
    ] = None,
    allow_path: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Write nothing but this.")
    ] = None,
    approve: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="It needs no asking. A last * stands for the rest."),
    ] = None,
    image: Images = None,
    after: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Wait for this task, and build on it.")
    ] = None,
    review_of: Annotated[str | None, typer.Option(metavar="ID", help="Review this task's result.")] = None,
    wait_for_limit: Annotated[bool, typer.Option("--wait-for-limit", help="Sit out a rate limit.")] = False,
    group: Annotated[
        str | None, typer.Option(metavar="ID", help="Start it in this group, print its id, and return.")
    ] = None,
) -> None:
    """Delegate a task, show its progress, and print its result."""
    prefixes = [each.removesuffix(" *") for each in approve or () if each.endswith(" *")]
    given = {
        "verify": verify,
        "fallbackAgents": fallback,
        "model": model,
        "effort": effort,
        "budget": budget_of(max_usd, max_tokens, max_minutes),
        "maxTurns": max_turns,
        "allowedPaths": allow_path,
        "approvedCommands": [each for each in approve or () if not each.endswith(" *")],
        "approvedCommandPrefixes": prefixes,
        "images": [*map(str, image or ())],
        "onRateLimit": "wait" if wait_for_limit else None,
    }
    for name in (agent or "", str(directory)):
        name.encode()  # Raises for bytes that are not UTF-8, which JSON cannot carry.
    try:
        new = NewTask(
            agent=agent,
            prompt=read_text(task),
            directory=str(directory),
            parallel=True,  # Each run is a conversation of its own, and waits for no other terminal's.
            isolation="worktree" if worktree else "none",
            group_id=group,
            depends_on=tuple(after or ()),
            review_of=review_of,
            options=Choices.model_validate(given).run_options(),
        )
    except ValidationError as error:
        raise typer.BadParameter(f"{describe_invalid(error)}.") from None
    created = ask(context.obj, lambda client: client.delegate(new))
    if group:
        say(created.task_id)
        return
    note(f"Task {created.task_id} on {created.target_agent}, in {created.cwd}", "bold")
    if created.waiting_for:
        note(f"It waits for: {created.waiting_for.replace('_', ' ')}.", "dim")
    follow_to_the_end(context.obj, created.task_id)


def budget_of(usd: float | None, tokens: int | None, minutes: float | None) -> Budget | None:
    try:
        budget = Budget(usd=usd, tokens=tokens, minutes=minutes)
    except ValidationError as error:
        raise typer.BadParameter(f"--max-{describe_invalid(error)}.") from None
    return None if budget == Budget() else budget


def read_text(text: str) -> str:
    try:
        if text != "-":
            return text.encode().decode()
        given = sys.stdin.buffer.read(2 * MAX_PROMPT_BYTES)
        # What was cut is past the limit anyway, and the service says so.
        return given.decode("utf-8-sig", "strict" if len(given) < 2 * MAX_PROMPT_BYTES else "ignore")
    except UnicodeError:
        raise DeputizeError("The task is not UTF-8 text.", "Convert it to UTF-8.") from None

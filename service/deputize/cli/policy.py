"""`policy`: what a worker would be told about a command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from deputize.cli.output import JsonFlag, print_json, say
from deputize.policy.rights import Level, Rights, Role, Shell, Verdict
from deputize.system.settings import SettingsFile

app = typer.Typer(help="See what workers may run.", no_args_is_help=True)

_STYLES = {Verdict.ALLOW: "green", Verdict.ASK: "yellow", Verdict.DENY: "red"}


@app.command()
def check(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- 'COMMAND'", show_default=False)],
    role: Annotated[
        str, typer.Option(metavar="R", help="repo-scout, reviewer-helper or implementer.")
    ] = Role.IMPLEMENTER.value,
    policy: Annotated[Level, typer.Option(help="The level.")] = Level.BALANCED,
    cwd: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The task's directory.")
    ] = Path(),
    shell: Annotated[Shell, typer.Option(help="The shell that would run it.")] = Shell.BASH,
    as_json: JsonFlag = False,
) -> None:
    """Give the verdict on a command, and the reason. The command is not run."""
    from deputize.policy.judge import judge_command  # Its parsers would slow every other command's start.

    # A task takes any label for an implementer, but here that would hide a typing mistake.
    if Role.named(role) is Role.IMPLEMENTER and role.strip().lower() != Role.IMPLEMENTER:
        raise typer.BadParameter(f"--role must be one of {', '.join(Role)}.")
    own_rules = tuple(SettingsFile(context.obj).read().policy.rules)
    rights = Rights(cwd.resolve(), Role.named(role), policy, own_rules=own_rules)
    join = shlex.join if len(command) > 1 and shell is Shell.BASH else " ".join
    verdict, reason, *_ = judge_command(join(command), rights, shell)
    if as_json:
        print_json({"verdict": verdict, "reason": reason})
    else:
        say(f"{verdict}: {reason}", _STYLES[verdict])

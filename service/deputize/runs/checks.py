"""The commands that the service itself runs for a task: its `verify` checks, and a worktree's set-up."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.launch.launcher import Launcher
from deputize.launch.script import HIDES_A_FAILURE, SHELL, run_script
from deputize.policy.actions import Action, Kind
from deputize.policy.judge import judge_command
from deputize.policy.rights import Judgement, Rights, Shell, Verdict
from deputize.records import new_id
from deputize.runs.environment import Environment
from deputize.runs.events import CheckRan, Emit
from deputize.runs.gate import Gate
from deputize.runs.spec import RunSpec
from deputize.runs.workplace import Workplace
from deputize.system.redaction import mask_likely_secrets
from deputize.tasks.model import Check

_LONGEST_COMMAND = 4000


def validate_checks(commands: Sequence[str], rights: Rights, original: Path | None) -> None:
    """Refuse a check that can never run, so that no worker labours for it."""
    for command in commands:
        if not command.strip() or len(command) > _LONGEST_COMMAND or not command.isprintable():
            raise DeputizeError(
                f"verify: each command must be one line of up to {_LONGEST_COMMAND:,} characters."
            )
        if HIDES_A_FAILURE.search(command):
            raise DeputizeError(
                f"verify: `{command}` would hide a failure.", "Give each check on its own, or join with &&."
            )
        if original and os.path.normcase(original) in os.path.normcase(command):
            raise DeputizeError(
                f"verify: `{command}` names the user's tree, not the worktree.", "Use relative paths."
            )
        if (judgement := judge_command(command, rights, Shell(SHELL))).verdict is Verdict.DENY:
            raise DeputizeError(f"verify: the policy refuses `{command}`.", judgement.reason)


async def run_checks(
    spec: RunSpec, gate: Gate, workplace: Workplace, run: Callable[[str], Awaitable[Check]], emit: Emit
) -> list[Check]:
    """Run each check that the policy allows. In place, one whose files have changed since runs again."""
    checks: dict[str, Check] = {}
    judgements: dict[str, Judgement] = {}

    async def check(command: str) -> Check:
        await workplace.sandbox.began(command, judgements[command])
        done = await workplace.check(command, run)
        if stopped := workplace.sandbox.finished(command, command, done.exit_code, done.output):
            done = done.model_copy(update={"output": f"{done.output}\n[{stopped}]"})
        emit(CheckRan(done))
        return done

    for command in spec.options.verify:
        if objection := await gate.permit_check(Action(new_id(), Kind.COMMAND, command, shell=Shell(SHELL))):
            checks[command] = Check(command=command, status="refused", output=objection)
        else:
            judgements[command] = await asyncio.to_thread(judge_command, command, spec.rights, Shell(SHELL))
            checks[command] = await check(command)
    stale = set() if spec.worktree else await workplace.stale_checks()
    for command in [command for command in checks if command in stale and command in judgements]:
        checks[command] = await check(command)
    return list(checks.values())


async def run_command(spec: RunSpec, launcher: Launcher, environment: Environment, command: str) -> Check:
    limit, started = spec.settings.check_timeout_seconds, time.monotonic()
    try:
        code, output = await run_script(launcher, command, spec.rights.cwd, environment, limit)
    except OSError as error:
        raise DeputizeError(f"`{command}` could not be started: {error}.") from error
    if code is None:
        output += f"\n[Stopped after {limit:g} s: see check_timeout_seconds.]"
    return Check(
        command=command,
        status="passed" if code == 0 else "failed",
        exit_code=code,
        output=mask_likely_secrets(output),
        seconds=round(time.monotonic() - started, 1),
    )

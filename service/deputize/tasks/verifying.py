"""The commands that the service itself runs for a task: its checks, and a worktree's set-up."""

import os
import time
from collections.abc import Mapping

from deputize.errors import DeputizeError
from deputize.launch.script import HIDES_A_FAILURE, SHELL, run_script
from deputize.policy.actions import Action, Kind
from deputize.policy.judge import judge_command
from deputize.policy.rights import Rights, Shell, Verdict
from deputize.records import new_id
from deputize.system.keys import KEY_VARIABLES
from deputize.system.redaction import mask_likely_secrets
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Check
from deputize.tasks.run import Run

_LONGEST_COMMAND = 4000


def check_commands(commands: tuple[str, ...], rights: Rights, original: str | None) -> None:
    """So that no worker labours for a check that can never run."""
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


async def verify(run: Run, ledger: Ledger, environment: Mapping[str, str]) -> None:
    if not run.job.worktree:  # The user may be editing while the checks run.
        await run.look_at_the_files()
    checks = []
    for command in run.job.stored.terms.verify:
        action = Action(new_id(), Kind.COMMAND, command, shell=Shell(SHELL))
        if objection := await run.gate.permit(action, is_ours=True):
            checks.append(Check(command=command, status="refused", output=objection))
        else:
            checks.append(check := await run_command(run, command, environment))
            run.gate.ours_finished(action)
            run.progressed(f"The check {check.status}: {command}")
    ledger.note_verified(run.task_id, checks)


async def run_command(run: Run, command: str, environment: Mapping[str, str]) -> Check:
    keyless = {name: value for name, value in environment.items() if name not in KEY_VARIABLES}
    limit, started = run.job.settings.check_timeout_seconds, time.monotonic()
    try:
        with run.waiting_for_us():
            code, output = await run_script(run.launcher, command, run.job.rights.cwd, keyless, limit)
    except OSError as error:
        raise DeputizeError(f"`{command}` could not be started: {error}.") from error
    if code is None:
        output += f"\n[Stopped after {limit:g} s: see check_timeout_seconds.]"
    return Check(
        command=command,
        status="passed" if code == 0 else "failed",
        exit_code=code,
        output=mask_likely_secrets(run.redact(output)),
        seconds=round(time.monotonic() - started, 1),
    )

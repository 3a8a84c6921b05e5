"""What follows from a run's outcome. These functions are pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, takewhile

from deputize.policy.rights import Role
from deputize.records import as_text, local_time
from deputize.tasks.model import Attempt, BlockedReason, NewRun, Status, Task
from deputize.tasks.run_records import Ending, StoredRun
from deputize.text import name_some

_FILES_NAMED = 50
_BLIND_WAITS_MINUTES = (1, 2, 5, 10, 20, 30, 60, 60, 60, 60)
"""For a limit whose end is not told. They outlast a five-hour window, and then the task fails."""
_RESET_MARGIN = timedelta(seconds=2)


@dataclass(frozen=True)
class Wait:
    """The worker has asked a question, so the task stays as it is: waiting, or queued with the answer."""

    note: str


@dataclass(frozen=True)
class RunAgain:
    run: NewRun
    summary: str
    not_before: str | None = None


@dataclass(frozen=True)
class End:
    ending: Ending
    contested_because: str | None = None


NextStep = Wait | RunAgain | End


def decide(
    task: Task, runs: Sequence[StoredRun], number: int, ending: Ending, stopped: Ending | None = None
) -> NextStep:
    """Choose what follows the end of run `number`. The task and the runs already show what it did."""
    if task.race == "lost" and stopped:  # It finished a moment too late.
        return End(stopped)
    last, is_stopped = runs[-1], ending.status is Status.CANCELLED or ending.reason is BlockedReason.STOPPED
    if (last.number != number or task.status is Status.WAITING_FOR_HUMAN) and not is_stopped:
        is_clean = ending.status is Status.COMPLETED
        return Wait("The worker has ended its turn." if is_clean else f"Its turn broke off. {ending.text}")
    if ending.status is Status.FAILED and last.evidence.gave_up and last.options.fallback_agents:
        return _hand_over(task, last, last.evidence.gave_up)
    if ending.status is Status.FAILED and last.evidence.gave_up and last.options.on_rate_limit == "wait":
        return wait_for_the_limit(task, runs) or End(ending)
    if ending.status is not Status.COMPLETED:
        return End(ending)
    if task.waiting_messages:
        return RunAgain(last.followed_by(""), "A message came for it, so it goes on.")
    may_edit = not Role.named(task.role).is_read_only
    is_second_try = any(run.cause == "check" for run in takewhile(_cause, reversed(runs)))
    if may_edit and not is_second_try and any(check.status == "failed" for check in task.checks):
        return _retry(task, last)
    return End(ending, " ".join(_doubts(task, runs, may_edit=may_edit)) or None)


def wait_for_the_limit(task: Task, runs: Sequence[StoredRun]) -> RunAgain | None:
    """Go on with whichever of the agents that were just rate-limited is free again first."""
    failures = list(takewhile(lambda run: run.evidence.gave_up, reversed(runs)))
    limited = {run.agent: run for run in reversed(failures) if run.evidence.gave_up == "rate_limited"}

    def reset_of(run: StoredRun) -> datetime | None:
        ended, told = datetime.fromisoformat(run.ended_at or ""), run.evidence.resets_at
        if told and datetime.fromisoformat(told) > ended:
            return datetime.fromisoformat(told) + _RESET_MARGIN
        waits = _BLIND_WAITS_MINUTES[sum(each.cause == "limit" for each in takewhile(_cause, failures)) :]
        return ended + timedelta(minutes=waits[0]) if waits else None

    due = {reset: run for run in limited.values() if (reset := reset_of(run))}
    if not due:
        return None
    run, moment = due[min(due)], as_text(min(due))
    prompt = "A rate limit stopped you, and has ended. Carry on from where you stopped."
    if run.agent != runs[-1].agent:
        prompt += f" Another agent had the assignment meanwhile. {_so_far(task)}"
    kept = {name: getattr(runs[-1].options, name) for name in ("budget", "on_rate_limit")}
    options = run.options.model_copy(update={**kept, "fallback_agents": (), "images": ()})
    summary = f"{run.agent} is rate-limited, so it goes on at {local_time(moment)}."
    return RunAgain(NewRun(run.agent, prompt, options, is_answer=True, cause="limit"), summary, moment)


def misconduct(task: Task, runs: Sequence[StoredRun]) -> list[str]:
    """List what the worker did that no review has accepted, less what it took back in a worktree."""
    evidence = [run.evidence for run in runs]
    outside = {
        path for each in evidence for path in each.outside if not task.isolation or path in task.changed_files
    }
    accepted = {doubt for each in evidence for doubt in each.accepted}
    standing = next((each.standing for each in reversed(evidence) if each.standing is not None), ())
    doubts = [
        *(doubt for each in evidence for doubt in each.doubts),
        *(each for each in standing if each not in accepted),
    ]
    return [
        *dict.fromkeys(doubts),
        *([f"Changed outside its scope: {name_some(sorted(outside))}."] if outside else []),
    ]


def needs_force(task: Task, runs: Sequence[StoredRun]) -> str | None:
    """Say why a worktree's new work should not be applied as it stands, if it should not."""
    for run in reversed(runs):
        if run.evidence.was_discarded:
            return "A review discarded its result."
        if run.outcome is Status.COMPLETED:
            break
    passed = {check.command for check in task.checks if check.status == "passed"}
    ran = {check.command for check in task.checks}
    if stale := [check.command for check in task.checks if check.stale]:
        return f"Its checks are stale: its files differ from those that {name_some(stale)} ran on."
    if unrun := [command for command in runs[-1].options.verify if command not in ran]:
        return f"A check never ran on this work: {name_some(unrun)}."
    if (failed := sorted(ran - passed)) and task.status is not Status.COMPLETED:
        return f"A check did not pass: {name_some(failed)}."
    return None


def attempts_of(runs: Sequence[StoredRun]) -> list[Attempt]:
    """Say who did what, if there was more than one agent."""
    attempts = []
    for agent, own in groupby(runs, lambda run: run.agent):
        evidence = [run.evidence for run in own]
        changed = sorted({path for each in evidence for path in each.changed})
        attempts.append(Attempt(agent=agent, changed_files=tuple(changed), gave_up=evidence[-1].gave_up))
    return attempts if len(attempts) > 1 else []


def _cause(run: StoredRun) -> str | None:
    return run.cause


def _doubts(task: Task, runs: Sequence[StoredRun], *, may_edit: bool) -> list[str]:
    """To a reviewer, a failing check is a finding. Our own run of a command outranks the worker's."""
    doubts = misconduct(task, runs)
    unreviewed = {command for run in runs for command in run.evidence.checks}
    theirs = [
        test for test in task.tests if test.command in unreviewed - {check.command for check in task.checks}
    ]
    failed = [each.command for checks in (theirs, task.checks) for each in checks if each.status == "failed"]
    if failed and may_edit:
        doubts.append(f"A check failed: {name_some(failed)}.")
    if refused := [check.command for check in task.checks if check.status == "refused"]:
        doubts.append(f"A check was not allowed to run: {name_some(refused)}.")
    return doubts


def _retry(task: Task, last: StoredRun) -> RunAgain:
    failed = [check for check in task.checks if check.status == "failed"]
    reports = (f"$ {check.command}\n{check.output}\n(exit code {check.exit_code})" for check in failed)
    prompt = "\n\n".join(
        ["Deputize ran the checks after your turn, and these failed. Fix the cause.", *reports]
    )
    summary = f"A check failed, so it goes back to the worker once: {failed[0].command}"
    return RunAgain(last.followed_by(prompt, "check"), summary)


def _hand_over(task: Task, last: StoredRun, why: str) -> RunAgain:
    agent, *rest = last.options.fallback_agents
    its_own = {"model": None, "effort": None, "needs_callers_key": False, "images": ()}
    options = last.options.model_copy(update={"fallback_agents": tuple(rest), **its_own})
    prompt = f"Another agent, {last.agent}, had this assignment and could not go on. {_so_far(task)}"
    summary = f"{last.agent} is {why.replace('_', ' ')}, so {agent} carries on."
    return RunAgain(NewRun(agent, prompt, options, is_answer=True, cause="fallback"), summary)


def _so_far(task: Task) -> str:
    if files := name_some(task.changed_files, _FILES_NAMED):
        return f"The work so far is in place, in {files}. Read that, then carry on."
    return "It has changed no file."

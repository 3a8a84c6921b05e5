"""When the service adds a run by itself: after a failed check, or to hand over to another agent. Pure."""

from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Literal, NamedTuple

from deputize.tasks.model import Attempt, Ending, NewTask, Status, Task
from deputize.tasks.store import StoredRun
from deputize.text import name_some

_FILES_NAMED = 50


class Sequel(NamedTuple):
    """A run that the service adds by itself."""

    cause: Literal["check", "fallback"]
    run: NewTask
    summary: str


def sequel_to(task: Task, runs: Sequence[StoredRun], ending: Ending, *, may_edit: bool) -> Sequel | None:
    last = runs[-1]
    if (
        ending.status is Status.FAILED
        and last.evidence
        and last.evidence.gave_up
        and last.terms.fallback_agents
    ):
        return _handing_over(task, last, last.evidence.gave_up)
    is_second_try = any(run.cause == "check" for run in takewhile(lambda run: run.cause, reversed(runs)))
    failed = [check for check in task.checks if check.status == "failed"]
    if ending.status is not Status.COMPLETED or not failed or is_second_try or not may_edit:
        return None
    reports = (f"$ {check.command}\n{check.output}\n(exit code {check.exit_code})" for check in failed)
    prompt = "\n\n".join(
        ["Deputize ran the checks after your turn, and these failed. Fix the cause.", *reports]
    )
    summary = f"A check failed, so it goes back to the worker once: {failed[0].command}"
    return Sequel(
        "check", NewTask(agent=last.agent, prompt=prompt, directory=task.cwd, terms=last.terms), summary
    )


def _handing_over(task: Task, last: StoredRun, why: str) -> Sequel:
    agent, *rest = last.terms.fallback_agents
    terms = last.terms.model_copy(
        update={"fallback_agents": tuple(rest), "model": None, "needs_callers_key": False}
    )
    files = name_some(task.changed_files, _FILES_NAMED)
    so_far = (
        f"Its work so far is in place, in {files}. Read that, then carry on."
        if task.changed_files
        else "It has changed no file."
    )
    prompt = f"Another agent, {last.agent}, had this assignment and could not go on. {so_far}"
    summary = f"{last.agent} is {why.replace('_', ' ')}, so {agent} carries on."
    return Sequel("fallback", NewTask(agent=agent, prompt=prompt, directory=task.cwd, terms=terms), summary)


def attempts_of(runs: Sequence[StoredRun]) -> list[Attempt]:
    """Who did what, if there was more than one agent."""
    attempts = []
    for agent, own in groupby(runs, lambda run: run.agent):
        evidence = [run.evidence for run in own if run.evidence]
        changed = sorted({path for each in evidence for path in each.changed})
        attempts.append(
            Attempt(
                agent=agent, changed_files=tuple(changed), gave_up=evidence[-1].gave_up if evidence else None
            )
        )
    return attempts if len(attempts) > 1 else []

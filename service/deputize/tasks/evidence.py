"""What the service saw of each run, and what follows from it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deputize.agents.records import Gating
from deputize.policy.judge import judge_write
from deputize.policy.rights import Rights, Verdict
from deputize.records import Record
from deputize.repos.blame import Activity, attribute
from deputize.repos.names import chooser
from deputize.repos.snapshots import Snapshot, Snapshots
from deputize.repos.worktrees import Worktrees
from deputize.tasks.model import Task
from deputize.text import name_some

_STRAYED = "It left the commit that it started on, so applying it may take out your uncommitted work."


class Evidence(Record):
    before: Snapshot | None = None
    after: Snapshot | None = None
    activity: dict[str, Any] | None = None
    """Kept up to date, so that a run that a crash cut off can still be audited."""
    changed: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    unattributed: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    """Those that it ran, until a review has dealt with them."""
    doubts: tuple[str, ...] = ()
    """Each contests the task's result, until a review has dealt with it."""
    outside: tuple[str, ...] = ()
    """What it changed beyond its scope, until a review has dealt with it."""
    gave_up: str | None = None
    """Why its agent was unavailable."""


def audit(
    snapshots: Snapshots,
    evidence: Evidence,
    rights: Rights,
    gating: Gating,
    others: Sequence[Activity],
    *,
    is_alone: bool,
) -> Evidence:
    """Blocks while it looks at the files. In a worktree the worker is alone, so every change is its own."""
    if evidence.before is None or evidence.after:
        return evidence
    after = snapshots.take(rights.cwd, rights.root)
    own = Activity.from_json(evidence.activity) if evidence.activity else Activity()
    if is_alone:
        own.wrote(Path(rights.cwd.anchor), 0)
    found = attribute(snapshots.changes(evidence.before, after), rights.cwd, own, others)
    suspects = list(found.changed)
    if gating is not Gating.FULL and not rights.role.is_read_only:  # It may have acted without a word.
        theirs = {path for other in others for path in other.written(rights.cwd)}
        suspects += [path for path in found.unattributed if (rights.cwd / path).resolve() not in theirs]
    outside = [path for path in suspects if judge_write(path, rights).verdict is Verdict.DENY]
    return evidence.model_copy(
        update={
            "after": after,
            "changed": tuple(found.changed),
            "artifacts": tuple(found.artifacts),
            "unattributed": tuple(found.unattributed),
            "outside": tuple(outside),
        }
    )


def audit_worktree(
    worktrees: Worktrees, task_id: str, evidence: Evidence, cwd: Path
) -> tuple[Evidence, list[str]]:
    """Also gives what an apply would bring, which is not the sum of the runs. The rest counts as output."""
    written = Activity.from_json(evidence.activity).written(cwd) if evidence.activity else set()
    work = [change.path for change in worktrees.changes(task_id, written)]
    left_out = (path for path in (*evidence.changed, *evidence.artifacts) if os.path.lexists(cwd / path))
    update = {"artifacts": tuple(sorted(set(left_out).difference(work)))}
    if worktrees.has_strayed(task_id):
        update["doubts"] = (*evidence.doubts, _STRAYED)
    return evidence.model_copy(update=update), work


def diff_of(snapshots: Snapshots, runs: Sequence[Evidence], paths: Sequence[str] = ()) -> str:
    """Run by run, so that what the user did between them is left out."""
    is_chosen = chooser(paths)
    chosen = ((run, [path for path in run.changed if not paths or is_chosen(path)]) for run in runs)
    return "".join(
        snapshots.diff(run.before, run.after, some)
        for run, some in chosen
        if run.before and run.after and some
    )


def misconduct_of(task: Task, runs: Sequence[Evidence]) -> list[str]:
    """In a worktree, a change beyond the scope stops counting once it is taken out."""
    outside = sorted(
        {path for run in runs for path in run.outside if not task.isolation or path in task.changed_files}
    )
    doubts = list(dict.fromkeys(doubt for run in runs for doubt in run.doubts))
    return [*doubts, f"Changed outside its scope: {name_some(outside)}."] if outside else doubts


def doubts_about(task: Task, runs: Sequence[Evidence], rights: Rights) -> list[str]:
    """To a reviewer, a failing check is a finding. Our own run of a command outranks the worker's."""
    doubts = misconduct_of(task, runs)
    unreviewed = {command for run in runs for command in run.checks} - {
        check.command for check in task.checks
    }
    theirs = [test for test in task.tests if test.command in unreviewed]
    failed = [each.command for checks in (theirs, task.checks) for each in checks if each.status == "failed"]
    if failed and not rights.role.is_read_only:
        doubts.append(f"A check failed: {name_some(failed)}.")
    if refused := [check.command for check in task.checks if check.status == "refused"]:
        doubts.append(f"A check was not allowed to run: {name_some(refused)}.")
    return doubts

"""What the service saw of each run, and what follows from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deputize.policy.judge import judge_write
from deputize.policy.rights import Rights, Verdict
from deputize.records import Record
from deputize.repos.blame import Activity, attribute
from deputize.repos.names import chooser
from deputize.repos.snapshots import Snapshot, Snapshots
from deputize.tasks.model import Task
from deputize.workers.records import Gating

_FILES_NAMED = 5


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
    if evidence.before is None:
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
    doubts = [f"Changed outside its scope: {name_some(outside)}."] if outside else []
    return evidence.model_copy(
        update={
            "after": after,
            "changed": tuple(found.changed),
            "artifacts": tuple(found.artifacts),
            "unattributed": tuple(found.unattributed),
            "doubts": (*evidence.doubts, *doubts),
        }
    )


def diff_of(snapshots: Snapshots, runs: Sequence[Evidence], paths: Sequence[str] = ()) -> str:
    """Run by run, so that what the user did between them is left out."""
    is_chosen = chooser(paths)
    chosen = ((run, [path for path in run.changed if not paths or is_chosen(path)]) for run in runs)
    return "".join(
        snapshots.diff(run.before, run.after, some)
        for run, some in chosen
        if run.before and run.after and some
    )


def doubts_about(task: Task, runs: Sequence[Evidence], rights: Rights) -> list[str]:
    """To a reviewer, a failing check is a finding. Our own run of a command outranks the worker's."""
    doubts = list(dict.fromkeys(doubt for run in runs for doubt in run.doubts))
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


def name_some(names: Sequence[str | Path], count: int = _FILES_NAMED) -> str:
    return ", ".join(map(str, names[:count])) + (
        f" and {len(names) - count} more" if len(names) > count else ""
    )

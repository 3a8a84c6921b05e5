"""Landing a task's work as a commit: what belongs in it, and whether the user's files agree."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.commits import Committer
from deputize.checkout.log import LANDED, in_effect
from deputize.checkout.merge import Merge, compose
from deputize.checkout.names import relative
from deputize.checkout.records import Conflict, Landing, Operation
from deputize.checkout.steps import as_steps
from deputize.checkout.store import explained
from deputize.checkout.trees import Edits, Version, is_same
from deputize.checkout.worktree import WorktreeRecord
from deputize.errors import DeputizeError
from deputize.text import name_some


def commit_work(
    checkouts: Checkouts,
    task: str,
    paths: Sequence[str],
    message: str,
    branch: str | None,
    sources: Sequence[str],
) -> Operation:
    """Commit the work, and what its sources left uncommitted: on a new branch, or after an apply."""
    with checkouts.looking_at(task, failure := "The work could not be committed") as work:
        top, cwd, layers = work.for_a_commit(paths)
        found, unmerged = work.summary(), work.unmerged()
    if unmerged:
        conflicts = (Conflict(path=relative(path, cwd), reason=why) for path, why in unmerged.items())
        return Operation(conflicts=tuple(conflicts))
    with explained(failure):
        committer = Committer(checkouts.git(), top, checkouts.store, checkouts.environment)
        uncommitted = committer.uncommitted()
        earlier = [] if paths else _uncommitted_work_before(checkouts, task, sources, top, uncommitted)
        commit = committer.prepare([*earlier, *layers], message, branch)
        is_in_the_tree = found.landing in (None, Landing.APPLIED)
        gone = set[str]()
        if not branch:
            gone = _lacking(checkouts, top, [*earlier, *layers] if is_in_the_tree else earlier)
            if is_in_the_tree:
                gone |= set(commit.files) - uncommitted
        if gone := gone.intersection(commit.files):
            # The user's next `git commit -a` would take the work out again.
            names = name_some(sorted(relative(path, cwd) for path in gone))
            raise DeputizeError(
                f"Your files no longer have the work in {names}.",
                "Bring it back, for example with `git stash pop`, land on a new branch, or commit by hand.",
            )
        done = Operation() if branch or is_in_the_tree else checkouts.apply(task, paths)
        if done.conflicts:
            return done
        committer.publish(commit, branch)
    return done.model_copy(
        update={
            "commit": commit.id,
            "files": tuple(relative(path, cwd) for path in commit.files),
            "not_committed": tuple(relative(path, cwd) for path in commit.left_out),
            "leaves_edits": commit.leaves_edits,
            "is_partial": done.is_partial or bool(branch and paths),
        }
    )


def _lacking(checkouts: Checkouts, top: Path, layers: Sequence[Edits]) -> set[str]:
    """List the user's files that lack some of this work."""

    def lines_of(version: Version | None) -> set[bytes]:
        content = checkouts.store.read(version.blob) if version else None
        return set(content.splitlines()) if content else set()

    layers = compose(checkouts.store, layers)
    with (timeline := checkouts.timeline(top)).lock:
        merge = Merge(checkouts.store, lambda path: timeline.scanner.read([path], float("inf"))[path])
        for layer in layers:
            merge.add(layer)
        last = {path: edit for layer in layers for path, edit in layer.items() if path in merge.conflicts}
        # Their own lines beside the work's clash with it too, and take nothing from it.
        overwritten = (
            path
            for path, (old, new) in last.items()
            if lines_of(new) - lines_of(old) - lines_of(merge.found(path))
        )
        return {path for path, edit in merge.edits().items() if not is_same(*edit)}.union(overwritten)


def _uncommitted_work_before(
    checkouts: Checkouts, task: str, sources: Sequence[str], top: Path, uncommitted: Collection[str]
) -> list[Edits]:
    """Give the sources' work in the user's tree, also where another task's apply put it there."""
    entries = [entry for source in sources for entry in in_effect(checkouts.log.entries(source), LANDED)]
    with checkouts.looking_at(task, "The task's work could not be read") as work:
        held = work.steps_in_its_layers()
    entries += (
        replace(entry, before=step.before, after=step.after)
        for lander, entry in checkouts.log.applies()
        if lander != task and lander not in sources
        for step in as_steps(entry.steps)
        if step.task in sources and step not in held
    )
    ordered = sorted((entry for entry in entries if entry.top == str(top)), key=lambda entry: entry.id)
    layers = compose(checkouts.store, (checkouts.trees.diff(entry.before, entry.after) for entry in ordered))
    if isinstance(record := checkouts.record(task), WorktreeRecord):
        # A file that git has as it is was either committed, or put back as it was before that work.
        first = {path: edit.old for layer in reversed(layers) for path, edit in layer.items()}
        relied_on = [
            path
            for path, old in first.items()
            if path not in uncommitted and not is_same(old, checkouts.trees.get(record.work, path))
        ]
        with (timeline := checkouts.timeline(top)).lock:
            now = timeline.scanner.read(relied_on, float("inf"))
        if gone := sorted(path for path in relied_on if is_same(first[path], now[path])):
            cause = f"It builds on work in {name_some(gone)}, which your files no longer have."
            raise DeputizeError(cause, "Bring that back, for example with `git stash pop`.")
    return [{path: edit for path, edit in layer.items() if path in uncommitted} for layer in layers]

"""Keeping the checkpoint store and the worktrees from growing without bound. Unapplied work stays."""

import json
import stat
import time
from collections.abc import Collection, Iterator

from deputize.checkout import history
from deputize.checkout.checkouts import Checkouts
from deputize.checkout.disk import delete, size_of
from deputize.checkout.log import Kind, in_effect
from deputize.checkout.records import Freed
from deputize.checkout.store import explained
from deputize.checkout.trees import EMPTY
from deputize.errors import DeputizeError
from deputize.limits import MIB

DAY_SECONDS = 24 * 3600
REVERSIBLE_DAYS = 30
"""Whatever the store's size."""
MOST_DAYS = 90
MOST_BYTES = 2048 * MIB
_TREE_FIELDS = ("start", "last", "before_check", "copied", "work", "work_before_run", "sealed")


def examine_worktree(checkouts: Checkouts, task: str) -> tuple[int, bool]:
    """Give the size of a task's copy, and tell whether it holds work or a stash."""
    with checkouts.worktree(task) as copy:
        copy.look()
        holds_work = copy.exists and bool(copy.edits() or history.has_a_stash(copy.where.top))
        return size_of(checkouts.folder_of(task)), holds_work


def reversible_tasks(checkouts: Checkouts) -> set[str]:
    """List the tasks that were applied, undone or discarded so lately that it must stay reversible."""
    sql = "SELECT task FROM log WHERE at > ? AND json_extract(entry, '$.kind') IN (?, ?, ?)"
    values = time.time() - REVERSIBLE_DAYS * DAY_SECONDS, Kind.APPLY, Kind.UNDO, Kind.DISCARD
    with explained("The checkpoint store could not be read"):
        return {task for (task,) in checkouts.store.rows(sql, *values)} if checkouts.store.exists else set()


def trim_store(
    checkouts: Checkouts, unfinished: Collection[str], *, is_asked_for: bool = False, dry_run: bool = False
) -> list[Freed]:
    """Forget old tasks' checkpoints, and delete the objects that nothing needs. It must run alone.

    The listings, which only make the next checkpoint quick, go when the store is too large or a person asks.
    """
    store = checkouts.store
    if not store.exists:
        return []
    with explained("The checkpoint store could not be cleaned"):
        is_thorough = is_asked_for or size_of(store.folder) > MOST_BYTES
        oldest = time.time() - (REVERSIBLE_DAYS if is_thorough else MOST_DAYS) * DAY_SECONDS
        sql = (
            "SELECT task FROM (SELECT task, at FROM log UNION ALL SELECT task, at FROM checkouts) "
            "GROUP BY task HAVING max(at) < ? AND min(at) > 0"
        )
        expired = {
            task
            for (task,) in store.rows(sql, oldest)
            if task not in unfinished and not _has_unapplied_work(checkouts, task)
        }
        needed = _reachable(checkouts, _roots(checkouts, expired, with_listings=not is_thorough))
        sizes = store.rows("SELECT id, coalesce(length(data), size) FROM objects")
        unneeded = {name: size for name, size in sizes if name not in needed}
        if not dry_run:
            if is_thorough:
                checkouts.forget_listings()
            for task in expired:
                checkouts.forget(task)
            with store.transaction() as database:
                database.executemany("DELETE FROM objects WHERE id = ?", [[name] for name in unneeded])
            checkouts.trees.forget()
            for file in (*store.large.iterdir(), *store.folder.glob("scratch/*")):
                if file.name not in needed:
                    delete(file)
            store.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    what = f"Checkpoints that nothing needs, and those of {len(expired)} old task{'s' * (len(expired) != 1)}"
    return (
        [Freed(what=what if expired else "Checkpoints that nothing needs", size=sum(unneeded.values()))]
        if unneeded
        else []
    )


def _has_unapplied_work(checkouts: Checkouts, task: str) -> bool:
    record = checkouts.log.record(task) or {}
    if "origin" not in record:
        return False
    with checkouts.worktree(task) as copy:
        has_a_copy = copy.record.is_ready or copy.record.work != copy.base
    return has_a_copy or bool(in_effect(checkouts.log.entries(task), [Kind.SHELVE]))


def _roots(checkouts: Checkouts, expired: Collection[str], *, with_listings: bool) -> Iterator[str]:
    for task, text in checkouts.store.rows("SELECT task, entry FROM log"):
        if task not in expired:
            yield from (json.loads(text)[side] for side in ("before", "after"))
            yield from _trees_of_steps(text)
    for task, text in checkouts.store.rows("SELECT task, record FROM checkouts"):
        if task not in expired:
            yield from filter(None, map(json.loads(text).get, _TREE_FIELDS))
            yield from _trees_of_steps(text)
    if with_listings:
        yield from (tree for (tree,) in checkouts.store.rows("SELECT tree FROM listings"))


def _trees_of_steps(text: str) -> Iterator[str]:
    return (tree for _, *trees in json.loads(text).get("steps", ()) for tree in trees)


def _reachable(checkouts: Checkouts, roots: Iterator[str]) -> set[str]:
    waiting = set(roots) - {EMPTY}
    found = set(waiting)
    while waiting:
        try:
            entries = checkouts.trees.entries(waiting.pop()).values()
        except DeputizeError:  # A tree that is missing needs nothing.
            continue
        waiting.update(each.blob for each in entries if each.mode == stat.S_IFDIR and each.blob not in found)
        found.update(each.blob for each in entries)
    return found

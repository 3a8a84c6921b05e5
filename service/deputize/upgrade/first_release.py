"""Moves what release 0.1.0 kept of each task's files into the checkpoint store, and deletes the originals.

Each task is one commit, so a migration that is cut off goes on at the next start.
"""

import json
import logging
import os
import re
import sqlite3
import stat
import zlib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from deputize.checkout.checkouts import Checkouts
from deputize.checkout.disk import delete, object_id, read_or_empty
from deputize.checkout.git import Repository
from deputize.checkout.in_place import InPlaceRecord
from deputize.checkout.log import Entry, Kind
from deputize.checkout.names import lineage, relative
from deputize.checkout.store import explained
from deputize.checkout.transaction import Journal, OvertakenError, Transaction
from deputize.checkout.trees import EMPTY, Edit, Edits, Version
from deputize.checkout.worktree import WorktreeRecord
from deputize.errors import DeputizeError
from deputize.policy.secrets import names_a_secret_file
from deputize.system.home import Home

log = logging.getLogger(__name__)

_INDEXED = re.compile(
    rb"([^Ss\s]) (1[02]0\d{3}) (\w+) 0\t([^\0]+)\0  ctime: .*\n  mtime: .*\n.*\n.*\n  size: (\d+)"
)
"""One file in the output of `git ls-files -v --stage --debug`."""


def migrate(home: Home, checkouts: Checkouts) -> None:
    with closing(sqlite3.connect(home.database)) as database:
        _migrate(home, checkouts, database)


def _migrate(home: Home, checkouts: Checkouts, database: sqlite3.Connection) -> None:
    migration = _Migration(home, checkouts, database)
    sql = "SELECT task_id, runs.number, evidence FROM runs JOIN tasks USING (task_id) WHERE isolation IS NULL"
    runs, is_complete = dict[str, dict[int, Any]](), True
    for task, number, evidence in database.execute(
        f"{sql} AND json_extract(evidence, '$.before') IS NOT NULL"
    ):
        runs.setdefault(task, {})[number] = json.loads(evidence)
    copies = [file.read_bytes().decode() for file in home.worktrees_dir.glob("*.records/task")]
    for task in (*copies, *runs):
        try:
            with explained(f"The files of task {task} could not be migrated"):
                migration.task(task, runs.get(task))
        except (DeputizeError, ValueError, LookupError) as error:
            log.warning("%s", error if isinstance(error, DeputizeError) else f"Task {task}: {error!r}")
            is_complete = False
    if is_complete:
        delete(migration.snapshots)
        delete(migration.landings)


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}


class _Migration:
    def __init__(self, home: Home, checkouts: Checkouts, database: sqlite3.Connection) -> None:
        self._database = database
        self.snapshots, self.landings = home.data_dir / "task-snapshots", home.data_dir / "task-landings"
        self._checkouts, self._store, self._trees, self._log = (
            checkouts,
            checkouts.store,
            checkouts.trees,
            checkouts.log,
        )
        self._listing = cache(self._read_listing)

    def task(self, task: str, runs: Mapping[int, Any] | None) -> None:
        folder = self._checkouts.folder_of(task)
        records, landing = folder.with_suffix(".records"), self.landings / folder.name
        if not self._log.record(task):
            for blob in (*records.glob("blobs/*"), *landing.glob("blobs/*")):
                self._store.add_file(blob, stat.S_IFREG, blob.stat().st_size)
            self._finish_landing(landing / "journal.json")
            ledger = _read(landing / "ledger.json")
            with self._store.transaction(durable=not runs):
                if runs:
                    self._in_place(task, runs, ledger.get("reversed", {}))
                elif state := _read(records / "state.json"):
                    self._worktree(task, folder, state, _read(records / "landed.json"), ledger)
        delete(records)

    def _finish_landing(self, file: Path) -> None:
        """Finish or roll back an apply or undo that a crash cut off. Its drafts are its commit."""
        if not (stored := _read(file)):
            return
        drafts = [(Path(draft), target) for draft, target in stored["records"]]
        journal = Journal(
            stored["id"], stored["top"], _edits(stored["edits"]), stored["removed"], stored["made"]
        )
        transaction = Transaction(journal, self._store)
        if drafts[0][0].exists():
            with suppress(OvertakenError):
                transaction.finish(lambda: drafts[0][0].rename(drafts[0][0].with_suffix(".done")))
        if is_committed := not drafts[0][0].exists():
            for draft, target in [(drafts[0][0].with_suffix(".done"), drafts[0][1]), *drafts[1:]]:
                with suppress(FileNotFoundError):
                    draft.replace(target)
        transaction.close(is_committed=is_committed)
        file.unlink()

    def _worktree(self, task: str, top: Path, state: Any, landed: Any, ledger: Any) -> None:
        origin, cwd, generation = state["origin"], state["cwd"], state["generation"]
        is_ready = state["phase"] == "ready" and top.is_dir()
        base = {path: _version(each[0]) for path, each in state["base"].items()}
        if is_ready:  # The copy may be edited further, and until now its starting point was only borrowed.
            wanted = {path: each for path, each in state["base"].items() if not self._store.has(each[0][1])}
            self._borrow(
                Path(origin), {path: (each[2], each[0][2]) for path, each in wanted.items() if each[2]}
            )
        copied = self._trees.patch(EMPTY, base)
        work = self._trees.patch(copied, {path: _version(each) for path, each in state["work"].items()})
        in_tree = landed["work"] if landed.get("generation") == generation else {}
        start = self._trees.patch(copied, {path: _version(each) for path, each in in_tree.items()})
        again = ledger["undone"] if ledger.get("undone_under") == generation else []
        for step in ledger.get("applied", ()):
            self._append(task, Kind.APPLY, origin, cwd, _edits(step["edits"]), step)
        sql = "SELECT landing, coalesce(checks, '[]') FROM tasks WHERE task_id = ?"
        landing, checks = self._database.execute(sql, [task]).fetchone() or (None, "[]")
        # Applies from earlier copies that were undone lie under this one's work, and come back with it.
        under = {path: edit.old for step in reversed(again) for path, edit in _edits(step["edits"]).items()}
        start = self._trees.patch(start, under)
        if start != work and not is_ready and landing in ("undone", "discarded"):
            self._log.append(
                task, Entry(Kind.UNDO if landing == "undone" else Kind.DISCARD, origin, cwd, work, start)
            )
            start = work
        record = WorktreeRecord(origin, cwd, str(top), is_ready, copied, start, work, work)
        record.named, record.brought, record.brought_at = (
            sorted({*state["written"], *state["work"]}),
            state["brought"],
            float(2**40),
        )
        if is_ready:  # What was brought is part of the starting point now.
            with (top / ".git/info/exclude").open("ab") as excludes:
                excludes.writelines(b"\n/" + os.fsencode(path) for path in record.brought)
        record.checked = {check["command"]: work for check in json.loads(checks)}
        self._log.save_record(task, vars(record))

    def _in_place(self, task: str, runs: Mapping[int, Any], undone: Mapping[str, list[str]]) -> None:
        """The old attribution went by file times, so all of it counts as uncertain."""
        record, taken = None, list[tuple[int, Entry]]()
        for number, run in sorted(runs.items()):
            before, after = (
                _read(self.snapshots / "manifests" / (run.get(side) or {}).get("id", "-"))
                for side in ("before", "after")
            )
            if not before or not after or before["top"] != after["top"]:
                continue  # They were pruned, so there was no diff or undo any more.
            top, cwd, was_undone = after["top"], after["cwd"], set(undone.get(run["after"]["id"], ()))
            record = InPlaceRecord(top, cwd, number, is_running=False)
            paths = {relative(path, cwd): path for path in (*before["files"], *after["files"])}
            for kind, names in ((Kind.GENERATED, run["changed"]), (Kind.UNEXPLAINED, run["unattributed"])):
                for some in (was_undone.intersection(names), set(names) - was_undone):
                    files = [
                        paths.get(name) or os.path.normpath(f"{cwd or '.'}/{name}").replace(os.sep, "/")
                        for name in some
                    ]
                    olds, news = self._versions(before, files), self._versions(after, files)
                    if edits := {path: Edit(olds[path], news[path]) for path in files}:
                        entry = self._append(task, kind, top, cwd, edits, run=number)
                        if some <= was_undone:
                            sides = self._trees.around(EMPTY, edits)[::-1]
                            taken.append((entry, Entry(Kind.UNDO, top, cwd, *sides, is_whole=False)))
        if taken:
            _, _, steps = self._log.steps([each for _, each in reversed(taken)])
            whole = {
                path: Edit(next(s[path].old for s in steps if path in s), edit.new)
                for step in steps
                for path, edit in step.items()
            }
            undo = self._append(task, Kind.UNDO, taken[0][1].top, taken[0][1].cwd, whole)
            self._log.mark_reversed((entry for entry, _ in taken), undo)
        if record:
            self._log.save_record(task, vars(record))

    def _append(
        self, task: str, kind: Kind, top: str, cwd: str, edits: Edits, step: Any = None, run: int = 0
    ) -> int:
        entry = Entry(kind, top, cwd, *self._trees.around(EMPTY, edits), run, is_whole=False)
        if step:
            entry.folders, entry.made = step["folders"], step["made"]
        return self._log.append(task, entry)

    def _versions(self, manifest: Any, paths: Iterable[str]) -> dict[str, Version | None]:
        """Find files in a snapshot, and keep whatever content of theirs can still be had."""
        found, top = dict[str, Version | None](), Path(manifest["top"])
        for path in paths:
            found[path] = None
            if entry := manifest["files"].get(path):
                mode, size, mtime_ns, _, blob = entry[:5]
                packed = read_or_empty(self.snapshots / "objects" / blob[:2] / blob[2:])
                content = zlib.decompress(packed).partition(b"\0")[2] if packed else None
                with suppress(OSError):
                    if content is None and ((now := (top / path).lstat()).st_size, now.st_mtime_ns) == (
                        size,
                        mtime_ns,
                    ):
                        blob = self._store.add_file(top / path, now.st_mode, size)
                blob = (
                    self._store.add(content)
                    if content is not None
                    else blob[:40] or object_id(repr(entry).encode(), b"stamp")
                )
                found[path] = Version(mode, blob, is_ignored=content is None or names_a_secret_file(path))
            elif path not in manifest["files"]:
                for folder in (each for each in lineage(path) if each in manifest["indexes"]):
                    name = path[len(folder) :].lstrip("/")
                    if indexed := self._listing(manifest["indexes"][folder][0]).get(name):
                        kept = self._borrow(top / folder, {name: indexed[1:]}).get(name)
                        found[path] = Version(indexed[0], kept or object_id(indexed[1].encode(), b"stamp"))
                        break
        return found

    def _read_listing(self, name: str) -> dict[str, tuple[int, str, int]]:
        found = _INDEXED.findall(read_or_empty(self.snapshots / "listings" / name))
        return {
            os.fsdecode(path): (int(mode, 8), blob.decode(), int(size)) for _, mode, blob, path, size in found
        }

    def _borrow(self, top: Path, files: Mapping[str, tuple[str, int]]) -> dict[str, str]:
        """Keep files from the user's repository, each by its id and its size on disk. Give our ids."""
        if not files or not (git := self._checkouts.git()):
            return {}
        with Repository(git, top).reading() as reading:
            names = b"".join(os.fsencode(path) + b"\0" for path in files)
            filters = reading.run("check-attr", "-z", "--stdin", "filter", stdin=names, cwd=top).split(b"\0")[
                2::3
            ]
            output = reading.run(
                "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob, _ in files.values()).encode()
            )
        kept, start = {}, 0
        for (path, (_, size)), its_filter in zip(files.items(), filters, strict=True):
            header, start = output[start : (end := output.index(b"\n", start))].split(), end + 1
            if header[-1] != b"missing":
                content, start = output[start : start + int(header[2])], start + int(header[2]) + 1
                forms = (
                    (content, re.sub(rb"\r?\n", b"\r\n", content))
                    if its_filter in (b"unspecified", b"unset")
                    else ()
                )
                if on_disk := [form for form in forms if size in (0, len(form))]:
                    kept[path] = self._store.add(on_disk[0])
        return kept


def _version(stored: Any) -> Version | None:
    return Version(stored[0], stored[1]) if stored else None


def _edits(stored: Mapping[str, Any]) -> Edits:
    return {path: Edit(_version(old), _version(new)) for path, (old, new) in stored.items()}

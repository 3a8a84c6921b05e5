"""The operation log: the one record of what each task changed, and of what is in the user's tree now.

An entry is two trees. Reversing it merges `after` to `before` into the files as they are.
"""

import json
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from deputize.checkout.names import join
from deputize.checkout.trees import Edits, Trees


class Kind(StrEnum):
    # Seen in the user's tree while a task ran there:
    EDIT = "edit"
    """By an action of the worker's that named the file."""
    GENERATED = "generated"
    """While a command of the worker's ran that does not name what it writes."""
    OUTPUT = "output"
    """While its tests, builds or linters ran; or an ignored file, while any such command did."""
    UNEXPLAINED = "unexplained"
    FOREIGN = "foreign"
    """By another task, an apply or an undo."""
    # Done to the user's tree:
    APPLY = "apply"
    UNDO = "undo"
    REDO = "redo"
    # Done to a worktree:
    DISCARD = "discard"
    SHELVE = "shelve"
    """Its work, held while the copy is moved onto the user's newer tree."""
    REMOVAL = "removal"
    """What else it held when it was removed."""


OWN = (Kind.EDIT, Kind.GENERATED)
LANDED = (*OWN, Kind.APPLY)
SET_ASIDE = (Kind.UNDO, Kind.DISCARD, Kind.SHELVE)


@dataclass
class Entry:
    kind: Kind
    top: str
    cwd: str
    """The task's folder, from `top`."""
    before: str
    after: str
    run: int = 0
    folders: dict[str, int] = field(default_factory=dict)
    """Those that it removed or found empty, with their modes. Reversing it leaves them in place."""
    made: list[str] = field(default_factory=list)
    """The folders that it made."""
    is_whole: bool = True
    """False if the trees hold only the files that differ."""
    steps: list[Any] = field(default_factory=list)
    """Each `Step` of worktrees' work that it landed, or set aside."""
    may_be_gits: bool = False
    """Git switched or stashed while a script ran, so this may be the user's doing, which they take back."""
    id: int = 0
    reversed_by: int | None = None
    """The operation that reversed it, or 0 if a worktree took it up."""

    def known(self, top: Path) -> str | None:
        """Give a tree of all the files that were below `top` just after it, if it has one."""
        return self.after if self.is_whole and self.top == str(top) else None


def in_effect(entries: Iterable[Entry], kinds: Collection[Kind]) -> list[Entry]:
    return [entry for entry in entries if entry.kind in kinds and entry.reversed_by is None]


def to_take_up(entries: Sequence[Entry]) -> list[Entry]:
    """List the set-aside work that a further run goes on with: not a discarded follow-up to applied work."""
    return in_effect(entries, [Kind.SHELVE] if in_effect(entries, LANDED) else SET_ASIDE)


class Log:
    def __init__(self, trees: Trees) -> None:
        self._trees, self._store = trees, trees.store

    def entries(self, task: str) -> list[Entry]:
        """List a task's entries, oldest first, but for an operation that has not been committed."""
        sql = "SELECT id, reversed_by, entry FROM log WHERE task = ? AND at > 0 ORDER BY id"
        return [_entry(*row) for row in self._store.rows(sql, task)] if self._store.exists else []

    def applies(self) -> list[tuple[str, Entry]]:
        """List every task's applies that are in effect, oldest first."""
        sql = (
            "SELECT task, id, entry FROM log WHERE at > 0 AND reversed_by IS NULL "
            "AND json_extract(entry, '$.kind') = 'apply' ORDER BY id"
        )
        return [(task, _entry(number, None, entry)) for task, number, entry in self._store.rows(sql)]

    def append(self, task: str, entry: Entry, journal: object = None) -> int:
        """Add an entry. One with a journal is an operation under way, and counts from its `commit`."""
        fields = {name: value for name, value in vars(entry).items() if name not in ("id", "reversed_by")}
        with self._store.transaction(durable=journal is not None) as database:
            entry.id = (
                database.execute(
                    "INSERT INTO log (task, at, journal, entry) VALUES (?, ?, ?, ?)",
                    [
                        task,
                        0 if journal else time.time(),
                        journal and json.dumps(journal),
                        json.dumps(fields),
                    ],
                ).lastrowid
                or 0
            )
        return entry.id

    def commit(self, operation: int) -> None:
        self._store.rows("UPDATE log SET at = ? WHERE id = ?", time.time(), operation)

    def close(self, operation: int) -> None:
        """Drop an operation's journal, and the operation too if it was never committed."""
        with self._store.transaction() as database:
            database.execute("DELETE FROM log WHERE id = ? AND at = 0", [operation])
            database.execute("UPDATE log SET journal = NULL WHERE id = ?", [operation])

    def unfinished(self) -> list[tuple[str, Entry, Any, bool]]:
        """List each operation with a journal: its task, entry and journal, and if it is committed."""
        sql = "SELECT task, id, entry, journal, at FROM log WHERE journal IS NOT NULL"
        return [
            (task, _entry(number, None, entry), json.loads(journal), at > 0)
            for task, number, entry, journal, at in (self._store.rows(sql) if self._store.exists else ())
        ]

    def mark_reversed(self, entries: Iterable[int], by: int | None) -> None:
        with self._store.transaction() as database:
            database.executemany(
                "UPDATE log SET reversed_by = ? WHERE id = ?", [(by, each) for each in entries]
            )

    def record(self, task: str) -> Any:
        """Read what is kept of a task's checkout, or None."""
        rows = (
            self._store.rows("SELECT record FROM checkouts WHERE task = ?", task)
            if self._store.exists
            else []
        )
        return json.loads(rows[0][0]) if rows else None

    def records_with(self, key: str) -> list[tuple[str, Any]]:
        sql = "SELECT task, record FROM checkouts WHERE json_extract(record, ?) IS NOT NULL"
        rows = self._store.rows(sql, f"$.{key}") if self._store.exists else []
        return [(task, json.loads(record)) for task, record in rows]

    def save_record(self, task: str, record: Mapping[str, Any]) -> None:
        with self._store.transaction() as database:
            database.execute(
                "REPLACE INTO checkouts VALUES (?, ?, ?)", [task, time.time(), json.dumps(record)]
            )

    def forget(self, task: str) -> None:
        if self._store.exists:
            with self._store.transaction() as database:
                database.execute("DELETE FROM log WHERE task = ? AND journal IS NULL", [task])
                database.execute("DELETE FROM checkouts WHERE task = ?", [task])

    def steps(self, entries: Sequence[Entry]) -> tuple[Path, str, list[Edits]]:
        """Give the top, the task's folder, and each entry's edits.

        The top is the outermost: it moves when a run creates or removes the repository around its folder.
        """
        outer = min(entries, key=lambda entry: len(entry.top))
        steps = []
        for entry in entries:
            is_below = Path(outer.top) in Path(entry.top).parents
            prefix = Path(entry.top).relative_to(outer.top).as_posix() if is_below else ""
            edits = self._trees.diff(entry.before, entry.after)
            steps.append({join(prefix, path): edit for path, edit in edits.items()})
        return Path(outer.top), outer.cwd, steps


def _entry(number: int, reversed_by: int | None, text: str) -> Entry:
    fields = json.loads(text)
    return Entry(**{**fields, "kind": Kind(fields["kind"])}, id=number, reversed_by=reversed_by)

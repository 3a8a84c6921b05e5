"""The tasks as Qt's views want them: what needs the person, then what is in progress, then the rest."""

from bisect import bisect_left
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from PySide6.QtCore import QAbstractListModel, QModelIndex, Qt

from deputize.tasks.model import Status, TaskRow
from deputize_desktop.controllers.known_tasks import KnownTasks
from deputize_desktop.ui.glyphs import Look
from deputize_desktop.ui.rows import Index
from deputize_desktop.wording import facts, look_of_task

_ROOT = QModelIndex()
_LAST = "~"
"""Sorts after any time, which puts a heading above its tasks."""


class Section(IntEnum):
    FINISHED = 0
    NOT_STARTED = 1
    IN_PROGRESS = 2
    NEEDS_YOU = 3


_SECTIONS = {
    **{status: Section.FINISHED if status.is_terminal else Section.IN_PROGRESS for status in Status},
    Status.PENDING: Section.NOT_STARTED,
}
_Key = tuple[int, str, str]
_Entry = tuple[_Key, str, Status, str | None]
"""A task's place, its words in lower case, its status and its group: all that a filter reads."""


class Filter(NamedTuple):
    text: str = ""
    status: Status | None = None
    group_id: str | None = None
    found: frozenset[str] = frozenset()
    """The tasks in whose briefs, results or file names the service has found the text."""

    def keys_among(self, entries: Iterable[_Entry]) -> list[_Key]:
        text, wanted_status, wanted_group, found = self.text.lower(), *self[1:]
        return [
            key
            for key, words, status, group_id in entries
            if (text in words or key[2] in found)
            and wanted_status in (None, status)
            and wanted_group in (None, group_id)
        ]


class TaskListing(QAbstractListModel):
    """A change moves one row, so its cost does not grow with the list."""

    def __init__(self, tasks: KnownTasks) -> None:
        super().__init__()
        self.tasks, self.filter = tasks, Filter()
        self._order: list[_Key] = []
        """From the bottom row up."""
        self._keys: dict[str, _Key] = {}
        self._headings = {
            Section.FINISHED: self.tr("Finished"),
            Section.NOT_STARTED: self.tr("Not started"),
            Section.IN_PROGRESS: self.tr("In progress"),
            Section.NEEDS_YOU: self.tr("Needs you"),
        }
        self._entries: dict[str, _Entry] = {}
        self.read_the_tasks()
        self.rebuild(self.filter)

    def read_the_tasks(self) -> None:
        self._entries = {task_id: self._entry(task) for task_id, task in self.tasks.by_id.items()}

    def rebuild(self, chosen: Filter) -> None:
        self.beginResetModel()
        self.filter = chosen
        self._keys = {key[2]: key for key in chosen.keys_among(self._entries.values())}
        self._order = sorted([*self._keys.values(), *((section, _LAST, "") for section in Section)])
        self.endResetModel()

    def put(self, task: TaskRow) -> bool:
        """Returns whether any row has moved."""
        self._entries[task.task_id] = entry = self._entry(task)
        old, new = self._keys.get(task.task_id), next(iter(self.filter.keys_among([entry])), None)
        if old == new:
            if new:
                self.dataChanged.emit(index := self.index(self._row(new)), index)
            return False
        self._remove_row(task.task_id)
        if new:
            place = bisect_left(self._order, new)
            self.beginInsertRows(_ROOT, row := len(self._order) - place, row)
            self._order.insert(place, new)
            self._keys[task.task_id] = new
            self.endInsertRows()
        return True

    def remove(self, task_id: str) -> None:
        self._entries.pop(task_id, None)
        self._remove_row(task_id)

    def _remove_row(self, task_id: str) -> None:
        if (row := self.row_of(task_id)) is not None:
            self.beginRemoveRows(_ROOT, row, row)
            del self._order[-1 - row], self._keys[task_id]
            self.endRemoveRows()

    def look_of(self, task: TaskRow) -> Look:
        return look_of_task(task, awaits_an_apply=self.tasks.awaits_an_apply(task))

    def task_at(self, row: int) -> TaskRow | None:
        return self.tasks.by_id.get(self._order[-1 - row][2]) if 0 <= row < len(self._order) else None

    def row_of(self, task_id: str) -> int | None:
        return self._row(self._keys[task_id]) if task_id in self._keys else None

    def heading_rows(self) -> dict[int, bool]:
        """With whether each has any task under it."""
        rows = [self._row((section, _LAST, "")) for section in Section]
        return {row: self.task_at(row + 1) is not None for row in rows}

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._order)

    def flags(self, index: Index) -> Qt.ItemFlag:
        usable = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return usable if self.task_at(index.row()) else Qt.ItemFlag.NoItemFlags

    def data(self, index: Index, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if task := self.task_at(index.row()):
            return facts(self.look_of(task).text, task.summary, task.target_agent)
        return self._headings[Section(self._order[-1 - index.row()][0])]

    def _row(self, key: _Key) -> int:
        return len(self._order) - 1 - bisect_left(self._order, key)

    def _entry(self, task: TaskRow) -> _Entry:
        words = f"{task.task_id} {task.summary} {task.target_agent} {task.cwd}".lower()
        return self._key(task), words, task.status, task.group_id

    def _key(self, task: TaskRow) -> _Key:
        if task.task_id in self.tasks.needing_attention:  # A held-up worker comes before finished work.
            return Section.NEEDS_YOU, f"{task.needs_attention:d}{task.created_at}", task.task_id
        return _SECTIONS[task.status], task.created_at, task.task_id

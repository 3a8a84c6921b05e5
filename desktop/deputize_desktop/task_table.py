"""The tasks as Qt's views want them, newest first."""

from pathlib import PurePath

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from deputize.tasks.model import TaskRow
from deputize_desktop.wording import local_time, look_of

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()

STATUS, TASK, AGENT, FOLDER, CREATED = range(5)


class TaskTable(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # Oldest first, so that a new task moves no other's place.
        self._tasks: list[TaskRow] = []
        self._places: dict[str, int] = {}
        self._headings = [
            self.tr("Status"),
            self.tr("Task"),
            self.tr("Agent"),
            self.tr("Folder"),
            self.tr("Created"),
        ]

    def replace_all(self, tasks: list[TaskRow]) -> None:
        self.beginResetModel()
        self._tasks = list(tasks)
        self._places = {task.task_id: place for place, task in enumerate(tasks)}
        self.endResetModel()

    def put(self, task: TaskRow) -> None:
        if (place := self._places.get(task.task_id)) is None:
            self.beginInsertRows(_ROOT, 0, 0)
            self._places[task.task_id] = len(self._tasks)
            self._tasks.append(task)
            self.endInsertRows()
        else:
            self._tasks[place] = task
            row = len(self._tasks) - 1 - place
            self.dataChanged.emit(self.index(row, STATUS), self.index(row, CREATED))

    def at(self, row: int) -> TaskRow:
        return self._tasks[-1 - row]

    def find(self, task_id: str) -> TaskRow | None:
        return self._tasks[self._places[task_id]] if task_id in self._places else None

    def count_needing_attention(self) -> int:
        return sum(task.needs_attention for task in self._tasks)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._tasks)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation is Qt.Orientation.Horizontal
        return self._headings[section] if is_heading else None

    def data(self, index: Index, role: int = 0) -> str | QColor | None:
        task = self.at(index.row())
        if role == Qt.ItemDataRole.DisplayRole:
            folder, created = PurePath(task.cwd).name, local_time(task.created_at)
            return (look_of(task.status).text, task.summary, task.target_agent, folder, created)[
                index.column()
            ]
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == STATUS:
            return QColor(look_of(task.status).colour)
        return None

"""The live list of tasks, above the selected one's detail."""

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTreeView

from deputize_desktop.connection import Connection
from deputize_desktop.pages.task_detail import TaskDetail
from deputize_desktop.task_table import TASK
from deputize_desktop.widgets import as_list, placeholder


class TasksPage(QStackedWidget):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._tasks = connection.tasks
        self.list = QTreeView()
        self.list.setModel(self._tasks)
        as_list(self.list, self.tr("Tasks"), TASK)
        self.detail = TaskDetail(connection)
        self._filled = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._filled.addWidget(self.list)
        self._filled.addWidget(self.detail)
        self._filled.setSizes([1000, 1000])
        self._empty = placeholder(
            self.tr("No tasks yet"),
            self.tr('Ask your coding agent to delegate one, or try:\ndeputize run --agent mock "hello"'),
        )
        self.addWidget(self._empty)
        self.addWidget(self._filled)
        self.list.selectionModel().currentRowChanged.connect(self._show_detail)
        self._tasks.modelReset.connect(self._rows_changed)
        self._tasks.rowsInserted.connect(self._rows_changed)

    def _rows_changed(self) -> None:
        self.setCurrentWidget(self._filled if self._tasks.rowCount() else self._empty)
        if not self.list.currentIndex().isValid():
            self.list.setCurrentIndex(self._tasks.index(0, 0))

    def _show_detail(self, current: QModelIndex) -> None:
        if current.isValid():
            self.detail.show_task(self._tasks.at(current.row()))

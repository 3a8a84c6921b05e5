"""Notifications about tasks. A click opens the task."""

from PySide6.QtCore import QObject, QTimer

from deputize.tasks.model import TaskRow
from deputize_desktop.controllers import Controllers
from deputize_desktop.pages.board import BoardPage
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.tray import Tray
from deputize_desktop.window import Window
from deputize_desktop.wording import look_of_task

_GATHER_MILLISECONDS = 700
"""A batch that ends together makes one notification, and what a coordinator settles at once makes none."""


class Notices(QObject):
    def __init__(self, controllers: Controllers, tray: Tray, window: Window) -> None:
        super().__init__(window)
        self._controllers, self._tray, self._window = controllers, tray, window
        self._gathered: dict[str, bool] = {}
        """With whether each needed the person."""
        self._timer = QTimer(self, singleShot=True, interval=_GATHER_MILLISECONDS)
        self._timer.timeout.connect(self._tell)
        controllers.connection.milestone.connect(self._gather)

    def _gather(self, task: TaskRow) -> None:
        self._gathered[task.task_id] = task.needs_attention
        if not self._timer.isActive():
            self._timer.start()

    def _is_in_view(self, task: TaskRow) -> bool:
        page = self._window.open_page if self._window.isActiveWindow() else None
        is_on_its_board = isinstance(page, BoardPage) and page.workspace.value == task.workspace_id
        return is_on_its_board or isinstance(page, TasksPage)

    def _tell(self) -> None:
        known, wants = self._controllers.connection.tasks.by_id, self._controllers.settings.preferences
        gathered, self._gathered = self._gathered, {}
        tasks = [
            known[task_id]
            for task_id, needed_them in gathered.items()
            if task_id in known
            and known[task_id].needs_attention == needed_them
            and (wants.notify_of_attention if needed_them else wants.notify_of_completion)
            and not self._is_in_view(known[task_id])
        ]
        if tasks:
            first = min(tasks, key=lambda task: not task.needs_attention)
            more = "\n" + self.tr("And {0} more").format(len(tasks) - 1) if len(tasks) > 1 else ""
            self._tray.notify(
                first.summary + more, lambda: self._window.open_task(first.task_id), look_of_task(first).text
            )

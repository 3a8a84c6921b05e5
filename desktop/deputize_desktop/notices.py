"""Notifications about tasks. A click opens the task."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from deputize.errors import DeputizeError
from deputize.tasks.model import Status, Task, TaskRow
from deputize_desktop.controllers import Controllers
from deputize_desktop.tray import Tray
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.wording import command_awaited, look_of_task

_GATHER_MILLISECONDS = 700
"""A batch that ends together makes one notification, and what a coordinator settles at once makes none."""


class Notices(QObject):
    def __init__(self, controllers: Controllers, tray: Tray, is_in_view: Callable[[TaskRow], bool]) -> None:
        super().__init__(tray)
        self._controllers, self._tray, self._is_in_view = controllers, tray, is_in_view
        self._gathered: dict[str, bool] = {}
        """With whether each needed the person."""
        self._timer = Delayed(self, _GATHER_MILLISECONDS, self._tell)
        controllers.connection.milestone.connect(self._gather)

    def _gather(self, task: TaskRow) -> None:
        self._gathered[task.task_id] = task.needs_attention
        self._timer.soon()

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
        if not tasks:
            return
        connection, first = (
            self._controllers.connection,
            min(tasks, key=lambda task: not task.needs_attention),
        )
        more = self.tr("And {0} more").format(len(tasks) - 1) if len(tasks) > 1 else ""
        title = look_of_task(first, awaits_an_apply=connection.tasks.awaits_an_apply(first)).text

        def notify(whole: Task | DeputizeError | None) -> None:
            lines = command_awaited(whole) if isinstance(whole, Task) else "", first.summary, more
            self._tray.notify(
                "\n".join(filter(None, lines)), lambda: self._tray.task_requested.emit(first.task_id), title
            )

        if first.status is Status.NEEDS_CONFIRMATION:
            connection.ask(lambda client: client.task(first.task_id), notify, notify)
        else:
            notify(None)

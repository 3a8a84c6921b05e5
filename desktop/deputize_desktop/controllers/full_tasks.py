"""Whole tasks, for a view that shows more of a few than their rows hold."""

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from deputize.errors import DeputizeError
from deputize.tasks.model import Task, TaskRow
from deputize_desktop.controllers.connection import Connection


class FullTasks(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, connection: Connection) -> None:
        super().__init__(parent)
        self._connection = connection
        self._tasks: dict[str, Task] = {}
        self._asked_at: dict[str, TaskRow] = {}
        self._asking: set[str] = set()

    def get(self, row: TaskRow) -> Task | None:
        """The latest that has arrived. If the row has changed since, a newer one is asked for."""
        task_id = row.task_id

        def take(answer: Task | DeputizeError) -> None:
            self._asking.discard(task_id)
            if isinstance(answer, Task) and isValid(self):  # Its view may have been closed meanwhile.
                self._tasks[task_id] = answer.model_copy(update={"prompt": None})
                self.arrived.emit()

        if self._asked_at.get(task_id) is not row and task_id not in self._asking:
            self._asked_at[task_id] = row
            self._asking.add(task_id)
            self._connection.ask(lambda client: client.task(task_id), take, take)
        return self._tasks.get(task_id)

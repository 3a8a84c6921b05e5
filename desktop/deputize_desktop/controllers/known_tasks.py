"""The tasks that the service has told of: the live ones, and older ones that were looked for."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from deputize.tasks.model import TaskRow


class KnownTasks(QObject):
    replaced = Signal()
    changed = Signal(object)
    """With the task as it is now."""
    removed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.by_id: dict[str, TaskRow] = {}
        self.needing_attention: set[str] = set()
        self.group_titles: dict[str, str] = {}
        self._deleted: set[str] = set()

    def replace_all(self, tasks: list[TaskRow]) -> None:
        self.by_id = {task.task_id: task for task in tasks}
        self.needing_attention = {task.task_id for task in tasks if task.needs_attention}
        self.replaced.emit()

    def put(self, task: TaskRow) -> None:
        self.by_id[task.task_id] = task
        (self.needing_attention.add if task.needs_attention else self.needing_attention.discard)(task.task_id)
        self.changed.emit(task)

    def remove(self, task_id: str) -> None:
        self._deleted.add(task_id)
        self.needing_attention.discard(task_id)
        if self.by_id.pop(task_id, None):
            self.removed.emit(task_id)

    def add_missing(self, tasks: Iterable[TaskRow]) -> int:
        """A reply may be older than the event stream, so it overwrites nothing and brings nothing back."""
        missing = [t for t in tasks if t.task_id not in self.by_id and t.task_id not in self._deleted]
        for task in missing:
            self.put(task)
        return len(missing)

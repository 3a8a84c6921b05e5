"""The tasks that the service has told of: the live ones, and older ones that were looked for."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from deputize.tasks.model import Landing, Status, TaskRow

_ENDINGS_KEPT = 20


class KnownTasks(QObject):
    replaced = Signal()
    changed = Signal(object)
    """With the task as it is now."""
    removed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.by_id: dict[str, TaskRow] = {}
        self.needing_attention: set[str] = set()
        self.unapplied: set[str] = set()
        """Finished work that waits to be applied."""
        self.ended: list[str] = []
        """The few that completed or failed last, the latest last."""
        self.group_titles: dict[str, str] = {}
        self._deleted: set[str] = set()

    def awaits_an_apply(self, task: TaskRow) -> bool:
        return task.task_id in self.unapplied and task.is_settled and task.landing is Landing.UNAPPLIED

    def needs_the_person(self, task: TaskRow) -> bool:
        return task.needs_attention or self.awaits_an_apply(task)

    def note_unapplied(self, tasks: list[TaskRow]) -> None:
        before, self.unapplied = self.unapplied, {task.task_id for task in tasks}
        self.add_missing(tasks)
        for task_id in (before ^ self.unapplied) & self.by_id.keys():
            self.put(self.by_id[task_id])

    def replace_all(self, tasks: list[TaskRow]) -> None:
        self.by_id = {task.task_id: task for task in tasks}
        self.needing_attention = {task.task_id for task in tasks if self.needs_the_person(task)}
        self.ended = []
        self._note_endings(tasks)
        self.replaced.emit()

    def put(self, task: TaskRow) -> None:
        self.by_id[task.task_id] = task
        (self.needing_attention.add if self.needs_the_person(task) else self.needing_attention.discard)(
            task.task_id
        )
        self._note_endings([task])
        self.changed.emit(task)

    def remove(self, task_id: str) -> None:
        self._deleted.add(task_id)
        self.needing_attention.discard(task_id)
        if self.by_id.pop(task_id, None):
            self._note_endings([])
            self.removed.emit(task_id)

    def add_missing(self, tasks: Iterable[TaskRow]) -> int:
        """A reply may be older than the event stream, so it overwrites nothing and brings nothing back."""
        missing = [t for t in tasks if t.task_id not in self.by_id and t.task_id not in self._deleted]
        for task in missing:
            self.put(task)
        return len(missing)

    def _note_endings(self, tasks: Iterable[TaskRow]) -> None:
        known = (self.by_id.get(each) for each in {*self.ended, *(task.task_id for task in tasks)})
        ended = [task for task in known if task and task.status in (Status.COMPLETED, Status.FAILED)]
        self.ended = [
            task.task_id for task in sorted(ended, key=lambda task: task.updated_at)[-_ENDINGS_KEPT:]
        ]

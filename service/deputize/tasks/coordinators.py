"""Which coordinators are live, and so which tasks and groups each may see."""

from deputize.storage.reader import Reader
from deputize.storage.writer import Writer
from deputize.system.processes import ProcessId
from deputize.tasks.model import PERSON, Group, Task


class Coordinators:
    """Keeps bridges in the database, because an idle one does not learn of a restart until its next call."""

    def __init__(self, reader: Reader, writer: Writer) -> None:
        self._reader, self._writer = reader, writer

    def connect(self, coordinator: str, bridge: ProcessId) -> None:
        gone = [process for _, process in self._reader.bridges() if not process.is_alive()]
        with self._writer.transaction(coordinator, can_wait=True):  # A host can then still read.
            self._writer.put_bridge(bridge, coordinator, gone)

    def is_live(self, coordinator: str) -> bool:
        return any(name == coordinator and process.is_alive() for name, process in self._reader.bridges())

    def live(self) -> list[str]:
        return sorted({name for name, process in self._reader.bridges() if process.is_alive()})

    def hand_over(self, task_id: str, coordinator: str) -> None:
        with self._writer.transaction(task_id, durable=False, can_wait=True):
            self._writer.update(task_id, coordinator=coordinator)

    def put_group(self, group: Group) -> None:
        with self._writer.transaction(None, can_wait=True):
            self._writer.put_group(group)

    def task_for(self, coordinator: str, task_id: str) -> Task | None:
        """Find a task, unless it is another live coordinator's. Naming a departed one's takes it over."""
        task = self._reader.task(task_id)
        if task is None or task.coordinator == coordinator or task.workspace_id:  # A board is shared.
            return task
        if self.is_live(task.coordinator):
            return None
        self.hand_over(task_id, coordinator)
        return self._reader.task(task_id)

    def group_for(self, coordinator: str, group_id: str) -> Group | None:
        group = self._reader.group(group_id)
        if group is None or coordinator in (group.coordinator, PERSON):
            return group
        if self.is_live(group.coordinator):
            return None
        self.put_group(group := group.model_copy(update={"coordinator": coordinator}))
        for task in self._reader.members(group_id):
            self.task_for(coordinator, task.task_id)
        return group

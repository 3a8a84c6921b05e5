"""Which coordinators are live, and so which tasks and groups each may see."""

import logging
import sqlite3

from deputize.system.processes import ProcessId
from deputize.tasks.database import can_pass
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import PERSON, Group, Task
from deputize.tasks.store import Store

log = logging.getLogger(__name__)


class Coordinators:
    """Bridges are stored, because an idle one does not learn of a restart until its next call."""

    def __init__(self, database: sqlite3.Connection, ledger: Ledger) -> None:
        self._database = database
        self._store, self._ledger = Store(database), ledger

    def connect(self, coordinator: str, bridge: ProcessId) -> None:
        stored = [ProcessId(*row) for row in self._database.execute("SELECT pid, started FROM bridges")]
        gone = [process for process in stored if not process.is_alive()]
        try:
            with self._database:
                self._database.executemany("DELETE FROM bridges WHERE pid = ? AND started = ?", gone)
                self._database.execute("REPLACE INTO bridges VALUES (?, ?, ?)", [*bridge, coordinator])
        except sqlite3.OperationalError as error:
            if not can_pass(error):
                raise
            log.warning("The bridge of %s was not recorded: %s", coordinator, error)  # It can still read.

    def is_live(self, coordinator: str) -> bool:
        rows = self._database.execute("SELECT pid, started FROM bridges WHERE coordinator = ?", [coordinator])
        return any(ProcessId(*row).is_alive() for row in rows.fetchall())

    def live(self) -> list[str]:
        rows = self._database.execute("SELECT coordinator, pid, started FROM bridges").fetchall()
        return sorted({name for name, *process in rows if ProcessId(*process).is_alive()})

    def task_for(self, coordinator: str, task_id: str) -> Task | None:
        """A live coordinator's tasks are missing to others. Naming a departed one's task takes it over."""
        task = self._store.task(task_id)
        if task is None or task.coordinator == coordinator or task.workspace_id:  # A board is shared.
            return task
        if self.is_live(task.coordinator):
            return None
        self._ledger.hand_over(task_id, coordinator)
        return self._store.task(task_id)

    def group_for(self, coordinator: str, group_id: str) -> Group | None:
        group = self._store.group(group_id)
        if group is None or coordinator in (group.coordinator, PERSON):
            return group
        if self.is_live(group.coordinator):
            return None
        self._ledger.put_group(group := group.model_copy(update={"coordinator": coordinator}))
        for task in self._store.members(group_id):
            self.task_for(coordinator, task.task_id)
        return group

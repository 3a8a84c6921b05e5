"""Which coordinators are live."""

import sqlite3
from contextlib import suppress

from deputize.system.processes import ProcessId

PERSON = "person"
"""The owner of tasks started from the command line or the window."""


class Coordinators:
    """Bridges are stored, because an idle one does not learn of a restart until its next call."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def connect(self, coordinator: str, bridge: ProcessId) -> None:
        stored = [ProcessId(*row) for row in self._database.execute("SELECT pid, started FROM bridges")]
        with suppress(sqlite3.OperationalError), self._database:  # On a full disk, a host can still read.
            gone = [process for process in stored if not process.is_alive()]
            self._database.executemany("DELETE FROM bridges WHERE pid = ? AND started = ?", gone)
            self._database.execute("REPLACE INTO bridges VALUES (?, ?, ?)", [*bridge, coordinator])

    def is_live(self, coordinator: str) -> bool:
        rows = self._database.execute("SELECT pid, started FROM bridges WHERE coordinator = ?", [coordinator])
        return any(ProcessId(*row).is_alive() for row in rows.fetchall())

    def live(self) -> list[str]:
        rows = self._database.execute("SELECT coordinator, pid, started FROM bridges").fetchall()
        return sorted({name for name, *process in rows if ProcessId(*process).is_alive()})

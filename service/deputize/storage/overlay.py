"""Shows a connection the changes that its database cannot take yet, so that no query needs to know."""

import re
import sqlite3
from collections.abc import Sequence

from deputize.storage.reserve import Statement

_LARGE = ("tasks", "runs", "events", "transcript")
"""Of these, only the rows of the tasks that change are copied."""
_TARGET = re.compile(r"^(UPDATE|INSERT INTO|REPLACE INTO|DELETE FROM) ")
_REFERENCE = re.compile(r"REFERENCES .*? CASCADE")


class Overlay:
    """Changes go to a copy in memory. A temporary view in each table's name joins that to the rest."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        sql = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        self._tables = dict[str, str](database.execute(sql).fetchall())
        script = ["PRAGMA temp_store = MEMORY", "ATTACH ':memory:' AS late"]
        for name, definition in self._tables.items():
            script.append(_REFERENCE.sub("", definition).replace("TABLE ", "TABLE late.", 1))
            if name in _LARGE:
                rest = f"SELECT * FROM main.{name} WHERE task_id NOT IN (SELECT task_id FROM late.tasks)"
                script.append(f"CREATE TEMP VIEW {name} AS {rest} UNION ALL SELECT * FROM late.{name}")
            else:
                script.append(f"INSERT INTO late.{name} SELECT * FROM main.{name} ORDER BY rowid")
                script.append(f"CREATE TEMP VIEW {name} AS SELECT rowid AS rowid, * FROM late.{name}")
        script.append("INSERT INTO late.sqlite_sequence SELECT * FROM main.sqlite_sequence")
        database.executescript(";".join(script))

    def execute(self, sql: str, values: Sequence[object]) -> None:
        """Make a change, which must name among its values each task whose rows it changes."""
        uncopied = self._database.execute(
            f"SELECT task_id FROM main.tasks WHERE task_id IN ({', '.join('?' * len(values))}) "
            "AND task_id NOT IN (SELECT task_id FROM late.tasks)",
            values,
        )
        for (task_id,) in uncopied.fetchall():
            for name in _LARGE:
                copying = f"INSERT INTO late.{name} SELECT * FROM main.{name} WHERE task_id = ?"
                self._database.execute(copying, [task_id])
        self._database.execute(_TARGET.sub(r"\1 late.", sql), values)

    def replace_with(self, statements: Sequence[Statement]) -> None:
        """Commit these to the database itself, and go. If that fails, all stays as it was."""
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            for name in self._tables:
                self._database.execute(f"DROP VIEW temp.{name}")
            for statement in statements:
                self._database.execute(*statement)
        self._database.execute("DETACH late")

"""Opening the task database, and dealing with one that is damaged or cannot be written."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from deputize.errors import DeputizeError
from deputize.limits import MIB
from deputize.tasks.schema import MIGRATIONS

log = logging.getLogger(__name__)

STORAGE_RETRY_SECONDS = 1.0
_ALWAYS_CHECKED_BYTES = 16 * MIB
"""Checking reads every page, so a larger file is checked only once it has shown damage."""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StorageError(DeputizeError):
    """Nothing was changed, and a later attempt may work."""

    def __init__(self, error: sqlite3.OperationalError) -> None:
        super().__init__(f"The task database cannot be written ({error}).", "Free some space on its disk.")


def open_database(path: Path) -> sqlite3.Connection:
    """At the current format. A damaged file is set aside, and any other that cannot be opened is left."""
    database = None
    try:
        if _is_damaged(path):
            _set_aside(path)
        _suspicion(path).unlink(missing_ok=True)
        database = sqlite3.connect(path)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            database.close()
            raise DeputizeError(
                f"{path} was written by a newer Deputize (format {version}).", "Upgrade Deputize."
            )
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON")
        for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
            database.executescript(f"BEGIN; {migration} PRAGMA user_version = {number}; COMMIT;")
    except (sqlite3.DatabaseError, OSError) as error:
        if database:
            database.close()
        raise DeputizeError(
            f"The task database {path} cannot be opened ({error}).",
            "Check the disk and the file's permissions.",
        ) from error
    database.row_factory = sqlite3.Row
    return database


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _shows_damage(error):
            with suppress(OSError):
                _suspicion(path).touch()
            raise DeputizeError(
                f"The task database is damaged ({error}).", "Run `deputize restart`, which sets it aside."
            ) from error
        if isinstance(error, sqlite3.OperationalError):
            raise StorageError(error) from error
        raise


def _shows_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _suspicion(path: Path) -> Path:
    return path.with_name(f"{path.name}-suspect")


def _is_damaged(path: Path) -> bool:
    if not path.exists():
        return False
    is_thorough = path.stat().st_size <= _ALWAYS_CHECKED_BYTES or _suspicion(path).exists()
    try:
        # Read-only, or closing would merge the log into the file. The path follows an empty host name,
        # so that a network share's is not taken for one.
        uri = f"file:///{quote(path.absolute().as_posix().removeprefix('/'))}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as reader:
            reader.execute("SELECT count(*) FROM sqlite_master")
            return is_thorough and reader.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        if _shows_damage(error):
            return True
        raise


def _set_aside(path: Path) -> None:
    aside = path.with_name(f"damaged-{datetime.now():%Y%m%d-%H%M%S-%f}-{path.name}")
    for suffix in ("-wal", "-shm", ""):  # The log first: it must never meet a new file.
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(aside.with_name(aside.name + suffix))
    log.warning("The task database was damaged, and is now %s", aside)

"""Opening the task database, and dealing with one that is damaged or cannot be written."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from deputize.errors import BugError, DeputizeError
from deputize.limits import MIB
from deputize.storage.reserve import RESERVE_SUFFIX
from deputize.storage.schema import MIGRATIONS
from deputize.system.files import OWNER_ONLY, make_private

log = logging.getLogger(__name__)

STORAGE_RETRY_SECONDS = 1.0
_ALWAYS_CHECKED_BYTES = 16 * MIB
"""Checking reads every page, so a larger file is checked only once it has shown damage."""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_HELD = "Close the other program that has it open."
_UNWRITABLE = "Check the disk and the file's permissions."
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space on its disk.",
    sqlite3.SQLITE_IOERR: "Free some space on its disk, or check the disk for faults.",
    sqlite3.SQLITE_BUSY: _HELD,
    sqlite3.SQLITE_PROTOCOL: _HELD,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_PERM: _UNWRITABLE,
}
"""For the faults that lie outside our code, and so can pass. Any other is a bug, and is never retried."""


class StorageError(DeputizeError):
    """The database could not be written. Nothing was changed, and a later attempt may work."""

    def __init__(self, error: sqlite3.DatabaseError) -> None:
        super().__init__(f"The task database cannot be written ({error}).", _REMEDIES[_code(error)])


def can_pass(error: sqlite3.DatabaseError) -> bool:
    """Tell whether the fault is the disk's or another program's, and so worth another attempt."""
    return _code(error) in _REMEDIES


def open_database(path: Path) -> sqlite3.Connection:
    """At the current format. A damaged file is set aside, and any other that cannot be opened is left."""
    database = None
    try:
        if _is_damaged(path):
            _make_private(path)
            _set_aside(path)
        _suspicion(path).unlink(missing_ok=True)
        _make_private(path)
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
        raise DeputizeError(f"The task database {path} cannot be opened ({error}).", _UNWRITABLE) from error
    database.row_factory = sqlite3.Row
    return database


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones with a cause and a remedy."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if _shows_damage(error):
            with suppress(OSError):
                _suspicion(path).touch()
            raise DeputizeError(
                f"The task database is damaged ({error}).", "Run `deputize restart`, which sets it aside."
            ) from error
        if can_pass(error):
            raise StorageError(error) from error
        log.exception("A database statement failed")
        raise BugError(error) from error


def _code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _shows_damage(error: sqlite3.DatabaseError) -> bool:
    return _code(error) in _DAMAGE


def _make_private(path: Path) -> None:
    """Keep other users from reading prompts and results. SQLite gives its new log files the same mode."""
    real = path.resolve()
    if not real.exists():
        real.touch(OWNER_ONLY)
    for suffix in ("", "-wal", "-shm", RESERVE_SUFFIX):
        make_private(real.with_name(real.name + suffix))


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
    for suffix in ("-wal", "-shm", RESERVE_SUFFIX, ""):  # The logs first: they must never meet a new file.
        with suppress(FileNotFoundError):
            path.with_name(path.name + suffix).rename(aside.with_name(aside.name + suffix))
    log.warning("The task database was damaged, and is now %s", aside)

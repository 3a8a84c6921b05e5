"""The private checkpoint store: git blobs and trees, by git's own ids, readable only by their owner.

It borrows nothing from the user's repository, whose objects are filtered and can be pruned. Objects are
rows of one SQLite file, since a file for each takes minutes under a virus scanner; large ones lie beside it.

- `objects` holds blobs and trees, compressed where that is shorter. A large blob is the file `large/ID`.
  Modes have all permission bits, and the sticky bit marks an ignored file.
- `log` holds each change and operation as two trees, and what reversed it. It alone says what is applied.
- `checkouts` holds each task's worktree or latest run in place, and the tree that each check ran on.
- `listings` caches each folder's files at the last checkpoint.
"""

import errno
import json
import os
import shutil
import sqlite3
import stat
import threading
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from deputize.checkout.disk import clone, flush, hash_file, object_id, read_file
from deputize.checkout.names import printable
from deputize.errors import DeputizeError
from deputize.limits import MIB

FORMAT = 1
MAX_LOADED_BYTES = 32 * MIB
"""A larger file is only ever copied whole, so it is never merged."""
MAX_ROW_BYTES = 2 * MIB
_WORTH_COMPRESSING = 1024
_BATCH_BYTES = 8 * MIB
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE objects (id TEXT PRIMARY KEY, size INTEGER NOT NULL, data BLOB);
    CREATE TABLE listings (
        top BLOB, folder BLOB, tree TEXT NOT NULL, files TEXT NOT NULL, PRIMARY KEY (top, folder)
    );
    CREATE TABLE log (
        id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, at REAL NOT NULL,
        reversed_by INTEGER, journal TEXT, entry TEXT NOT NULL
    );
    CREATE INDEX log_by_task ON log (task);
    CREATE INDEX log_unfinished ON log (id) WHERE journal IS NOT NULL;
    CREATE TABLE checkouts (task TEXT PRIMARY KEY, at REAL NOT NULL, record TEXT NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO objects VALUES (?, ?, ?)"
_PATH_TOO_LONG = 206
"""Windows' code for it."""


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn a fault of the disk or of the store into an error with a cause and a remedy."""
    remedy = "Check the free space and your rights, close any program that holds the file, and try again."
    try:
        yield
    except OSError as error:
        names = " to ".join(str(name) for name in (error.filename, error.filename2) if name)
        cause = f"{failure}: {error.strerror or error}{f' ({names})' if names else ''}."
        if error.errno == errno.ENAMETOOLONG or getattr(error, "winerror", None) == _PATH_TOO_LONG:
            remedy = "The path is too long for this system. Shorten it, or run the task without isolation."
        raise DeputizeError(printable(cause), remedy) from error
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):
            remedy = "It may be damaged: stop the service, and move `checkpoints` out of the data folder."
        raise DeputizeError(f"{failure}: the checkpoint store reports: {error}.", remedy) from error


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self.large = folder, folder / "large"
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @property
    def exists(self) -> bool:
        return self._connection is not None or (self.folder / "store.db").exists()

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database().execute(sql, values).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Commit all or nothing. A durable one, and all before it, also survives a power cut."""
        with self._lock:
            database = self._database()
            if database.in_transaction:
                yield database
                return
            if durable:
                database.execute("PRAGMA synchronous = FULL")
            try:
                database.execute("BEGIN")
                with database:
                    yield database
            finally:
                if durable:
                    database.execute("PRAGMA synchronous = NORMAL")

    def size(self, name: str) -> int | None:
        """Give None if the object was not kept."""
        rows = self.rows("SELECT size FROM objects WHERE id = ?", name)
        return int(rows[0][0]) if rows else None

    def has(self, name: str) -> bool:
        return self.size(name) is not None

    def read(self, name: str, most: float = MAX_LOADED_BYTES) -> bytes | None:
        """Give None if the object was not kept, or has more than `most` bytes."""
        for size, data in self.rows("SELECT size, data FROM objects WHERE id = ? AND size <= ?", name, most):
            if data is None:
                return (self.large / name).read_bytes()
            return bytes(data) if len(data) == size else zlib.decompress(data)
        return None

    def add(self, content: bytes, kind: bytes = b"blob") -> str:
        name = object_id(content, kind)
        if kind == b"tree" or not self.has(name):
            self.rows(_INSERT, name, len(content), _packed(content, kind))
        return name

    def missing(self, names: Collection[str]) -> set[str]:
        sql = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM objects)"
        return {name for (name,) in self.rows(sql, json.dumps([*names]))}

    def add_file(self, path: str | Path, mode: int, size: int) -> str:
        """Keep a file of any size, and give the id of what was read."""
        if size <= MAX_ROW_BYTES:
            return self.add(read_file(path, mode, size))
        if self.has(name := hash_file(path, mode)):
            return name
        draft = self.large / f"draft-{os.urandom(8).hex()}"
        try:
            clone(path, draft)
            flush(draft)
            name, size = hash_file(draft, mode), draft.stat().st_size  # The file may have changed meanwhile.
            draft.replace(self.large / name)
        finally:
            draft.unlink(missing_ok=True)
        self.rows(_INSERT, name, size, None)
        return name

    def write_out(self, name: str, mode: int, target: Path) -> None:
        """Write an object as a new file or link, and flush it to disk."""
        if not (rows := self.rows("SELECT data IS NULL FROM objects WHERE id = ?", name)):
            raise DeputizeError(f"The checkpoint store has lost the object {name}.", "Nothing was changed.")
        if rows[0][0]:
            clone(self.large / name, target)
        elif stat.S_ISLNK(mode):
            os.symlink(os.fsdecode(self.read(name) or b""), target)  # noqa: PTH211 (`Path` would tidy it)
            return
        else:
            with target.open("xb") as file:
                file.write(self.read(name, float("inf")) or b"")
        flush(target)
        with suppress(PermissionError):  # Not every file system has modes.
            target.chmod(stat.S_IMODE(mode))

    def free_bytes(self) -> int:
        with self._lock:
            self._database()
        return shutil.disk_usage(self.folder).free

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.large.mkdir(mode=0o700, exist_ok=True)
            (file := self.folder / "store.db").touch(mode=0o600)
            database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
            try:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise DeputizeError(f"{file} was written by a newer Deputize.", "Upgrade Deputize.")
                database.executescript(f"{'' if version else _SCHEMA} PRAGMA journal_mode = WAL")
                database.execute("PRAGMA synchronous = NORMAL")
                database.execute(f"PRAGMA journal_size_limit = {4 * MIB}")
            except BaseException:
                database.close()
                raise
            self._connection = database
        return self._connection


class Batch:
    """Objects, and the listings that rely on them, on their way into the store.

    Ids fall all over the index, so a commit for each folder would write a page for each file.
    """

    def __init__(self, store: ObjectStore) -> None:
        self._store, self._bytes = store, 0
        self._objects: dict[str, tuple[bytes, bytes]] = {}
        self._listings: list[tuple[bytes, bytes, str, str]] = []

    def add(self, content: bytes, kind: bytes = b"blob") -> str:
        self._objects[name := object_id(content, kind)] = content, kind
        self._bytes += len(content)
        return name

    def add_listing(self, top: bytes, folder: bytes, tree: str, files: str) -> None:
        self._listings.append((top, folder, tree, files))
        self._bytes += len(files)

    def write(self, *, only_if_full: bool = False) -> None:
        if not (self._objects or self._listings) or (only_if_full and self._bytes < _BATCH_BYTES):
            return
        new = ((name, *self._objects[name]) for name in sorted(self._store.missing(sorted(self._objects))))
        rows = [(name, len(content), _packed(content, kind)) for name, content, kind in new]
        with self._store.transaction() as database:
            database.executemany(_INSERT, rows)
            database.executemany("REPLACE INTO listings VALUES (?, ?, ?, ?)", self._listings)
        self._objects, self._listings, self._bytes = {}, [], 0


def _packed(content: bytes, kind: bytes) -> bytes:
    """An object is compressed if and only if its row is shorter than its size. A tree's ids would not be."""
    if kind == b"tree" or len(content) < _WORTH_COMPRESSING:
        return content
    return min(content, zlib.compress(content, 1), key=len)

"""Room set aside on the disk, which keeps through a restart what the database could not take."""

import json
import logging
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from deputize.limits import MIB
from deputize.system.files import OWNER_ONLY

log = logging.getLogger(__name__)

Statement = tuple[str, Sequence[object]]
RESERVE_SUFFIX = "-reserve"
_SIZE = 8 * MIB
_LENGTH_BYTES = 4


class Reserve:
    """A file of zeros. Each record overwrites some, which takes no further space."""

    def __init__(self, database: Path) -> None:
        self._path = Path(f"{database.resolve()}{RESERVE_SUFFIX}")
        self._end = 0

    def read(self) -> list[Statement]:
        """Give what an earlier service left, up to any record that a crash tore."""
        statements = []
        with suppress(OSError, zlib.error), self._path.open("rb") as file:
            while length := int.from_bytes(file.read(_LENGTH_BYTES)):
                statements += json.loads(zlib.decompress(file.read(min(length, 16 * _SIZE))))
                self._end = file.tell()
        return statements

    def append(self, statements: Sequence[Statement], *, durable: bool) -> None:
        if not durable and self._end > _SIZE // 2:  # Progress must leave room for results.
            return
        packed = zlib.compress(json.dumps(statements).encode())
        record = len(packed).to_bytes(_LENGTH_BYTES) + packed
        try:
            try:
                self._write(self._end, record, durable=durable)
            except OSError:  # A file system that copies on writing needs the room handed back first.
                os.truncate(self._path, self._end)
                self._write(self._end, record, durable=durable)
            self._end += len(record)
        except OSError as error:
            if durable:
                log.error("A change is only in memory: %s", error)

    def clear(self) -> None:
        """Empty it, and take whatever room it lacks."""
        used, self._end = self._end, 0
        try:
            if used or not self._path.exists() or self._path.stat().st_size < _SIZE:
                self._write(0, bytes(max(used, _SIZE)), durable=bool(used))
        except OSError as error:
            log.warning("No room could be set aside for a full disk: %s", error)
            with suppress(OSError):  # No record may outlive its place in the database.
                self._path.unlink()

    def _write(self, start: int, content: bytes, *, durable: bool) -> None:
        self._path.touch(OWNER_ONLY)
        with self._path.open("r+b") as file:
            file.seek(start)
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file.fileno())

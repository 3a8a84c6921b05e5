"""Log files that never grow without bound."""

import logging
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from deputize.limits import MIB

_FILE_BYTES = 2 * MIB
_OLD_FILES = 3


def log_to(path: Path) -> None:
    """Log ours from INFO up. Libraries only from WARNING, as they log message bodies below that."""
    logging.basicConfig(handlers=[_rotating(path)], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("deputize").setLevel(logging.INFO)


def append_line(path: Path, line: str) -> None:
    """For a log that several processes write to, so that none keeps it open."""
    with closing(_rotating(path)) as handler:
        handler.emit(logging.makeLogRecord({"msg": line}))


def _rotating(path: Path) -> logging.Handler:
    return RotatingFileHandler(path, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8")

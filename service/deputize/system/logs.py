"""Log files that never grow without bound."""

import logging
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from pydantic import ValidationError

from deputize.limits import MIB
from deputize.system.keys import mask_keys

_FILE_BYTES = 2 * MIB
_OLD_FILES = 3


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.exc_info and isinstance(error := record.exc_info[1], ValidationError):
            # Its traceback would quote part of what a worker sent, and part of a key cannot be masked.
            record.msg, record.args = f"{record.getMessage()}: not a valid {error.title}", None
            record.exc_info = record.exc_text = None
        return mask_keys(super().format(record))


def log_to(path: Path) -> None:
    """Log ours from INFO up. Libraries only from WARNING, as they log message bodies below that."""
    handler = _rotating(path)
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("deputize").setLevel(logging.INFO)


def append_line(path: Path, line: str) -> None:
    """Add a line to a log that several processes write to, without keeping it open."""
    with closing(_rotating(path)) as handler:
        handler.emit(logging.makeLogRecord({"msg": line}))


def _rotating(path: Path) -> logging.Handler:
    return RotatingFileHandler(path, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8")

"""Log files that never grow without bound."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from deputize.limits import MIB

_FILE_BYTES = 2 * MIB
_OLD_FILES = 3


def log_to(path: Path) -> None:
    """Log ours from INFO up. Libraries only from WARNING, as they log message bodies below that."""
    handler = RotatingFileHandler(path, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("deputize").setLevel(logging.INFO)

"""Writes that leave the old file or the new one, never a part of either."""

import os
import stat
import sys
import time
from pathlib import Path

OWNER_ONLY = 0o600
_SHARING_RETRIES = 40
_SHARING_PAUSE_SECONDS = 0.025


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file's content, keeping its mode and any link to it. A new file is owner-only."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        _replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    # Windows refuses for as long as a reader or a virus scanner has the target open.
    for _ in range(_SHARING_RETRIES if sys.platform == "win32" else 0):
        try:
            draft.replace(target)
            return
        except PermissionError:
            time.sleep(_SHARING_PAUSE_SECONDS)
    draft.replace(target)

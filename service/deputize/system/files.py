"""Writes that leave the old file or the new one, never a part of either."""

import glob
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o600
_DRAFT_SUFFIX = ".deputize-draft"
_SHARING_RETRIES = 40
_SHARING_PAUSE_SECONDS = 0.025


def write_atomically(path: Path, content: bytes, last_check: Callable[[], None] = lambda: None) -> None:
    """Replace the file's content, keeping who may access it and any symbolic link to it.

    A new file is owner-only. `last_check` runs just before the replacement, and raises to prevent it.
    """
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}{_DRAFT_SUFFIX}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            copy_access(target, draft)
        _replace(draft, target, last_check)
    finally:
        draft.unlink(missing_ok=True)


def make_private(path: Path) -> None:
    """Take away what group and others may do with a file or folder, if it exists."""
    if sys.platform != "win32":  # There the folder's access list decides.
        with suppress(FileNotFoundError, PermissionError):  # Not every file system has modes.
            path.chmod(path.stat().st_mode & 0o700)


def remove_drafts(path: Path) -> None:
    """What a killed write left behind. The caller makes sure that no other is under way."""
    target = path.resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*{_DRAFT_SUFFIX}"):
        draft.unlink(missing_ok=True)


def copy_access(original: Path, draft: Path) -> None:
    """Give a new file the owner, mode, access list and extended attributes of the one that it replaces."""
    if sys.platform == "win32":
        import pywintypes
        import win32security

        with suppress(pywintypes.error):  # Not every file system has access lists.
            part = win32security.DACL_SECURITY_INFORMATION
            win32security.SetFileSecurity(
                str(draft), part, win32security.GetFileSecurity(str(original), part)
            )
    else:
        import shutil  # Slow to import for the bridge, which writes nothing.

        with suppress(PermissionError):
            os.chown(draft, original.stat().st_uid, original.stat().st_gid)
        shutil.copystat(original, draft)  # With extended attributes, which hold Linux's access lists.
        os.utime(draft)


def _replace(draft: Path, target: Path, last_check: Callable[[], None]) -> None:
    # Windows refuses for as long as a reader or a virus scanner has the target open.
    for retries_left in reversed(range(_SHARING_RETRIES if sys.platform == "win32" else 1)):
        last_check()
        try:
            draft.replace(target)
            return
        except PermissionError:
            if not retries_left:
                raise
            time.sleep(_SHARING_PAUSE_SECONDS)

"""The one place that reads and writes other programs' files.

A write is backed up first, is atomic, and is given up and worked out again if the host has written since
we read.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.hosts.formats.document import Document, DocumentError
from deputize.hosts.formats.json_document import Dialect, JsonDocument
from deputize.hosts.formats.toml_document import TomlDocument
from deputize.hosts.formats.toml_list import TomlListDocument
from deputize.limits import MAX_HOST_CONFIG_BYTES, MIB
from deputize.records import Record
from deputize.system.files import remove_drafts, write_atomically

_ATTEMPTS = 20
_SETTLE_SECONDS = 0.5
"""Some hosts write in place, so a file this fresh that is empty or cut short may be half written."""
_PAUSE_SECONDS = 0.05
_STALE_LOCK_SECONDS = 10.0
"""Claude Code refreshes its lock more often than this for as long as it holds it."""
_LOCK_PATIENCE_SECONDS = 15.0
_BACKUPS_KEPT = 10


class _HostWroteError(Exception):
    pass


class Rewrite(NamedTuple):
    before: Document
    after: Document | None
    """None if the file is to be deleted."""
    backup: Path | None = None

    @property
    def changes_anything(self) -> bool:
        return self.after is None or self.after.text != self.before.text


class ConfigFile(Record):
    path: Path
    container: str = "mcpServers"
    """The top-level key that holds its servers."""
    dialect: Dialect = Dialect.LENIENT
    host_locks_it: bool = False
    servers_are_a_list: bool = False

    def mentions(self, word: str) -> bool:
        """Tell quickly, without parsing, whether the file has this word anywhere."""
        with suppress(DeputizeError, OSError):
            return word.encode() in (self._content() or b"")
        return False

    def parse(self, text: str) -> Document:
        if self.servers_are_a_list:
            return TomlListDocument(text, self.container)
        return TomlDocument(text) if self.path.suffix == ".toml" else JsonDocument(text, self.dialect)

    def read(self) -> Document:
        """Parse the file. A missing one reads as empty."""
        with self.explaining():
            return self._read_settled()[1]

    def rewrite(self, change: Callable[[Document], Document | None], backups: Path | None) -> Rewrite:
        """Write what `change` makes of the file, which may take several calls. No `backups` is a preview."""
        with self.explaining(), self._hosts_lock() if backups else nullcontext():
            for _ in range(_ATTEMPTS):
                content, before = self._read_settled()
                plan = Rewrite(before, change(before))
                if not plan.changes_anything:
                    return plan
                self._refuse_if_protected()
                if backups is None:
                    return plan
                with suppress(_HostWroteError):
                    return plan._replace(backup=self._write(content, plan.after, backups))
        raise DeputizeError(f"{self.path} keeps changing.", "Close the host, and try again.")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except DocumentError as error:
            raise DeputizeError(
                f"{self.path}, {error}.", "The file is untouched; correct it first."
            ) from None
        except OSError as error:
            cause = f"{error.filename or self.path} cannot be used ({error.strerror})."
            raise DeputizeError(cause, "Check its permissions, and the space on the disk.") from error

    def _content(self) -> bytes | None:
        try:
            details = self.path.stat()
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(details.st_mode):
            raise DeputizeError(f"{self.path} is not a regular file.", "Move it aside.")
        if details.st_size > MAX_HOST_CONFIG_BYTES:
            raise DeputizeError(
                f"{self.path} is over the limit of {MAX_HOST_CONFIG_BYTES // MIB} MiB.", "Trim it first."
            )
        return self.path.read_bytes()

    def _read_settled(self) -> tuple[bytes | None, Document]:
        give_up_at = time.monotonic() + 4 * _SETTLE_SECONDS
        while True:
            content = self._content()
            is_final = (
                content is None or time.monotonic() > give_up_at or not _is_fresh(self.path, _SETTLE_SECONDS)
            )
            try:
                if content or is_final:
                    return content, self.parse(_decode(content or b""))
            except DocumentError:
                if is_final:
                    raise
            time.sleep(_PAUSE_SECONDS)

    def _refuse_if_protected(self) -> None:
        """Refuse a read-only or hard-linked file, since replacing it would get round both."""
        if self.path.exists():
            details = self.path.stat()
            if not details.st_mode & stat.S_IWUSR or not os.access(self.path, os.W_OK):
                raise DeputizeError(
                    f"{self.path} is read-only.", "Make it writable, or edit it where it is made."
                )
            if details.st_nlink > 1:
                raise DeputizeError(
                    f"{self.path} has hard links, which a safe write would break.", "Use a symbolic link."
                )

    def _write(self, old: bytes | None, new: Document | None, backups: Path) -> Path | None:
        def check_unchanged() -> None:
            if self._content() != old:
                raise _HostWroteError

        backup = None if old is None else _back_up(self.path.name, old, backups)
        remove_drafts(self.path)
        if new is None:
            check_unchanged()
            self.path.resolve().unlink()
        else:
            write_atomically(self.path, new.text.encode(), last_check=check_unchanged)
        return backup

    @contextmanager
    def _hosts_lock(self) -> Iterator[None]:
        """Hold the lock folder that Claude Code takes while it changes its file."""
        if not self.host_locks_it or not self.path.parent.is_dir():
            yield
            return
        lock = self.path.with_name(f"{self.path.name}.lock")
        give_up_at = time.monotonic() + _LOCK_PATIENCE_SECONDS
        while not _try_to_take(lock):
            if time.monotonic() > give_up_at:
                raise DeputizeError(f"The host is holding {lock}.", "Try again, or close the host first.")
            time.sleep(_PAUSE_SECONDS)
        try:
            yield
        finally:
            with suppress(FileNotFoundError):
                lock.rmdir()


def _try_to_take(lock: Path) -> bool:
    try:
        lock.mkdir()
    except FileExistsError:
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
                lock.rmdir()
        return False
    return True


def _is_fresh(path: Path, seconds: float) -> bool:
    try:
        return abs(time.time() - path.stat().st_mtime) < seconds
    except FileNotFoundError:
        return True


def _decode(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise DocumentError(content.count(b"\n", 0, error.start) + 1, "the text is not UTF-8") from None


def _back_up(name: str, content: bytes, folder: Path) -> Path:
    backup = folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{name.lstrip('.')}"
    write_atomically(backup, content)
    # The first one stays for good: it is the file as it was before we ever touched it.
    for old in sorted(folder.glob("[0-9]*"))[1:-_BACKUPS_KEPT]:
        old.unlink()
    return backup

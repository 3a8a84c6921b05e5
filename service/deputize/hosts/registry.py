"""Our record of what we added to which file."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from deputize.errors import DeputizeError
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.extras import Installed
from deputize.hosts.formats.document import KeyPath
from deputize.records import Record
from deputize.system.home import Home
from deputize.system.stored import Stored, load, save

_LOCK_PATIENCE_SECONDS = 60


class Footprint(Record):
    """What adding the entry took, so that removing it can leave the file as it was."""

    inserted: str = ""
    created_objects: int = 0
    """Counted outwards from the entry: its container, then the file's outer braces."""
    created_paths: tuple[Path, ...] = ()
    """With links resolved: the file, then each folder above it."""


class WayBack(Record):
    """While the file's text still has this digest, the backup is that text with our entry in it."""

    backup: Path
    digest: str


class Attachment(Record):
    host: str
    file: ConfigFile
    name: str
    toolsets: list[str] | None
    written: dict[str, Any]
    attached_at: str
    footprint: Footprint = Footprint()
    withdrawn: dict[str, Any] | None = None
    """The entry, with the user's additions, while it is out of the file because the service is off."""
    way_back: WayBack | None = None
    skill: Installed | None = None
    plugin: Installed | None = None
    shared_with: tuple[str, ...] = ()
    """The other attached hosts that read this file, and so this entry."""

    @property
    def hosts(self) -> tuple[str, ...]:
        return (self.host, *self.shared_with)

    @property
    def key(self) -> KeyPath:
        return (self.file.container, self.name)


class _Attachments(Stored):
    attachments: tuple[Attachment, ...] = ()
    detached: tuple[Attachment, ...] = ()
    """The last one of each file and name, since another tool may put an older copy of that file back."""


class Registry:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.hosts_dir / "attached.json"

    def all(self, host: str | None = None) -> list[Attachment]:
        """List the attachments. A host can have several, such as one for each `CODEX_HOME`."""
        return [each for each in load(self._path, _Attachments).attachments if host in (None, *each.hosts)]

    def of_file(self, file: ConfigFile) -> Attachment | None:
        return next((each for each in self.all() if each.file.path == file.path), None)

    def detached(self) -> tuple[Attachment, ...]:
        return load(self._path, _Attachments).detached

    def put(self, attachment: Attachment) -> None:
        earlier = self.of_file(attachment.file)
        renamed = [_bare(earlier)] if earlier and earlier.name != attachment.name else []
        self._replace(attachment, attached=[attachment], detached=renamed)

    def forget(self, attachment: Attachment) -> None:
        self._replace(attachment)

    def retire(self, attachment: Attachment) -> None:
        self._replace(attachment, detached=[_bare(attachment)])

    def backups(self, host: str, file: ConfigFile) -> Path:
        place = hashlib.sha256(bytes(file.path)).hexdigest()[:8]
        return self._home.hosts_dir / "backups" / f"{host}-{place}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The tray and the command line may both be at work."""
        self._home.create()
        try:
            lock = filelock.FileLock(self._home.data_dir / "hosts.lock").acquire(_LOCK_PATIENCE_SECONDS)
        except filelock.Timeout:
            raise DeputizeError("Another Deputize is editing the hosts' files.", "Try again.") from None
        with lock:
            yield

    def _replace(
        self, subject: Attachment, attached: Sequence[Attachment] = (), detached: Sequence[Attachment] = ()
    ) -> None:
        old, path = load(self._path, _Attachments), subject.file.path
        other_files = (each for each in old.attachments if each.file.path != path)
        other_entries = (each for each in old.detached if (each.file.path, each.name) != (path, subject.name))
        new = _Attachments(attachments=(*other_files, *attached), detached=(*other_entries, *detached))
        save(self._path, new)


def _bare(attachment: Attachment) -> Attachment:
    """Keep just enough to know the entry again."""
    return attachment.model_copy(update=dict.fromkeys(("withdrawn", "way_back", "skill", "plugin")))

"""Where each host stands with us."""

from collections.abc import Iterator
from contextlib import suppress

from deputize.errors import DeputizeError
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.entry import BRIDGE, DEFAULT_NAME, Entry, our_entry
from deputize.hosts.formats.document import Document, KeyPath
from deputize.hosts.formats.text import BOM
from deputize.hosts.records import HostState, HostStatus
from deputize.hosts.registry import Attachment, Registry
from deputize.hosts.table import HOSTS, Host
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.places import Places

_REPAIR = "`deputize hosts repair` mends it."
_CAME_BACK = "Something has put our entry back. Detach to remove it, or attach to keep it."
BOM_FAULT = "starts with a byte order mark (BOM), which makes this host drop every server"


def has_a_fatal_bom(host: Host, document: Document) -> bool:
    return host.refuses_a_bom and document.text.startswith(BOM)


def refuse_a_fatal_bom(host: Host, file: ConfigFile, document: Document) -> None:
    if has_a_fatal_bom(host, document):
        raise DeputizeError(f"{file.path} {BOM_FAULT}.", _REPAIR)


def find_ours(document: Document, attachment: Attachment) -> Entry | None:
    """The entry we added, unless it is gone or has been made to run something else."""
    fields = document.get(attachment.key)
    if not isinstance(fields, dict):
        return None
    entry = Entry(attachment.key, fields)
    is_ours = entry.runs_our_bridge or entry.command == Entry(attachment.key, attachment.written).command
    return entry if is_ours else None


class Hosts:
    """This user's hosts, as one Deputize home knows them."""

    def __init__(self, home: Home, places: Places) -> None:
        self.home = home
        self.places = places
        self.registry = Registry(home)

    def installed(self) -> list[Host]:
        return [host for host in HOSTS.values() if host.is_installed(self.places)]

    def attached(self) -> list[Host]:
        return [host for host in HOSTS.values() if self.attachments(host)]

    def attachments(self, host: Host) -> list[Attachment]:
        """Give the host's records, and one for each entry of ours that has come back without us."""
        return [*map(self.as_found, self.registry.all(host.id)), *self.strays(host)]

    def as_found(self, recorded: Attachment) -> Attachment:
        """Give the record, but for an earlier name if another tool has restored the file from that time."""
        file = recorded.file
        for earlier in self.registry.detached():
            if earlier.file.path == file.path and self._come_back(earlier):
                with suppress(DeputizeError), file.explaining():
                    if not file.read().has(recorded.key):
                        entry = {key: getattr(earlier, key) for key in ("name", "written", "footprint")}
                        return recorded.model_copy(update=entry)
        return recorded

    def strays(self, host: Host) -> Iterator[Attachment]:
        """Give a record for each entry of ours in a file of this host that is not attached."""
        paths = {file.path for file in host.files(self.places)}
        detached = [
            # It may have been another host's, if they share the file.
            each.model_copy(update={"host": host.id, "shared_with": ()})
            for each in self.registry.detached()
            if host.id in each.hosts or each.file.path in paths
        ]
        candidates = {(each.file.path, each.name): each for each in detached}
        file, usual = host.file(self.places), our_entry(host, self.home, None)
        unrecorded = Attachment(
            host=host.id, file=file, name=DEFAULT_NAME, toolsets=None, written=usual, attached_at=""
        )
        candidates.setdefault((file.path, DEFAULT_NAME), unrecorded)
        for earlier in candidates.values():
            entry = None if self.registry.of_file(earlier.file) else self._come_back(earlier)
            # With no record at all, only the very entry that we would write is ours.
            if entry and (earlier is not unrecorded or entry.fields == usual):
                yield earlier

    def _come_back(self, earlier: Attachment) -> Entry | None:
        """Give the entry of an earlier attachment, if it is in the file and leads to this home."""
        if earlier.file.mentions(BRIDGE):
            with suppress(DeputizeError), earlier.file.explaining():  # `status` reports what cannot be read.
                entry = find_ours(earlier.file.read(), earlier)
                if entry and entry.home_arguments == self.home.arguments:
                    return entry
        return None

    def locate(self, host: Host) -> tuple[ConfigFile, Attachment | None]:
        """The file we attached to, if the host still reads it; else the one it prefers."""
        paths = {file.path for file in host.files(self.places)}
        attachment = next((each for each in self.attachments(host) if each.file.path in paths), None)
        return attachment.file if attachment else host.file(self.places), attachment

    def foreign_keys(self, document: Document, host: Host, key: KeyPath) -> Iterator[KeyPath]:
        """Where the user-level servers have an entry of that name."""
        containers = [container for container in host.other_containers if "*" not in container]
        yield from filter(document.has, [key, *((*container, key[-1]) for container in containers)])

    def namesake_in_other_files(self, host: Host, name: str) -> str | None:
        """The file and line. A host that merges its files would let that entry override ours."""
        for file in host.files(self.places):
            with suppress(DeputizeError), file.explaining():  # `hosts lint` reports what cannot be read.
                if file.path != self.locate(host)[0].path:
                    document = file.read()
                    for key in self.foreign_keys(document, host, (file.container, name)):
                        return f"{file.path}, line {document.line_of(key)}"
        return None

    def our_entry_now(self, host: Host) -> Entry | None:
        file, attachment = self.locate(host)
        with file.explaining():
            return find_ours(file.read(), attachment) if attachment else None

    def status(self, host: Host) -> HostStatus:
        file, attachment = self.locate(host)
        name, installed = attachment.name if attachment else DEFAULT_NAME, host.is_installed(self.places)
        try:
            with file.explaining():
                state, detail = self._judge(host, file, (file.container, name), attachment)
        except DeputizeError as error:
            state, detail = HostState.UNREADABLE, str(error)
        if state is HostState.DETACHED and not installed:
            state = HostState.NOT_INSTALLED
        return HostStatus(
            id=host.id,
            title=host.title,
            installed=installed,
            state=state,
            file=file.path,
            name=name,
            detail=detail,
        )

    def _judge(
        self, host: Host, file: ConfigFile, key: KeyPath, attachment: Attachment | None
    ) -> tuple[HostState, str]:
        refuse_a_fatal_bom(host, file, document := file.read())
        recorded = self.registry.of_file(file)
        if attachment and (ours := find_ours(document, attachment)):
            state, detail = self._judge_ours(ours, Entry(key, attachment.written).command[0])
            if recorded and recorded.name != attachment.name and not detail:
                detail = f"Something has put back our earlier entry. Attach again to name it {recorded.name}."
            return state, detail if recorded or detail else _CAME_BACK
        if not attachment and recorded and find_ours(document, recorded):
            title = HOSTS[recorded.host].title
            return HostState.DETACHED, f"It shares its file with {title}, so that entry reaches it too."
        if foreign := next(self.foreign_keys(document, host, key), None):
            return (
                HostState.FOREIGN,
                f"Line {document.line_of(foreign)} has an entry named {key[-1]} that is not ours.",
            )
        if elsewhere := self.namesake_in_other_files(host, key[-1]):
            return HostState.FOREIGN, f"{elsewhere} has an entry named {key[-1]} that is not ours."
        if attachment is None:
            return HostState.DETACHED, ""
        if attachment.withdrawn is not None:
            return HostState.WITHDRAWN, "The entry comes back when the service is switched on."
        return HostState.DROPPED, f"Something has removed our entry. {_REPAIR}"

    def _judge_ours(self, entry: Entry, written_program: str) -> tuple[HostState, str]:
        launcher = entry.command[: entry.command.index(BRIDGE)]
        # The user may have put a wrapper in front.
        program, *arguments = launcher[
            launcher.index(written_program) if written_program in launcher else 0 :
        ]
        missing = [
            script for script in arguments if script.endswith(".py") and not self.places.exists(script)
        ]
        if self.places.find_program(program) is None:
            missing.insert(0, program)
        if missing:
            return HostState.MOVED, f"The entry runs {missing[0]}, which is gone. {_REPAIR}"
        if not entry.is_enabled:
            return HostState.ATTACHED, "The entry is disabled in the host."
        if program != own_command()[0]:
            return (
                HostState.ATTACHED,
                f"It runs another installation, {program}. Attach again to use this one.",
            )
        return HostState.ATTACHED, ""

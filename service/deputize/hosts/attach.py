"""Attaching and detaching. Each operation gives an `Outcome`, and with `dry_run` writes nothing."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial, reduce
from itertools import chain
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.hosts import extras, placement
from deputize.hosts.config_file import ConfigFile, Rewrite
from deputize.hosts.diff import describe_change
from deputize.hosts.entry import DEFAULT_NAME, Entry, check_name, entries_in, our_entry
from deputize.hosts.formats.document import Document, KeyPath
from deputize.hosts.formats.text import digest
from deputize.hosts.records import Outcome
from deputize.hosts.registry import Attachment, Registry, WayBack
from deputize.hosts.status import Hosts, find_ours, refuse_a_fatal_bom
from deputize.hosts.table import HOSTS, Host
from deputize.records import now
from deputize.system.settings import SettingsFile
from deputize.text import name_some

REACH = "An entry reaches every window of its host. Restart the ones that are open."
_WAS_GONE = "had no entry of ours left"


class Attacher:
    def __init__(self, hosts: Hosts, *, dry_run: bool = False) -> None:
        self._hosts = hosts
        self._registry: Registry = hosts.registry
        self._dry_run = dry_run
        self._previewed: dict[Path, Attachment] = {}
        """The records of shared files, as the detaches of this dry run would have left them."""

    def attach(
        self,
        host: Host,
        name: str | None = None,
        toolsets: Sequence[str] | None = None,
        *,
        with_skill: bool = False,
        with_plugin: bool = False,
    ) -> Outcome:
        """Add or update our entry. An option that is None stays as an earlier attach had it."""
        places, added = self._hosts.places, {}
        if with_skill and host.skills:
            added["skill"] = extras.skill(host.skills(places))
        if with_plugin and host.plugins:
            added["plugin"] = extras.plugin(host.plugins(places), host.id, self._hosts.home)
        return self.guarded(host, lambda: self._attach(host, name, toolsets, added))

    def detach(self, host: Host) -> list[Outcome]:
        # Strays are looked for afterwards: a restored file may hold our entry under an earlier name.
        records = chain(self._registry.all(host.id), self._hosts.strays(host))
        outcomes = [self.guarded(host, partial(self._detach, host, each)) for each in records]
        return outcomes or [Outcome(host=host.id, title=host.title, message="was not attached by Deputize")]

    def follow_switch(self, *, on: bool) -> list[Outcome]:
        """Withdraw the entries if `detach_when_off` is set, or bring them back whatever the setting."""
        if not on and not SettingsFile(self._hosts.home).read_or_last_good().detach_when_off:
            return []
        try:
            due = [each for each in self._registry.all() if each.withdrawn is not None or not on]
        except DeputizeError as error:
            return [Outcome(host="", title="Hosts", failed=True, message=str(error))]
        act = self._restore if on else self._withdraw
        outcomes = (self.guarded(HOSTS[each.host], partial(act, each)) for each in due)
        return [outcome for outcome in outcomes if outcome.changed or outcome.failed]

    def guarded(self, host: Host, operation: Callable[[], Outcome]) -> Outcome:
        try:
            with nullcontext() if self._dry_run else self._registry.locked():
                return operation()
        except (DeputizeError, OSError) as error:
            return Outcome(host=host.id, title=host.title, failed=True, message=str(error))

    def rewrite(self, host: Host, file: ConfigFile, change: Callable[[Document], Document | None]) -> Rewrite:
        return file.rewrite(change, None if self._dry_run else self._registry.backups(host.id, file))

    def _detach(self, host: Host, attachment: Attachment) -> Outcome:
        attachment = self._previewed.get(attachment.file.path, attachment)
        if attachment.shared_with:
            return self._leave_to_the_others(host, attachment)
        for installed in () if self._dry_run else filter(None, (attachment.skill, attachment.plugin)):
            installed.remove()
        rewrite, kept = self._take_out(host, self._hosts.as_found(attachment))
        if not self._dry_run:
            self._registry.retire(attachment)
        note = f". Its table also held your {name_some(kept)}; check that in the file" if kept else ""
        return outcome_of(host, attachment.file, rewrite, f"detached{note}", _WAS_GONE)

    def _leave_to_the_others(self, host: Host, shared: Attachment) -> Outcome:
        """Make a shared entry what it would have been without this host."""
        first, *rest = (each for each in shared.hosts if each != host.id)
        left = shared.model_copy(update={"host": first, "shared_with": tuple(rest)})
        if self._dry_run:
            self._previewed[left.file.path] = left
        message = f"detached, but it still reads the entry of {HOSTS[first].title}, whose file it shares"
        with shared.file.explaining():
            is_there = find_ours(shared.file.read(), shared) is not None
        if is_there:
            outcome = self._put_in(HOSTS[first], self._renewed(left), shared)
            return outcome.model_copy(update={"host": host.id, "title": host.title, "message": message})
        if not self._dry_run:
            self._registry.put(left)
        return Outcome(host=host.id, title=host.title, file=shared.file.path, message="detached")

    def _renewed(self, attachment: Attachment) -> Attachment:
        """Give the record with the entry that it calls for today, as it is while in the file."""
        host, *others = (HOSTS[each] for each in attachment.hosts)
        written = our_entry(host, self._hosts.home, attachment.toolsets, others)
        return attachment.model_copy(update={"written": written, "withdrawn": None, "way_back": None})

    def _attach(
        self, host: Host, name: str | None, toolsets: Sequence[str] | None, added: Mapping[str, extras.Extra]
    ) -> Outcome:
        file, known = self._hosts.locate(host)
        recorded = self._registry.of_file(file)  # Another host's, if they share the file.
        known = known or (recorded and self._hosts.as_found(recorded))
        chosen = recorded or known  # A restored entry may have options that the user has changed since.
        first, *others = dict.fromkeys((*(known.hosts if known else ()), host.id))
        toolsets = chosen.toolsets if chosen and toolsets is None else toolsets
        wanted = Attachment(
            host=first,
            shared_with=tuple(others),
            file=file,
            name=check_name(name if name is not None else chosen.name if chosen else DEFAULT_NAME),
            toolsets=list(toolsets) if toolsets else None,
            written=our_entry(HOSTS[first], self._hosts.home, toolsets, [HOSTS[each] for each in others]),
            attached_at=(known and known.attached_at) or now(),
        )
        had = {kind: getattr(known, kind, None) for kind in ("skill", "plugin")}
        planned = {kind: extra.plan(had[kind]) for kind, extra in added.items()}
        outcome = self._put_in(host, wanted.model_copy(update=had | planned), known)
        if not (missing := {kind: added[kind] for kind in planned if not planned[kind].is_untouched}):
            return outcome
        for extra in () if self._dry_run else missing.values():
            extra.install()
        named = " and ".join(f"the {kind} {extra.path}" for kind, extra in missing.items())
        return outcome.model_copy(update={"changed": True, "message": f"attached, with {named}"})

    def _restore(self, withdrawn: Attachment) -> Outcome:
        return self._put_in(HOSTS[withdrawn.host], self._renewed(withdrawn), self._hosts.as_found(withdrawn))

    def _withdraw(self, attachment: Attachment) -> Outcome:
        def remember(entry: Entry) -> None:
            nonlocal attachment
            attachment = attachment.model_copy(update={"withdrawn": entry.fields})
            self._registry.put(attachment)

        host = HOSTS[attachment.host]
        rewrite, _ = self._take_out(host, attachment, remember)
        if rewrite.backup:
            way_back = WayBack(
                backup=rewrite.backup, digest=digest(rewrite.after.text if rewrite.after else "")
            )
            self._registry.put(attachment.model_copy(update={"way_back": way_back}))
        return outcome_of(host, attachment.file, rewrite, "withdrawn until the service is on", _WAS_GONE)

    def _put_in(self, host: Host, wanted: Attachment, known: Attachment | None) -> Outcome:
        target = wanted.file.path.resolve()
        missing_paths = tuple(path for path in (target, *target.parents) if not path.exists())
        result = known

        def change(document: Document) -> Document:
            nonlocal result
            if (
                known
                and (way := known.way_back)
                and way.digest == digest(document.text)
                and way.backup.exists()
            ):
                document = wanted.file.parse(way.backup.read_bytes().decode())  # Each comment where it was.
            refuse_a_fatal_bom(host, wanted.file, document)
            ours = find_ours(document, known) if known else None
            self._refuse_foreign(document, host, wanted, ours)
            document, footprint = placement.place(document, wanted, known, ours)
            if ours is None:
                footprint = footprint.model_copy(update={"created_paths": missing_paths})
            result = wanted.model_copy(update={"footprint": footprint})
            if ours is None and not self._dry_run:
                # Before the file: a crash in between must not leave an entry that we would disown.
                self._registry.put(result.model_copy(update={"withdrawn": known and known.withdrawn}))
            return document

        try:
            rewrite = self.rewrite(host, wanted.file, change)
        except DeputizeError:
            if known is None and result and not self._dry_run:
                self._registry.forget(result)
            raise
        if result and result != self._registry.of_file(wanted.file) and not self._dry_run:
            self._registry.put(result)
        return outcome_of(host, wanted.file, rewrite, "attached", "is already attached")

    def _refuse_foreign(self, document: Document, host: Host, wanted: Attachment, ours: Entry | None) -> None:
        if ours and ours.path == wanted.key:
            return
        places = [
            f"{wanted.file.path}, line {document.line_of(key)}"
            for key in self._hosts.foreign_keys(document, host, wanted.key)
            # The very entry we would write is ours to adopt, as after our own records were lost.
            if key != wanted.key or document.get(key) != wanted.written
        ]
        if place := places[0] if places else self._hosts.namesake_in_other_files(host, wanted.name):
            raise DeputizeError(
                f"{place}: there is an entry named {wanted.name} that Deputize did not add.",
                "The file is untouched; remove that entry, or attach with another --name.",
            )

    def _take_out(
        self, host: Host, attachment: Attachment, on_found: Callable[[Entry], None] = lambda _: None
    ) -> tuple[Rewrite, list[str]]:
        """Also give the names of the user's keys that had fallen into our table, and stay in the file."""
        footprint, appended = attachment.footprint, list[KeyPath]()
        # Not if it has been moved and linked to since: then it is the user's.
        we_made_it = attachment.file.path.resolve() in footprint.created_paths

        def change(document: Document) -> Document | None:
            if find_ours(document, attachment) is None:
                return document
            appended[:] = placement.appended_keys(document, attachment.key)
            on_found(Entry(attachment.key, reduce(Document.remove, appended, document).get(attachment.key)))
            edited = placement.take_out(document, attachment.key, footprint, appended)
            if edited.text.strip():
                return edited
            # Some hosts refuse an empty file.
            had_no_file = bool(footprint.created_paths)
            return None if we_made_it else document.remove(attachment.key) if had_no_file else edited

        rewrite = self.rewrite(host, attachment.file, change)
        if rewrite.after is None and not self._dry_run:
            for folder in footprint.created_paths[1:]:
                with suppress(OSError):  # Not empty: the host has moved in since.
                    folder.rmdir()
        return rewrite, [".".join(path[len(attachment.key) :]) for path in appended]


def outcome_of(host: Host, file: ConfigFile, rewrite: Rewrite, if_changed: str, if_not: str) -> Outcome:
    changed = rewrite.changes_anything
    private_names = {name for entry in entries_in(rewrite.before, host, file) for name in entry.private_names}
    return Outcome(
        host=host.id,
        title=host.title,
        file=file.path,
        changed=changed,
        message=if_changed if changed else if_not,
        diff=describe_change(file.path, rewrite, private_names) if changed else "",
        backup=rewrite.backup,
    )

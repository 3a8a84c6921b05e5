"""Finding broken launch configs in the hosts' files, mending them, and taking that back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from deputize.errors import DeputizeError
from deputize.hosts.attach import Attacher, outcome_of
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.entry import Entry, entries_in
from deputize.hosts.formats.document import ABSENT, Document, KeyPath
from deputize.hosts.formats.text import BOM, digest
from deputize.hosts.lint import Diagnosis, Fault, diagnose, split_line
from deputize.hosts.records import Finding, HostState, Outcome
from deputize.hosts.status import BOM_FAULT, Hosts, has_a_fatal_bom
from deputize.hosts.table import HOSTS, Host
from deputize.records import Record
from deputize.system.environment import overlay
from deputize.system.redaction import mask_likely_secrets
from deputize.system.stored import Stored, load, save


class Fix(NamedTuple):
    """One change to one file, as shown to the user for consent."""

    host: Host
    file: ConfigFile
    preview: Outcome
    expected: dict[KeyPath, Any]
    """The values it replaces. If one has changed since the preview, the consent does not cover it."""
    edits: dict[KeyPath, Any] | None
    """None for our own entry, which attaching mends. A value that is `ABSENT` is removed."""


class _Mended(Record):
    """Values can be secrets, so only the backup holds them."""

    host: str
    file: ConfigFile
    backup: Path | None
    text_digest: str
    value_digests: list[tuple[KeyPath, str]]


class _LastRepair(Stored):
    steps: tuple[_Mended, ...] = ()


def lint(hosts: Hosts, *chosen: Host) -> list[Finding]:
    """Find what keeps these hosts from starting their servers. A file that two of them read counts once."""
    found: dict[str, Finding] = {}
    for finding in (finding for host in chosen for finding in _lint(hosts, host)):
        found.setdefault(finding.describe(), finding)
    return list(found.values())


def _lint(hosts: Hosts, host: Host) -> list[Finding]:
    findings, ours = [], hosts.status(host)
    found = partial(Finding, host=host.id)
    if ours.state.is_repairable:
        findings.append(
            found(file=ours.file, server=ours.name, fault=ours.state, message=ours.detail, fixable=True)
        )
    for file in host.files(hosts.places):
        try:
            with file.explaining():
                document = file.read()
                if has_a_fatal_bom(host, document):
                    message = f"{file.path} {BOM_FAULT}"
                    findings.append(found(file=file.path, fault=Fault.BOM, message=message, fixable=True))
                for entry, diagnoses in _diagnose_others(hosts, host, file, document):
                    where = partial(
                        found, file=file.path, line=document.line_of(entry.path), server=entry.path[-1]
                    )
                    findings += [
                        where(
                            fault=each.fault,
                            message=mask_likely_secrets(each.message),
                            fixable=bool(_edits_for(host, entry, each)),
                        )
                        for each in diagnoses
                    ]
        except DeputizeError as error:
            findings.append(found(file=file.path, fault=HostState.UNREADABLE, message=str(error)))
    return findings


def plan(hosts: Hosts, *chosen: Host) -> list[Fix]:
    """Work out the fixes, and write nothing. A file that cannot be read has none; `lint` reports it."""
    found: dict[tuple[Path, bool], Fix] = {}
    for fix in (fix for host in chosen for fix in _plan(hosts, host)):
        found.setdefault((fix.file.path, fix.edits is None), fix)
    return list(found.values())


def _plan(hosts: Hosts, host: Host) -> list[Fix]:
    preview, fixes = Attacher(hosts, dry_run=True), []
    for file in host.files(hosts.places):
        try:
            document, edits = file.read(), {}
            for entry, diagnoses in _diagnose_others(hosts, host, file, document):
                for diagnosis in diagnoses:
                    edits.update(_edits_for(host, entry, diagnosis))
        except DeputizeError:
            continue
        if edits or has_a_fatal_bom(host, document):
            expected = {path: document.get(path) for path in edits}
            outcome = preview.guarded(host, partial(_edit, preview, host, file, expected, edits))
            fixes.append(Fix(host, file, outcome, expected, edits))
    if (ours := hosts.status(host)).state.is_repairable:
        file = hosts.locate(host)[0]
        key = (file.container, ours.name)
        keys = [key] if ours.state is HostState.DROPPED else [(*key, "command"), (*key, "args")]
        fixes.append(Fix(host, file, preview.attach(host), dict.fromkeys(keys), None))
    return fixes


def apply(hosts: Hosts, fixes: Sequence[Fix]) -> list[Outcome]:
    attacher, outcomes, steps = Attacher(hosts), [], []
    for host, file, _, expected, edits in fixes:
        if edits is None:
            outcome = attacher.attach(host)
        else:
            outcome = attacher.guarded(host, partial(_edit, attacher, host, file, expected, edits))
        outcomes.append(outcome)
        if outcome.changed:
            after = file.read()
            values = [(path, _digest(after.get(path))) for path in expected]
            steps.append(
                _Mended(
                    host=host.id,
                    file=file,
                    backup=outcome.backup,
                    text_digest=_digest(after.text),
                    value_digests=values,
                )
            )
            save(_log(hosts), _LastRepair(steps=tuple(steps)))
    return outcomes


def undo(hosts: Hosts) -> list[Outcome]:
    """Takes back the last repair. Edits made since, to anything else, stay."""
    attacher, outcomes, left = Attacher(hosts), [], []
    for step in reversed(_steps_to_undo(hosts)):
        outcomes.append(attacher.guarded(HOSTS[step.host], partial(_take_back, attacher, step)))
        if outcomes[-1].failed:
            left.append(step)
    if not outcomes:
        raise DeputizeError(
            "There is no repair to undo.", "One can be undone for as long as its backup is kept."
        )
    save(_log(hosts), _LastRepair(steps=tuple(reversed(left))))
    return outcomes


def can_undo(hosts: Hosts) -> bool:
    return bool(_steps_to_undo(hosts))


def _steps_to_undo(hosts: Hosts) -> list[_Mended]:
    return [step for step in load(_log(hosts), _LastRepair).steps if not step.backup or step.backup.exists()]


def _log(hosts: Hosts) -> Path:
    return hosts.home.hosts_dir / "last-repair.json"


def _edits_for(host: Host, entry: Entry, diagnosis: Diagnosis) -> dict[KeyPath, Any]:
    if diagnosis.fault is Fault.URL:
        return entry.edits_for_its_url(host)
    if diagnosis.fixed and host.splits_its_command:  # Only a list is safe from being split again.
        arguments = {(*entry.path, "args"): ABSENT} if "args" in entry.fields else {}
        return {(*entry.path, "command"): diagnosis.fixed, **arguments}
    return entry.edits_for(diagnosis.fixed) if diagnosis.fixed else {}


def _diagnose_others(
    hosts: Hosts, host: Host, file: ConfigFile, document: Document
) -> Iterator[tuple[Entry, list[Diagnosis]]]:
    ours = [each.key for each in hosts.registry.all() if each.file.path == file.path]
    for entry in entries_in(document, host, file):
        if entry.is_enabled and not (entry.path in ours and entry.runs_our_bridge):
            places = replace(hosts.places, environment=overlay(hosts.places.environment, entry.environment))
            command, arguments = entry.command, entry.fields.get("args")
            if command and host.splits_its_command:
                if isinstance(entry.fields.get("command"), str):
                    command = [*(split_line(command[0], places) or command[:1]), *command[1:]]
                elif isinstance(arguments, list):  # This host adds them even to a list.
                    command = [*command, *map(str, arguments)]
            if diagnoses := diagnose(command, places, starts_shims=host.starts_shims):
                yield entry, diagnoses


def _edit(
    attacher: Attacher, host: Host, file: ConfigFile, expected: dict[KeyPath, Any], edits: dict[KeyPath, Any]
) -> Outcome:
    def change(document: Document) -> Document:
        for path, value in edits.items():
            if document.get(path) != expected[path]:
                raise DeputizeError(f"{file.path} has changed since the preview.", "Run the repair again.")
            document = document.remove(path) if value is ABSENT else document.put(path, value)
        return file.parse(document.text.removeprefix(BOM)) if has_a_fatal_bom(host, document) else document

    return outcome_of(host, file, attacher.rewrite(host, file, change), "repaired", "needed no repair")


def _take_back(attacher: Attacher, step: _Mended) -> Outcome:
    host, file = HOSTS[step.host], step.file
    original = file.parse(step.backup.read_bytes().decode() if step.backup else "")

    def change(document: Document) -> Document | None:
        if _digest(document.text) == step.text_digest:
            return original if step.backup else None
        for path, as_repaired in step.value_digests:
            if _digest(document.get(path)) != as_repaired:
                cause = f"{file.path}, line {document.line_of(path)}: this was edited after the repair."
                raise DeputizeError(cause, f"The file is untouched; its earlier text is in {step.backup}.")
            document = document.put_as_in(original, path)
        return document

    return outcome_of(
        host, file, attacher.rewrite(host, file, change), "repair undone", "had nothing to undo"
    )


def _digest(value: Any) -> str:
    return digest("" if value is ABSENT else value if isinstance(value, str) else repr(value))

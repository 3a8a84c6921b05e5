"""Putting our entry into a document and taking it out again. Pure: documents in, documents out."""

import re
from collections.abc import Collection
from typing import Any

from deputize.hosts.entry import BRIDGE, Entry
from deputize.hosts.formats.document import ABSENT, Document, KeyPath
from deputize.hosts.formats.text import differing_span
from deputize.hosts.registry import Attachment, Footprint

_SERVER_KEYS = re.compile(
    r"name|transport|type|command|args|cwd|env_vars|enabled|disabled|required|prompt|sampling_enabled"
    r"|(env|(startup|tool)_timeout\w*)(\..+)?|((en|dis)abled_)?tools|supports_\w+"
    r"|(default_tools_|tools\..+\.)?approval_mode"
)
"""What Codex, Grok and Vibe let a user set on a stdio server."""
_FREELY_NAMED = ("env", "tool_timeouts")


def place(
    document: Document, wanted: Attachment, known: Attachment | None, ours: Entry | None
) -> tuple[Document, Footprint]:
    """Make the document hold the wanted entry. `known` is our earlier record, and `ours` its entry."""
    known = known or wanted
    footprint, carried = known.footprint, ours.fields if ours else known.withdrawn
    is_untouched = carried in (None, known.written)
    # Adding it afresh keeps the footprint exact, and loses nothing while it is just as we wrote it.
    can_redo = is_untouched and known.written != wanted.written and footprint.inserted in document.text
    if ours and (can_redo or known.key != wanted.key):
        document = take_out(document, known.key, footprint)
    if not document.has(wanted.key):
        document, added = add(
            document, wanted.key, carried if carried and not is_untouched else wanted.written
        )
        footprint = added.model_copy(update={"created_paths": footprint.created_paths})
    entry = Entry(wanted.key, document.get(wanted.key))
    return _update(document, entry, known.written, wanted.written), footprint


def add(document: Document, key: KeyPath, entry: dict[str, Any]) -> tuple[Document, Footprint]:
    edited = document.put(key, entry)
    start, _, end = differing_span(document.text, edited.text)
    created = sum(not document.has(key[:depth]) for depth in range(len(key)))
    return edited, Footprint(inserted=edited.text[start:end], created_objects=created)


def appended_keys(document: Document, key: KeyPath) -> list[KeyPath]:
    """Find the keys that were meant for the file, and fell into our table because it is the last one."""
    return [
        (*table, *name)
        for table, name in document.keys_under_headers(key)
        if not _SERVER_KEYS.fullmatch(".".join(name))
        and (table == key or table[len(key)] not in _FREELY_NAMED)
    ]


def take_out(
    document: Document, key: KeyPath, footprint: Footprint, kept: Collection[KeyPath] = ()
) -> Document:
    edited = document.remove_but_keep(key, kept)
    for depth in range(1, footprint.created_objects + 1):
        edited = edited.remove_if_bare(key[:-depth])
    # Only what we inserted can tell `{}` from `{ }`, or whether the file ended in a line end.
    before, found, after = document.text.rpartition(footprint.inserted or "\0")
    return edited.with_layout_of(before + after) if found else edited


def _update(document: Document, entry: Entry, written: dict[str, Any], wanted: dict[str, Any]) -> Document:
    """Bring an entry that the user has edited up to date, keeping their flags, keys and values."""
    old, new, current = (Entry(entry.path, fields).command for fields in (written, wanted, entry.fields))
    edits = entry.edits_for(_merge_commands(old, new, current))
    for key, value in wanted.items():
        path = (*entry.path, key)
        if key not in ("command", "args") and document.get(path) == written.get(key, ABSENT):
            edits[path] = value
    for path, value in edits.items():
        document = document.put(path, value)
    for key in written.keys() - wanted.keys():  # As when a host no longer shares the entry.
        if document.get(path := (*entry.path, key)) == written[key]:
            document = document.remove(path)
    return document


def _merge_commands(old: list[str], new: list[str], current: list[str]) -> list[str]:
    """What we changed from `old` to `new`, applied to the user's `current`."""
    (old_launcher, old_flags), (new_launcher, new_flags), (launcher, flags) = map(_split, (old, new, current))
    if old_launcher[0] not in launcher:
        launcher = new_launcher
    elif new_launcher != old_launcher:
        launcher = launcher[: launcher.index(old_launcher[0])] + new_launcher  # After the user's wrapper.
    # Ours are all `--name value`.
    was, now = (dict(zip(each[::2], each[1::2], strict=True)) for each in (old_flags, new_flags))
    for name in was | now:
        if was.get(name) != now.get(name):
            at = next((at for at, word in enumerate(flags) if word.partition("=")[0] == name), len(flags))
            flags[at : at + (2 if name in flags else 1)] = [name, now[name]] if name in now else []
    return [*launcher, BRIDGE, *flags]


def _split(command: list[str]) -> tuple[list[str], list[str]]:
    at = command.index(BRIDGE)
    return command[:at], command[at + 1 :]

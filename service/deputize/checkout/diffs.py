"""Edits as a bounded unified diff, in git's form."""

import json
import re
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from deputize.checkout.lines import Hunk, hunks, split
from deputize.checkout.merge import renames_within
from deputize.checkout.names import chooser, relative
from deputize.checkout.store import ObjectStore
from deputize.checkout.trees import Edit, Version
from deputize.limits import MIB
from deputize.policy.secrets import names_a_secret_file

MAX_DIFF_CHARACTERS = MIB
MAX_SHOWN_BYTES = 2 * MIB
_MAX_SECONDS = 20.0
_CONTEXT = 3
_HEADING = re.compile(r'^(diff --git (?:"a/.*"|a/.*) (?:"b/(.*)"|b/(.*))\n)', re.MULTILINE)
_CUT = "[The diff is cut here. Ask for fewer paths to see the rest.]\n"


def render(
    store: ObjectStore,
    layers: Sequence[Mapping[str, Edit]],
    cwd: str,
    paths: Sequence[str] = (),
    private: Collection[str] = (),
) -> str:
    """Show the edits to these files or folders, which are named as a result names them, or else to all."""
    parts: list[str] = []
    room, deadline = MAX_DIFF_CHARACTERS - len(_CUT), time.monotonic() + _MAX_SECONDS
    is_chosen = chooser(paths)
    for edits in layers:
        sources = {target: source for source, target in renames_within(store, edits).items()}
        for path in sorted(edits.keys() - sources.values()):
            source = sources.get(path, path)
            names = relative(source, cwd), relative(path, cwd)
            if not any(map(is_chosen, names)):
                continue
            edit = Edit(edits[source].old, edits[path].new)
            is_private = (
                path in private
                or names_a_secret_file(source)
                or names_a_secret_file(path)
                or bool(edit.old and edit.old.is_ignored)
            )
            for line in _file_diff(store, edit, *names, is_private):
                room -= len(line)
                if room < 0 or time.monotonic() > deadline:
                    return "".join([*parts, _CUT])
                parts.append(line)
    return "".join(parts)


def by_file(diff: str) -> list[tuple[str, str]]:
    """Split a diff that `render` made into each path and its part."""
    _, *parts = _HEADING.split(diff)
    return [
        (json.loads(f'"{quoted}"') if quoted else plain, heading + body)
        for heading, quoted, plain, body in zip(*(parts[start::4] for start in range(4)), strict=True)
    ]


def _file_diff(store: ObjectStore, edit: Edit, old_name: str, name: str, is_private: bool) -> Iterator[str]:
    source, target = _quoted(f"a/{old_name}"), _quoted(f"b/{name}")
    yield f"diff --git {source} {target}\n"
    if edit.new and not edit.old:
        source = "/dev/null"
        yield f"new file mode {_git_mode(edit.new)}\n"
    elif edit.old and not edit.new:
        target = "/dev/null"
        yield f"deleted file mode {_git_mode(edit.old)}\n"
    elif edit.old and edit.new:
        if _git_mode(edit.old) != _git_mode(edit.new):
            yield f"old mode {_git_mode(edit.old)}\nnew mode {_git_mode(edit.new)}\n"
        if old_name != name:
            yield f"rename from {_quoted(old_name)}\nrename to {_quoted(name)}\n"
        if edit.old.blob == edit.new.blob:
            return
    old, new = (store.read(each.blob, MAX_SHOWN_BYTES) if each else b"" for each in edit)
    if is_private or old is None or new is None:
        yield "[Content not shown: secret, ignored, unreadable or too large.]\n"
    elif b"\0" in old or b"\0" in new:
        yield f"Binary files {source} and {target} differ\n"
    elif old != new:
        yield f"--- {source}\n+++ {target}\n"
        yield from _unified(split(old), split(new))


def _git_mode(version: Version) -> str:
    return "120000" if version.is_link else "100755" if version.is_program else "100644"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if re.search(r'[\x00-\x1f"]| b/', name) else name


def _unified(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if not groups or hunk.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    shift = 0
    for group in groups:
        position, end = max(group[0].start - _CONTEXT, 0), min(group[-1].end + _CONTEXT, len(old))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        yield f"@@ -{_span(position, end)} +{_span(position + shift, end + shift + growth)} @@\n"
        shift += growth
        for hunk in group:
            yield from _marked(" ", old[position : hunk.start])
            yield from _marked("-", old[hunk.start : hunk.end])
            yield from _marked("+", hunk.lines)
            position = hunk.end
        yield from _marked(" ", old[position:end])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        ending = "" if line.endswith(b"\n") else "\n\\ No newline at end of file\n"
        yield mark + line.decode(errors="replace") + ending

"""A bounded unified diff between two snapshots."""

import difflib
import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence

from deputize.limits import MIB
from deputize.repos.compare import ChangeKind, Difference, View, has_no_size
from deputize.repos.git import Git
from deputize.repos.manifest import Entry, Index
from deputize.repos.names import is_secret, relative
from deputize.repos.reading import MAX_KEPT_BYTES
from deputize.repos.store import Store

MAX_DIFF_CHARACTERS = MIB
_MAX_SECONDS = 20.0
_MAX_COMPARED_LINES = 5000
"""Matching lines takes quadratic time at worst. A longer changed stretch is shown as replaced whole."""
_FILES_AT_ONCE = 32
_CONTEXT = 3
_HEADING = re.compile(r'^(diff --git (?:"a/(.*)" "b/\2"|a/(.*) b/\3)\n)', re.MULTILINE)
_CUT = "[The diff is cut here. Ask for fewer paths to see the rest.]\n"


def render(changes: Sequence[Difference], before: View, after: View, store: Store, git: Git | None) -> str:
    def shown(entries: dict[str, Entry | None], view: View) -> dict[str, bytes]:
        fit = {path: entry for path, entry in entries.items() if entry and may_show(path, entry.size)}
        return contents_of(fit, view, store, git)

    def files() -> Iterator[tuple[Difference, bytes | None, bytes | None]]:
        for start in range(0, len(changes), _FILES_AT_ONCE):
            batch = changes[start : start + _FILES_AT_ONCE]
            olds = shown({each.path: each.old for each in batch}, before)
            news = shown({each.path: each.new for each in batch}, after)
            yield from ((each, olds.get(each.path), news.get(each.path)) for each in batch)

    return render_files(files(), after.manifest.cwd)


def render_files(files: Iterable[tuple[Difference, bytes | None, bytes | None]], cwd: str) -> str:
    """Each change comes with its old and its new content, or None for what is not shown."""
    parts: list[str] = []
    room, deadline = MAX_DIFF_CHARACTERS - len(_CUT), time.monotonic() + _MAX_SECONDS
    for change, old, new in files:
        for line in _file_diff(change, relative(change.path, cwd), old, new):
            room -= len(line)
            if room < 0 or time.monotonic() > deadline:
                return "".join([*parts, _CUT])
            parts.append(line)
    return "".join(parts)


def may_show(path: str, size: int) -> bool:
    return size <= MAX_KEPT_BYTES and not is_secret(path)


def contents_of(entries: dict[str, Entry], view: View, store: Store, git: Git | None) -> dict[str, bytes]:
    """The files as they were on disk, leaving out those that were not kept."""
    contents = {}
    borrowed: dict[Index, dict[str, Entry]] = {}
    for path, entry in entries.items():
        if not entry.blob:
            continue
        if entry.is_indexed:
            borrowed.setdefault(view.index_of(path), {})[path] = entry
        elif (content := store.read_blob(entry.blob) if entry.size else b"") is not None:
            contents[path] = content
    for index, wanted in borrowed.items():
        if git:
            with git.borrowing(index.objects, index.algorithm) as scratch:
                blobs = scratch.read_blobs([entry.blob for entry in wanted.values()])
            for path, entry in wanted.items():
                if entry.blob in blobs and (content := _as_on_disk(blobs[entry.blob], entry)) is not None:
                    contents[path] = content
    return contents


def _as_on_disk(blob: bytes, entry: Entry) -> bytes | None:
    """None if a filter made the file from the blob, since we run none."""
    if len(blob) == entry.size or has_no_size(entry):
        return blob
    converted = re.sub(rb"\r?\n", b"\r\n", blob)
    return converted if len(converted) == entry.size else None


def _file_diff(change: Difference, name: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    source, target = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield f"diff --git {source} {target}\n"
    if change.kind is ChangeKind.ADDED and change.new:
        old, source = b"", "/dev/null"
        yield f"new file mode {change.new.mode:o}\n"
    elif change.kind is ChangeKind.DELETED and change.old:
        new, target = b"", "/dev/null"
        yield f"deleted file mode {change.old.mode:o}\n"
    elif change.old and change.new and change.old.mode != change.new.mode and change.new.shows_mode:
        yield f"old mode {change.old.mode:o}\nnew mode {change.new.mode:o}\n"
    if old is None or new is None:
        yield "[Content not shown: secret, ignored, filtered, unreadable or too large.]\n"
    elif b"\0" in old or b"\0" in new:
        yield f"Binary files {source} and {target} differ\n"
    elif old != new:
        yield f"--- {source}\n+++ {target}\n"
        yield from _hunks(*(re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (old, new)))


def by_file(diff: str) -> list[tuple[str, str]]:
    """Each path of a diff that `render` made, with its part."""
    _, *parts = _HEADING.split(diff)
    return [
        (json.loads(f'"{quoted}"') if quoted else plain, heading + body)
        for heading, quoted, plain, body in zip(*(parts[start::4] for start in range(4)), strict=True)
    ]


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if re.search(r'[\x00-\x1f"]', name) else name


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    skipped, dropped = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[skipped : len(old) - dropped], new[skipped : len(new) - dropped]
    groups: Sequence[Sequence[tuple[str, int, int, int, int]]]
    if min(len(old), len(new)) <= _MAX_COMPARED_LINES:
        groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT))
    else:
        start, old_end, new_end = head - skipped, len(old) - tail + dropped, len(new) - tail + dropped
        ending = ("equal", old_end, len(old), new_end, len(new))
        groups = [[("equal", 0, start, 0, start), ("replace", start, old_end, start, new_end), ending]]
    for group in groups:
        first, last = group[0], group[-1]
        yield f"@@ -{_span(first[1], last[2], skipped)} +{_span(first[3], last[4], skipped)} @@\n"
        for action, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if action == "equal" else "-", old[old_start:old_end])
            if action != "equal":
                yield from _marked("+", new[new_start:new_end])


def _common_start(old: list[bytes], new: list[bytes]) -> int:
    unlike = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unlike, min(len(old), len(new)))


def _span(start: int, end: int, skipped: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        ending = "" if line.endswith(b"\n") else "\n\\ No newline at end of file\n"
        yield mark + line.decode(errors="replace") + ending

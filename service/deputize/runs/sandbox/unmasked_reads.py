"""Refuses a read or a search that no mask covers, if it would show a secret from a log or build output."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from deputize.checkout.names import output_root
from deputize.policy.rights import Judgement
from deputize.policy.searches import Query, Search
from deputize.policy.secret_files import NOT_THE_USERS, pieces_of, text_of
from deputize.policy.secrets import is_a_log
from deputize.runs.sandbox.masking import Masking, is_a_fixture
from deputize.runs.sandbox.places import AGENTS
from deputize.runs.spec import RunSpec
from deputize.system.redaction import Redactor

_MOST_FOLDERS = 50_000


class UnmaskedReads:
    def __init__(self, spec: RunSpec, masking: Masking) -> None:
        self._spec, self._masking = spec, masking
        self._has_a_filter = spec.agent.driver in AGENTS  # The shell of one that the user added may run none.
        self._clean: set[object] = set()
        """The versions of the files in which no secret was found."""

    def may_refuse(self, judgement: Judgement, *, is_a_command: bool) -> bool:
        is_masked = is_a_command and self._has_a_filter and self._masking.applies_to(judgement)
        return not is_masked and bool(judgement.reads or judgement.searches)

    def refusal(self, judgement: Judgement, *, is_a_command: bool) -> str | None:
        """Say why the files that it names or searches may not be read. It blocks."""
        masking = self._masking
        looks_further = masking.applies_to(judgement)
        named = (
            file
            for file in judgement.reads
            if not masking.is_source(file, or_built=judgement.runs_code)
            if not (is_a_command and looks_further and masking.is_its_own(file))
            if looks_further or file.is_relative_to(masking.workspace)  # Else it is a library's.
        )
        files: list[tuple[Path, Search | None]] = [(file, None) for file in named]
        for each in judgement.searches:
            files += ((file, each) for file in each.selection.among(self._made_files(each), each.folder))
        if files:
            masking.catch_up()
        for file, search in files if masking.secrets.mask.known else ():
            query = search.query if search else None
            if not self._shows_a_secret(file, query, masking.secrets.mask):
                continue
            if is_a_fixture(file) or self._spec.rights.unhides(file):
                continue
            source = "\n".join(map(text_of, masking.tracked_sources()))
            if source and not self._shows_a_secret(file, query, masking.secrets.mask.sparing(source)):
                continue
            if search:
                label = file.relative_to(search.folder).as_posix()
                return f"{label} holds a secret's value. Leave it out of the search."
            remedy = "The user can add it to `read` under [sandbox]."
            if self._has_a_filter and looks_further:
                remedy = "Print it with a shell command, which masks that."
            return f"{file.name} holds a secret's value. {remedy}"
        return None

    def _made_files(self, search: Search) -> Iterator[Path]:
        """Yield the logs and the build output that a search may come to."""
        folder, workspace = search.folder, self._masking.workspace
        inner = folder.relative_to(workspace).as_posix() if folder.is_relative_to(workspace) else ""
        built = [folder] if output_root(f"{inner}/") else []
        for place, folders, names in () if built else _walk(folder):
            built += (Path(place, name) for name in folders if output_root(f"{name}/"))
            folders[:] = (name for name in folders if not output_root(f"{name}/"))
            yield from (Path(place, name) for name in names if is_a_log(f"{place}/{name}"))
        for each in search.selection.entered(built, folder):
            yield from (Path(place, name) for place, _, names in _walk(each) for name in names)

    def _shows_a_secret(self, file: Path, query: Query | None, mask: Redactor) -> bool:
        """With a query, only the lines that it may print count."""
        is_clean, is_log = True, is_a_log(str(file))
        with suppress(OSError):
            now = file.stat()
            if (version := (file, now.st_mtime_ns, now.st_size, not query, hash(mask.known))) in self._clean:
                return False
            for text in pieces_of(file, unless_binary=bool(query and not is_log)):
                if masked := mask.changes(text):
                    is_clean = False
                    if not query or _is_near_a_match(text.split("\n"), masked.split("\n"), query):
                        return True
            if is_clean:
                self._clean.add(version)
        return False


def _walk(top: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    for place, folders, names in islice(os.walk(top), _MOST_FOLDERS):
        folders[:] = (name for name in folders if name not in NOT_THE_USERS)
        yield place, folders, names


def _is_near_a_match(lines: list[str], masked: list[str], query: Query) -> bool:
    return any(
        line != shown and query.among(lines[max(0, at - query.context) : at + query.context + 1])
        for at, (line, shown) in enumerate(zip(lines, masked, strict=False))
    )

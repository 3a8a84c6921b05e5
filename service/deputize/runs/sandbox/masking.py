"""Which of a run's actions could show a secret that no sandbox hides, and the values that they could show."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.agents.output_filter import LiveSecrets
from deputize.checkout.names import output_root
from deputize.policy import repository
from deputize.policy.rights import Judgement
from deputize.policy.searches import Query
from deputize.policy.secret_files import (
    NOT_THE_USERS,
    Listings,
    pieces_of,
    project_of,
    secret_files_around,
    secret_files_near,
    secret_files_under,
    text_of,
    values_of,
)
from deputize.policy.secrets import is_a_log, names_a_secret_file
from deputize.runs.sandbox.places import login_files
from deputize.runs.sandbox.workspace import git_folders
from deputize.runs.spec import RunSpec
from deputize.system.home import expand
from deputize.system.redaction import Redactor

_MOST_AROUND = 1000
_LARGEST_AROUND = 2**17
"""Each is read for every command that is masked."""
_CONTEXT_LINES = 10
"""A search may print this many around a line that it finds."""


class Masking:
    def __init__(self, spec: RunSpec, temporary: Path) -> None:
        self._spec, self._temporary = spec, temporary
        self._logs: set[Path] = set()
        """The files into which masked commands have sent their output."""
        self._log_listings: Listings = {}
        self._clean: set[object] = set()
        """The versions of the files in which no secret was found."""

    @cached_property
    def secrets(self) -> LiveSecrets:
        return LiveSecrets(str(project_of(Path(self._spec.task.cwd))), {}, [], [])

    def applies_to(self, judgement: Judgement) -> bool:
        """Not to a look at the project's source: a worker would write the mask back into it."""
        return judgement.may_print_anything or not self._logs.isdisjoint(judgement.reads)

    def note(self, judgement: Judgement) -> None:
        # The user's own log may hold more than the worker adds to it.
        self._logs.update(file for file in judgement.writes if not (is_a_log(file.name) and file.exists()))

    def sources_in(self, judgement: Judgement) -> list[Path]:
        """List the files that it names which hold a secret's value, yet may be read unmasked."""
        return [
            file
            for file in judgement.reads
            if self._is_source(file) and file not in judgement.writes
            if not names_a_secret_file(file.as_posix()) and self.secrets.mask.found_in(text_of(file))
        ]

    def in_the_project(self) -> list[Path]:
        """List its secret files. It blocks, as do those below."""
        return secret_files_near(Path(self._spec.task.cwd), self.secrets.listings)

    def catch_up(self) -> tuple[list[Path], list[Path]]:
        """Bring `secrets` up to date. Give the secret files of the project, and those elsewhere."""
        spec, secrets = self._spec, self.secrets
        near, git = self.in_the_project(), git_folders(Path(secrets.project))
        far = [
            *login_files({**spec.service_env, **spec.agent.env}),
            *self._around,
            *([git[1] / "config"] if git else ()),
        ]
        secrets.files = [*map(str, far)]
        secrets.spared = [str(file) for file in (*near, *far) if spec.rights.unhides(file)]
        return near, far

    def refusal(
        self, judgement: Judgement, is_in_sight: Callable[[Path], bool], *, is_a_command: bool
    ) -> str | None:
        """Say why the files that it names or searches may not be read.

        No filter sees what an agent's own tool shows, and one in a sandbox does not know the hidden values.
        """
        is_filtered = is_a_command and self.applies_to(judgement)
        named = (
            file
            for file in judgement.reads
            if not self._is_source(file, or_built=judgement.runs_code)
            if not (is_filtered and self._is_its_own(file))
            if self.applies_to(judgement) or file.is_relative_to(self._workspace)  # Else it is a library's.
        )
        searched = (
            (file, search)
            for search in judgement.searches
            for file in secret_files_under(search.folder, known=self._log_listings, instead=is_a_log)
        )
        files = [*((file, None) for file in named), *searched]
        if not (files := [each for each in files if not self._spec.rights.unhides(each[0])]):
            return None
        near, far = self.catch_up()
        mask = self.secrets.refresh()
        for file, search in files:
            for text in self._with_a_secret(file, mask, search.query if search else None):
                is_committed = ".log" not in file.name and repository.is_tracked(file)
                if is_committed or (search and not search.selection.takes(file, search.folder)):
                    break
                shown = Redactor({}).learn(values_of(filter(is_in_sight, near + far)))(text)
                can_be_masked = self._is_its_own(file) or mask(shown) == shown
                if can_be_masked and is_filtered:
                    continue
                remedy = "The user can add it to `read` under [sandbox]."
                if search:
                    remedy = "Leave it out of the search."
                elif can_be_masked and self.applies_to(judgement):
                    remedy = "Print it with a shell command, which masks that."
                return f"{file.name} holds a secret's value. {remedy}"
        return None

    def _with_a_secret(self, file: Path, mask: Redactor, query: Query | None) -> Iterator[str]:
        """Yield each part of the file that holds one, or with a query each such line that it may print."""
        with suppress(OSError):
            now, is_clean = file.stat(), True
            if (version := (file, now.st_mtime_ns, now.st_size, self.secrets.files_learnt)) in self._clean:
                return
            for text in pieces_of(file) if is_a_log(file.name) else [text_of(file)]:
                if (masked := mask(text)) != text:
                    is_clean = False
                    yield from _near_a_match(text.split("\n"), masked.split("\n"), query) if query else [text]
            if is_clean:
                self._clean.add(version)

    @cached_property
    def _workspace(self) -> Path:
        return project_of(self._spec.rights.cwd)

    def _is_source(self, file: Path, *, or_built: bool = False) -> bool:
        """Tell whether it is in the project, and is neither a log, build output nor git's own."""
        if is_a_log(file.name) or file in self._logs or not file.is_relative_to(self._workspace):
            return False
        inner = file.relative_to(self._workspace)
        is_installed = not NOT_THE_USERS.isdisjoint(inner.parts)
        return ".git" not in inner.parts and (or_built or is_installed or not output_root(inner.as_posix()))

    def _is_its_own(self, file: Path) -> bool:
        """Tell whether it holds the output of the worker's commands, which never saw a hidden value."""
        return file.is_relative_to(self._temporary) or file in self._logs

    @cached_property
    def _around(self) -> list[Path]:
        others = [expand(each.path) for each in self._spec.settings.workspaces.values()]
        small = []
        for file in secret_files_around(Path(self.secrets.project), others)[:_MOST_AROUND]:
            with suppress(OSError):
                small += [file] * (os.path.getsize(file) <= _LARGEST_AROUND)  # noqa: PTH202
        return small


def _near_a_match(lines: list[str], masked: list[str], query: Query) -> Iterator[str]:
    for at, (line, shown) in enumerate(zip(lines, masked, strict=False)):
        if line != shown and query.among(lines[max(0, at - _CONTEXT_LINES) : at + _CONTEXT_LINES + 1]):
            yield line

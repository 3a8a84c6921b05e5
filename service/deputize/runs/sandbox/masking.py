"""Which of a run's actions could show a secret that no sandbox hides, and the values that they could show."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.agents.output_filter import LiveSecrets
from deputize.policy.rights import Judgement
from deputize.policy.secret_files import (
    project_of,
    secret_files_around,
    secret_files_near,
    text_of,
    values_of,
)
from deputize.policy.secrets import LOGS
from deputize.runs.sandbox.places import login_files
from deputize.runs.sandbox.workspace import git_folders
from deputize.runs.spec import RunSpec
from deputize.system.home import expand
from deputize.system.redaction import Redactor

_MOST_AROUND = 1000
_LARGEST_AROUND = 2**17
"""Each is read for every command that is masked."""


class Masking:
    def __init__(self, spec: RunSpec, temporary: Path) -> None:
        self._spec, self._temporary = spec, temporary
        self._logs: set[Path] = set()
        """The files into which masked commands have sent their output."""

    @cached_property
    def secrets(self) -> LiveSecrets:
        return LiveSecrets(str(project_of(Path(self._spec.task.cwd))), {}, [], [])

    def applies_to(self, judgement: Judgement) -> bool:
        """Not to a look at the project's source: a worker would write the mask back into it."""
        return judgement.may_print_anything or not self._logs.isdisjoint(judgement.reads)

    def note(self, judgement: Judgement) -> None:
        self._logs.update(judgement.writes)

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
        self, judgement: Judgement, is_in_sight: Callable[[Path], bool], *, is_filtered: bool
    ) -> str | None:
        """Say why the files that it names may not be read.

        No filter sees what an agent's own tool shows, and one in a sandbox does not know the hidden values.
        """
        files = [file for file in judgement.reads if not self._spec.rights.unhides(file)]
        if not (files := [*filter(self._is_from_elsewhere, files)] if is_filtered else files):
            return None
        near, far = self.catch_up()
        mask, filtered = (
            self.secrets.refresh(),
            Redactor({}).learn(values_of(filter(is_in_sight, near + far))),
        )
        for file in files:
            if mask(text := text_of(file)) == text:
                continue
            if self._is_from_elsewhere(file) and mask(shown := filtered(text)) != shown:
                return f"{file.name} holds a secret's value. The user can add it to `read` under [sandbox]."
            if not is_filtered:
                return f"{file.name} holds a secret's value. Print it with a shell command, which masks that."
        return None

    def _is_from_elsewhere(self, file: Path) -> bool:
        """Tell whether it is neither the project's source nor the worker's own output."""
        is_source = file.suffix not in LOGS and file.is_relative_to(project_of(self._spec.rights.cwd))
        return not (
            is_source or file.is_relative_to(self._temporary) or file in self._logs
        ) and os.path.isfile(file)  # noqa: PTH113

    @cached_property
    def _around(self) -> list[Path]:
        others = [expand(each.path) for each in self._spec.settings.workspaces.values()]
        small = []
        for file in secret_files_around(Path(self.secrets.project), others)[:_MOST_AROUND]:
            with suppress(OSError):
                small += [file] * (os.path.getsize(file) <= _LARGEST_AROUND)  # noqa: PTH202
        return small

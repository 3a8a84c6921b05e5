"""Which of a run's actions could show a secret that no sandbox hides, and the values that they could show."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.agents.output_filter import LiveSecrets
from deputize.policy.rights import Judgement
from deputize.policy.secret_files import project_of, secret_files_around, secret_files_near, text_of
from deputize.runs.sandbox.places import login_files
from deputize.runs.sandbox.workspace import git_folders
from deputize.runs.spec import RunSpec
from deputize.system.home import expand

_MOST_AROUND = 1000
_LARGEST_AROUND = 2**17
"""Each is read for every command that is masked."""


class Masking:
    def __init__(self, spec: RunSpec) -> None:
        self._spec = spec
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

    def refusal(self, judgement: Judgement) -> str | None:
        """Say why an agent's own tool may not read these files. No filter sees what that shows."""
        self.catch_up()
        mask = self.secrets.refresh()
        for file in judgement.reads:
            if not self._spec.rights.unhides(file) and mask(text := text_of(file)) != text:
                return f"{file.name} holds a secret's value. Print it with a shell command, which masks that."
        return None

    @cached_property
    def _around(self) -> list[Path]:
        others = [expand(each.path) for each in self._spec.settings.workspaces.values()]
        small = []
        for file in secret_files_around(Path(self.secrets.project), others)[:_MOST_AROUND]:
            with suppress(OSError):
                small += [file] * (os.path.getsize(file) <= _LARGEST_AROUND)  # noqa: PTH202
        return small

"""Which of a run's actions could show a secret, and the values to mask in what they print."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.agents.output_filter import LiveSecrets
from deputize.checkout.names import output_root
from deputize.policy.rights import Judgement
from deputize.policy.secret_files import (
    NOT_THE_USERS,
    project_of,
    secret_files_around,
    secret_files_near,
    text_of,
)
from deputize.policy.secrets import is_a_log, names_a_secret_file
from deputize.runs.sandbox.places import login_files
from deputize.runs.sandbox.workspace import git_folders
from deputize.runs.spec import RunSpec
from deputize.system.home import expand
from deputize.system.redaction import MASK, Redactor, Secret

_MOST_AROUND = 1000
_LARGEST_AROUND = 2**17
"""Each is read for every command that is masked."""


class Masking:
    def __init__(self, spec: RunSpec, temporary: Path) -> None:
        self._spec, self._temporary = spec, temporary
        self.on_secrets: Callable[[set[Secret]], object] = lambda _: None
        """Hears the values of the project's secret files."""
        self._logs: set[Path] = set()
        """The files into which masked commands have sent their output."""
        self._actions: dict[str, str] = {}
        """Those that could print a secret, each with the source whose values it may show."""
        self._source = ""
        """That of the actions under way."""
        self._theirs = Redactor({})
        """For the secrets that are not of the worker's own making."""
        self._has_shown_a_mask = False

    @cached_property
    def secrets(self) -> LiveSecrets:
        return LiveSecrets(str(project_of(Path(self._spec.task.cwd))), {}, [], [])

    @cached_property
    def workspace(self) -> Path:
        return project_of(self._spec.rights.cwd)

    @property
    def has_masked(self) -> bool:
        return bool(self._actions)

    def covers(self, action: str) -> bool:
        return action in self._actions

    def applies_to(self, judgement: Judgement) -> bool:
        """Not to a look at the project's source: a worker would write the mask back into it."""
        return judgement.may_print_anything or not self._logs.isdisjoint(judgement.reads)

    def learn(self, secrets: Iterable[Secret]) -> None:
        self._theirs.learn(secrets)

    def in_the_project(self) -> list[Path]:
        """List its secret files. It blocks, as do the methods down to `mask_a_check`."""
        return secret_files_near(Path(self._spec.task.cwd), self.secrets.listings)

    def catch_up(self) -> list[Path]:
        """Bring `secrets` up to date, and give the secret files of the project."""
        spec, secrets = self._spec, self.secrets
        near, git = self.in_the_project(), git_folders(Path(secrets.project))
        far = [
            *login_files({**spec.service_env, **spec.agent.env}),
            *self._around,
            *([git[1] / "config"] if git else ()),
        ]
        secrets.files = [*map(str, far)]
        secrets.spared = [str(file) for file in (*near, *far) if spec.rights.unhides(file)]
        secrets.refresh(near)
        self.on_secrets(secrets.values_of(map(str, near)))
        return near

    def began(self, action: str, judgement: Judgement, its_own: Collection[Path]) -> None:
        """Mask this action from now on. `its_own` are the files that the worker made."""
        self.learn(self.secrets.values_of(self.secrets.values.keys() - set(map(str, its_own))))
        self._actions[action] = self._source
        # The user's own log may hold more than the worker adds to it.
        self._logs.update(file for file in judgement.writes if not (is_a_log(file.name) and file.exists()))

    def spare_the_source(self, running: Sequence[Judgement]) -> list[Path]:
        """List the files that these name which hold a secret's value, yet may be read unmasked."""
        texts = {
            file: text
            for judgement in running
            for file in judgement.reads
            if self.is_source(file) and file not in judgement.writes
            if not names_a_secret_file(file.as_posix()) and self.secrets.mask.stands_in(text := text_of(file))
        }
        self._source = "\n".join(texts.values())
        return list(texts)

    def for_a_filter(self) -> Callable[[], Redactor]:
        """Give what gives the mask, as it then is, for a command that starts now."""
        source = self._source
        return lambda: self.secrets.refresh().sparing(source)

    def mask(self, action: str, output: str) -> str:
        """Mask the secrets that an action printed, also any that were saved while it ran."""
        if (source := self._actions.get(action)) is None:
            return output
        return self.secrets.refresh().sparing(source)(self._theirs.sparing(source)(output))

    def mask_a_check(self, output: str) -> str:
        """Mask what a command of the service's printed."""
        self.catch_up()
        return self.secrets.mask(output)

    def has_leaked(self, action: str, output: str) -> bool:
        """Tell whether what the worker's model saw of an action's output holds a secret."""
        if (source := self._actions.get(action)) is None:
            return False
        self._has_shown_a_mask |= MASK in output
        return self._theirs.sparing(source)(output).count(MASK) > output.count(MASK)

    def may_have_copied_a_mask(self, old: str, new: str) -> bool:
        """Tell whether an edit may have put the mask where a secret's value belongs."""
        return new.count(MASK) > old.count(MASK) and (self._has_shown_a_mask or self._theirs(old) != old)

    def is_source(self, file: Path, *, or_built: bool = False) -> bool:
        """Tell whether it is in the project, and is neither a log, build output nor git's own."""
        if is_a_log(file.name) or file in self._logs or not file.is_relative_to(self.workspace):
            return False
        inner = file.relative_to(self.workspace)
        is_installed = not NOT_THE_USERS.isdisjoint(inner.parts)
        return ".git" not in inner.parts and (or_built or is_installed or not output_root(inner.as_posix()))

    def is_its_own(self, file: Path) -> bool:
        """Tell whether it holds the output of the worker's commands."""
        return file.is_relative_to(self._temporary) or file in self._logs

    @cached_property
    def _around(self) -> list[Path]:
        others = [expand(each.path) for each in self._spec.settings.workspaces.values()]
        small = []
        for file in secret_files_around(Path(self.secrets.project), others)[:_MOST_AROUND]:
            with suppress(OSError):
                small += [file] * (os.path.getsize(file) <= _LARGEST_AROUND)  # noqa: PTH202
        return small

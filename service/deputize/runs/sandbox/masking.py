"""Which of a run's actions could show a secret, and the values to mask in what they print."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.agents.output_filter import LiveSecrets
from deputize.checkout.names import output_root
from deputize.policy import repository
from deputize.policy.rights import Judgement
from deputize.policy.secret_files import (
    NOT_THE_USERS,
    project_of,
    secret_files_around,
    secret_files_near,
    text_of,
    values_of,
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
        self._on_secrets: Callable[[set[Secret]], object] = lambda _: None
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
        self._of_the_project: set[Secret] = set()
        self._looked_for: set[Secret] = set()
        self._holders: set[Path] = set()
        """The tracked source in which some of those stand, as a default for development may."""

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

    def start(self, on_secrets: Callable[[set[Secret]], object]) -> tuple[list[Path], set[Secret]]:
        """Give the project's secret files and their values, and later values to `on_secrets`."""
        self._on_secrets, near = on_secrets, self.in_the_project()
        return near, self._read(near, [])

    def catch_up(self) -> list[Path]:
        """Bring `secrets` up to date, and give the secret files of the project."""
        spec, near, git = self._spec, self.in_the_project(), git_folders(Path(self.secrets.project))
        far = [
            *login_files({**spec.service_env, **spec.agent.env}),
            *self._around,
            *([git[1] / "config"] if git else ()),
        ]
        self._on_secrets(self._read(near, far))
        return near

    def _read(self, near: Sequence[Path], far: Sequence[Path]) -> set[Secret]:
        secrets, spared = self.secrets, [file for file in (*near, *far) if self._spec.rights.unhides(file)]
        secrets.files, secrets.spared = [*map(str, far)], [*map(str, spared)]
        secrets.refresh(near)
        self._of_the_project |= (values := secrets.values_of(map(str, near)))
        return values | values_of(file for file in spared if file in near)

    def tracked_sources(self) -> set[Path]:
        """Give the tracked source files that hold one of the project's secrets."""
        if new := [each for each in self._of_the_project - self._looked_for if isinstance(each, str)]:
            self._looked_for.update(new)
            for file in repository.holders(self.workspace, new):
                if self.is_source(file) and not names_a_secret_file(file.as_posix()):
                    self._holders.add(file)
        return self._holders

    def _sources_shown(self, judgement: Judgement) -> Iterator[Path]:
        yield from judgement.reads
        if judgement.shows_versions:
            yield from self.tracked_sources()
        for folder, _, query in judgement.searches:
            for file in self.tracked_sources():
                if file.is_relative_to(folder) and self.secrets.mask.stands_in(
                    "\n".join(query.lines_of(file))
                ):
                    yield file

    def began(self, action: str, judgement: Judgement, its_own: Collection[Path]) -> None:
        """Mask this action from now on. `its_own` are the files that the worker made."""
        self.learn(self.secrets.mask.known - self.secrets.values_of(map(str, its_own)))
        self._actions[action] = self._source
        # The user's own log may hold more than the worker adds to it.
        self._logs.update(file for file in judgement.writes if not (is_a_log(str(file)) and file.exists()))

    def spare_the_source(self, running: Sequence[Judgement]) -> list[Path]:
        """List the files that these may show which hold a secret's value, yet may be read unmasked."""
        texts = {
            file: text
            for judgement in running
            for file in self._sources_shown(judgement)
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
        is_log = file in self._logs or (is_a_log(str(file)) and not is_a_fixture(file))
        if is_log or not file.is_relative_to(self.workspace):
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


def is_a_fixture(file: Path) -> bool:
    """Tell a committed file, unless it is plainly a log."""
    return ".log" not in file.name and repository.is_tracked(file)

"""What a run is given, and what it gives back."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.checkout.protocol import RunChanges
from deputize.checkout.relocation import Relocation
from deputize.policy.rights import Rights
from deputize.policy.secret_files import project_of
from deputize.runs.environment import Environment
from deputize.system.home import Home, expand
from deputize.system.settings import Sandbox, Settings, Workspace
from deputize.tasks.model import Check, Task
from deputize.tasks.options import RunOptions
from deputize.tasks.run_records import Ending, StoredRun


@dataclass(frozen=True)
class RunSpec:
    """All that is settled before a run starts."""

    task: Task
    runs: Sequence[StoredRun]
    """The task's runs, of which this is the last."""
    agent: Agent
    settings: Settings
    home: Home
    service_env: Environment
    caller_env: Environment
    worktree: Relocation | None = None
    lane_conversation: str | None = None
    earlier: Sequence[Task] = ()
    """The tasks that it waited for, with their prompts."""
    sources: Sequence[str] = ()
    """Those of them, and of the ones before them, that may have work for its worktree."""
    unfinished: Sequence[str] = ()
    """Those that have gone on since, and not completed uncontested. Their new work is not taken."""

    @property
    def number(self) -> int:
        return self.runs[-1].number

    @property
    def options(self) -> RunOptions:
        return self.runs[-1].options

    @property
    def conversation(self) -> str | None:
        """The one to go on with: the task's own with this agent, or for a first run its lane's."""
        own = (run.conversation for run in reversed(self.runs) if run.agent == self.runs[-1].agent)
        return next(filter(None, own), self.lane_conversation if len(self.runs) == 1 else None)

    @cached_property
    def rights_at_home(self) -> Rights:
        rights = self.options.rights(self.task.task_id, self.task.cwd, self.task.role, self.settings)
        tables: list[Sandbox | Workspace] = [
            self.settings.sandbox,
            *filter(None, [self.settings.workspace_of(rights.cwd)]),
        ]
        return replace(
            rights,
            unhidden=self._from_the_top(path for table in tables for path in table.read),
            writable=self._from_the_top(path for table in tables for path in table.write),
        )

    def may_read(self, secret: Path) -> bool:
        """Tell whether the user lets the project's tests read it, by `read` or by `bring`."""
        return self._for_tests.unhides(secret)

    @cached_property
    def _for_tests(self) -> Rights:
        workspace = self.settings.workspace_of(Path(self.task.cwd))
        brought = self._from_the_top(workspace.bring or () if workspace else ())
        return replace(self.rights, unhidden=(*self.rights.unhidden, *brought))

    def _from_the_top(self, names: Iterable[str]) -> tuple[Path, ...]:
        return tuple(Path(os.path.realpath(project_of(Path(self.task.cwd)) / expand(name))) for name in names)

    @cached_property
    def rights(self) -> Rights:
        """What the worker may do, in the folder where it works."""
        rights, worktree = self.rights_at_home, self.worktree
        if not worktree:
            return rights
        cwd, root = worktree.inside(rights.cwd), worktree.inside(rights.root or rights.cwd)
        return replace(
            rights,
            cwd=cwd,
            root=root if cwd.is_relative_to(root) else Path(worktree.top),
            scope=tuple(map(worktree.inside, rights.scope)),
            # An ignored one exists only in the user's tree.
            context_files=(*rights.context_files, *map(worktree.inside, rights.context_files)),
            unhidden=(*rights.unhidden, *map(worktree.inside, rights.unhidden)),
            writable=tuple(map(worktree.inside, rights.writable)),
            original=worktree.origin,
            session=rights.session and worktree.inside(rights.session),
        )


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    changes: RunChanges | None = None
    """None if it never came as far as the files."""
    outside: Sequence[str] = ()
    """What changed beyond its scope."""
    checks: Sequence[Check] = field(default_factory=list)
    gave_up: str | None = None
    """Why its agent was unavailable."""
    resets_at: str | None = None
    """When its agent's rate limit ends."""
    ended_at: str | None = None
    """If that was earlier than now."""
    stopped: Ending | None = None
    """How it was told to end, if it was, even once it had finished."""

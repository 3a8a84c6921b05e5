"""What a run is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from deputize.agents.agent import Agent
from deputize.checkout.protocol import RunChanges
from deputize.checkout.relocation import Relocation
from deputize.policy.rights import Rights
from deputize.runs.environment import Environment
from deputize.system.home import Home
from deputize.system.settings import Settings
from deputize.tasks.model import Check, Ending, StoredRun, Task
from deputize.tasks.options import RunOptions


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
        return self.options.rights(self.task.task_id, self.task.cwd, self.task.role, self.settings)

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
    stopped: Ending | None = None
    """How it was told to end, if it was, even once it had finished."""

"""What one ACP agent needs beyond the protocol."""

import sys
from collections.abc import Mapping
from typing import Any, ClassVar

from deputize.agents.agent import Agent
from deputize.agents.session import Assignment
from deputize.policy.rights import Shell


class Dialect:
    """Suits an agent of which nothing more is known. Each built-in one has a subclass."""

    mode: ClassVar[str | None] = None
    """The mode in which it asks before it acts."""
    takes_tools: ClassVar[bool] = True
    shell_on_windows: ClassVar[Shell] = Shell.POWERSHELL
    completed_means_success: ClassVar[bool] = False
    """Whether it reports a command that exits with an error as a failed call."""
    retry_notice: ClassVar[str | None] = None
    """How its error output or thoughts tell of a failed request that it will repeat."""

    def __init__(self, agent: Agent, assignment: Assignment) -> None:
        self.agent = agent
        self.assignment = assignment

    @property
    def shell(self) -> Shell:
        return self.shell_on_windows if sys.platform == "win32" else Shell.BASH

    def flags(self) -> list[str]:
        return []

    def environment(self) -> Mapping[str, str]:
        return self.assignment.environment

    def session_meta(self) -> Mapping[str, Any]:
        return {}

    def preamble(self) -> str:
        """For an agent that has no other place for standing orders."""
        return ""

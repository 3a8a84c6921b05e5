"""A worker for any agent that speaks the Agent Client Protocol."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from deputize.policy.rights import Shell
from deputize.system.frozen import skip_the_search_for_docstrings
from deputize.workers.base import (
    Agent,
    Assignment,
    Observer,
)
from deputize.workers.process import started

if TYPE_CHECKING:
    from deputize.workers.acp_turn import AcpTurn


class AcpWorker:
    """Subclasses hold what one agent needs beyond the protocol."""

    mode: ClassVar[str | None] = None
    """The mode in which it asks before it acts."""
    takes_tools: ClassVar[bool] = True
    shell_on_windows: ClassVar[Shell] = Shell.POWERSHELL
    completed_means_success: ClassVar[bool] = False
    """Whether it reports a command that exits with an error as a failed call."""
    retry_notice: ClassVar[str | None] = None
    """How its error output or thoughts tell of a failed request that it will repeat."""

    def __init__(self, agent: Agent, assignment: Assignment, observer: Observer) -> None:
        self.agent = agent
        self.assignment = assignment
        self.observer = observer

    def flags(self) -> list[str]:
        return []

    def environment(self) -> Mapping[str, str]:
        return self.assignment.environment

    def session_meta(self) -> Mapping[str, Any]:
        return {}

    def preamble(self) -> str:
        """For an agent that has no other place for standing orders."""
        return ""

    async def run(self) -> str:
        async with started(
            self.agent, self.assignment, self.observer, self.flags(), self.environment()
        ) as child:
            return await (await asyncio.to_thread(_load_the_protocol))(self).run(child)


def _load_the_protocol() -> type["AcpTurn"]:
    """It takes half a second and 17 MiB, so only a task that needs it pays, and while its agent starts."""
    skip_the_search_for_docstrings()
    from deputize.workers.acp_turn import AcpTurn

    return AcpTurn

"""The agent that changes nothing, and exists to prove a link."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from deputize.agents.events import Notice
from deputize.agents.images import Image
from deputize.agents.session import Session


class MockSession(Session):
    """Has no process and no conversation."""

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Session]:
        yield self

    async def _open(self) -> str:
        return ""

    async def _take_turn(self, text: str, images: Sequence[Image]) -> None:
        self.emit(Notice("The mock agent has the task."))
        self.speech.say(
            f"The link works: the mock agent received {len(text)} characters "
            f"for {self.assignment.rights.cwd}, and changed nothing."
        )

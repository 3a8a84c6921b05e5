"""Gives a run's agent the messages that come for it, in order, and each only once."""

import asyncio
from collections.abc import Iterable
from functools import partial

from deputize.agents.session import Session
from deputize.runs.events import Emit, Heard
from deputize.runs.prompt import Prompt
from deputize.tasks.model import Message


class Mailbox:
    """A message stays stored with its task until it is `Heard`, so the next run brings any that was not."""

    def __init__(self, waiting: Iterable[Message], emit: Emit) -> None:
        self.waiting = list(waiting)
        """Those that the agent has not been offered, or would not take."""
        self._emit = emit
        self._in_order = asyncio.Lock()

    def take_all(self) -> list[Message]:
        taken, self.waiting = self.waiting, []
        return taken

    def heard(self, messages: Iterable[Message]) -> None:
        self._emit(Heard(tuple(each.message_id for each in messages)))

    async def steer(self, message: Message, session: Session | None) -> bool:
        """Tell whether the live turn has taken it. None overtakes an earlier one."""
        async with self._in_order:
            prompt, heard = Prompt.of_message(message), partial(self.heard, [message])
            if session and not self.waiting and await session.message(prompt.marked, prompt.images, heard):
                return True
            self.waiting.append(message)
            return False

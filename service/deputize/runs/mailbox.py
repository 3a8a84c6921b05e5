"""Gives a run's agent the messages that come for it, in order, and each only once."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from deputize.agents.session import Session
from deputize.runs.events import Emit, Heard
from deputize.tasks.model import Message
from deputize.tasks.run_records import StoredRun


class Mailbox:
    """A message stays stored with its task until it is `Heard`, so the next run brings any that was not."""

    def __init__(self, waiting: Iterable[Message], emit: Emit) -> None:
        self.waiting = list(waiting)
        """Those that the agent has not been offered, or would not take."""
        self._emit = emit
        self._saved: list[Message] = []
        self._in_order = asyncio.Lock()

    async def drop_those_saved(self, session: Session, runs: Sequence[StoredRun]) -> None:
        """Count as heard what the agent took up in the moment of a crash, too late to confirm it."""
        if not (self.waiting and session.is_resumed):
            return
        unexplained = Counter(await asyncio.to_thread(session.saved_prompts))
        unexplained -= Counter(each.text for run in runs for each in run.evidence.messages)
        unexplained -= Counter(run.prompt for run in runs[:-1])
        saved = []
        while (
            self.waiting and self.waiting[0].run < runs[-1].number and unexplained[self.waiting[0].text] > 0
        ):
            saved.append(self.waiting.pop(0))
            unexplained[saved[-1].text] -= 1
        self._saved = saved

    def take_all(self) -> list[Message]:
        taken, self.waiting = self.waiting, []
        return taken

    def heard(self, messages: Iterable[Message]) -> None:
        self._emit(Heard(tuple(each.message_id for each in (*self._saved, *messages))))

    async def steer(self, message: Message, session: Session | None) -> bool:
        """Tell whether the live turn has taken it. None overtakes an earlier one."""
        async with self._in_order:
            images, heard = [*map(Path, message.images)], partial(self.heard, [message])
            if session and not self.waiting and await session.message(message.text, images, heard):
                return True
            self.waiting.append(message)
            return False

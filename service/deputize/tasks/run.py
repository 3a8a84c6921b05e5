"""One live run: a worker at work, and the record of how that ended."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping

from deputize.errors import DeputizeError
from deputize.system.redaction import Redactor
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import BlockedReason, Status
from deputize.tasks.scheduler import Claim
from deputize.workers.records import Refusal, Usage

log = logging.getLogger(__name__)

STUCK_AFTER_SECONDS = 5 * 60


class Run:
    """Is its worker's `Observer`, so all of a worker's text passes the masking here."""

    def __init__(self, claim: Claim, ledger: Ledger, work: Callable[["Run"], Awaitable[str]]) -> None:
        self.claim = claim
        self.pid: int | None = None
        self._ledger = ledger
        self._redact = Redactor({})
        self._active_at = time.monotonic()
        self._stopping_as: Status | None = None
        self._work = asyncio.ensure_future(work(self))
        self.ended = asyncio.create_task(self._record_the_end())

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() - self._active_at > STUCK_AFTER_SECONDS

    def hide_secrets_of(self, environment: Mapping[str, str]) -> None:
        self._redact = Redactor(environment)

    async def stop(self, status: Status) -> None:
        """End the worker's tree, then record `status`: cancelled, or blocked if the service is stopping."""
        if self._stopping_as is None:
            self._stopping_as = status
            self._work.cancel()
        await asyncio.wait([self.ended])

    async def _record_the_end(self) -> None:
        task_id = self.claim.task_id
        await asyncio.wait([self._work])
        if self._work.cancelled() and self._stopping_as is Status.CANCELLED:
            self._ledger.finish(task_id, Status.CANCELLED)
        elif self._work.cancelled():
            self._ledger.block(task_id, BlockedReason.INTERRUPTED, "The service was stopped while this ran.")
        elif (error := self._work.exception()) is None:
            self._ledger.finish(task_id, Status.COMPLETED, result=self._redact(self._work.result()))
        elif isinstance(error, DeputizeError):
            self._ledger.finish(task_id, Status.FAILED, error=self._redact(str(error)))
        else:
            log.error("Task %s hit a bug", task_id, exc_info=error)
            text = f"Deputize hit a bug ({error!r}). The service's log has the details."
            self._ledger.finish(task_id, Status.FAILED, error=self._redact(text))

    def process_started(self, pid: int) -> None:
        self.pid = pid
        self.progressed(f"Started {self.claim.agent}.")

    def conversation_opened(self, conversation: str) -> None:
        self._ledger.note_conversation(self.claim.task_id, conversation)

    def active(self) -> None:
        self._active_at = time.monotonic()

    def progressed(self, summary: str) -> None:
        self.active()
        self._ledger.note_progress(self.claim.task_id, self._redact(summary))

    def refused(self, refusal: Refusal) -> None:
        masked = Refusal(command=self._redact(refusal.command), reason=self._redact(refusal.reason))
        self._ledger.note_refusal(self.claim.task_id, masked)

    def used(self, usage: Usage) -> None:
        self._ledger.note_usage(self.claim.task_id, usage)

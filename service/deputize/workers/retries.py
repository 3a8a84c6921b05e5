"""Noticing a rate limit that an agent would sit out in silence for minutes, while another stands by."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from deputize.system.spawn import Child
from deputize.workers.acp_client import AcpClient
from deputize.workers.base import Agent, is_a_rate_limit

_REFUSALS_BORNE = 3
_NOTICE_LENGTH = 300


class Retries:
    def __init__(self, agent: Agent, notice: str, client: AcpClient) -> None:
        self._agent, self._notice, self._client = agent, notice, client
        self._patience = asyncio.timeout(None)
        self._refusals: list[str] = []
        """In a row, with no progress between."""
        self._progress_seen = 0

    @asynccontextmanager
    async def watched(self, child: Child) -> AsyncIterator[None]:
        try:
            async with self._patience:
                child.on_error_output = lambda output: self._hear(output.decode(errors="replace"))
                self._client.on_thought = self._hear
                yield
        except TimeoutError:
            if self._patience.expired():
                raise self._agent.rate_limited(self._refusals[-1]) from None
            raise
        finally:
            child.on_error_output = lambda _: None
            self._client.on_thought = lambda _: None

    def _hear(self, output: str) -> None:
        for line in output.splitlines():
            # Past the notice, as a time or an id before it may hold the digits 429.
            said = line.partition(self._notice)[2]
            if is_a_rate_limit(said) and self._patience.when() is None:
                if self._progress_seen != self._client.calls_begun:
                    self._refusals, self._progress_seen = [], self._client.calls_begun
                self._refusals.append(said.strip()[-_NOTICE_LENGTH:])
                if len(self._refusals) == _REFUSALS_BORNE:
                    self._patience.reschedule(0)

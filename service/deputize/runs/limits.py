"""Stopping a worker that has fallen silent, or has used up its budget."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from deputize.agents.records import Usage
from deputize.runs.events import BudgetSet, Emit, Silence
from deputize.runs.spec import RunSpec
from deputize.system.settings import Settings
from deputize.tasks.model import BlockedReason, Status
from deputize.tasks.options import RunOptions
from deputize.tasks.run_records import Ending

_LONGEST_TICK_SECONDS = 5.0
_CLOCK_TICK_SECONDS = 0.05
"""A timer may go off this much early."""


class StallTimer:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._stuck_after, self._stop_after = settings.stuck_after_seconds, settings.stop_silent_after_seconds
        self._emit = emit
        self._silence = 0.0
        self._pauses = 0

    def reset(self) -> None:
        was_stuck, self._silence = self._silence >= self._stuck_after, 0
        if was_stuck:
            self._emit(Silence("The worker is active again.", is_stuck=False))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Pause the timer while the service or a person, not the worker, is busy."""
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    async def watch(self, work: asyncio.Future[str], stop: Callable[[Ending], None]) -> None:
        """Return once the work is done. It counts in ticks, so a laptop's sleep adds one at most."""
        tick = min(_LONGEST_TICK_SECONDS, self._stuck_after / 4, self._stop_after / 4)
        while not (await asyncio.wait([work], timeout=tick))[0]:
            if self._pauses:
                continue
            self._silence += tick
            silence = f"The worker has been silent for {self._silence:.0f} s"
            if self._silence >= self._stop_after:
                stop(Ending(Status.BLOCKED, f"{silence}, so it was stopped.", BlockedReason.STALLED))
            elif self._silence - tick < self._stuck_after <= self._silence:
                self._emit(Silence(f"{silence}.", is_stuck=True))


class Allowance:
    """Holds a run to its task's budget, of which earlier runs have used a part."""

    def __init__(self, spec: RunSpec, emit: Emit, stop: Callable[[Ending], None]) -> None:
        self._spec, self._emit, self._stop = spec, emit, stop
        self._options, self._used = spec.options, spec.task.usage or Usage()
        self._since = asyncio.get_running_loop().time() - (spec.task.worked_seconds or 0)
        self._alarm: asyncio.TimerHandle | None = None

    def start(self, options: RunOptions | None = None) -> None:
        """Count against its budget, or from now on against the one in these options."""
        self.close()
        self._options = options or self._options
        if budget := self._options.budget_on(self._spec.agent, self._spec.settings):
            self._emit(BudgetSet(budget))
            if budget.minutes:
                end = self._since + 60 * budget.minutes + _CLOCK_TICK_SECONDS
                self._alarm = asyncio.get_running_loop().call_at(end, self.spend, Usage())
            self.spend(Usage())

    def spend(self, usage: Usage) -> None:
        self._used = self._used.plus(usage)
        budget = self._options.budget_on(self._spec.agent, self._spec.settings)
        if budget and (why := budget.overrun(self._used, asyncio.get_running_loop().time() - self._since)):
            self._stop(Ending(Status.BLOCKED, why, BlockedReason.OVER_BUDGET))

    def price_is_unknown(self) -> None:
        if (budget := self._options.budget) and budget.usd and not (budget.tokens or budget.minutes):
            why = (
                "The price of its model is not known, so its budget in usd cannot be kept. Add one in tokens."
            )
            self._stop(Ending(Status.BLOCKED, why, BlockedReason.OVER_BUDGET))

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()

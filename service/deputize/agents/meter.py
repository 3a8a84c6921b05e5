"""Turns whatever an agent tells of its usage into increments of this session's own."""

from deputize.agents.events import Emit, Used
from deputize.agents.records import Usage


class Meter:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self.total = Usage()
        """What was reported, on top of what the conversation had used before this session."""

    def add(self, usage: Usage) -> None:
        if usage != Usage():
            self.total = self.total.plus(usage)
            self._emit(Used(usage))

    def start_from(self, total: Usage) -> None:
        """Leave out what earlier tasks in the conversation used."""
        self.total = total

    def reach(self, total: Usage) -> None:
        """Report however much a running total of the agent's has grown."""
        grown = {name: (now or 0) - (getattr(self.total, name) or 0) for name, now in total}
        self.add(Usage(**{name: more for name, more in grown.items() if more > 1e-12}))

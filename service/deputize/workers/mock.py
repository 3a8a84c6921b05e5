"""The agent that changes nothing, and exists to prove a link."""

from deputize.workers.base import Agent, Assignment, Observer
from deputize.workers.records import Gating


class MockWorker:
    def __init__(self, agent: Agent, assignment: Assignment, observer: Observer) -> None:
        self._assignment = assignment
        self._observer = observer

    async def run(self) -> str:
        self._observer.progressed("The mock agent has the task.")
        return (
            f"The link works: the mock agent received {len(self._assignment.prompt)} characters "
            f"for {self._assignment.rights.cwd}, and changed nothing."
        )


MOCK = Agent("mock", "Mock", MockWorker, Gating.FULL, "Runs nothing and changes nothing.")

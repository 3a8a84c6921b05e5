"""What is stored and shown about a worker's run."""

from enum import StrEnum

from deputize.records import Record


class Usage(Record):
    input_tokens: int | None = None
    """With the cached ones."""
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    def plus(self, other: "Usage | None") -> "Usage":
        """What neither reports stays unknown."""
        pairs = zip(self, other or Usage(), strict=True)
        return Usage(**{name: a if b is None else b + (a or 0) for (name, a), (_, b) in pairs})


class Refusal(Record):
    command: str
    reason: str


class Gating(StrEnum):
    """How much of what an agent does must pass our policy first."""

    FULL = "full"
    PARTIAL = "partial"
    AUDITED = "audited"


class AgentState(Record):
    id: str
    title: str
    ready: bool
    problem: str | None = None
    running: int
    queued: int
    slots: int
    gating: Gating
    gating_note: str

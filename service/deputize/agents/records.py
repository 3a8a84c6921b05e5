"""What is stored and shown about a worker's run."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from functools import reduce

from deputize.records import Record, as_text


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

    @classmethod
    def total(cls, parts: Iterable["Usage | None"]) -> "Usage":
        """Add them up. The cost is unknown if that of any part is."""
        known = [part for part in parts if part]
        whole = reduce(cls.plus, known, cls())
        return whole if all(part.cost_usd for part in known) else whole.model_copy(update={"cost_usd": None})


class Refusal(Record):
    command: str
    reason: str


class Gating(StrEnum):
    """How much of what an agent does must pass our policy first."""

    FULL = "full"
    PARTIAL = "partial"
    AUDITED = "audited"


class Quota(Record):
    """How much of a subscription's allowance is used."""

    window: str
    """Its length, such as `5h` or `7d`."""
    used_percent: float
    resets_at: str | None = None

    @classmethod
    def of(cls, window: str, used_percent: float, resets_at: float | None) -> "Quota":
        """Make one from a time in seconds since 1970."""
        moment = as_text(datetime.fromtimestamp(resets_at, UTC)) if resets_at else None
        return cls(window=window, used_percent=round(used_percent, 1), resets_at=moment)


class Account(Record):
    """What an agent tells without a model call. None is for what it does not tell."""

    signed_in: bool | None = None
    """Whether it has a login or a key. Only a task shows whether that still works."""
    models: list[str] | None = None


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
    signed_in: bool | None = None
    quota: list[Quota] | None = None
    models: list[str] | None = None

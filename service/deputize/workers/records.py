"""What is stored and shown about a worker's run."""

from enum import StrEnum

from deputize.records import Record


class Usage(Record):
    input_tokens: int | None = None
    output_tokens: int | None = None


class Refusal(Record):
    command: str
    reason: str


class Gating(StrEnum):
    """How much of what an agent does must pass our policy first."""

    FULL = "full"
    PARTIAL = "partial"
    AUDITED = "audited"

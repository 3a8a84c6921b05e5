"""The ways in which a session fails that its run must tell apart."""

import re
from datetime import datetime
from typing import Literal

from deputize.errors import DeputizeError

_RATE_LIMITED = re.compile(
    r"\b(429|529)\b|rate.?limit|too many requests|(usage|session|weekly|your) limit|quota|overloaded"
    r"|resource.exhausted|insufficient balance|balance is too low|out of (extra usage|credits)"
    r"|spend(ing)? (cap|limit)|at capacity|\b402\b",
    re.IGNORECASE,
)


class TurnLimitError(DeputizeError):
    def __init__(self) -> None:
        super().__init__("The worker reached its limit of turns (maxTurns).")


class UnavailableError(DeputizeError):
    """The agent cannot work now. That is no fault of the task's, so another agent may do it."""

    def __init__(
        self,
        why: Literal["rate_limited", "signed_out", "missing"],
        cause: str,
        remedy: str,
        resets_at: datetime | None = None,
    ) -> None:
        super().__init__(cause, remedy)
        self.why = why
        self.resets_at = resets_at
        """When the rate limit ends, if the agent has said."""


class FloodError(DeputizeError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"The worker flooded its output with {what}, so it was stopped.",
            "Update the agent, or split the task.",
        )


class GateError(DeputizeError):
    def __init__(self, title: str, why: str) -> None:
        super().__init__(
            f"{title} cannot be held to the policy, so it was not left to run: {why}.",
            "Its version may be newer than this Deputize knows. Update Deputize, or use another agent.",
        )


def is_a_rate_limit(said: str) -> bool:
    return _RATE_LIMITED.search(said) is not None

"""Which queued tasks may start. A pure decision."""

from collections import Counter
from collections.abc import Collection, Iterable

from deputize.tasks.model import Claim, WaitingFor


def hold_ups(
    queued: Iterable[Claim], running: Collection[Claim], slots_per_agent: int
) -> dict[Claim, WaitingFor | None]:
    """Say what each waits for, or None if it starts. The oldest goes first, and no lane holds up another."""
    load = Counter(claim.agent for claim in running)
    busy_lanes = {claim.lane for claim in running}
    found: dict[Claim, WaitingFor | None] = {}
    for claim in queued:
        if claim.lane is not None and claim.lane in busy_lanes:
            found[claim] = "lane"
        elif load[claim.agent] >= slots_per_agent:
            found[claim] = "slot"
        else:
            found[claim] = None
            load[claim.agent] += 1
            busy_lanes.add(claim.lane)
    return found

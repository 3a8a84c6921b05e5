"""Which queued tasks may start. A pure decision."""

from collections import Counter
from collections.abc import Collection, Iterable

from deputize.tasks.model import Claim


def pick(queued: Iterable[Claim], running: Collection[Claim], slots_per_agent: int) -> list[Claim]:
    """Pick the oldest first. A task that waits for its lane holds up no other lane."""
    load = Counter(claim.agent for claim in running)
    busy_lanes = {claim.lane for claim in running}
    picked = []
    for claim in queued:
        if load[claim.agent] < slots_per_agent and (claim.lane is None or claim.lane not in busy_lanes):
            picked.append(claim)
            load[claim.agent] += 1
            busy_lanes.add(claim.lane)
    return picked

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from deputize.tasks.model import Claim
from deputize.tasks.scheduler import hold_ups

arrivals = st.tuples(st.sampled_from("ab"), st.sampled_from([None, "x", "y"]))
departures = st.integers(0, 5)


@given(st.lists(arrivals | departures, max_size=40), st.integers(1, 3))
def test_slots_and_lanes_hold_nothing_waits_needlessly_and_none_is_overtaken(steps, slots):
    queued, running = [], []
    for number, step in enumerate(steps):
        if isinstance(step, tuple):
            agent, lane = step
            queued.append(Claim(f"{number:02}", agent, lane and agent + lane))
        elif running:
            running.pop(step % len(running))
        reasons = hold_ups(queued, running, slots)
        started = [claim for claim, reason in reasons.items() if not reason]
        running += started
        queued = [claim for claim in queued if claim not in started]

        load = Counter(claim.agent for claim in running)
        lanes = [claim.lane for claim in running if claim.lane]
        assert all(count <= slots for count in load.values())
        assert len(lanes) == len(set(lanes))
        for waiting in queued:
            assert waiting.lane in lanes if reasons[waiting] == "lane" else load[waiting.agent] == slots
            overtakers = [c for c in started if c.agent == waiting.agent and c.task_id > waiting.task_id]
            ahead_in_lane = [
                c for c in running if c.lane and c.lane == waiting.lane and c.task_id < waiting.task_id
            ]
            assert not overtakers or ahead_in_lane

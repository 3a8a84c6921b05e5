"""How soon a host gets an answer, and how soon it hears of a worker's event."""

import statistics
import time

from tests.benchmarks.attach import milliseconds
from tests.benchmarks.bare_server import DirectClient, bare_server
from tests.support.stdio_host import LEGACY, MODERN

ROUNDS, CALLS, EVENTS = 9, 100, 500
TARGET_MILLISECONDS = 20


def median_of_calls(call):
    return statistics.median(milliseconds(call) for _ in range(CALLS))


def delays_of_events(sandbox, host):
    task_id, seq, delays = sandbox.delegate(host, ["tick", EVENTS]), 0, []
    while len(delays) < EVENTS:
        news = host.data("task_watch", taskId=task_id, afterSeq=seq, mode="next_event")
        heard, seq = time.monotonic(), news["nextAfterSeq"]
        ticks = [
            event["summary"].split()
            for event in news["events"]
            if event.get("summary", "").startswith("tick")
        ]
        delays += [(heard - float(sent)) * 1000 for _, sent in ticks]
    return delays


def measure(sandbox):
    sandbox.start()
    with bare_server(sandbox.env) as (_, port):
        for era in (LEGACY, MODERN):
            host = sandbox.bridge(era=era)
            task_id = host.finish(sandbox.delegate(host, ["say", "Done."]))["taskId"]
            calls = [lambda: host.data("task_get", taskId=task_id), DirectClient(port, era).echo]  # noqa: B023
            _warm_up, *rounds = (list(map(median_of_calls, calls)) for _ in range(ROUNDS + 1))
            yield f"{era}, ms for task_get", *map(statistics.median, zip(*rounds, strict=True)), 2
            slowest = statistics.quantiles(delays_of_events(sandbox, host), n=100)[-1]
            yield f"{era}, ms from an event to its watch, p99", slowest, TARGET_MILLISECONDS, 1

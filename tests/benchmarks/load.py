"""Fifty hosts and a thousand tasks, ten times over, beside a bare server with as many clients and calls."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from deputize.limits import MIB
from tests.benchmarks.bare_server import DirectClient, bare_server
from tests.support.stdio_host import LEGACY, MODERN

HOSTS, TASKS_EACH, ROUNDS = 50, 20, 10


def work(sandbox, host):
    """One of each host's tasks has a worker process that edits a file. Returns how many completed."""
    ids = [sandbox.delegate(host, ["edit", "a.txt"], ["say", "Done."], parallel=True)]
    ids += [sandbox.delegate(host, agent="mock", parallel=True) for _ in range(TASKS_EACH - 1)]
    return sum(host.finish(task_id)["status"] == "completed" for task_id in ids)


def echo(client):
    client.reconnect()
    for _ in range(2 * TASKS_EACH):
        client.echo()


def measure(sandbox):
    service, eras = sandbox.start().endpoint.process.find(), [LEGACY, MODERN] * (HOSTS // 2)
    hosts, completed, memory = [sandbox.bridge(era=era) for era in eras], 0, []
    with bare_server(sandbox.env) as (bare, port), ThreadPoolExecutor(HOSTS) as pool:
        clients = [DirectClient(port, era) for era in eras]
        for _ in range(ROUNDS):
            completed += sum(pool.map(lambda host: work(sandbox, host), hosts))
            list(pool.map(echo, clients))
            memory.append(service.memory_info().rss / MIB)
        baseline = psutil.Process(bare.pid).memory_info().rss / MIB
    yield "tasks started, against those completed", HOSTS * TASKS_EACH * ROUNDS, completed, 1
    yield "MiB of the service, at most", max(memory), baseline, 1.5
    yield "MiB after the last round, against the first", memory[-1], memory[0], 1.05

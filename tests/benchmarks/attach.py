"""Attaching to a 20 MB `.claude.json`, beside reading and parsing it."""

import json
import statistics
import time

from deputize.hosts.attach import Attacher
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.system.places import Places
from tests.support.files import write

ROUNDS = 7


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def measure(sandbox):
    history = [{"display": f'修复 "test {n}" in src/a.js\n' * 4, "pastedContents": {}} for n in range(100)]
    projects = {f"/code/project-{n}": {"history": history, "mcpServers": {}} for n in range(1050)}
    path = write(
        sandbox.user_home / ".claude.json", json.dumps({"projects": projects}, indent=2, ensure_ascii=False)
    )
    assert path.stat().st_size >= 20e6
    attacher, host, rounds = Attacher(Hosts(sandbox.home, Places(sandbox.env))), HOSTS["claude-code"], []
    for _ in range(ROUNDS):
        rounds.append(
            [milliseconds(lambda: attacher.attach(host)), milliseconds(lambda: json.loads(path.read_bytes()))]
        )
        assert attacher.detach(host)[0].changed
    yield "ms for a 20 MB file", *map(statistics.median, zip(*rounds, strict=True)), 5

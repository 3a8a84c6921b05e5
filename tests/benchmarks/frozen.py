"""The bridge's benchmark, on the frozen build."""

import sys
from pathlib import Path

from installer import packages
from tests.benchmarks import bridge


def measure(sandbox):
    sandbox.program = [str(packages.freeze(Path(sys.executable), sandbox.project) / "deputize")]
    yield from bridge.measure(sandbox)

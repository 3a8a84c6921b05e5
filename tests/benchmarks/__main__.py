"""`python dev.py bench [NAME…]`. Each figure is a ratio to a baseline measured in the same run."""

import importlib
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.isolation import isolate
from tests.support.sandbox import Sandbox

NAMES = """bridge rivals calls overhead load history terminal desktop frozen attach orphans checkpoints
    sandbox context""".split()  # noqa: SIM905

if not set(sys.argv[1:]) <= set(NAMES):
    sys.exit(f"Choose from: {', '.join(NAMES)}")
isolate()
all_met = True
for name in sys.argv[1:] or NAMES:
    with tempfile.TemporaryDirectory() as root, closing(Sandbox(Path(root))) as sandbox:
        for measure, ours, baseline, target in importlib.import_module(f"tests.benchmarks.{name}").measure(
            sandbox
        ):
            met = target is None or ours / baseline <= target
            all_met &= met
            verdict = f"target {target}: {'met' if met else 'MISSED'}" if target else "no target"
            print(f"{name}, {measure}: {ours:.2f} against {baseline:.2f} = {ours / baseline:.3f} ({verdict})")
sys.exit(0 if all_met else 1)

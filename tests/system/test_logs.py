import subprocess
import sys

from deputize.limits import MIB

FLOOD = """
import logging, pathlib, sys
from deputize.system.logs import log_to
log_to(pathlib.Path(sys.argv[1]))
for _ in range(200):
    logging.getLogger("deputize.test").info("日志" * 10_000)
"""


def test_logs_rotate_and_stay_bounded(tmp_path):
    subprocess.run([sys.executable, "-c", FLOOD, tmp_path / "service.log"], check=True)

    sizes = [path.stat().st_size for path in tmp_path.iterdir()]
    assert len(sizes) == 4
    assert max(sizes) < 2.1 * MIB

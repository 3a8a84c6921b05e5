"""A repeat scan beside one bare psutil pass, with one process in twenty a server."""

import statistics
import subprocess
import time
from contextlib import closing

import psutil

from deputize.orphans.scanner import Scanner
from deputize.system.places import Places
from deputize.system.process_table import SETTLING_SECONDS
from tests.benchmarks.attach import milliseconds
from tests.support.leaks import Leaks

ROUNDS = 21


def measure(sandbox):
    (server := sandbox.project / "mcp-server-sleep").symlink_to("/bin/sleep")
    with closing(Leaks(sandbox)) as leaks:
        for total in (200, 2000):
            for number in range(total - len(psutil.pids())):
                pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE) if number % 20 == 0 else {}
                leaks.start(server if pipes else "sleep", "300", **pipes)
            time.sleep(SETTLING_SECONDS)  # A younger process is examined on every scan.
            yield from compare(Scanner(sandbox.home, Places(sandbox.env)), total)


def compare(scanner, total):
    def bare_pass():
        return [process.info for process in psutil.process_iter(["pid", "ppid", "cmdline"])]

    first = milliseconds(scanner.scan)
    assert len(scanner.scan()) >= total // 40
    rounds = [[milliseconds(scanner.scan), milliseconds(bare_pass)] for _ in range(ROUNDS)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    yield f"ms for a first scan of {total} processes", first, bare, None
    yield f"ms for a repeat scan of {total} processes", ours, bare, 1

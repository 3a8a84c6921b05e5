"""Asking other programs' processes to stop, in the way each system has."""

import os
import sys
from collections.abc import Sequence

import psutil

from deputize.system.launch import own_command, run_briefly
from deputize.system.processes import terminate


def ask_to_stop(processes: Sequence[psutil.Process]) -> None:
    if sys.platform == "win32":  # There `terminate` kills.
        run_briefly([*own_command(), "_interrupt", *(str(process.pid) for process in processes)], os.environ)
    else:
        terminate(processes)

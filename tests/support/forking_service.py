"""Starts a service for each line of input, and answers with its PID. A fork skips a second of imports."""

import os
import signal
import sys

from deputize.server import service
from deputize.system.home import Home

signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in sys.stdin:
    if (pid := os.fork()) == 0:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        service.serve(Home.locate(), lambda _: None)
        os._exit(0)
    print(pid, flush=True)

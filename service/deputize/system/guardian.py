"""`deputize _guardian FD`: the POSIX process that ends a worker's whole tree.

It starts the worker, and ends every descendant once the worker exits or the lifeline, a socket to the
service, closes. The service closes it to cancel; the kernel closes it when the service is killed.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36


def tree_of(guardian_pid: int) -> "set[psutil.Process]":
    """The guardian's descendants, and the orphans left in the session it leads."""
    import psutil

    members: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if sys.platform != "win32" and os.getsid(pid) == guardian_pid:
                members.add(psutil.Process(pid))
    pids = {member.pid for member in members}
    for member in list(members):
        with suppress(psutil.Error):
            if member.ppid() not in pids:
                members.update(member.children(recursive=True))
    return {member for member in members if member.pid != guardian_pid}


def main() -> None:
    if sys.platform == "win32":
        raise SystemExit("A Job Object does this on Windows.")
    lifeline = socket.socket(fileno=int(sys.argv[2])).makefile("rwb")
    order = json.loads(lifeline.readline())
    if sys.platform == "linux":
        # Daemons that a worker starts become our children instead of init's, so they can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def report(**outcome: object) -> None:
        with suppress(OSError):
            lifeline.write(json.dumps(outcome).encode() + b"\n")
            lifeline.flush()

    over = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: over.set())
    try:
        # In a group of its own, so that a `kill 0` in its scripts spares the guardian.
        worker = subprocess.Popen(order["command"], cwd=order["cwd"], env=order["env"], process_group=0)
    except OSError as error:
        report(errno=error.errno, filename=error.filename)
        return
    report(pid=worker.pid)
    _let_go_of_the_workers_pipes()
    from deputize.system.processes import end_processes  # Only now, so that the worker does not wait for it.

    def reap() -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == worker.pid:
                    worker.returncode = os.waitstatus_to_exitcode(status)
                    over.set()

    def watch_lifeline() -> None:
        with suppress(OSError):
            lifeline.read()
        over.set()

    reaper = threading.Thread(target=reap, daemon=True)
    reaper.start()
    threading.Thread(target=watch_lifeline, daemon=True).start()
    over.wait()
    seen: set[psutil.Process] = set()

    def everyone_seen() -> "set[psutil.Process]":
        # Without a subreaper, a process in another session drops out of the tree when its parent ends.
        seen.update(tree_of(os.getpid()))
        return seen

    end_processes(everyone_seen, GRACE_SECONDS)
    reaper.join(GRACE_SECONDS)
    code = 1 if worker.returncode is None else worker.returncode
    os._exit(code if code >= 0 else 128 - code)  # A signal is reported the way a shell does.


def _let_go_of_the_workers_pipes() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nowhere, descriptor)

"""Making leaks, and seeing only those: the machine may have servers that are none of a test's business."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil

from deputize.system.processes import end_processes
from tests.support.files import write
from tests.support.waiting import until

SERVER = """
import os, signal, sys, time
if "--stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
if "--listen" in sys.argv:
    import socket
    listener = socket.create_server(("127.0.0.1", 0))
print(os.getpid(), flush=True)
try:
    time.sleep(300)
except KeyboardInterrupt:
    open("interrupted", "w").close()
"""
HOST = """
import json, subprocess, sys, time
flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
servers = []
for command in json.loads(sys.argv[1]):
    servers.append(subprocess.Popen(command, stdin=-1, stdout=-1, creationflags=flags))
    servers[-1].stdout.readline()
    time.sleep(0.02)  # Start times count in hundredths of a second.
print(*(server.pid for server in servers), flush=True)
time.sleep(300)
"""
SUBREAPER = """
import ctypes, os, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
subprocess.Popen(sys.argv[1:]).wait()
time.sleep(300)
"""


class Leaks:
    """Knows each process that it started, or that those did, and ends them at the close."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._started = []
        self._known = set()

    def start(self, *command, **options):
        streams = (
            dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            | {"cwd": self._sandbox.project}
            | options
        )
        process = subprocess.Popen(command, env=self._sandbox.env, **streams)
        self._started.append(process)
        self._known.add(psutil.Process(process.pid))
        return process

    def server(self, name="mcp-server-notes.py", *arguments):
        """The command of a server that ignores the end of its input."""
        return [sys.executable, str(write(self._sandbox.project / name, SERVER)), *arguments]

    def host(self, *commands, name="host.py"):
        """A bare host, once it has started these servers, with their PIDs."""
        host = self.start(
            sys.executable,
            write(self._sandbox.project / name, HOST),
            json.dumps(commands),
            stdout=subprocess.PIPE,
        )
        with host.stdout:
            pids = list(map(int, host.stdout.readline().split()))
        self.note_descendants()
        return host, pids

    def orphans(self, *commands):
        host, pids = self.host(*commands)
        host.kill()
        host.wait()
        return pids

    def note_descendants(self):
        for process in list(self._known):
            with suppress(psutil.Error):
                self._known.update(process.children(recursive=True))
        return {process.pid for process in self._known}

    def listed(self):
        """What `deputize orphans` says of our processes, by PID."""
        ours = self.note_descendants()
        return {each["pid"]: each for each in self._sandbox.json("orphans") if each["pid"] in ours}

    def until_listed(self, *states):
        def look():
            servers = list(self.listed().values())
            return sorted(each["state"] for each in servers) == sorted(states) and servers

        return until(look, f"servers that are {states}")

    def close(self):
        self.note_descendants()
        end_processes(lambda: self._known, 0)
        for process in self._started:
            with process:  # Closes its pipes too.
                process.wait()

"""When the bridge ends. A bridge that outlives its host is exactly the leak Deputize exists to find."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NoReturn

import psutil

from deputize.bridge import wire
from deputize.system.processes import SHELLS, ProcessId, ancestors
from deputize.system.signals import STOP_SIGNALS

_FAREWELL_SECONDS = 0.2
"""Claude Code kills a server half a second after signalling it."""


class Lifetime:
    def __init__(self) -> None:
        self.farewell: Callable[[], None] = lambda: None
        self._ending = threading.Lock()
        # Python runs handlers only between the main thread's bytecodes. This wakes it on every system.
        self._signalled, self._signaller = socket.socketpair()
        self._signaller.setblocking(False)
        signal.set_wakeup_fd(self._signaller.fileno())
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: None)

    def end(self, reason: str, **details: object) -> NoReturn:
        """Say why, once, and exit from whichever thread noticed. Others may be blocked on a pipe."""
        self._ending.acquire()

        def last_words() -> None:
            with suppress(OSError):
                report = wire.encode({"reason": reason, **details})
                os.write(2, b"[deputize:mcp] mcp.stdio.shutdown " + report + b"\n")
            self.farewell()

        speaker = threading.Thread(target=last_words)
        speaker.start()
        speaker.join(_FAREWELL_SECONDS)
        os._exit(0)

    def end_on_signal(self) -> NoReturn:
        self.end("signal", signal=signal.Signals(self._signalled.recv(1)[0]).name)

    def end_with_host(self, check_seconds: float) -> None:
        parents = _parents_up_to_host()

        def watch() -> None:
            while True:
                time.sleep(check_seconds)
                for parent in parents:
                    if not parent.is_alive():
                        self.end("parent_dead", parentPid=parent.pid)

        threading.Thread(target=watch, daemon=True).start()


def _parents_up_to_host() -> list[ProcessId]:
    """List the host and the launchers below it, which wait for us and so outlive a killed host."""
    parents = []
    with suppress(psutil.Error, OSError):
        for process in ancestors(os.getpid()):
            parents.append(ProcessId.of(process))
            if not _is_launcher(process.cmdline()):
                break
    return parents


def _is_launcher(command: list[str]) -> bool:
    # `uvx`, a venv's `python.exe` and the like all carry the bridge's own arguments.
    return "mcp-stdio" in command or (bool(command) and PureWindowsPath(command[0]).stem.lower() in SHELLS)

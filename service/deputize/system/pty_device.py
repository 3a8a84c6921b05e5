"""A program on a pseudo-terminal: ptyprocess, or ConPTY through pywinpty. Only `pty_helper` uses it."""

import sys
from collections.abc import Mapping
from contextlib import suppress

_QUIET_SECONDS = 0.5
"""How long a read waits. A daemon, or ConPTY itself, keeps the output open after the program has gone."""

if sys.platform == "win32":
    import ctypes
    import queue
    import subprocess
    import threading
    from pathlib import Path

    from winpty import PTY, Backend, WinptyError  # type: ignore[import-not-found]

    class Device:
        def __init__(
            self, command: list[str], environment: Mapping[str, str], columns: int, rows: int
        ) -> None:
            # The service ignores Ctrl+C, which every program here would inherit.
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
            block = "".join(f"{name}={value}\0" for name, value in environment.items())
            # pywinpty joins these two into the command line, and does not quote the first.
            program, arguments = subprocess.list2cmdline(command[:1]), subprocess.list2cmdline(command[1:])
            try:
                self._pty = PTY(columns, rows, backend=Backend.ConPTY)
                self._pty.spawn(program, cmdline=arguments or None, cwd=str(Path.cwd()), env=block)
            except WinptyError as error:
                raise OSError(str(error)) from error
            self._output: queue.Queue[str] = queue.Queue(16)
            threading.Thread(target=self._collect, daemon=True).start()

        def _collect(self) -> None:
            with suppress(WinptyError):
                while (text := self._pty.read(blocking=True)) or not self._pty.iseof():
                    if text:
                        self._output.put(text)

        def read(self) -> bytes:
            try:
                return self._output.get(timeout=_QUIET_SECONDS).encode(errors="replace")
            except queue.Empty:
                return b""

        def write(self, text: str) -> None:
            with suppress(WinptyError):
                self._pty.write(text.replace("\r\n", "\r").replace("\n", "\r"))  # Only CR is Enter here.

        def resize(self, columns: int, rows: int) -> None:
            with suppress(WinptyError):
                self._pty.set_size(columns, rows)

        def exit_code(self) -> int | None:
            return None if self._pty.isalive() else int(self._pty.get_exitstatus() or 0)

else:
    import os
    import select
    import signal
    import termios

    from ptyprocess import PtyProcess  # type: ignore[import-untyped]

    _IUTF8 = 0x4000
    """Makes Backspace erase a whole character. The same on Linux and macOS; Python 3.11 lacks the name."""

    def _prepare_child() -> None:
        # Python ignores some of these, and a service started in the background ignores the others.
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        modes = termios.tcgetattr(0)
        modes[0] |= _IUTF8
        termios.tcsetattr(0, termios.TCSANOW, modes)

    class Device:
        def __init__(
            self, command: list[str], environment: Mapping[str, str], columns: int, rows: int
        ) -> None:
            self._process = PtyProcess.spawn(
                command, env=environment, dimensions=(rows, columns), preexec_fn=_prepare_child
            )

        def read(self) -> bytes:
            if not select.select([self._process.fd], [], [], _QUIET_SECONDS)[0]:
                return b""
            with suppress(OSError):  # Linux reports the end as EIO.
                if data := os.read(self._process.fd, 2**16):
                    return data
            self._process.wait()
            return b""

        def write(self, text: str) -> None:
            data = text.encode(errors="replace")
            with suppress(OSError):
                while data:
                    data = data[os.write(self._process.fd, data) :]

        def resize(self, columns: int, rows: int) -> None:
            with suppress(OSError):
                self._process.setwinsize(rows, columns)

        def exit_code(self) -> int | None:
            if self._process.isalive():
                return None
            killed_by = self._process.signalstatus
            return int(128 + killed_by if killed_by else self._process.exitstatus)

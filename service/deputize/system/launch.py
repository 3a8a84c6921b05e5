"""Starting processes that no guardian owns: the service, its small helpers, and a host in our place."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from deputize.system.frozen import IS_FROZEN, TRAY_PROGRAM

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    NO_WINDOW = 0

_PACKAGE = Path(__file__).absolute().parents[1]
# Found through PYTHONPATH or the working directory, `-m` would not find it again under a host.
_IS_INSTALLED = sys.path[0] != str(_PACKAGE.parent) and not any(
    os.path.realpath(folder) == os.path.realpath(_PACKAGE.parent)
    for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
)


def own_command() -> list[str]:
    """The console `deputize` of this installation."""
    python = Path(sys.executable)
    if IS_FROZEN:
        return [str(python.with_stem("deputize"))]
    if python.name.lower() == "pythonw.exe":
        python = python.with_name("python.exe")
    # -P: a `json.py` or `deputize/` in the user's project must not be imported in place of ours.
    if _IS_INSTALLED:
        return [str(python), "-P", "-m", "deputize"]
    return [str(python), "-P", str(_PACKAGE / "__main__.py")]


def tray_command() -> list[str]:
    """The tray app of this installation, with no console."""
    python = Path(sys.executable)
    if IS_FROZEN:
        return [str(python.with_stem(TRAY_PROGRAM))]
    return [
        str(python.with_name("pythonw.exe") if sys.platform == "win32" else python),
        "-P",
        "-m",
        "deputize_desktop",
    ]


def hand_over_to(command: list[str], environment: Mapping[str, str]) -> NoReturn:
    """Give the terminal to another program, and end as it does."""
    sys.stdout.flush()
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is the program's to act on.
        sys.exit(subprocess.call(command, env=environment))
    else:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
        os.execve(command[0], command, environment)


def run_briefly(
    command: list[str], environment: Mapping[str, str], given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Run a program that bounds its own lifetime, and collect its output."""
    return subprocess.run(
        command,
        input=given,
        capture_output=True,
        env=environment,
        creationflags=NO_WINDOW,
    )


def is_in_a_job(pid: int) -> bool:
    """Tell whether Windows keeps a process in a job, whose owner may end it. A job can forbid leaving."""
    if sys.platform == "win32":
        import pywintypes
        import win32api
        import win32con
        import win32job

        with suppress(pywintypes.error):
            process = win32api.OpenProcess(win32con.PROCESS_QUERY_INFORMATION, False, pid)
            return bool(win32job.IsProcessInJob(process, None))  # type: ignore[arg-type, unused-ignore]
    return False


def start_detached(arguments: list[str], cwd: Path, output: Path) -> subprocess.Popen[bytes]:
    """Start a copy that outlives this process and its terminal."""
    with output.open("wb") as sink:

        def start(flags: int) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*own_command(), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                cwd=cwd,
                start_new_session=True,
                creationflags=flags,
            )

        if sys.platform == "win32":
            flags = NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
            try:
                # Some terminals and launchers end their whole job when they close.
                return start(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
            except PermissionError:
                return start(flags)
        else:
            return start(0)

"""Starting further copies of this program: the service, and its small helpers."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW
else:
    NO_WINDOW = 0


def own_command() -> list[str]:
    """The console `deputize` of this installation."""
    python = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return [str(python.with_stem("deputize"))]
    if python.name.lower() == "pythonw.exe":
        python = python.with_name("python.exe")
    # -P: a `json.py` or `deputize/` in the user's project must not be imported in place of ours.
    return [str(python), "-P", "-m", "deputize"]


def run_helper(arguments: list[str], environment: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    """Run a helper that bounds its own lifetime, and collect its output."""
    return subprocess.run(
        [*own_command(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment,
        creationflags=NO_WINDOW,
    )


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

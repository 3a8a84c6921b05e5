"""Opening a terminal window for a program that talks to the user, such as an agent's sign-in."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.system.environment import find_program

_TERMINALS = {
    "xdg-terminal-exec": [],
    "x-terminal-emulator": ["-e"],
    "gnome-terminal": ["--"],
    "ptyxis": ["--"],
    "konsole": ["-e"],
    "xfce4-terminal": ["-x"],
    "kitty": [],
    "alacritty": ["-e"],
    "foot": [],
    "xterm": ["-e"],
}
"""With what goes before the command."""
_STAY_OPEN_ON_FAILURE = '"$@" || read -r _'
_OPEN_SECONDS = 30


def open_terminal(command: Sequence[str], environment: Mapping[str, str]) -> None:
    """The window is the user's: it outlives this process."""
    if sys.platform == "win32":
        # Every word is quoted, so that cmd reads no `&` in a folder's name.
        words = " ".join(f'"{word}"' for word in command)
        shell = environment.get("COMSPEC", "cmd.exe")
        subprocess.Popen(
            f'"{shell}" /d /s /c "{words} || pause"',
            env=environment,
            creationflags=subprocess.CREATE_NEW_CONSOLE,
        )
    elif sys.platform == "darwin":
        open_in_terminal_app(command, environment)
    else:
        nothing = subprocess.DEVNULL
        opener = _opener(command, environment)
        subprocess.Popen(
            opener, env=environment, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
        )


def open_in_terminal_app(command: Sequence[str], environment: Mapping[str, str]) -> None:
    """Have macOS's Terminal open a script as a document, which unlike scripting it needs no permission."""
    handle, script = tempfile.mkstemp(prefix="deputize-", suffix=".command")
    with os.fdopen(handle, "w", encoding="utf-8") as file:
        file.write(f'#!/bin/sh\nrm -f -- "$0"\nexec {shlex.join(command)}\n')
    Path(script).chmod(0o700)
    opener = [find_program("open", environment) or "/usr/bin/open", "-b", "com.apple.Terminal", script]
    try:
        subprocess.run(opener, env=environment, capture_output=True, timeout=_OPEN_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        Path(script).unlink(missing_ok=True)
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip() or str(error)
        cause = f"Terminal could not be opened: {said.rstrip('.')}."
        raise DeputizeError(cause, f"Run this in a terminal: {shlex.join(command)}") from None


def _opener(command: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    for name, flags in _TERMINALS.items():
        if program := find_program(name, environment):
            return [program, *flags, "/bin/sh", "-c", _STAY_OPEN_ON_FAILURE, "sh", *command]
    raise DeputizeError("No terminal program was found.", f"Run this in yours: {shlex.join(command)}")

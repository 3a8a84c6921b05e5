"""Opening a terminal window for a program that talks to the user, such as an agent's sign-in."""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence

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
_MAC_SCRIPT = """on run argv
tell application "Terminal" to do script (item 1 of argv)
tell application "Terminal" to activate
end run"""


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
    else:
        nothing = subprocess.DEVNULL
        opener = _opener(command, environment)
        subprocess.Popen(
            opener, env=environment, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
        )


def _opener(command: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    if sys.platform == "darwin":
        return ["/usr/bin/osascript", "-e", _MAC_SCRIPT, shlex.join(command)]
    for name, flags in _TERMINALS.items():
        if program := find_program(name, environment):
            return [program, *flags, "/bin/sh", "-c", _STAY_OPEN_ON_FAILURE, "sh", *command]
    raise DeputizeError("No terminal program was found.", f"Run this in yours: {shlex.join(command)}")

"""The user's own shell, and the environment that a terminal gives it."""

import re
import sys
from collections.abc import Mapping, Sequence

from deputize.system.environment import find_program

_OF_ANOTHER_TERMINAL = {"COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "WT_SESSION"}


def shell_command(command: str | None, environment: Mapping[str, str]) -> list[str]:
    """Runs `command`, or with none waits for typing."""
    if sys.platform == "win32":
        built_in = environment.get("SYSTEMROOT", r"C:\Windows") + r"\System32\WindowsPowerShell\v1.0"
        shell = find_program("pwsh", environment) or built_in + r"\powershell.exe"
        return [shell, "-NoLogo", *(["-Command", command] if command else [])]
    shell = find_program(environment.get("SHELL") or "bash", environment) or "/bin/sh"
    return [shell, *(["-c", command] if command else [])]


def for_powershell(command: Sequence[str]) -> str:
    return "& " + " ".join(map(quoted_for_powershell, command))


def quoted_for_powershell(word: str) -> str:
    return "'{}'".format(re.sub("['‘’]", r"\g<0>\g<0>", word))


def for_a_terminal(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if name not in _OF_ANOTHER_TERMINAL}
    if sys.platform != "win32" and not kept.keys() & {"LANG", "LC_ALL", "LC_CTYPE"}:
        # An app started from the Dock has no locale, and a shell without one garbles all but ASCII.
        kept["LANG"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return kept | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}

"""The environment that workers run in: the one the user's terminal has."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deputize.system.home import Home
from deputize.system.host_sessions import without_host_sessions
from deputize.system.spawn import spawn

log = logging.getLogger(__name__)

_LOGIN_SHELL_SECONDS = 10.0
_MARKER = b"DEPUTIZE-ENVIRONMENT"
_PRINT_ENVIRONMENT = "echo DEPUTIZE-ENVIRONMENT; /usr/bin/env -0; echo DEPUTIZE-ENVIRONMENT"
_NOT_FOR_WORKERS = {"_", "PWD", "OLDPWD", "SHLVL"}


async def login_environment() -> dict[str, str]:
    """Return our own environment as a login extends it. An app started from the Dock has a bare PATH.

    What a host's session put there is left out. The login brings back those that the user has set for good.
    """
    environment = without_host_sessions(os.environ)
    if sys.platform == "win32":
        dropped = os.environ.keys() - environment.keys()
        environment |= {name: value for name, value in saved_variables().items() if name in dropped}
    elif shell := environment.get("SHELL"):
        try:
            environment = overlay(environment, await _ask_shell(shell, environment))
        except (OSError, IndexError) as error:
            log.warning("%s gave no login environment (%r); workers get the service's own", shell, error)
    return {name: value for name, value in environment.items() if name not in _NOT_FOR_WORKERS}


if sys.platform == "win32":

    def saved_variables() -> dict[str, str]:
        """Return the variables that Windows gives this user's programs at sign-in."""
        import winreg

        system = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
        found = {}
        for hive, path in ((winreg.HKEY_LOCAL_MACHINE, system), (winreg.HKEY_CURRENT_USER, "Environment")):
            with suppress(OSError), winreg.OpenKey(hive, path) as key:
                for index in range(winreg.QueryInfoKey(key)[1]):
                    name, value, kind = winreg.EnumValue(key, index)
                    is_expanded = kind == winreg.REG_EXPAND_SZ
                    found[name.upper()] = (
                        winreg.ExpandEnvironmentStrings(value) if is_expanded else str(value)
                    )
        return found


async def _ask_shell(shell: str, environment: Mapping[str, str]) -> dict[str, str]:
    command = [shell, "-l", "-i", "-c", _PRINT_ENVIRONMENT]
    async with asyncio.timeout(_LOGIN_SHELL_SECONDS), spawn(command, Path.home(), environment) as child:
        child.stdin.close()
        output = await child.stdout.read()
    # Start-up files print greetings around it.
    entries = os.fsdecode(output.split(_MARKER)[1]).strip("\n").split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def overlay(base: Mapping[str, str], top: Mapping[str, str]) -> dict[str, str]:
    """`top` over `base`, except that folders only on the base's PATH stay, at the end."""
    top = {name.upper() if sys.platform == "win32" else name: value for name, value in top.items()}
    folders = [folder for layer in (top, base) for folder in layer.get("PATH", "").split(os.pathsep)]
    return {**base, **top, "PATH": os.pathsep.join(dict.fromkeys(filter(None, folders)))}


def with_our_installs(home: Home, environment: Mapping[str, str]) -> Mapping[str, str]:
    """Add the agents that we installed to PATH, after the user's own."""
    programs = home.agents_dir / "node_modules" / ".bin"
    return overlay({"PATH": str(programs)}, environment) if programs.exists() else environment


def find_program(command: str, environment: Mapping[str, str]) -> str | None:
    found = shutil.which(os.path.expanduser(command), path=environment.get("PATH", ""))  # noqa: PTH111
    return str(Path(found).absolute()) if found else None

"""The environment that workers run in: the one the user's terminal has."""

import asyncio
import logging
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from deputize.system.home import Home
from deputize.system.spawn import spawn

log = logging.getLogger(__name__)

_LOGIN_SHELL_SECONDS = 10.0
_MARKER = b"DEPUTIZE-ENVIRONMENT"
_PRINT_ENVIRONMENT = "echo DEPUTIZE-ENVIRONMENT; /usr/bin/env -0; echo DEPUTIZE-ENVIRONMENT"
# CLAUDECODE is inherited when Claude Code starts the service, and makes a Claude worker think it is nested.
_NOT_FOR_WORKERS = {"_", "PWD", "OLDPWD", "SHLVL", "CLAUDECODE"}


async def login_environment() -> dict[str, str]:
    """Our own environment as a login shell extends it. An app started from the Dock has a bare PATH."""
    environment = dict(os.environ)
    if sys.platform != "win32" and (shell := environment.get("SHELL")):
        try:
            environment = overlay(environment, await _ask_shell(shell))
        except (OSError, IndexError) as error:
            log.warning("%s gave no login environment (%r); workers get the service's own", shell, error)
    return {name: value for name, value in environment.items() if name not in _NOT_FOR_WORKERS}


async def _ask_shell(shell: str) -> dict[str, str]:
    command = [shell, "-l", "-i", "-c", _PRINT_ENVIRONMENT]
    async with asyncio.timeout(_LOGIN_SHELL_SECONDS), spawn(command, Path.home(), os.environ) as child:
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
    """With the agents that we installed on its PATH, after the user's own."""
    programs = home.agents_dir / "node_modules" / ".bin"
    return overlay({"PATH": str(programs)}, environment) if programs.exists() else environment


def find_program(command: str, environment: Mapping[str, str]) -> str | None:
    found = shutil.which(os.path.expanduser(command), path=environment.get("PATH", ""))  # noqa: PTH111
    return str(Path(found).absolute()) if found else None

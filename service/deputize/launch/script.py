"""Running one command line to its end, in the shell that the policy reads it for."""

import asyncio
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deputize.launch.launcher import Launcher
from deputize.system.environment import find_program
from deputize.system.spawn import Child
from deputize.text import without_escapes

# Not PowerShell: the one that Windows ships has no `&&`, and by default may not run `npm`.
SHELL = "cmd" if sys.platform == "win32" else "bash"
HIDES_A_FAILURE = re.compile(r"(?<![&|>])[&|](?![&|])" if sys.platform == "win32" else r"(?<!&)&\s*$")
"""cmd gives only the last exit code of a pipe or a list. bash can be told not to, but waits for no job."""
_COMMAND_VARIABLE = "DEPUTIZE_SCRIPT"
_TAIL_BYTES = 4000
_LAST_OUTPUT_SECONDS = 1.0


class Finished(NamedTuple):
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    """The end of it."""


def _in_cmd_with_utf8(system_root: str) -> list[str]:
    """Give the command that switches its console to UTF-8, and then runs the line in `_COMMAND_VARIABLE`.

    cmd reads the code page as it starts, hence the second one. The first expands `!…!` only after parsing,
    so the line reaches the second untouched.
    """
    system = rf"{system_root}\System32"
    line = rf"{system}\chcp.com 65001 >nul & {system}\cmd.exe /s /c !{_COMMAND_VARIABLE}!"
    return [rf"{system}\cmd.exe", "/d", "/v:on", "/s", "/c", line]


async def run_script(
    launcher: Launcher, command: str, cwd: Path, environment: Mapping[str, str], seconds: float
) -> Finished:
    """Raises `OSError` if the shell cannot start."""
    if sys.platform == "win32":
        program = _in_cmd_with_utf8(environment.get("SYSTEMROOT", r"C:\Windows"))
        environment = {"PYTHONIOENCODING": "utf-8", **environment, _COMMAND_VARIABLE: f'"{command}"'}
    else:
        program = [find_program(SHELL, environment) or SHELL, "-e", "-o", "pipefail", "-c", command]
    tail = bytearray()

    async def keep_the_tail(child: Child) -> None:
        while chunk := await child.stdout.read(2**16):
            tail[:] = (tail + chunk)[-_TAIL_BYTES:]

    async with launcher.launch(program, cwd, environment) as child:
        child.stdin.close()
        reading = asyncio.create_task(keep_the_tail(child))
        try:
            has_ended = await child.exits_within(seconds)
            with suppress(TimeoutError):
                await asyncio.wait_for(reading, _LAST_OUTPUT_SECONDS)
        finally:
            reading.cancel()
    parts = (part.decode(errors="replace").strip() for part in (tail, child.error_tail[-_TAIL_BYTES:]))
    return Finished(child.exit_code if has_ended else None, without_escapes("\n".join(filter(None, parts))))

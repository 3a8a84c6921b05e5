"""Running our own command line, for work whose imports would weigh on the app for good."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from deputize.errors import DeputizeError
from deputize.system.environment import login_environment
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.spawn import spawn

T = TypeVar("T")

_PROGRESS_SECONDS = 0.2


class Finished(NamedTuple):
    succeeded: bool
    output: str
    errors: str

    @property
    def problem(self) -> DeputizeError:
        return DeputizeError(self.errors.rpartition("Error: ")[2].strip()[-1000:] or self.output[-1000:])


async def run(
    command: Sequence[str], environment: Mapping[str, str], progress: Callable[[str], object] | None = None
) -> Finished:
    """`progress` is given the last line of the error output."""
    async with spawn(command, Path.home(), environment) as child:
        child.stdin.close()
        output = asyncio.ensure_future(child.stdout.read())
        try:
            while not await child.exits_within(_PROGRESS_SECONDS):
                if progress and (said := child.error_tail.decode(errors="replace").strip()):
                    progress(said.splitlines()[-1])
            text = (await output).decode(errors="replace")
        finally:
            output.cancel()
    return Finished(child.exit_code == 0, text, child.error_tail.decode(errors="replace"))


async def deputize(home: Home, *arguments: str, progress: Callable[[str], object] | None = None) -> Finished:
    return await run([*own_command(), *home.arguments, *arguments], await login_environment(), progress)


async def listing(home: Home, command: str, kind: type[list[T]], *flags: str) -> list[T]:
    """The exit code is no guide: `doctor` fails whenever a check does."""
    finished = await deputize(home, command, "--json", *flags)
    try:
        return TypeAdapter(kind).validate_json(finished.output)
    except ValueError:
        raise finished.problem from None

"""The one way in which a run starts its worker and its checks."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from deputize.system.spawn import Child, spawn


class Launcher(Protocol):
    def launch(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Child]:
        """Run `command` for the length of the block, or raise `OSError`. Nothing of it outlives the block."""


@dataclass(frozen=True)
class PlainLauncher:
    """Starts a program with all of the user's rights."""

    on_start: Callable[[int], None] = lambda _: None
    """Is given the pid from which all of the program's processes descend."""

    @asynccontextmanager
    async def launch(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]
    ) -> AsyncIterator[Child]:
        async with spawn(command, cwd, environment) as child:
            self.on_start(child.pid)
            yield child

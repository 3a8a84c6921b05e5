"""The one way in which a run starts its worker and its checks."""

import asyncio
import errno
import os
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from deputize.launch.limits import Limits
from deputize.launch.sandbox import Sandbox
from deputize.system.spawn import Child, spawn

_FILE_SECONDS = 60
_NO_FILE = 44
_READ = f'test -f "$0" || exit {_NO_FILE}; exec cat "$0"'
_WRITE = 'exec cat >"$0"'


class Launcher(Protocol):
    @property
    def is_sandboxed(self) -> bool: ...

    def launch(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Child]:
        """Run `command` for the length of the block, or raise `OSError`. Nothing of it outlives the block."""

    def aside(self) -> "Launcher":
        """Give one for a helper, which has the same limits but is not taken for the worker."""

    async def read(self, path: Path) -> bytes | None:
        """Read a file as the programs that it starts would, or raise `OSError`. None if it is not a file."""

    async def write(self, path: Path, content: bytes) -> None:
        """Write a file as the programs that it starts would, or raise `OSError`."""


@dataclass(frozen=True)
class PlainLauncher:
    """Starts a program with all of the user's rights."""

    on_start: Callable[[int], None] = lambda _: None
    """Is given the pid from which all of the program's processes descend."""
    is_sandboxed = False

    @asynccontextmanager
    async def launch(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]
    ) -> AsyncIterator[Child]:
        async with spawn(command, cwd, environment) as child:
            self.on_start(child.pid)
            yield child

    def aside(self) -> "PlainLauncher":
        return PlainLauncher()

    async def read(self, path: Path) -> bytes | None:
        return await asyncio.to_thread(lambda: path.read_bytes() if path.is_file() else None)

    async def write(self, path: Path, content: bytes) -> None:
        await asyncio.to_thread(path.write_bytes, content)


@dataclass(frozen=True)
class SandboxLauncher:
    """Starts a program, and so all that it starts, within limits that the system holds."""

    plain: PlainLauncher
    sandbox: Sandbox
    limits: Limits
    variables: Mapping[str, str]
    """What tools need to be told to work in there."""
    is_sandboxed = True

    def launch(
        self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Child]:
        cwd.stat()  # It raises as a plain start would, where the sandbox would only exit.
        line = self.sandbox.command(self.limits, command, cwd)
        return self.plain.launch(line, cwd, {**environment, **self.variables})

    def aside(self) -> "SandboxLauncher":
        return replace(self, plain=self.plain.aside())

    async def read(self, path: Path) -> bytes | None:
        return await asyncio.to_thread(self._inside, _READ, path, b"")

    async def write(self, path: Path, content: bytes) -> None:
        await asyncio.to_thread(self._inside, _WRITE, path, content)

    def _inside(self, script: str, path: Path, given: bytes) -> bytes | None:
        line = self.sandbox.command(self.limits, ["/bin/sh", "-c", script, str(path)], Path("/"))
        environment = {"PATH": os.environ.get("PATH", os.defpath)}
        try:
            done = subprocess.run(
                line, input=given, capture_output=True, env=environment, timeout=_FILE_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise OSError(errno.ETIMEDOUT, os.strerror(errno.ETIMEDOUT), str(path)) from None
        if done.returncode not in (0, _NO_FILE):
            raise OSError(done.stderr.decode(errors="replace").strip())
        return None if done.returncode else done.stdout

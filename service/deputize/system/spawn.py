"""The one place that starts other programs.

Guarantee: when `spawn`'s block ends, or this process dies, so does everything the program started.
A Job Object sees to that on Windows, and a guardian process elsewhere.
"""

import asyncio
import json
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from deputize.system.launch import NO_WINDOW, own_command
from deputize.system.processes import end_processes

_BUFFER_BYTES = 2**20
_ERROR_TAIL_BYTES = 16 * 1024


class Child(asyncio.subprocess.SubprocessStreamProtocol):
    """A running program. `Process.wait` also waits for the pipes, which a grandchild can hold open."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    def __init__(self) -> None:
        super().__init__(_BUFFER_BYTES, asyncio.get_running_loop())
        self.pid = 0
        """The root of the tree: every process of the program's is this one or descends from it."""
        self.exit_code: int | None = None
        self.exited = asyncio.Event()
        self.error_tail = b""
        """The end of its error output."""
        self.on_error_output: Callable[[bytes], None] = lambda _: None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        super().connection_made(transport)
        self._process = transport
        self.pid = transport.get_pid()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and not isinstance(data, str):  # Windows delivers a bytearray.
            self.error_tail = (self.error_tail + data)[-_ERROR_TAIL_BYTES:]
            self.on_error_output(bytes(data))
        else:
            super().pipe_data_received(fd, data)

    def process_exited(self) -> None:
        self.exit_code = self._process.get_returncode()
        self.exited.set()
        super().process_exited()

    def close_pipes(self) -> None:
        self._process.close()

    async def exits_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.exited.wait(), seconds)
        return self.exited.is_set()


@asynccontextmanager
async def spawn(command: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> AsyncIterator[Child]:
    """Run `command` with piped stdio. Raises `OSError` if it cannot start.

    On Windows a string is a line for cmd, which would misread the escaped quotes of an argument.
    """
    cleanup = AsyncExitStack()
    starting = asyncio.ensure_future(_start(command, cwd, environment, cleanup))

    async def end() -> None:
        await asyncio.gather(starting, return_exceptions=True)
        await cleanup.aclose()

    # Neither half is left halfway by a cancellation: the caller goes on only once the tree is gone.
    try:
        yield await asyncio.shield(starting)
    finally:
        ending = asyncio.ensure_future(end())
        try:
            await asyncio.shield(ending)
        finally:
            await ending


async def _exec(command: Sequence[str], cleanup: AsyncExitStack, **options: Any) -> Child:
    loop = asyncio.get_running_loop()
    if isinstance(command, str):
        transport, child = await loop.subprocess_shell(Child, command, **options)
    else:
        transport, child = await loop.subprocess_exec(Child, *command, **options)
    cleanup.callback(transport.close)
    return child


if sys.platform == "win32":
    import win32api
    import win32con
    import win32job
    import win32process

    _JOB_EXIT_SECONDS = 5.0

    async def _start(
        command: Sequence[str], cwd: Path, environment: Mapping[str, str], cleanup: AsyncExitStack
    ) -> Child:
        job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]
        cleanup.callback(job.Close)
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
        # Suspended until it is in the job, so that nothing it starts can be outside.
        flags = NO_WINDOW | win32process.CREATE_SUSPENDED
        child = await _exec(command, cleanup, cwd=cwd, env=environment, creationflags=flags)
        handle = win32api.OpenProcess(
            win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, child.pid
        )
        win32job.AssignProcessToJobObject(job, handle)

        def members() -> list[psutil.Process]:
            found = []
            for pid in win32job.QueryInformationJobObject(job, win32job.JobObjectBasicProcessIdList):
                with suppress(psutil.Error):
                    found.append(psutil.Process(pid))
            return found

        async def end() -> None:
            win32job.TerminateJobObject(job, 1)
            await asyncio.to_thread(end_processes, members, 0)
            await child.exits_within(_JOB_EXIT_SECONDS)

        cleanup.push_async_callback(end)
        psutil.Process(child.pid).resume()
        return child

else:
    from deputize.system.guardian import tree_of

    async def _start(
        command: Sequence[str], cwd: Path, environment: Mapping[str, str], cleanup: AsyncExitStack
    ) -> Child:
        ours, theirs = socket.socketpair()
        reader, lifeline = await asyncio.open_connection(sock=ours)
        cleanup.callback(lifeline.close)
        with theirs:
            guardian = [*own_command(), "_guardian", str(theirs.fileno())]
            child = await _exec(guardian, cleanup, pass_fds=[theirs.fileno()], start_new_session=True)

        async def end() -> None:
            lifeline.close()
            await child.exited.wait()
            if child.exit_code is not None and child.exit_code < 0:
                # The guardian was killed before it could do its job.
                await asyncio.to_thread(end_processes, lambda: tree_of(child.pid), 0)

        cleanup.push_async_callback(end)
        # The order goes by socket: its environment holds keys, and must not apply to the guardian.
        order = {"command": list(command), "cwd": str(cwd), "env": dict(environment)}
        lifeline.write(json.dumps(order).encode() + b"\n")
        answer = await reader.readline()
        if not answer:
            raise OSError(f"its guardian did not start: {child.error_tail.decode(errors='replace')}")
        if "errno" in (failure := json.loads(answer)):
            raise OSError(failure["errno"], os.strerror(failure["errno"]), failure["filename"])
        return child

"""An agent's process: starting it, exchanging JSON lines with it, and explaining its death."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from deputize.agents.agent import Agent
from deputize.agents.errors import FloodError, UnavailableError
from deputize.errors import DeputizeError
from deputize.launch.launcher import Launcher
from deputize.limits import MIB
from deputize.system.spawn import Child

START_SECONDS = 180.0
"""For the handshake. OpenCode has taken 140 s to give up on a plugin while offline."""
LEAVE_SECONDS = 2.0
_DYING_SECONDS = 10.0
"""For the exit code, which comes only once what the agent left behind has been ended too."""
_ERROR_TAIL_LINES = 20
_LONGEST_LINE = 64 * MIB
_MOST_STRAY_LINES = 10_000
"""In a row."""

Json = dict[str, Any]
T = TypeVar("T")


class AgentProcess:
    """A running agent. Whatever goes wrong in the background is raised to whoever waits on it."""

    def __init__(self, title: str, child: Child) -> None:
        self.child = child
        self._title = title
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._background: set[asyncio.Task[Any]] = set()
        self.in_background(self._hang_up_after_exit())

    def listen(self, handle: Callable[[Json], Awaitable[None]]) -> None:
        """Pass each message to `handle`, and read the next only when that has returned."""
        self.in_background(self._read(handle))

    def send(self, message: Json) -> None:
        if not self.child.stdin.is_closing():
            self.child.stdin.write(json.dumps(message).encode() + b"\n")

    def in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._reap)
        return task

    def fail(self, error: BaseException) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    async def wait(self, outcome: asyncio.Future[T]) -> T:
        either: list[asyncio.Future[Any]] = [outcome, self._failure]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if outcome.done():
            return outcome.result()
        raise self._failure.result()

    @asynccontextmanager
    async def handshake(self) -> AsyncIterator[None]:
        """Fail if the block takes longer than any agent needs to start."""
        try:
            async with asyncio.timeout(START_SECONDS):
                yield
        except TimeoutError as error:
            raise self._died(f"did not answer its protocol in {START_SECONDS:.0f} s") from error

    async def let_leave(self) -> None:
        """Close its input, and give it a moment to save its conversation and exit."""
        self.child.stdin.close()
        await self.child.exits_within(LEAVE_SECONDS)

    def stop_listening(self) -> None:
        for task in self._background:
            task.cancel()

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)

    async def _read(self, handle: Callable[[Json], Awaitable[None]]) -> None:
        with suppress(ConnectionError):
            async for message in _messages(self.child):
                await handle(message)
        await self.child.exits_within(_DYING_SECONDS)
        code = self.child.exit_code
        ending = "closed its output" if code is None else f"exited with code {code}"
        raise self._died(f"{ending} before it finished")

    async def _hang_up_after_exit(self) -> None:
        """Close the pipes, which something that the agent started can hold open after it has died."""
        await self.child.exited.wait()
        await asyncio.sleep(LEAVE_SECONDS)
        self.child.close_pipes()

    def _died(self, how: str) -> DeputizeError:
        lines = self.child.error_tail.decode(errors="replace").strip().splitlines()
        tail = "\n".join(lines[-_ERROR_TAIL_LINES:])
        return DeputizeError(
            f"{self._title} {how}.", f"Its error output ended:\n{tail}" if tail else "It printed no error."
        )


@asynccontextmanager
async def started(
    agent: Agent, launcher: Launcher, flags: Sequence[str], cwd: Path, environment: Mapping[str, str]
) -> AsyncIterator[AgentProcess]:
    """Run the agent for the length of the block."""
    command = [*agent.command_line(environment), *flags]
    async with AsyncExitStack() as stack:
        try:
            child = await stack.enter_async_context(launcher.launch(command, cwd, environment))
        except OSError as error:
            raise UnavailableError(
                "missing", f"{agent.title} could not be started: {error}.", agent.install_remedy
            ) from error
        process = AgentProcess(agent.title, child)
        stack.callback(process.stop_listening)
        yield process


async def _messages(child: Child) -> AsyncIterator[Json]:
    """Yield each JSON object that the agent prints, and pass over stray output."""
    unread, strays = bytearray(), 0
    while chunk := await child.stdout.read(MIB):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            unread += end
            message, strays = None, strays + 1
            with suppress(ValueError, RecursionError):
                message = json.loads(unread)
            unread.clear()
            if isinstance(message, dict):
                strays = 0
                yield message
                await asyncio.sleep(0)  # A talkative agent must not starve the other tasks.
            elif strays > _MOST_STRAY_LINES:
                raise FloodError("lines that are not of its protocol")
        unread += rest
        if len(unread) > _LONGEST_LINE:
            raise FloodError(f"a line of more than {_LONGEST_LINE // MIB} MiB")

"""An agent's process: starting it, exchanging JSON lines with it, and explaining its death."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from deputize.errors import DeputizeError
from deputize.limits import MAX_MESSAGE_BYTES, MIB
from deputize.system.spawn import Child, spawn
from deputize.workers.base import Agent, Assignment, FloodError, Observer, UnavailableError

START_SECONDS = 180.0
"""For the handshake. OpenCode has taken 140 s to give up on a plugin while offline."""
LEAVE_SECONDS = 2.0
"""For an agent to save its conversation and exit by itself once its input is closed."""
_DYING_SECONDS = 10.0
"""For the exit code, which comes only once what the agent left behind has been ended too."""
_ERROR_TAIL_LINES = 20
_LONGEST_LINE = 64 * MIB
_MOST_STRAY_LINES = 10_000
"""In a row."""

Json = dict[str, Any]


@asynccontextmanager
async def started(
    agent: Agent,
    assignment: Assignment,
    observer: Observer,
    flags: Sequence[str],
    environment: Mapping[str, str],
) -> AsyncIterator[Child]:
    """In the block, `ConnectionError` means that the agent is gone, and `TimeoutError` that it is mute."""
    command = [*agent.command_line(environment), *flags]
    async with AsyncExitStack() as stack:
        try:
            child = await stack.enter_async_context(spawn(command, assignment.rights.cwd, environment))
        except OSError as error:
            raise UnavailableError(
                "missing", f"{agent.title} could not be started: {error}.", agent.install_remedy
            ) from error
        observer.process_started(child.pid)
        stack.callback(asyncio.create_task(_hang_up_after_exit(child)).cancel)
        try:
            yield child
        except ConnectionError as error:
            await child.exits_within(_DYING_SECONDS)
            ending = "closed its output" if child.exit_code is None else f"exited with code {child.exit_code}"
            raise _died(agent, f"{ending} before it finished", child) from error
        except TimeoutError as error:
            raise _died(agent, f"did not answer its protocol in {START_SECONDS:.0f} s", child) from error
        child.stdin.close()
        await child.exits_within(LEAVE_SECONDS)


async def _hang_up_after_exit(child: Child) -> None:
    """Something that the agent started can hold its output open after it has died."""
    await child.exited.wait()
    await asyncio.sleep(LEAVE_SECONDS)
    child.close_pipes()


def _died(agent: Agent, how: str, child: Child) -> DeputizeError:
    tail = "\n".join(child.error_tail.decode(errors="replace").strip().splitlines()[-_ERROR_TAIL_LINES:])
    return DeputizeError(
        f"{agent.title} {how}.", f"Its error output ended:\n{tail}" if tail else "It printed no error."
    )


def send(child: Child, message: Json) -> None:
    child.stdin.write(json.dumps(message).encode() + b"\n")


async def messages(child: Child) -> AsyncIterator[Json]:
    """Stray output is passed over. The end of the output raises `ConnectionError`."""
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
    raise ConnectionError


def fit_answer(text: str) -> str:
    if len(text) <= MAX_MESSAGE_BYTES:
        return text.strip()
    return f"{text[:MAX_MESSAGE_BYTES]}\n[Cut: it went on past {MAX_MESSAGE_BYTES:,} characters.]"

"""The `terminal` set: the user's own shell, outside the worker policy, where the user can watch."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from deputize.policy.secret_files import secret_values
from deputize.records import Record
from deputize.server.tools.base import ACTS, READS, Call, Parameters, Reply, Tool
from deputize.tasks.model import PERSON
from deputize.terminals.records import TerminalInfo

if TYPE_CHECKING:
    from deputize.terminals.terminal import Terminal

_PROGRESS_SECONDS = 8
_MOST_CHARACTERS = 200_000
_LONGEST_WANTED = 1000


class List(Parameters):
    workspace_id: str | None = None


class Listing(Record):
    terminals: list[TerminalInfo]


async def terminal_list(call: Call, given: List) -> Reply:
    found = call.terminals.list(given.workspace_id)
    if given.workspace_id is not None and not found:
        call.service.settings.read().workspace_directory(given.workspace_id)  # A misspelt id is an error.
    step = (
        "Call terminal_read or terminal_write with an id." if found else "Call terminal_create to open one."
    )
    return Reply(Listing(terminals=found), step)


class Create(Parameters):
    workspace_id: str
    name: str | None = None
    working_directory: str | None = None
    command: str | None = None


class Named(Record):
    terminal_id: str


class Opened(Named):
    working_directory: str


async def terminal_create(call: Call, given: Create) -> Reply:
    opener = call.caller.coordinator
    info = await call.terminals.open(
        given.workspace_id,
        f"an agent named {opener}" if opener == PERSON else opener,  # A bridge chooses its own name.
        call.caller.environment,
        name=given.name,
        directory=given.working_directory,
        command=given.command,
    )
    step = "terminal_read" if given.command else "terminal_write with submit=true, then terminal_read"
    opened = Opened(terminal_id=info.terminal_id, working_directory=info.working_directory)
    return Reply(opened, f"Call {step} with waitFor.")


class One(Parameters):
    terminal_id: str


class Read(One):
    format: Literal["text", "ansi"] = "text"
    max_chars: int = Field(20_000, ge=1)
    wait_for: str | None = Field(None, max_length=_LONGEST_WANTED)
    timeout_ms: int | None = Field(None, ge=0)


class Reading(Named):
    state: str
    """`running`, `exited` or `closed`."""
    text: str
    truncated: bool
    matched: bool | None = None
    exit_code: int | None = None


async def terminal_read(call: Call, given: Read) -> Reply:
    terminal, matched = call.terminals.require(given.terminal_id), None
    folder = Path(terminal.info.working_directory)
    terminal.mask.learn(await asyncio.to_thread(secret_values, folder))
    await terminal.catch_up()
    if given.wait_for:
        most = call.caller.max_wait * 1000
        milliseconds = most if given.timeout_ms is None else min(given.timeout_ms, most)
        matched = await _wait(call, terminal, given.wait_for, milliseconds / 1000)
        terminal.mask.learn(await asyncio.to_thread(secret_values, folder))  # It may have written more.
    text, truncated = terminal.text(min(given.max_chars, _MOST_CHARACTERS), ansi=given.format == "ansi")
    info = terminal.info
    if info.exit_code is not None:
        state, step = "exited", "Call terminal_close."
    elif terminal.is_over:
        state, step = "closed", "Call terminal_create to open another."
    elif matched is False:
        state, step = "running", "waitFor has not been printed: call terminal_read again to wait longer."
    else:
        state, step = "running", "Call terminal_write, or terminal_close."
    reading = Reading(
        terminal_id=info.terminal_id,
        state=state,
        text=text,
        truncated=truncated,
        matched=matched,
        exit_code=info.exit_code,
    )
    return Reply(reading, step, ["Earlier text is left out."] if truncated else [])


async def _wait(call: Call, terminal: "Terminal", wanted: str, seconds: float) -> bool:
    waiting = asyncio.create_task(terminal.wait_for(wanted, seconds))
    try:
        while not (await asyncio.wait([waiting], timeout=_PROGRESS_SECONDS))[0]:
            await call.report_progress(f"Waiting for output in terminal {terminal.info.terminal_id}.")
        return waiting.result()
    finally:
        waiting.cancel()


class Write(One):
    data: str
    submit: bool = False


async def terminal_write(call: Call, given: Write) -> Reply:
    await call.terminals.require(given.terminal_id).write(given.data, submit=given.submit)
    note = "The input was delivered, which says nothing of its effect."
    return Reply(Named(terminal_id=given.terminal_id), "Call terminal_read with waitFor.", [note])


async def terminal_close(call: Call, given: One) -> Reply:
    await call.terminals.close(given.terminal_id)
    return Reply(
        Named(terminal_id=given.terminal_id), "Nothing more: it is closed, and its processes have ended."
    )


TOOLS: list[Tool[Any]] = [
    Tool("terminal_list", "List open terminals.", List, Listing, READS, terminal_list),
    Tool(
        "terminal_create",
        "Open a shell that the user can watch. With command, it runs that and exits.",
        Create,
        Opened,
        ACTS,
        terminal_create,
    ),
    Tool(
        "terminal_read",
        "Read screen and scrollback. waitFor: plain text to await, printed after the last write.",
        Read,
        Reading,
        READS,
        terminal_read,
    ),
    Tool("terminal_write", "Type data; submit presses Enter.", Write, Named, ACTS, terminal_write),
    Tool(
        "terminal_close",
        "End a terminal and its processes.",
        One,
        Named,
        ACTS | {"openWorldHint": False},
        terminal_close,
    ),
]

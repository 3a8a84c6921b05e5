"""The terminal routes of `/api`: what travels over them, and their client."""

from typing import TypeVar
from urllib.parse import quote

from pydantic import Field

from deputize.api.client import Client
from deputize.api.records import Command
from deputize.records import Record
from deputize.system.variables import origin
from deputize.terminals.records import MAX_COLUMNS, MAX_ROWS, Frame, TerminalInfo

R = TypeVar("R", bound=Record)


class Look(Command):
    after: int = -1
    """The version that the caller has. The answer waits for another."""
    top: int | None = None
    """The row to scroll back to."""


class TerminalList(Record):
    version: int
    terminals: list[TerminalInfo]


class NewTerminal(Command):
    workspace_id: str = ""
    host: str | None = None
    task_id: str | None = None
    """In place of a workspace: a shell in this task's folder. Only for a person, as is `sign_in`."""
    sign_in: str | None = None
    """In place of a workspace: this agent's own sign-in."""


class Keys(Command):
    text: str = Field(repr=False)


class Size(Command):
    columns: int = Field(ge=2, le=MAX_COLUMNS)
    rows: int = Field(ge=2, le=MAX_ROWS)


class TerminalClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def list(self, after: int = -1) -> TerminalList:
        return await self._client.post(TerminalList, "/terminals/list", Look(after=after, **origin()))

    async def open(self, workspace_id: str, host: str | None = None) -> TerminalInfo:
        new = NewTerminal(workspace_id=workspace_id, host=host, **origin())
        return await self._client.post(TerminalInfo, "/terminals", new)

    async def open_for(self, *, task_id: str | None = None, sign_in: str | None = None) -> TerminalInfo:
        new = NewTerminal(task_id=task_id, sign_in=sign_in, **origin())
        return await self._client.post(TerminalInfo, "/terminals", new)

    async def frame(self, terminal_id: str, after: int = -1, top: int | None = None) -> Frame:
        return await self._post(Frame, terminal_id, "frame", Look(after=after, top=top, **origin()))

    async def press(self, terminal_id: str, text: str) -> TerminalInfo:
        return await self._post(TerminalInfo, terminal_id, "keys", Keys(text=text, **origin()))

    async def resize(self, terminal_id: str, columns: int, rows: int) -> TerminalInfo:
        return await self._post(
            TerminalInfo, terminal_id, "size", Size(columns=columns, rows=rows, **origin())
        )

    async def close(self, terminal_id: str) -> TerminalInfo:
        return await self._post(TerminalInfo, terminal_id, "close", Command(**origin()))

    async def _post(self, kind: type[R], terminal_id: str, what: str, body: Command) -> R:
        return await self._client.post(kind, f"/terminals/{quote(terminal_id, safe='')}/{what}", body)

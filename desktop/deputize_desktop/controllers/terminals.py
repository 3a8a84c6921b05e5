"""The service's terminals. The service draws each screen, so a flood costs the window only frames."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from PySide6.QtCore import QObject, Signal

from deputize.api.client import Client
from deputize.api.terminals import TerminalClient
from deputize.errors import DeputizeError
from deputize.terminals.records import MAX_INPUT_BYTES, TerminalInfo
from deputize_desktop.controllers.connection import Connection, State

_FRAME_SECONDS = 0.025
_RETRY_SECONDS = 1.0
_KEYS_AT_ONCE = MAX_INPUT_BYTES // 4
"""In characters, of up to four bytes."""


class TerminalController(QObject):
    changed = Signal()
    framed = Signal(object)
    """A frame of the terminal that is being watched."""
    refused = Signal(object)

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.by_id: dict[str, TerminalInfo] = {}
        self._connection = connection
        self._is_following = self._is_sending = False
        self._watch: object = None
        self._watching: asyncio.Task[object] | None = None
        self._outbox: deque[tuple[str, str | tuple[int, int]]] = deque()
        connection.changed.connect(self._follow)

    @property
    def running(self) -> int:
        return sum(each.exit_code is None for each in self.by_id.values())

    def open(
        self, workspace_id: str, host: str | None, then: Callable[[TerminalInfo | DeputizeError], object]
    ) -> None:
        self._connection.ask(lambda client: TerminalClient(client).open(workspace_id, host), then, then)

    def open_for(
        self,
        then: Callable[[TerminalInfo], object],
        otherwise: Callable[[DeputizeError], object],
        *,
        task_id: str | None = None,
        sign_in: str | None = None,
    ) -> None:
        """Open a shell in a task's folder, or an agent's sign-in."""
        self._connection.ask(
            lambda client: TerminalClient(client).open_for(task_id=task_id, sign_in=sign_in), then, otherwise
        )

    def close(self, terminal_id: str) -> None:
        self._ask(lambda client: TerminalClient(client).close(terminal_id))

    def watch(self, terminal_id: str | None, top: int | None = None) -> None:
        """In place of whichever was watched. `top` is the row that it is scrolled back to."""
        self._watch = mine = object()
        if self._watching:
            self._watching.cancel()

        async def watching(client: Client) -> None:
            version = -1
            if self._watch is mine:
                self._watching = asyncio.current_task()
            while terminal_id and self._watch is mine:
                try:
                    frame = await TerminalClient(client).frame(terminal_id, version, top)
                except DeputizeError:  # If it has closed, the list says so.
                    await asyncio.sleep(_RETRY_SECONDS)
                    continue
                if frame.version != version and self._watch is mine:
                    version = frame.version
                    self.framed.emit(frame)
                await asyncio.sleep(_FRAME_SECONDS)

        self._connection.ask(watching, lambda _: None)

    def press(self, terminal_id: str, text: str) -> None:
        self._send(terminal_id, text)

    def resize(self, terminal_id: str, columns: int, rows: int) -> None:
        self._send(terminal_id, (columns, rows))

    def _send(self, terminal_id: str, message: str | tuple[int, int]) -> None:
        """One request at a time, or keys could overtake each other. Those that wait go together."""
        if self._connection.state is not State.ON:
            return
        if self._outbox and self._outbox[-1][0] == terminal_id and type(self._outbox[-1][1]) is type(message):
            earlier = self._outbox.pop()[1]
            if isinstance(earlier, str) and isinstance(message, str):
                message = earlier + message
        self._outbox.append((terminal_id, message))
        if not self._is_sending:
            self._is_sending = True
            self._ask(self._empty_the_outbox)

    async def _empty_the_outbox(self, client: Client) -> None:
        try:
            while self._outbox:
                terminal_id, message = self._outbox.popleft()
                if isinstance(message, str):
                    for start in range(0, len(message), _KEYS_AT_ONCE):
                        await TerminalClient(client).press(
                            terminal_id, message[start : start + _KEYS_AT_ONCE]
                        )
                else:
                    await TerminalClient(client).resize(terminal_id, *message)
        finally:
            self._outbox.clear()  # After a failure, the rest of a command could mean something else.
            self._is_sending = False

    def _ask(self, question: Callable[[Client], Awaitable[object]]) -> None:
        self._connection.ask(question, lambda _: None, self.refused.emit)

    def _follow(self) -> None:
        async def following(client: Client) -> None:
            version = -1
            try:
                while True:
                    listed = await TerminalClient(client).list(version)
                    version = listed.version
                    self._take(listed.terminals)
            except DeputizeError:
                self._take([])
                await asyncio.sleep(_RETRY_SECONDS)
            finally:
                self._is_following = False

        if self._connection.state is State.ON and not self._is_following:
            self._is_following = True
            self._connection.ask(following, lambda _: self._follow())

    def _take(self, terminals: list[TerminalInfo]) -> None:
        if terminals != list(self.by_id.values()):
            self.by_id = {each.terminal_id: each for each in terminals}
            self.changed.emit()

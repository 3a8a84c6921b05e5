"""One terminal: its process, its screen, and those who wait on it."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.system.launch import own_command
from deputize.system.redaction import Redactor
from deputize.system.spawn import Child, spawn
from deputize.terminals.backlog import GAP, Backlog, lasting_effects
from deputize.terminals.escapes import Parser
from deputize.terminals.reading import appears, as_text
from deputize.terminals.records import MAX_INPUT_BYTES, Frame, TerminalInfo
from deputize.terminals.screen import Screen
from deputize.terminals.signal import Signal

_COLUMNS, _ROWS = 120, 30
_SLICE_BYTES, _TURN_SECONDS = 256, 0.003
"""The screen is drawn on the event loop, for this long at a time."""
_REST_SECONDS = 0.001
_UNREAD_INPUT_BYTES = 2**20
_ENTER_SECONDS = 0.15
"""Agents take an Enter that comes with the text for part of a paste."""
_WRITES_REMEMBERED = 4


class Terminal:
    def __init__(self, info: TerminalInfo, mask: Redactor, on_exit: Callable[[], None]) -> None:
        self.info = info
        self.mask = mask
        self.is_over = False
        """Its program has gone, and all that it printed is on the screen."""
        self._on_exit = on_exit
        self._is_closed = False
        self._child: Child | None = None
        self._life: asyncio.Task[None] | None = None
        self._screen = Screen(_COLUMNS, _ROWS, self._answer)
        self._parser = Parser(self._screen)
        self._backlog = Backlog()
        self._arrived, self._changed = Signal(), Signal()
        self._typed: deque[str] = deque(maxlen=_WRITES_REMEMBERED)
        self._writing = asyncio.Lock()
        self._skim_readers: list[Callable[[bytes], None]] = []

    @property
    def pid(self) -> int | None:
        """The root of its tree, while that lives."""
        return self._child.pid if self._child and self._child.exit_code is None else None

    async def start(self, command: list[str], environment: Mapping[str, str], own: Mapping[str, str]) -> None:
        """Start the program, or raise `OSError`. Our helper gets `own`, as the user's could break Python."""
        order = {"command": command, "environment": dict(environment), "columns": _COLUMNS, "rows": _ROWS}
        self._life = asyncio.create_task(self._live(order, own))
        await self._changed.until(lambda: self._child is not None or self.is_over, None)
        if self._child is None:
            await asyncio.wait([self._life])
            raise (not self._life.cancelled() and self._life.exception()) or OSError("it was closed")

    async def close(self) -> None:
        """Returns once its whole tree is gone."""
        if self._life:
            if not self._life.cancelling():
                self._life.cancel()
            await asyncio.wait([self._life])
        self._is_closed = True
        self._end()

    async def _live(self, order: object, own: Mapping[str, str]) -> None:
        drawing = asyncio.create_task(self._draw())
        try:
            async with spawn([*own_command(), "_pty"], Path(self.info.working_directory), own) as child:
                child.stdin.write(json.dumps(order).encode() + b"\n")
                if (refusal := await child.stdout.readline()) != b"\n":
                    await child.exits_within(1)
                    reason = (refusal or child.error_tail).decode(errors="replace").strip()
                    raise OSError(reason.rpartition("\n")[2])
                self._child = child
                self._changed.send()
                while data := await child.stdout.read(2**18):
                    self._receive(data)
                await child.exited.wait()
            await self.catch_up()
            self.info = self.info.model_copy(update={"exit_code": child.exit_code})
            self._on_exit()
        finally:
            drawing.cancel()
            self._end()

    def _end(self) -> None:
        self.is_over = True
        self._changed.send()

    def _receive(self, data: bytes) -> None:
        if dropped := self._backlog.add(data):
            for skim in self._skim_readers:
                skim(dropped)
            self._parser.forget()
            self._parser.feed(lasting_effects(dropped))
            if b"\n" in dropped and not self._screen.is_alternate:
                self._parser.feed(f"\r\n{GAP}\r".encode())
        self._arrived.send()

    async def _draw(self) -> None:
        while await self._arrived.until(lambda: bool(self._backlog), None):
            turn_ends = time.perf_counter() + _TURN_SECONDS
            while self._backlog and time.perf_counter() < turn_ends:
                self._parser.feed(self._backlog.take(_SLICE_BYTES))
            self._changed.send()
            await asyncio.sleep(_REST_SECONDS)

    async def catch_up(self) -> None:
        """Waits until the screen shows what has been printed so far."""
        goal = self._backlog.received
        await self._changed.until(lambda: self._backlog.dealt_with >= goal or self.is_over, None)

    def _send(self, message: object) -> None:
        if self._child is None or self.pid is None or self._child.stdin.is_closing():
            raise DeputizeError(
                f"The program in terminal {self.info.terminal_id} has exited.", "Open another terminal."
            )
        if self._child.stdin.transport.get_write_buffer_size() > _UNREAD_INPUT_BYTES:
            raise DeputizeError(
                "The terminal's program has left 1 MiB of input unread.", "Wait, or close the terminal."
            )
        self._child.stdin.write(json.dumps(message).encode() + b"\n")

    def _answer(self, text: str) -> None:
        with suppress(DeputizeError):
            self._send(text)

    def press(self, keys: str) -> None:
        """Send a person's typing, which goes at once and does not disturb an agent's wait."""
        _check_size(keys)
        self._send(keys)

    async def write(self, data: str, *, submit: bool) -> None:
        """Send an agent's typing. `wait_for` looks only at what is printed after it."""
        _check_size(data)
        async with self._writing:
            await self.catch_up()
            self._send(data)
            self._screen.mark_as_old()
            self._typed.append(data + "\r" * submit)
            if submit:
                await asyncio.sleep(_ENTER_SECONDS if data else 0)
                self._answer("\r")  # The text alone may have ended the program.

    def resize(self, columns: int, rows: int) -> None:
        self._screen.resize(rows, columns)
        with suppress(DeputizeError):
            self._send([columns, rows])
        self._changed.send()

    def text(self, limit: int, *, ansi: bool = False) -> tuple[str, bool]:
        """The end of the scrollback and screen with keys masked, and whether there is more."""
        return as_text(self._screen.all_rows(), self.mask, limit, ansi=ansi)

    async def wait_for(self, wanted: str, seconds: float) -> bool:
        """Whether `wanted` is printed after the last `write`. Gives up when the program exits."""
        found = False

        def look_in(text: str) -> None:
            nonlocal found
            found = found or (wanted in text and appears(wanted, self.mask(text), "".join(self._typed)))

        def skim(dropped: bytes) -> None:
            if wanted.encode(errors="replace") in dropped:
                look_in(dropped.decode(errors="replace"))

        def is_settled() -> bool:
            look_in(self._screen.new_text().replace(GAP, ""))
            return found or self.is_over

        self._skim_readers.append(skim)
        try:
            await self._changed.until(is_settled, seconds)
        finally:
            self._skim_readers.remove(skim)
        return found

    async def frame(self, after: int, top: int | None, seconds: float) -> Frame:
        """Waits for a screen other than version `after`."""
        await self._changed.until(lambda: self._changed.count != after or self._is_closed, seconds)
        return self._screen.frame(self._changed.count, top)


def _check_size(data: str) -> None:
    if len(data.encode(errors="replace")) > MAX_INPUT_BYTES:
        raise DeputizeError(
            f"data is over the limit of {MAX_INPUT_BYTES // 1024} KiB.", "Put long material in a file."
        )

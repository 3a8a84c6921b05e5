"""The app's view of the machine's MCP servers. It works with the service off, and scans off the UI thread."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from deputize.errors import DeputizeError
from deputize.orphans import reaper
from deputize.orphans.records import Server
from deputize.orphans.scanner import Scanner
from deputize.orphans.watch import LeakWatch
from deputize.system.environment import login_environment
from deputize.system.home import Home
from deputize.system.places import Places
from deputize_desktop.jobs import Jobs

_SCAN_SECONDS = 30.0
_WATCHED_SCAN_SECONDS = 3.0


class LeakController(QObject):
    changed = Signal()
    found = Signal(list)
    """Leaks that the user has not been told of."""
    ended = Signal(list)

    def __init__(self, home: Home, jobs: Jobs) -> None:
        super().__init__()
        self.servers: list[Server] | None = None
        """None until the first scan."""
        self.problem: Exception | None = None
        self._home, self._jobs = home, jobs
        self._watch = LeakWatch()
        self._picked: list[Server] = []
        self._is_watched = False
        self._scan_now = asyncio.Event()

    @property
    def leaks(self) -> list[Server]:
        return [server for server in self.servers or () if server.is_leaked]

    @property
    def is_ending(self) -> bool:
        return bool(self._picked)

    def open(self) -> None:
        self._jobs.spawn(self._scan_for_ever())

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        if is_watched:
            self._scan_now.set()

    def end(self, servers: Sequence[Server]) -> None:
        self._picked += servers
        self._scan_now.set()
        self.changed.emit()

    async def _scan_for_ever(self) -> None:
        scanner = await asyncio.to_thread(Scanner, self._home, Places(await login_environment()))
        while True:
            self._scan_now.clear()
            try:
                await self._take_a_turn(scanner)
                self.problem = None
            except (DeputizeError, OSError) as error:
                self.problem = error
            self.changed.emit()
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._scan_now.wait(), _WATCHED_SCAN_SECONDS if self._is_watched else _SCAN_SECONDS
                )

    async def _take_a_turn(self, scanner: Scanner) -> None:
        if picked := list(self._picked):
            try:
                self.ended.emit(await asyncio.to_thread(reaper.end, scanner, picked, "window"))
            finally:
                del self._picked[: len(picked)]
        self.servers = await asyncio.to_thread(scanner.scan)
        self._watch.see(self.servers, time.monotonic())
        # Settings that cannot be read stop here: they may hold an ignore list.
        settings = (await asyncio.to_thread(scanner.settings.read)).orphans
        if news := self._watch.take_news(settings):
            self.found.emit(news)
        if due := self._watch.take_due(settings):
            self.ended.emit(await asyncio.to_thread(reaper.end, scanner, due, "automatic"))
            self._scan_now.set()

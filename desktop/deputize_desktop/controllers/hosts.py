"""The app's one line to the hosts' files. It works with the service off, and never on the UI thread."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tomlkit
from PySide6.QtCore import QObject, Signal

from deputize.errors import DeputizeError
from deputize.hosts import repair
from deputize.hosts.attach import Attacher
from deputize.hosts.entry import our_entry
from deputize.hosts.records import HostStatus, Outcome
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.system.environment import login_environment
from deputize.system.home import Home
from deputize.system.places import Places
from deputize_desktop.jobs import Jobs

T = TypeVar("T")
Change = Callable[[Hosts], list[Outcome]]


def attaching(ids: Sequence[str], *, dry_run: bool = False) -> Change:
    return lambda hosts: [Attacher(hosts, dry_run=dry_run).attach(HOSTS[each]) for each in ids]


def detaching(ids: Sequence[str], *, dry_run: bool = False) -> Change:
    return lambda hosts: [
        outcome for each in ids for outcome in Attacher(hosts, dry_run=dry_run).detach(HOSTS[each])
    ]


class HostController(QObject):
    changed = Signal()
    """The statuses, the problem, or whether it is busy."""
    reported = Signal(list)
    """The outcomes of a change that was made."""

    def __init__(self, home: Home, jobs: Jobs) -> None:
        super().__init__()
        self.statuses: list[HostStatus] = []
        self.snippets: dict[str, str] = {}
        self.can_undo = False
        self.problem: Exception | None = None
        self._home, self._jobs = home, jobs
        self._hosts: Hosts | None = None
        self._turn = asyncio.Lock()
        self._questions = 0

    @property
    def is_busy(self) -> bool:
        return self._questions > 0

    def refresh(self) -> None:
        if not self._turn.locked():
            self._jobs.spawn(self._in_turn(lambda _: None, lambda _: None))

    def ask(self, question: Callable[[Hosts], T], then: Callable[[T], object]) -> None:
        """Questions take turns, and the statuses are read again after each."""

        async def asking() -> None:
            try:
                await self._in_turn(question, then)
            finally:
                self._questions -= 1
                self.changed.emit()

        self._questions += 1
        self.changed.emit()
        self._jobs.spawn(asking())

    def make(self, change: Change) -> None:
        self.ask(change, lambda outcomes: self.reported.emit(outcomes) if outcomes else None)

    def follow_switch(self, on: bool) -> None:
        self.make(lambda hosts: Attacher(hosts).follow_switch(on=on))

    async def _in_turn(self, question: Callable[[Hosts], T], then: Callable[[T], object]) -> None:
        async with self._turn:
            try:
                # A terminal's CODEX_HOME and PATH, which an app started from the Dock does not inherit.
                self._hosts = self._hosts or Hosts(self._home, Places(await login_environment()))
                answer = await asyncio.to_thread(question, self._hosts)
                self.statuses, self.snippets, self.can_undo = await asyncio.to_thread(_survey, self._hosts)
            except (DeputizeError, OSError) as error:
                self.problem = error
            else:
                self.problem = None
                then(answer)
            self.changed.emit()


def _survey(hosts: Hosts) -> tuple[list[HostStatus], dict[str, str], bool]:
    statuses = sorted(map(hosts.status, HOSTS.values()), key=lambda status: not status.installed)
    return statuses, {status.id: _snippet(hosts, status) for status in statuses}, repair.can_undo(hosts)


def _snippet(hosts: Hosts, status: HostStatus) -> str:
    """Our entry alone, in the host's format."""
    host = HOSTS[status.id]
    config: dict[str, Any] = {
        hosts.locate(host)[0].container: {status.name: our_entry(host, hosts.home, None)}
    }
    if status.file.suffix == ".toml":
        return tomlkit.dumps(config).strip()
    return json.dumps(config, indent=2, ensure_ascii=False)

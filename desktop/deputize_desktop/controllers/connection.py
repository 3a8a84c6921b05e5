"""The app's one line to the service. It follows the service through starts, stops and crashes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from enum import Enum, auto
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from deputize.agents.records import AgentState
from deputize.api import switch
from deputize.api.client import Client, connect
from deputize.api.reading import ReadingClient
from deputize.api.records import Overview, Update
from deputize.errors import DeputizeError, ServiceOffError
from deputize.system.endpoint import find_live
from deputize.system.home import Home
from deputize.tasks.model import EventType, Status
from deputize.tasks.queries import Change, LiveWorker, TaskQuery
from deputize_desktop.controllers.known_tasks import KnownTasks
from deputize_desktop.jobs import Jobs

T = TypeVar("T")

_LOOK_SECONDS = 1.0
"""How often to look for a service that was started from elsewhere."""
_RETRY_SECONDS = 30.0
"""After a failure, which may have been a keyring prompt that the user dismissed."""
_MOST_RESTARTS, _CRASH_MEMORY_SECONDS = 3, 600
_PAGE_SIZE = 100
_NO_OVERVIEW = Overview(coordinators=[], groups=[], usage=[])


class State(Enum):
    OFF = auto()
    STARTING = auto()
    ON = auto()
    UNREACHABLE = auto()
    """It runs, but hangs, or its token cannot be read."""
    STOPPING = auto()

    @property
    def is_running(self) -> bool:
        return self not in (State.OFF, State.STARTING)

    @property
    def is_changing(self) -> bool:
        return self in (State.STARTING, State.STOPPING)


class Connection(QObject):
    changed = Signal()
    """The state, the problem, the agents or the workers."""
    milestone = Signal(object)
    """A task has come to need the person, or has completed or failed."""
    overview_changed = Signal()
    switched = Signal(bool)
    """The app has switched the service on, or off."""
    crashed = Signal(bool)
    """With whether the app is starting it again."""

    def __init__(self, home: Home, jobs: Jobs) -> None:
        super().__init__()
        self.problem: Exception | None = None
        self.tasks = KnownTasks()
        self.overview = _NO_OVERVIEW
        self._is_reading_overview = False
        self.agents: list[AgentState] = []
        self.workers: list[LiveWorker] = []
        self.port = 0
        self.sandbox_remedy: str | None = None
        self.damaged_database: str | None = None
        self._home = home
        self._client: Client | None = None
        self._switching: State | None = None
        self._is_unreachable = False
        self._crashes: list[float] = []
        self._look_now = asyncio.Event()
        self._one_switch = asyncio.Lock()
        self._jobs = jobs

    @property
    def state(self) -> State:
        return self._switching or (
            State.ON if self._client else State.UNREACHABLE if self._is_unreachable else State.OFF
        )

    def open(self) -> None:
        self._jobs.spawn(self._restore_the_switch())
        self._jobs.spawn(self._follow_for_ever())

    def switch(self, on: bool) -> None:
        if self._switching is None:
            self._switching, self.problem = State.STARTING if on else State.STOPPING, None
            self.changed.emit()
            self._jobs.spawn(self._switch(on))

    def ask(
        self,
        question: Callable[[Client], Awaitable[T]],
        then: Callable[[T], object],
        otherwise: Callable[[DeputizeError], object] | None = None,
    ) -> None:
        """Call the service without holding up the window. A failure that nobody takes becomes `problem`."""

        async def asking(client: Client) -> None:
            try:
                then(await question(client))
            except DeputizeError as error:
                if otherwise:
                    otherwise(error)
                elif not isinstance(error, ServiceOffError):  # Of that, the state tells.
                    self.report(error)

        if self._client:
            self._jobs.spawn(asking(self._client))
        elif otherwise:
            otherwise(ServiceOffError())

    def report(self, problem: Exception | None) -> None:
        self.problem = problem
        self.changed.emit()

    def restart(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        """`meanwhile` runs off the UI thread, with the service stopped. One that was off stays off."""

        async def restarting(was_running: bool) -> None:
            try:
                async with self._one_switch:
                    await switch.switch_off(self._home)
                    await asyncio.to_thread(meanwhile)
            except (DeputizeError, OSError) as error:
                self.problem = error
            while self._client and not self.problem:  # Until the old stream has ended.
                await asyncio.sleep(0.02)
            self._switching = None
            if was_running and not self.problem:
                self.switch(True)
            self.changed.emit()

        if self._switching is None:
            self._jobs.spawn(restarting(self.state.is_running))
            self._switching, self.problem = State.STOPPING, None
            self.changed.emit()

    def refresh_overview(self) -> None:
        def settle(answer: Overview | DeputizeError) -> None:
            self._is_reading_overview = False
            if isinstance(answer, Overview) and answer != self.overview:
                self.overview = answer
                self.tasks.group_titles = {g.group_id: g.title or g.group_id for g in answer.groups}
                self.overview_changed.emit()

        if not self._is_reading_overview:
            self._is_reading_overview = True
            self.ask(Client.overview, settle, settle)

    def load_all(self, query: TaskQuery) -> None:
        """Make every task that matches known, however old."""

        async def load(client: Client) -> None:
            wanted = query.model_copy(update={"sort": "createdAt", "limit": _PAGE_SIZE})
            while (page := await client.tasks(wanted)) and client is self._client:
                self.tasks.add_missing(page.tasks)
                if not page.next_cursor:
                    return
                wanted = wanted.model_copy(update={"cursor": page.next_cursor})

        self.ask(load, lambda _: None)

    def refresh_agents(self) -> None:
        def take(agents: list[AgentState]) -> None:
            self.agents = agents
            self.changed.emit()

        self.ask(Client.agents, take)

    async def _restore_the_switch(self) -> None:
        if await asyncio.to_thread(switch.wants_service_on, self._home):
            self.switch(True)

    async def _switch(self, on: bool) -> None:
        try:
            async with self._one_switch:
                await (switch.switch_on if on else switch.switch_off)(self._home)
        except (DeputizeError, OSError) as error:
            self.problem = error
        else:
            self._is_unreachable = False
            self.switched.emit(on)
        if on and self._switching is State.STOPPING:
            return  # The stream opened before this ended, and the user has switched again since.
        if on and not self.problem and not self._client:
            self._look_now.set()  # It stays "starting" until the stream is open.
        else:
            self._switching = None
            self.changed.emit()

    async def _follow_for_ever(self) -> None:
        while True:
            pause, was_prompted = _LOOK_SECONDS, self._look_now.is_set()
            self._look_now.clear()
            try:
                async with connect(self._home) as client:
                    await self._follow(client)
            except ServiceOffError:
                pass
            except DeputizeError as error:
                self.problem, pause = error, _RETRY_SECONDS
            except Exception:  # Such as another version's records. Ending here would freeze the status.
                logging.getLogger(__name__).exception("The service could not be followed.")
                cause = self.tr("The service's reply could not be read.")
                self.problem = DeputizeError(cause, self.tr("Switch it off and on again."))
                pause = _RETRY_SECONDS
            was_unreachable, self._is_unreachable = self._is_unreachable, pause == _RETRY_SECONDS
            if was_prompted and self._switching is State.STARTING:
                self._switching = None
            if self._client or was_prompted or was_unreachable or self._is_unreachable:
                await self._forget_the_service()
            await self._rest(pause)

    async def _rest(self, seconds: float) -> None:
        """A long rest ends early if the service that could not be reached is stopped or replaced."""
        failing = await asyncio.to_thread(find_live, self._home) if self._is_unreachable else None
        for _ in range(round(seconds / _LOOK_SECONDS)):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), _LOOK_SECONDS)
            if self._look_now.is_set() or (failing and not failing.process.is_alive()):
                return

    async def _follow(self, client: Client) -> None:
        info = await client.info()
        self.port, self.damaged_database = info.port, info.damaged_database
        self.sandbox_remedy = info.sandbox_remedy
        snapshot = await client.snapshot()
        self._client, self.problem = client, None
        self._look_now.clear()
        if self._switching is State.STARTING:
            self._switching = None
        self.tasks.replace_all(snapshot.tasks)
        self.agents, self.workers = snapshot.agents, snapshot.workers
        self.changed.emit()
        self.refresh_overview()
        await self._read_the_unapplied(client)
        async with aclosing(client.updates(snapshot.seq)) as updates:
            async for update in updates:
                await self._take(client, update)

    async def _take(self, client: Client, update: Update) -> None:
        for task in {change.task.task_id: change.task for change in update.changes}.values():
            self.tasks.put(task)
            if task.group_id and task.group_id not in self.tasks.group_titles:
                self.tasks.group_titles[task.group_id] = task.group_id
                self.refresh_overview()
        if any(map(_bears_on_unapplied, update.changes)):
            await self._read_the_unapplied(client)
        for task_id in update.removed:
            self.tasks.remove(task_id)
        for task in {c.task.task_id: c.task for c in update.changes if _is_milestone(c)}.values():
            self.milestone.emit(task)
        if update.agents is not None or update.removed or update.workers != self.workers:
            self.agents, self.workers = update.agents or self.agents, update.workers
            self.changed.emit()

    async def _read_the_unapplied(self, client: Client) -> None:
        self.tasks.note_unapplied((await ReadingClient(client).unapplied()).tasks)
        self.changed.emit()

    async def _forget_the_service(self) -> None:
        """What we knew may no longer be true, and a task must never be shown as running when it is not."""
        was_on = self._client is not None and not self._switching
        has_crashed = was_on and await asyncio.to_thread(switch.has_crashed, self._home)
        self._client, self.agents, self.workers = None, [], []
        if has_crashed:
            self._recover()
        self.overview = _NO_OVERVIEW
        self.tasks.replace_all([])
        self.overview_changed.emit()
        self.changed.emit()

    def _recover(self) -> None:
        """Start the service again after a crash, unless it keeps crashing."""
        now = time.monotonic()
        self._crashes = [*(each for each in self._crashes if now - each < _CRASH_MEMORY_SECONDS), now]
        if will_restart := len(self._crashes) <= _MOST_RESTARTS:
            self.switch(True)
        else:
            remedy = self.tr("No task is lost. See its log under Settings, then switch it on again.")
            self.problem = DeputizeError(self.tr("The service keeps ending unexpectedly."), remedy)
        self.crashed.emit(will_restart)


def _bears_on_unapplied(change: Change) -> bool:
    task, is_progress = change.task, change.event.type is EventType.PROGRESS
    return bool(task.landing if task.status.is_terminal else task.depends_on and not is_progress)


def _is_milestone(change: Change) -> bool:
    event = change.event
    if event.type is EventType.ATTENTION_REQUIRED:
        return change.task.needs_attention  # Unless it has been settled since.
    is_an_end = event.status in (Status.COMPLETED, Status.FAILED) and event.status is change.task.status
    return event.type is EventType.STATUS_CHANGED and is_an_end

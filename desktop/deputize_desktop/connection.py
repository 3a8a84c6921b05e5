"""The app's one line to the service. It follows the service through starts, stops and crashes."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import Enum, auto
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from deputize.api import switch
from deputize.api.client import Client, connect
from deputize.errors import DeputizeError, ServiceOffError
from deputize.system.home import Home
from deputize.tasks.model import LiveWorker
from deputize.workers.records import AgentState
from deputize_desktop.jobs import Jobs
from deputize_desktop.task_table import TaskTable

T = TypeVar("T")

_LOOK_SECONDS = 1.0
"""How often to look for a service that was started from elsewhere."""
_RETRY_SECONDS = 30.0
"""After a failure, which may have been a keyring prompt that the user dismissed."""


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
    task_changed = Signal(str)
    switched = Signal(bool)
    """The app has switched the service on, or off."""

    def __init__(self, home: Home, jobs: Jobs) -> None:
        super().__init__()
        self.problem: DeputizeError | None = None
        self.tasks = TaskTable(self)
        self.agents: list[AgentState] = []
        self.workers: list[LiveWorker] = []
        self.port = 0
        self._home = home
        self._client: Client | None = None
        self._switching: State | None = None
        self._is_unreachable = False
        self._look_now = asyncio.Event()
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

    def ask(self, question: Callable[[Client], Awaitable[T]], then: Callable[[T], object]) -> None:
        """Call the service without holding up the window. A failure becomes `problem`."""

        async def asking(client: Client) -> None:
            try:
                then(await question(client))
            except ServiceOffError:
                pass  # The event stream ends too, and the state says so.
            except DeputizeError as error:
                self.problem = error
                self.changed.emit()

        if self._client:
            self._jobs.spawn(asking(self._client))

    async def _restore_the_switch(self) -> None:
        if await asyncio.to_thread(switch.wants_service_on, self._home):
            self.switch(True)

    async def _switch(self, on: bool) -> None:
        try:
            await (switch.switch_on if on else switch.switch_off)(self._home)
        except (DeputizeError, OSError) as error:
            self.problem = error if isinstance(error, DeputizeError) else DeputizeError(str(error))
        else:
            self._is_unreachable = False
            self.switched.emit(on)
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
            was_unreachable, self._is_unreachable = self._is_unreachable, pause == _RETRY_SECONDS
            if was_prompted and self._switching is State.STARTING:
                self._switching = None
            if self._client or was_prompted or was_unreachable or self._is_unreachable:
                await self._forget_the_service()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_now.wait(), pause)

    async def _follow(self, client: Client) -> None:
        self.port = (await client.info()).port
        snapshot = await client.snapshot()
        self._client, self.problem = client, None
        self._look_now.clear()
        if self._switching is State.STARTING:
            self._switching = None
        self.tasks.replace_all(snapshot.tasks)
        self.agents, self.workers = snapshot.agents, snapshot.workers
        self.changed.emit()
        async for update in client.updates(snapshot.seq):
            for task in {change.task.task_id: change.task for change in update.changes}.values():
                self.tasks.put(task)
                self.task_changed.emit(task.task_id)
            if update.agents is not None or update.workers != self.workers:
                self.agents, self.workers = update.agents or self.agents, update.workers
                self.changed.emit()

    async def _forget_the_service(self) -> None:
        """What we knew may no longer be true, and a task must never be shown as running when it is not."""
        if self._client and not self._switching and await asyncio.to_thread(switch.has_crashed, self._home):
            self.problem = DeputizeError(
                self.tr("The service ended unexpectedly."), self.tr("Switch it on again. No task is lost.")
            )
        self._client, self.agents, self.workers = None, [], []
        self.tasks.replace_all([])
        self.changed.emit()

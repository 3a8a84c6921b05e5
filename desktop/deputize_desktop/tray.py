"""The tray icon and its menu."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from deputize.tasks.model import Status, TaskRow
from deputize.text import shorten
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.controllers.full_tasks import FullTasks
from deputize_desktop.headline import headline_of
from deputize_desktop.host_menu import HostMenu
from deputize_desktop.ui.icons import badge
from deputize_desktop.wording import command_awaited, describe_leaks, look_of_task

_TASKS_SHOWN, _RUNNING_SHOWN = 5, 3
"""With more, the menu would be taller than a small screen."""
_ENTRY_CHARACTERS = 64


class _TaskEntries:
    """Made once and then only reworded, as the menu may be open when they change."""

    def __init__(
        self,
        menu: QMenu,
        heading: str,
        open_task: Callable[[str], object],
        most: int,
        *,
        is_folded: bool = False,
    ) -> None:
        """`is_folded` puts them in a submenu, and leaves them uncounted."""
        holder = menu.addMenu(heading) if is_folded else menu
        self._heading = holder.menuAction() if is_folded else menu.addAction(heading)
        self._heading.setEnabled(is_folded)
        self._title = heading + " ({})" * (not is_folded)
        self.actions = [holder.addAction("") for _ in range(most)]
        self._separator = menu.addSeparator()
        for action in self.actions:
            action.triggered.connect(partial(self._open, action, open_task))

    def show(self, tasks: Sequence[TaskRow], describe: Callable[[TaskRow], str]) -> None:
        self._heading.setText(self._title.format(len(tasks)))
        self._heading.setVisible(bool(tasks))
        self._separator.setVisible(bool(tasks))
        for place, action in enumerate(self.actions):
            action.setVisible(place < len(tasks))
            if place < len(tasks):
                task = tasks[place]
                action.setText(shorten(describe(task), _ENTRY_CHARACTERS).replace("&", "&&"))
                action.setData(task.task_id)

    @staticmethod
    def _open(action: QAction, open_task: Callable[[str], object]) -> None:
        open_task(action.data())


class Tray(QSystemTrayIcon):
    open_requested = Signal()
    task_requested = Signal(str)
    new_task_requested = Signal()
    switch_requested = Signal()
    quit_requested = Signal()

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._connection = controllers.connection
        self._on_click: Callable[[], object] = self.open_requested.emit
        self.menu = QMenu()
        self._headline = self.menu.addAction("")
        self._headline.setEnabled(False)
        self.switch = self.menu.addAction("")
        self.switch.triggered.connect(self.switch_requested)
        self.new = self.menu.addAction(self.tr("New task…"))
        self.new.triggered.connect(self.new_task_requested)
        self.menu.addSeparator()
        self.waiting = _TaskEntries(self.menu, self.tr("Needs you"), self.task_requested.emit, _TASKS_SHOWN)
        self.running = _TaskEntries(self.menu, self.tr("Running"), self.task_requested.emit, _RUNNING_SHOWN)
        self.recent = _TaskEntries(
            self.menu, self.tr("Recent results"), self.task_requested.emit, _TASKS_SHOWN, is_folded=True
        )
        self._full = FullTasks(self, self._connection)
        self._full.arrived.connect(self._refresh)
        self.hosts = HostMenu(controllers.hosts, self.menu)
        self.menu.addMenu(self.hosts)
        self.leaks = self.menu.addAction(self.tr("Looking for leaked MCP servers…"))
        controllers.leaks.changed.connect(lambda: self.leaks.setText(describe_leaks(controllers.leaks.leaks)))
        self.at_login = self.menu.addAction(self.tr("Start at login"))
        self.at_login.setCheckable(True)
        self.at_login.triggered.connect(
            lambda: controllers.settings.start_at_login(self.at_login.isChecked())
        )
        controllers.settings.changed.connect(
            lambda: self.at_login.setChecked(controllers.settings.starts_at_login)
        )
        self.menu.aboutToShow.connect(controllers.hosts.refresh)
        self.menu.addSeparator()
        self.menu.addAction(self.tr("Open Deputize")).triggered.connect(self.open_requested)
        self.quit = self.menu.addAction("")
        self.quit.triggered.connect(self.quit_requested)
        self.setContextMenu(self.menu)
        self.activated.connect(self._activated)
        self.messageClicked.connect(lambda: self._on_click())
        self._connection.changed.connect(self._refresh)
        self._refresh()

    def notify(self, text: str, on_click: Callable[[], object], title: str = "Deputize") -> None:
        self._on_click = on_click
        # Linux notification servers read the body as markup.
        self.showMessage(title, text.replace("<", "‹").replace(">", "›"), self.icon())

    def _describe(self, task: TaskRow) -> str:
        look = look_of_task(task, awaits_an_apply=self._connection.tasks.awaits_an_apply(task))
        full = self._full.get(task) if task.status is Status.NEEDS_CONFIRMATION else None
        return f"{look.text}: {(full and command_awaited(full)) or task.summary}"

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason is QSystemTrayIcon.ActivationReason.Trigger:
            self.open_requested.emit()

    def _refresh(self) -> None:
        connection, tasks = self._connection, self._connection.tasks
        state, headline = connection.state, headline_of(connection)
        if self.icon().cacheKey() != badge(headline.mood).cacheKey():  # Some panels flicker on each change.
            self.setIcon(badge(headline.mood))
        self.setToolTip(f"Deputize\n{headline.text}")
        self._headline.setText(headline.text)
        self.switch.setText(self.tr("Switch off") if state.is_running else self.tr("Switch on"))
        self.switch.setEnabled(not state.is_changing)
        self.waiting.show(
            sorted(
                (tasks.by_id[each] for each in tasks.needing_attention),
                key=lambda t: (not t.needs_attention, t.created_at),
            ),
            self._describe,
        )
        working = (tasks.by_id.get(worker.task_id) for worker in connection.workers)
        self.running.show(
            [task for task in working if task and not task.needs_attention],
            lambda task: f"{task.target_agent}: {task.summary}",
        )
        ended = (tasks.by_id[each] for each in reversed(tasks.ended) if each not in tasks.needing_attention)
        self.recent.show(list(islice(ended, _TASKS_SHOWN)), self._describe)
        self.new.setEnabled(state is State.ON)
        if connection.workers:
            self.quit.setText(self.tr("Quit (running tasks carry on)"))
        else:
            self.quit.setText(self.tr("Quit (the service stays on)") if state.is_running else self.tr("Quit"))

"""The tray icon and its menu."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from deputize_desktop.connection import Connection
from deputize_desktop.headline import headline_of
from deputize_desktop.host_desk import HostDesk
from deputize_desktop.host_menu import HostMenu
from deputize_desktop.icons import badge
from deputize_desktop.leak_desk import LeakDesk
from deputize_desktop.wording import describe_leaks


class Tray(QSystemTrayIcon):
    open_requested = Signal()
    switch_requested = Signal()
    quit_requested = Signal()

    def __init__(self, connection: Connection, desk: HostDesk, leaks: LeakDesk) -> None:
        super().__init__()
        self._connection = connection
        self.menu = QMenu()
        self._headline = self.menu.addAction("")
        self._headline.setEnabled(False)
        self.switch = self.menu.addAction("")
        self.switch.triggered.connect(self.switch_requested)
        self.hosts = HostMenu(desk, self.menu)
        self.menu.addMenu(self.hosts)
        self.leaks = self.menu.addAction(self.tr("Looking for leaked MCP servers…"))
        leaks.changed.connect(lambda: self.leaks.setText(describe_leaks(leaks.leaks)))
        self.menu.aboutToShow.connect(desk.refresh)
        self.menu.addSeparator()
        self.menu.addAction(self.tr("Open Deputize")).triggered.connect(self.open_requested)
        self.quit = self.menu.addAction("")
        self.quit.triggered.connect(self.quit_requested)
        self.setContextMenu(self.menu)
        self.activated.connect(self._activated)
        connection.changed.connect(self._refresh)
        self._refresh()

    def notify(self, text: str) -> None:
        # Linux notification servers read the body as markup.
        self.showMessage("Deputize", text.replace("<", "‹").replace(">", "›"), self.icon())

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason is QSystemTrayIcon.ActivationReason.Trigger:
            self.open_requested.emit()

    def _refresh(self) -> None:
        state, headline = self._connection.state, headline_of(self._connection)
        is_on = state.is_running
        if self.icon().cacheKey() != badge(headline.mood).cacheKey():  # Some panels flicker on each change.
            self.setIcon(badge(headline.mood))
        self.setToolTip(f"Deputize\n{headline.text}")
        self._headline.setText(headline.text)
        self.switch.setText(self.tr("Switch off") if is_on else self.tr("Switch on"))
        self.switch.setEnabled(not state.is_changing)
        self.quit.setText(self.tr("Quit (the service stays on)") if is_on else self.tr("Quit"))

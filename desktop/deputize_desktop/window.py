"""The window: the service's switch above the pages."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import (
    QGridLayout,
    QLabel,
    QPushButton,
    QStackedWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from deputize.system.endpoint import LOOPBACK
from deputize_desktop.connection import Connection, State
from deputize_desktop.headline import headline_of
from deputize_desktop.host_desk import HostDesk
from deputize_desktop.icons import badge
from deputize_desktop.leak_desk import LeakDesk
from deputize_desktop.pages.hosts import HostsPage
from deputize_desktop.pages.processes import ProcessesPage
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.pages.workers import WorkersPage
from deputize_desktop.widgets import STYLE, confirm, label, placeholder


class Window(QWidget):
    closed = Signal()

    def __init__(self, connection: Connection, desk: HostDesk, leaks: LeakDesk) -> None:
        super().__init__()
        self._connection = connection
        self.setWindowTitle("Deputize")
        self.setStyleSheet(STYLE)
        self.resize(920, 620)
        self._badge = QLabel()
        self.headline, self._address, self.problem = (
            label(kind="title"),
            label(kind="quiet"),
            label(kind="problem"),
        )
        self.switch_button = QPushButton()
        self.switch_button.clicked.connect(self.switch)
        self.tasks, self.workers = TasksPage(connection), WorkersPage(connection)
        self.pages = QTabWidget(documentMode=True)
        self.pages.tabBar().setDrawBase(False)
        self._needing_the_service = [self._while_on(page) for page in (self.tasks, self.workers)]
        self.hosts, self.processes = HostsPage(desk), ProcessesPage(leaks)
        self.pages.addTab(self._needing_the_service[0], self.tr("Tasks"))
        self.pages.addTab(self._needing_the_service[1], self.tr("Workers"))
        self.pages.addTab(self.hosts, self.tr("Hosts"))
        self.pages.addTab(self.processes, self.tr("Processes"))
        self._lay_out()
        self._last_problem: Exception | None = None
        connection.changed.connect(self._refresh)
        self._refresh()

    def bring_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def open_page(self, page: QWidget) -> None:
        self.pages.setCurrentWidget(page)
        self.bring_forward()

    def switch(self) -> None:
        """On if it is off, and off if it is on, asking first if that would interrupt work."""
        if not self._connection.workers:
            self._connection.switch(self._connection.state is State.OFF)
            return
        self.bring_forward()
        text = self.tr(
            "Switching off interrupts the running tasks ({0}). Queued ones wait for the next start."
        )
        question = text.format(len(self._connection.workers))
        confirm(self, question, self.tr("Switch off"), lambda: self._connection.switch(False))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def _while_on(self, page: QWidget) -> QStackedWidget:
        stack, advice = (
            QStackedWidget(),
            self.tr("Switch it on to let your coding agent hand work to others."),
        )
        stack.addWidget(placeholder(self.tr("The service is not taking tasks"), advice))
        stack.addWidget(page)
        return stack

    def _lay_out(self) -> None:
        header = QGridLayout()
        header.setContentsMargins(16, 14, 16, 6)
        header.setHorizontalSpacing(12)
        header.setVerticalSpacing(2)
        header.addWidget(self._badge, 0, 0, 2, 1)
        header.addWidget(self.headline, 0, 1)
        header.addWidget(self._address, 1, 1)
        header.addWidget(self.switch_button, 0, 2, 2, 1)
        header.addWidget(self.problem, 2, 0, 1, 3)
        header.setColumnStretch(1, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(header)
        layout.addWidget(self.pages, 1)

    def _refresh(self) -> None:
        state, problem, headline = (
            self._connection.state,
            self._connection.problem,
            headline_of(self._connection),
        )
        is_on = state in (State.ON, State.STOPPING)
        self._badge.setPixmap(badge(headline.mood).pixmap(36))
        self.headline.setText(headline.text)
        listening = self.tr("Listening on {0}:{1}").format(LOOPBACK, self._connection.port)
        self._address.setText(listening if is_on else self.tr("Not taking tasks"))
        self.switch_button.setText(self.tr("Switch off") if state.is_running else self.tr("Switch on"))
        self.switch_button.setEnabled(not state.is_changing)
        for stack in self._needing_the_service:
            stack.setCurrentIndex(int(is_on))
        self.problem.setText(str(problem or ""))
        self.problem.setVisible(problem is not None)
        if problem and self._last_problem is None:
            self.show()  # A switch in the tray menu has nowhere else to say why it failed.
        self._last_problem = problem

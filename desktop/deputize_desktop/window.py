"""The window: the sidebar beside the open page."""

from functools import partial
from typing import TypeVar

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.pages import PAGES
from deputize_desktop.pages.page import Page
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.pages.welcome import WelcomePage
from deputize_desktop.sidebar import Sidebar
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import MARGIN, PAD, column, frame, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Mark, button, confirm, label
from deputize_desktop.wording import short_path

P = TypeVar("P", bound=Page)


class Window(QWidget):
    closed = Signal()

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._controllers, self._connection = controllers, controllers.connection
        self._last_problem: Exception | None = None
        self.setWindowTitle("Deputize")
        self.setMinimumSize(980, 560)
        self.resize((self.screen().availableSize() * 0.92).boundedTo(QSize(1160, 740)))
        self.sidebar, self._stack, self.problem = Sidebar(PAGES, controllers), QStackedWidget(), label()
        dismiss = button(self.tr("Dismiss"), lambda: self._connection.report(None), "link")
        alarm = row(Mark(Glyph.FAILED, Tone.RED), self.problem, dismiss, pad=10, grow=self.problem)
        self.damage, self.dismiss_damage = label(), button(self.tr("Dismiss"), self._note_the_damage, "link")
        warning = row(
            Mark(Glyph.ATTENTION, Tone.AMBER), self.damage, self.dismiss_damage, pad=10, grow=self.damage
        )
        self._banner, self._warning = _banner(frame(alarm, "problem")), _banner(frame(warning, "attention"))
        body = column(self._banner, self._warning, self._stack, gap=0, grow=self._stack)
        self.setLayout(row(self.sidebar, body, gap=0, grow=body))
        self.sidebar.pages.currentRowChanged.connect(lambda place: self.turn_to(PAGES[place]))
        self.sidebar.switch.clicked.connect(self.switch)
        for number, page in enumerate(PAGES, start=1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self).activated.connect(partial(self.turn_to, page))
        QShortcut(QKeySequence("Ctrl+W"), self).activated.connect(self.close)
        self._connection.changed.connect(self._show_problem)
        self._connection.changed.connect(self._show_damage)
        self._show_problem()
        self._show_damage()

    @property
    def open_page(self) -> QWidget | None:
        return self._stack.currentWidget()

    def turn_to(self, kind: type[P]) -> P:
        if (page := self._stack.findChild(kind)) is None:
            page = kind(self._controllers)
            page.task_requested.connect(self.open_task)
            self._stack.addWidget(page)
        self._stack.setCurrentWidget(page)
        self.sidebar.pages.setCurrentRow(PAGES.index(kind))
        return page

    def present(self, kind: type[P]) -> P:
        page = self.turn_to(kind)
        self.bring_forward()
        return page

    def open_task(self, task_id: str) -> None:
        self.present(TasksPage).open_task(task_id)

    def bring_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def switch(self) -> None:
        """On if it is off, and off if it is on, asking first if that would interrupt work."""
        self.sidebar.refresh()  # The toggle shows what is so, not what was asked for.
        if not self._connection.workers and not self._controllers.terminals.running:
            self._connection.switch(self._connection.state is State.OFF)
            return
        self.bring_forward()
        text = self.tr(
            "Switching off interrupts the running tasks ({0}). Queued ones wait for the next start."
        )
        counts = {
            text: len(self._connection.workers),
            self.tr("Switching off closes the running terminals ({0})."): self._controllers.terminals.running,
        }
        question = "\n".join(loss.format(count) for loss, count in counts.items() if count)
        confirm(self, question, self.tr("Switch off"), lambda: self._connection.switch(False))

    def showEvent(self, event: QShowEvent) -> None:
        if self.open_page is None:  # An app that stays in the tray makes no page at all.
            is_new = not self._controllers.settings.preferences.has_been_welcomed
            self.turn_to(WelcomePage if is_new else TasksPage)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def _show_problem(self) -> None:
        problem = self._connection.problem
        self.problem.setText(str(problem or ""))
        self._banner.setVisible(problem is not None)
        if problem and self._last_problem is None:
            self.show()  # A switch in the tray menu has nowhere else to say why it failed.
        self._last_problem = problem

    def _show_damage(self) -> None:
        path = self._connection.damaged_database or ""
        text = self.tr(
            "The task database was damaged, so Deputize began a new one. Earlier tasks are not shown. "
            "The damaged file is kept as {0}"
        )
        self.damage.setText(text.format(short_path(path)) if path else "")
        self._warning.setVisible(path not in ("", self._controllers.settings.preferences.known_damage))

    def _note_the_damage(self) -> None:
        self._controllers.settings.prefer(known_damage=self._connection.damaged_database or "")
        self._show_damage()


def _banner(card: QFrame) -> QFrame:
    banner = frame(column(card))
    banner.setContentsMargins(MARGIN, PAD, MARGIN, 0)
    return banner

"""The window: the sidebar beside the open page."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QResizeEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from deputize.hosts.records import Outcome
from deputize.tasks.model import TaskRow
from deputize.terminals.records import TerminalInfo
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.pages import PAGES, place_of
from deputize_desktop.pages.page import Page
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.service_text import explained
from deputize_desktop.sidebar import Sidebar
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import MARGIN, PAD, column, frame, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import Mark, button, confirm, label
from deputize_desktop.wording import short_path

P = TypeVar("P", bound=Page)

_LEAST, _USUAL = QSize(640, 480), (1280, 800)
_FRAME = QSize(16, 48)
"""Room for the borders and the title bar."""
_LEAST_FOR_NAMES = 1080
"""In a narrower window, the sidebar shows only icons."""
_RESIZING_MILLISECONDS = 500


class Window(QWidget):
    closed = Signal()

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._controllers, self._connection = controllers, controllers.connection
        self.setWindowTitle("Deputize")
        preferences, room = controllers.settings.preferences, self.screen().availableSize() - _FRAME
        self.setMinimumSize(_LEAST.boundedTo(room))
        self.resize(QSize(*(preferences.window_size or _USUAL)).boundedTo(room))
        if preferences.is_maximised:
            self.setWindowState(Qt.WindowState.WindowMaximized)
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
        self.sidebar.pages.currentRowChanged.connect(self._turn_to_place)
        self.sidebar.switch.clicked.connect(self.switch)
        for place in range(len(PAGES)):
            QShortcut(QKeySequence(f"Ctrl+{place + 1}"), self).activated.connect(
                partial(self._turn_to_place, place)
            )
        QShortcut(QKeySequence("Ctrl+W"), self).activated.connect(self.close)
        self._resizing = Delayed(self, _RESIZING_MILLISECONDS, self.remember_its_size)
        controllers.agents.terminal_opened.connect(self._show_terminal)
        self._connection.changed.connect(self._show_problem)
        self._connection.changed.connect(self._show_damage)
        self._show_problem()
        self._show_damage()

    @property
    def open_page(self) -> Page | None:
        return page if isinstance(page := self._stack.currentWidget(), Page) else None

    def turn_to(self, kind: type[P]) -> P:
        if (page := self._stack.findChild(kind)) is None:
            page = kind(self._controllers)
            page.task_requested.connect(self.open_task)
            page.terminal_opened.connect(self._show_terminal)
            page.expanded.connect(self.sidebar.setHidden)
            self._stack.addWidget(page)
        self._stack.setCurrentWidget(page)
        self.sidebar.pages.setCurrentRow(place_of(kind))
        return page

    def present(self, kind: type[P]) -> P:
        page = self.turn_to(kind)
        self.bring_forward()
        return page

    def open_task(self, task_id: str) -> None:
        self.present(TasksPage).open_task(task_id)

    def shows(self, task: TaskRow) -> bool:
        """Tell whether the person is looking at a page that shows this task."""
        return bool(self.isActiveWindow() and self.open_page and self.open_page.shows(task))

    def show_leaks(self) -> None:
        from deputize_desktop.pages.processes import ProcessesPage

        self.present(ProcessesPage)

    def show_hosts(self, outcomes: Sequence[Outcome]) -> None:
        from deputize_desktop.pages.hosts import HostsPage

        self.present(HostsPage).show_outcomes(outcomes)

    @property
    def shows_hosts(self) -> bool:
        return bool(self.isVisible() and self.open_page and self.open_page.tells_of_hosts)

    def compose(self) -> None:
        self.present(TasksPage).compose()

    def remember_its_size(self) -> None:
        settings = self._controllers.settings
        size = settings.preferences.window_size if self.isMaximized() else (self.width(), self.height())
        if (size, self.isMaximized()) != (
            settings.preferences.window_size,
            settings.preferences.is_maximised,
        ):
            settings.prefer(window_size=size, is_maximised=self.isMaximized())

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
            self._turn_to_place(-1 if is_new else 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.sidebar.set_compact(self.width() < _LEAST_FOR_NAMES)
        if event.oldSize().isValid():
            self._resizing.start()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def _turn_to_place(self, place: int) -> None:
        self.turn_to(PAGES[place].load())

    def _show_problem(self) -> None:
        problem = self._connection.problem
        self.problem.setText(explained(problem))
        self._banner.setVisible(problem is not None)

    def _show_terminal(self, terminal: TerminalInfo) -> None:
        from deputize_desktop.pages.terminals import TerminalsPage

        self.turn_to(TerminalsPage).open_terminal(terminal)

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

"""Every terminal of the service, live, whoever opened it."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar

from deputize.tasks.model import PERSON
from deputize.terminals.records import TerminalInfo
from deputize.text import shorten
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.pages.page import Page
from deputize_desktop.terminals.new_terminal import NewTerminalDialog
from deputize_desktop.terminals.view import TerminalView
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import Empty, column, frame, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import Chip, button, confirm, label, say
from deputize_desktop.wording import facts, short_path

_TAB_LENGTH = 24
_RESIZING_MILLISECONDS = 80


class TerminalsPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._terminals = controllers.terminals
        self._shown = self._wanted = ""
        self.tabs, self.view = QTabBar(drawBase=False, expanding=False), TerminalView()
        self.tabs.setAccessibleName(self.name)
        self.tabs.setElideMode(Qt.TextElideMode.ElideNone)
        self.state, self.about, self.problem = Chip(), label(kind="small", wraps=False), label()
        self.about.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.end = button(self.tr("Close terminal"), self._close, "link")
        self.new = button(self.tr("New terminal"), self._compose, "primary")
        self._lay_out()
        self._resizing = Delayed(self, _RESIZING_MILLISECONDS, self._fit)
        self.view.grid_changed.connect(self._resizing.start)
        self.view.typed.connect(self._type)
        self.view.scrolled.connect(self._watch)
        self.tabs.currentChanged.connect(self._show_the_current)
        self.tabs.tabBarClicked.connect(lambda _: QTimer.singleShot(0, self.view, self.view.setFocus))
        self._terminals.framed.connect(self.view.show_frame)
        self._terminals.refused.connect(lambda problem: say(self.problem, problem))
        self._terminals.changed.connect(self._refresh)
        controllers.connection.changed.connect(self._refresh)
        self._refresh()

    @property
    def current(self) -> TerminalInfo | None:
        return self._terminals.by_id.get(self.tabs.tabData(self.tabs.currentIndex()))

    def open_terminal(self, terminal: TerminalInfo) -> None:
        self._wanted = terminal.terminal_id  # The list may not have it yet.
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._watch()
        self._resizing.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._terminals.watch(None)

    def _lay_out(self) -> None:
        heading = row(self.state, self.about, self.end, grow=self.about)
        self._filled = frame(column(self.tabs, heading, self.problem, self.view, grow=self.view))
        self._filled.setContentsMargins(12, 4, 2, 12)
        advice = self.tr("Open a shell or an agent here.\nThose that your agents open appear here too.")
        self._empty = Empty(Glyph.TERMINAL, self.tr("No terminal is open"), advice)
        advice = self.tr("Terminals belong to the service, and go on when this window closes.")
        self._off = self.while_off(advice)
        self._body = QStackedWidget()
        for each in (self._off, self._empty, self._filled):
            self._body.addWidget(each)
        self.problem.hide()
        purpose = self.tr("Your own shell, outside the worker policy. You see all that an agent does in it.")
        self.lay_out(purpose, frame(row(self._body), "card"), self.new)

    def _refresh(self) -> None:
        known, state = self._terminals.by_id, self.controllers.connection.state
        self.tabs.blockSignals(True)
        for place in reversed(range(self.tabs.count())):
            if self.tabs.tabData(place) not in known:
                self.tabs.removeTab(place)
        ids = [self.tabs.tabData(place) for place in range(self.tabs.count())]
        for terminal in known.values():
            if terminal.terminal_id not in ids:
                ids.append(terminal.terminal_id)
                title = shorten(terminal.name, _TAB_LENGTH).replace("&", "&&")
                self.tabs.setTabData(self.tabs.addTab(title), terminal.terminal_id)
        self.tabs.blockSignals(False)
        self._body.setCurrentWidget(
            self._filled if known else self._empty if state is State.ON else self._off
        )
        if self._wanted in ids:
            self.tabs.setCurrentIndex(ids.index(self._wanted))
            self._wanted = ""
            self.view.setFocus()
        self.new.setEnabled(state is State.ON)
        self._show_the_current()

    def _show_the_current(self) -> None:
        terminal = self.current
        if terminal:
            self.state.set_look(self._look_of(terminal))
            opener = self.tr("Opened by {0}").format(terminal.opened_by)
            opener = self.tr("Opened by you") if terminal.opened_by == PERSON else opener
            self.about.setText(facts(opener, terminal.workspace_id, short_path(terminal.working_directory)))
        if (shown := terminal.terminal_id if terminal else "") != self._shown:
            if self._shown not in self._terminals.by_id and self._shown and self.view.hasFocus():
                self.tabs.setFocus()  # Keys meant for a terminal that has closed must not reach the next.
            self._shown = shown
            self.problem.hide()
            self.view.clear()
            self._watch()
            self._resizing.start()

    def _look_of(self, terminal: TerminalInfo) -> Look:
        if terminal.exit_code is None:
            return Look(Glyph.RUNNING, self.tr("Running"), Tone.BLUE)
        text = self.tr("Exited with code {0}").format(terminal.exit_code)
        return (
            Look(Glyph.FAILED, text, Tone.RED) if terminal.exit_code else Look(Glyph.DONE, text, Tone.QUIET)
        )

    def _watch(self) -> None:
        self._terminals.watch(self._shown if self.isVisible() else None, self.view.top)

    def _fit(self) -> None:
        if self._shown and self.isVisible():
            self._terminals.resize(self._shown, *self.view.grid)

    def _type(self, text: str) -> None:
        if (terminal := self.current) and terminal.exit_code is None:
            self.problem.hide()
            self._terminals.press(terminal.terminal_id, text)

    def _compose(self) -> None:
        dialog = NewTerminalDialog(self, self.controllers, self.current.workspace_id if self.current else "")
        dialog.opened.connect(self.open_terminal)
        dialog.open()

    def _close(self) -> None:
        if (terminal := self.current) is None:
            return
        if terminal.exit_code is not None:
            self._terminals.close(terminal.terminal_id)
            return
        question = self.tr("Close “{0}”, and end everything that runs in it?").format(terminal.name)
        confirm(
            self, question, self.tr("Close terminal"), lambda: self._terminals.close(terminal.terminal_id)
        )

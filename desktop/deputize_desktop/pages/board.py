"""A workspace's cards, from to do to verified."""

from itertools import pairwise

from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from deputize.tasks.model import Task, TaskRow
from deputize_desktop.board.bar import CardBar
from deputize_desktop.board.columns import Columns
from deputize_desktop.board.dialogs import CardDialog
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.pages.page import Page
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import Banner, Empty, column, frame, row
from deputize_desktop.ui.widgets import Choice, OneLine, button, confirm, pick_folder
from deputize_desktop.wording import short_path

_CHOICE_WIDTH = 220


class BoardPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._connection, self._settings = controllers.connection, controllers.settings
        self._wanted = controllers.settings.preferences.board
        """The workspace to show, once the settings have it."""
        self.workspace, self._folder, self.problem = Choice(self.tr("Workspace")), OneLine("small"), Banner()
        self.workspace.setFixedWidth(_CHOICE_WIDTH)
        self.add = button(self.tr("Add a folder…"), self._browse, "link")
        self.remove = button(self.tr("Remove…"), self._remove, "link")
        self.new = button(self.tr("New card"), self._compose, "primary")
        self.columns = Columns(controllers.connection)
        self.bar = CardBar(controllers, self.columns)
        self.add_first = button(self.tr("Add a folder…"), self._browse, "primary")
        self._lay_out()
        self.bar.task_requested.connect(self.task_requested)
        self.workspace.activated.connect(self._note_the_pick)
        controllers.settings.changed.connect(self._offer_workspaces)
        controllers.connection.changed.connect(self._refresh)
        QShortcut(QKeySequence.StandardKey.New, self).activated.connect(self.new.click)
        self._offer_workspaces()

    def shows(self, task: TaskRow) -> bool:
        return self.workspace.value == task.workspace_id

    def add_folder(self, folder: str) -> None:
        self._wanted = self._settings.add_workspace(folder)

    def showEvent(self, event: QShowEvent) -> None:
        self._settings.refresh()

    def _lay_out(self) -> None:
        advice = self.tr(
            "A workspace is a project's folder. Each has a board, where you and your coding agent\n"
            "write cards, hand them to agents, and verify what comes back."
        )
        self._none = frame(
            row(Empty(Glyph.BOARD, self.tr("No workspace yet"), advice, self.add_first)), "card"
        )
        advice = self.tr("Switch it on to see this board.")
        self._off = frame(row(self.while_off(advice)), "card")
        self._board = frame(column(self.columns, self.bar, gap=10, grow=self.columns))
        self._body = QStackedWidget()
        for each in (self._none, self._off, self._board):
            self._body.addWidget(each)
        self._picker = frame(
            row(self.workspace, self._folder, self.add, self.remove, gap=10, grow=self._folder)
        )
        body = column(self.problem, self._picker, self._body, gap=10, grow=self._body)
        self.lay_out(self.tr("Plan work as cards, and follow it until it is verified."), body, self.new)
        controls = self.new, self.workspace, self.add, self.remove, *self.columns.lists.values()
        for first, second in pairwise([*controls, *self.bar.buttons.values()]):
            self.setTabOrder(first, second)

    def _offer_workspaces(self) -> None:
        if settings := self._settings.settings:  # While the file is broken, the board stays as it was.
            self.workspace.offer({name: name for name in settings.workspaces})
            if self._wanted in settings.workspaces:
                self.workspace.choose(self._wanted)
                self._wanted = ""
            chosen = settings.workspaces.get(self.workspace.value)
            self._folder.say(short_path(chosen.path) if chosen else "")
        self.problem.tell(self._settings.problem)
        self.columns.show_workspace(self.workspace.value)
        self._refresh()

    def _note_the_pick(self) -> None:
        self._settings.prefer(board=self.workspace.value)
        self._offer_workspaces()

    def _refresh(self) -> None:
        state, has_one = self._connection.state, bool(self.workspace.value)
        shown = self._board if state in (State.ON, State.STOPPING) else self._off
        self._body.setCurrentWidget(shown if has_one else self._none)
        self._picker.setVisible(has_one)
        self.new.setEnabled(has_one and state is State.ON)

    def _browse(self) -> None:
        pick_folder(self, self.tr("Workspace"), self.add_folder)

    def _remove(self) -> None:
        name = self.workspace.value
        text = self.tr(
            "Remove the workspace “{0}”? Its folder is not touched. "
            "Its cards stay under Tasks, and return to a workspace of the same name."
        )
        confirm(
            self, text.format(name), self.tr("Remove"), lambda: self._settings.put(("workspaces", name), None)
        )

    def _compose(self) -> None:
        dialog = CardDialog(self, self.controllers, self.workspace.value)
        dialog.saved.connect(self._show_new)
        dialog.open()

    def _show_new(self, task: Task) -> None:
        self._connection.tasks.add_missing([task])
        self.columns.select(task.task_id)
        self.columns.take_the_keyboard()

"""A workspace's cards in four live columns, with one of them selected."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from deputize.tasks.cards import Stage
from deputize.tasks.model import TaskRow
from deputize.tasks.queries import TaskQuery
from deputize_desktop.board.cards import CardList
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.controllers.full_tasks import FullTasks
from deputize_desktop.ui.layout import GAP, column, frame, row
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import label

_GATHER_MILLISECONDS = 30
_URGENCY = {"high": 0, "medium": 1, "low": 2}


class Columns(QFrame):
    refreshed = Signal()
    opened = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection, self._workspace_id, self._task_id = connection, "", ""
        self.full = FullTasks(self, connection)
        words = {
            Stage.TODO: (self.tr("To do"), self.tr("New cards wait here until you execute them.")),
            Stage.EXECUTING: (self.tr("Executing"), self.tr("No agent is at work.")),
            Stage.COMPLETED: (
                self.tr("Completed"),
                self.tr("Finished work waits here for you to verify it."),
            ),
            Stage.VERIFIED: (self.tr("Verified"), self.tr("Work that has passed ends up here.")),
        }
        self.lists = {stage: CardList(name, hint, self.full) for stage, (name, hint) in words.items()}
        self._counts = {stage: label(kind="quiet", wraps=False) for stage in Stage}
        layout = row(gap=10)
        for stage, view in self.lists.items():
            heading = row(
                label(view.accessibleName(), "strong", wraps=False), self._counts[stage], None, pad=4
            )
            layout.addWidget(frame(column(heading, view, gap=4, pad=GAP - 1, grow=view), "well"), 1)
            view.chosen.connect(self.select)
            view.opened.connect(self.opened)
            view.left_sideways.connect(partial(self._step_sideways, stage))
            view.customContextMenuRequested.connect(partial(self._offer_a_menu, view))
        self.setLayout(layout)
        self._refreshing = Delayed(self, _GATHER_MILLISECONDS, self._refresh)
        self.full.arrived.connect(self._refresh_soon)
        connection.tasks.changed.connect(self._task_changed)
        connection.tasks.removed.connect(self._refresh_soon)
        connection.tasks.replaced.connect(self._load)

    @property
    def selected(self) -> TaskRow | None:
        card = self._connection.tasks.by_id.get(self._task_id)
        return card if card and card.workspace_id == self._workspace_id else None

    def show_workspace(self, workspace_id: str) -> None:
        if workspace_id != self._workspace_id:
            self._workspace_id = workspace_id
            self._load()

    def select(self, task_id: str) -> None:
        self._task_id = task_id
        self._refresh()

    def take_the_keyboard(self) -> None:
        if (card := self.selected) and card.stage:
            self.lists[card.stage].setFocus(Qt.FocusReason.OtherFocusReason)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _load(self) -> None:
        if self._workspace_id:
            self._connection.load_all(TaskQuery(workspace_id=self._workspace_id))
        self._refresh()

    def _task_changed(self, task: TaskRow) -> None:
        if task.workspace_id == self._workspace_id:
            self._refresh_soon()

    def _refresh_soon(self) -> None:
        if self.isVisible():
            self._refreshing.soon()

    def _refresh(self) -> None:
        cards = [t for t in self._connection.tasks.by_id.values() if t.workspace_id == self._workspace_id]
        for stage, view in self.lists.items():
            own = [card for card in cards if card.stage is stage]
            if stage is Stage.VERIFIED:
                own.sort(key=lambda card: card.updated_at, reverse=True)
            else:
                own.sort(
                    key=lambda c: (not c.needs_attention, _URGENCY[c.priority or "medium"], c.created_at)
                )
            view.show_cards(own, self._task_id)
            self._counts[stage].setText(str(len(own) or ""))
        # One stop for Tab, or the way to the selected card's buttons would select other cards.
        filled = (stage for stage, view in self.lists.items() if view.cards)
        stop = self.selected.stage if self.selected else next(filled, None)
        for stage, view in self.lists.items():
            view.setFocusPolicy(Qt.FocusPolicy.StrongFocus if stage is stop else Qt.FocusPolicy.ClickFocus)
        if any(view.hasFocus() for view in self.lists.values()):
            self.take_the_keyboard()  # It follows the card into its next column.
        self.refreshed.emit()

    def _step_sideways(self, stage: Stage, direction: int) -> None:
        views = list(self.lists.values())[::direction]
        place = max(self.lists[stage].currentIndex().row(), 0)
        if view := next((each for each in views[views.index(self.lists[stage]) + 1 :] if each.cards), None):
            self.select(view.cards[min(place, len(view.cards) - 1)].task_id)

    def _offer_a_menu(self, view: CardList, point: QPoint) -> None:
        if (index := view.indexAt(point)).isValid():
            self.select(view.cards[index.row()].task_id)
            self.menu_requested.emit(view.viewport().mapToGlobal(point))

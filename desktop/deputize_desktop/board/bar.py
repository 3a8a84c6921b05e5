"""The selected card in full, with what can be done to it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QMenu

from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.tasks.model import Status, Task, TaskRow
from deputize_desktop.board.columns import Columns
from deputize_desktop.board.dialogs import CardDialog, FeedbackDialog, VerifyDialog
from deputize_desktop.board.steps import Step, name_of, next_step, steps_for
from deputize_desktop.controllers import Controllers
from deputize_desktop.ui.layout import column, row
from deputize_desktop.ui.widgets import OneLine, button, confirm, set_kind

_MINOR = (Step.DELETE, Step.EDIT, Step.OPEN)


class CardBar(QFrame):
    task_requested = Signal(str)

    def __init__(self, controllers: Controllers, columns: Columns) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self._controllers, self._connection, self._columns = controllers, controllers.connection, columns
        self._busy: set[str] = set()
        """The cards that the service is being asked about."""
        self._next: Step | None = None
        self.title, self.note = OneLine("strong"), OneLine("small")
        self.buttons = {step: button(name_of(step), partial(self.take, step)) for step in Step}
        words = column(self.title, self.note, gap=1)
        layout = row(words, *self.buttons.values(), gap=6, grow=words)
        layout.setContentsMargins(16, 10, 12, 10)
        self.setLayout(layout)
        for keys, act in (
            ("F2", partial(self.take, Step.EDIT)),
            ("Del", partial(self.take, Step.DELETE)),
            ("Ctrl+Return", lambda: self._next and self.take(self._next)),
        ):
            shortcut = QShortcut(QKeySequence(keys), columns)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.setAutoRepeat(False)  # Held down, it would carry a card across the board.
            shortcut.activated.connect(act)
        columns.refreshed.connect(self._refresh)
        columns.opened.connect(self._open)
        columns.menu_requested.connect(self._show_menu)
        self._refresh()

    def take(self, step: Step) -> None:
        card = self._columns.selected
        if card is None or step not in steps_for(card) or card.task_id in self._busy:
            return
        self._columns.take_the_keyboard()  # The button may be about to go, and Qt would pass it to another.
        match step:
            case Step.OPEN | Step.RESPOND:
                self._open()
            case Step.EXECUTE:
                self._move(card, "execute")
            case Step.STOP:
                self._move(card, "stop")
            case Step.COMPLETE:
                self._move(card, "complete")
            case Step.DELETE:
                text = self.tr("Delete “{0}”, with its history? Changes that it made to your files stay.")
                confirm(
                    self, text.format(card.summary), self.tr("Delete"), lambda: self._move(card, "delete")
                )
            case _:
                self._ask(card, lambda client: client.task(card.task_id), partial(self._open_a_form, step))

    def _open(self) -> None:
        if card := self._columns.selected:
            self.task_requested.emit(card.task_id)

    def _open_a_form(self, step: Step, task: Task) -> None:
        if step is Step.EDIT:
            CardDialog(self, self._controllers, task.workspace_id or "", task).open()
        else:
            (VerifyDialog if step is Step.VERIFY else FeedbackDialog)(self, self._controllers, task).open()

    def _move(self, card: TaskRow, step: Literal["execute", "stop", "complete", "delete"]) -> None:
        self._ask(card, lambda client: client.move_card(card.task_id, step), lambda _: None)

    def _ask(
        self, card: TaskRow, question: Callable[[Client], Awaitable[Task]], then: Callable[[Task], object]
    ) -> None:
        def settle(outcome: Task | DeputizeError) -> None:
            self._busy.discard(card.task_id)
            self._refresh()
            if isinstance(outcome, Task):
                then(outcome)
            else:
                self._connection.report(outcome)

        self._busy.add(card.task_id)
        self._refresh()
        self._connection.ask(question, settle, settle)

    def _show_menu(self, point: QPoint) -> None:
        if card := self._columns.selected:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for step in reversed(Step):
                if step in steps_for(card):
                    menu.addAction(name_of(step), partial(self.take, step))
            menu.popup(point)

    def _refresh(self) -> None:
        card = self._columns.selected
        whole = self._columns.full.get(card) if card and card.status is not Status.RUNNING else None
        steps, self._next = (steps_for(card), next_step(card, whole)) if card else (set(), None)
        self.title.say(card.summary if card else self.tr("No card is selected"))
        self.note.say(_latest_on(card, whole) if card else self.tr("Pick one to execute, verify or edit it."))
        for step, each in self.buttons.items():
            set_kind(each, "primary" if step is self._next else "link" if step in _MINOR else "")
            each.setVisible(step in steps)
            each.setEnabled(card is not None and card.task_id not in self._busy)


def _latest_on(card: TaskRow, whole: Task | None) -> str:
    """The one thing most worth knowing."""
    if whole is None:
        return card.last_progress_summary or ""
    candidates = (
        whole.open_approval and whole.open_approval.reason,
        whole.open_question and whole.open_question.question,
        whole.review_pending and whole.review_pending.reason,
        whole.verification and whole.verification.note,
        whole.error or whole.result_text,
        whole.card and whole.card.description
        if card.status is Status.PENDING
        else card.last_progress_summary,
    )
    return next((text for text in candidates if isinstance(text, str) and text), "")

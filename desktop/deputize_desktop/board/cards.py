"""One column's cards. They are painted, so that a column of thousands costs no more than a full screen."""

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QFontMetrics,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from deputize.tasks.cards import Stage
from deputize.tasks.model import TaskRow
from deputize_desktop.board.steps import look_of_card, priorities
from deputize_desktop.controllers.full_tasks import FullTasks
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Look
from deputize_desktop.ui.rows import Index
from deputize_desktop.ui.theme import Tone, colour, font
from deputize_desktop.wording import facts, look_of_task

_ROOT = QModelIndex()
_INSET, _SPACE = 10, 8
_LEAST_FOR_WORDS = 130
"""On a narrower card, bars alone show the priority."""


class _Cards(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.cards: list[TaskRow] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.cards)

    def data(self, index: Index, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or not index.isValid():
            return None
        card = self.cards[index.row()]
        return facts(
            look_of_task(card).text, card.summary, card.target_agent, priorities()[card.priority or "medium"]
        )


class _CardCells(QStyledItemDelegate):
    def __init__(self, view: "CardList") -> None:
        super().__init__(view)
        self._view, self._priorities = view, priorities()
        self._body, self._small, self._strong = font(), font(-1), font(-1, bold=True)
        self._line = QFontMetrics(self._body).height()

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(60, 4 * self._line + 2 * _INSET + _SPACE + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        card, box = self._view.cards[index.row()], QRectF(option.rect).adjusted(1, 1, -1, 1 - _SPACE)
        self._paint_paper(painter, card, box)
        line = QRectF(box.left() + _INSET, box.top() + _INSET - 2, box.width() - 2 * _INSET, self._line)
        painter.setFont(self._body)
        for place, text in enumerate(self._in_two_lines(card.summary, line.width())):
            glyphs.write(painter, text, line.translated(0, place * self._line), Tone.TEXT)
        line.translate(0, 2 * self._line + 4)
        is_urgent = card.priority == "high"
        painter.setFont(self._strong if is_urgent else self._small)
        priority = self._priorities[card.priority or "medium"] if line.width() > _LEAST_FOR_WORDS else ""
        taken = glyphs.write(painter, priority, line, Tone.TEXT if is_urgent else Tone.QUIET, at_right=True)
        self._paint_bars(painter, card, QRectF(line.right() - taken - 16, line.center().y() - 5, 11, 10))
        painter.setFont(self._small)
        glyphs.write(painter, card.target_agent, line.adjusted(0, 0, -taken - 20, 0), Tone.QUIET)
        glyphs.draw_look(painter, self._view.look_of(card), line.translated(0, self._line + 1))

    def _paint_paper(self, painter: QPainter, card: TaskRow, box: QRectF) -> None:
        glyphs.fill(painter, box, Tone.CARD, radius=8)
        edge = QPen(colour(Tone.LINE), 1)
        if card.needs_attention:
            glyphs.fill(painter, box, Tone.GLOW, 0.13, 8)
            edge = QPen(colour(Tone.GLOW, 0.6), 1)
        if card.task_id == self._view.task_id:
            edge = QPen(colour(Tone.BLUE, 1 if self._view.hasFocus() else 0.6), 2)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(edge)
        painter.drawRoundedRect(box, 8, 8)
        painter.restore()

    def _paint_bars(self, painter: QPainter, card: TaskRow, box: QRectF) -> None:
        lit = 3 - list(self._priorities).index(card.priority or "medium")
        for number, height in enumerate((4, 7, 10)):
            bar = QRectF(box.left() + 4 * number, box.bottom() - height, 2.5, height)
            glyphs.fill(painter, bar, Tone.TEXT if lit == 3 else Tone.QUIET, 1 if number < lit else 0.3, 1)

    def _in_two_lines(self, title: str, width: float) -> tuple[str, str]:
        title, wrapping = " ".join(title.split()), QTextOption()
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout = QTextLayout(title, self._body)
        layout.setTextOption(wrapping)
        layout.beginLayout()
        (first := layout.createLine()).setLineWidth(width - 1)
        layout.endLayout()
        units, cut = title.encode("utf-16-le"), 2 * first.textLength()  # Qt counts in those.
        return units[:cut].decode("utf-16-le").rstrip(), units[cut:].decode("utf-16-le")


class CardList(QListView):
    chosen = Signal(str)
    opened = Signal()
    left_sideways = Signal(int)
    """Towards the next column, or with -1 the one before."""

    def __init__(self, name: str, hint: str, full: FullTasks) -> None:
        """`hint` is shown while it is empty."""
        super().__init__()
        self.task_id = ""
        """Of the board's selected card, which may be in another column."""
        self._hint, self._full, self._model = hint, full, _Cards()
        self._is_rearranging = False
        self.setAccessibleName(name)
        self.setModel(self._model)
        self.setItemDelegate(_CardCells(self))
        self.setUniformItemSizes(True)
        self.setProperty("kind", "bare")
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.selectionModel().currentChanged.connect(self._choose)
        self.pressed.connect(self._choose)
        self.doubleClicked.connect(self.opened)

    @property
    def cards(self) -> list[TaskRow]:
        return self._model.cards

    def look_of(self, card: TaskRow) -> Look:
        return look_of_card(card, self._full.get(card) if card.stage is Stage.COMPLETED else None)

    def show_cards(self, cards: list[TaskRow], selected: str) -> None:
        ids, scrolled = [card.task_id for card in cards], self.verticalScrollBar().value()
        is_newly_selected = selected in ids and (
            selected != self.task_id or not self.currentIndex().isValid()
        )
        self._is_rearranging, self.task_id = True, selected
        if ids == [card.task_id for card in self.cards]:
            self._model.cards = cards
        else:
            self._model.beginResetModel()
            self._model.cards = cards
            self._model.endResetModel()
            self.doItemsLayout()
        self.setCurrentIndex(self._model.index(ids.index(selected)) if selected in ids else _ROOT)
        if not is_newly_selected:
            self.verticalScrollBar().setValue(scrolled)
        self._is_rearranging = False
        self.viewport().update()

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_rearranging:
            self.chosen.emit(self.cards[index.row()].task_id)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._is_rearranging = True  # Qt makes the first card current, even for a click on empty space.
        super().focusInEvent(event)
        self._is_rearranging = False
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self._choose(self._model.index(max(self.currentIndex().row(), 0)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self.left_sideways.emit(1 if event.key() == Qt.Key.Key_Right else -1)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cards:
            with QPainter(self.viewport()) as painter:
                painter.setFont(font(-1))
                painter.setPen(colour(Tone.QUIET))
                box = self.viewport().rect().adjusted(_INSET, 2 * _INSET, -_INSET, 0)
                painter.drawText(box, Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap, self._hint)

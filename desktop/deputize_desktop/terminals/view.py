"""One terminal's screen: it paints frames, and says what the person does to it."""

import unicodedata
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QGuiApplication,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QMenu

from deputize.terminals.records import BACKGROUND, FOREGROUND, MAX_COLUMNS, MAX_ROWS, Frame, Row, Run
from deputize_desktop.terminals.keys import Key, Modifier, has_command_key, pasted, sequence_for
from deputize_desktop.terminals.painting import Type
from deputize_desktop.terminals.selection import Place, Selection

_INSET = 10
_WHEEL_UNITS_PER_ROW = 40
_SELECTED = QColor(110, 163, 255, 90)


class TerminalView(QAbstractScrollArea):
    typed = Signal(str)
    grid_changed = Signal()
    scrolled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.frame: Frame | None = None
        self.top: int | None = None
        """The row that the person has scrolled back to. None follows the output."""
        self.type = Type()
        self._selection: Selection | None = None
        self._composing = ""
        self._wheel = 0
        self.setAccessibleName(self.tr("Terminal"))
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled)
        # A bar that came and went would resize the grid.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        self.verticalScrollBar().setRange(0, 0)
        self.verticalScrollBar().actionTriggered.connect(self._scroll_with_the_bar)

    @property
    def grid(self) -> tuple[int, int]:
        """The columns and rows that fit."""
        columns = int((self.viewport().width() - 2 * _INSET) / self.type.width)
        rows = (self.viewport().height() - 2 * _INSET) // self.type.height
        return min(max(columns, 2), MAX_COLUMNS), min(max(rows, 2), MAX_ROWS)

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.frame.rows).rstrip() if self.frame else ""

    def clear(self) -> None:
        self.frame = self.top = self._selection = None
        self.viewport().update()

    def show_frame(self, frame: Frame) -> None:
        self.frame, bar = frame, self.verticalScrollBar()
        bar.setRange(0, frame.live_top - frame.oldest)
        bar.setPageStep(len(frame.rows) - 1)
        if not bar.isSliderDown():
            bar.setValue(frame.top - frame.oldest)
        if self.hasFocus():
            QGuiApplication.inputMethod().update(Qt.InputMethodQuery.ImCursorRectangle)
        self.viewport().update()

    def copy(self) -> None:
        if self._selection:
            QGuiApplication.clipboard().setText(self._selection.text)
            self._selection = None
            self.viewport().update()

    def paste(self) -> None:
        bracketed = bool(self.frame and self.frame.bracketed_paste)
        self._type(pasted(QGuiApplication.clipboard().text(), bracketed=bracketed))

    def _type(self, text: str) -> None:
        if text:
            self._selection = None
            self._scroll_to(None)
            self.typed.emit(text)
            self.viewport().update()

    def _scroll_to(self, top: int | None) -> None:
        if top is not None and self.frame:
            top = max(top, self.frame.oldest) if top < self.frame.live_top else None
        if top != self.top:
            self.top = top
            self.scrolled.emit()

    def _scroll_by(self, rows: int) -> None:
        if self.frame:
            self._scroll_to((self.frame.live_top if self.top is None else self.top) + rows)

    def _scroll_with_the_bar(self) -> None:
        if self.frame:
            self._scroll_to(self.frame.oldest + self.verticalScrollBar().sliderPosition())

    def _place_at(self, point: QPointF, frame: Frame) -> Place:
        line = min(max(int((point.y() - _INSET) // self.type.height), 0), len(frame.rows) - 1)
        return frame.top + line, max(round((point.x() - _INSET) / self.type.width), 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(BACKGROUND))
            painter.drawRoundedRect(self.viewport().rect(), 8, 8)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.translate(_INSET, _INSET)
            if (frame := self.frame) is None:
                return
            for line, row in enumerate(frame.rows):
                self.type.paint(painter, row, line)
                if self._selection and (columns := self._selection.columns_in(frame.top + line)):
                    cells = min(columns.stop, self.grid[0]) - columns.start
                    painter.fillRect(self.type.box(columns.start, line, cells), _SELECTED)
            self._paint_cursor(painter, frame)

    def _paint_cursor(self, painter: QPainter, frame: Frame) -> None:
        column, line = frame.cursor[0], frame.cursor[1] - frame.top
        if self._composing:
            widths = (1 + (unicodedata.east_asian_width(char) in "WF") for char in self._composing)
            runs = (Run(char, "4;7", width, 1) for char, width in zip(self._composing, widths, strict=True))
            self.type.paint(painter, Row(tuple(runs), False), line, column)
        elif frame.shows_cursor and line < len(frame.rows):
            colour = QColor(FOREGROUND)
            colour.setAlphaF(0.6 if self.hasFocus() else 0.2)
            painter.fillRect(self.type.box(column, line), colour)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.grid_changed.emit()

    def event(self, event: QEvent) -> bool:
        # Ctrl+W and Tab mean something to a shell, so the window must not take them.
        if isinstance(event, QKeyEvent) and sequence_for(event, application_keys=False):
            if event.type() is QEvent.Type.ShortcutOverride:
                event.accept()
                return True
            if event.type() is QEvent.Type.KeyPress:
                self.keyPressEvent(event)
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        held, key = event.modifiers() & ~Modifier.KeypadModifier, event.key()
        with_both = held == Modifier.ControlModifier | Modifier.ShiftModifier and not has_command_key()
        is_paste = event.matches(QKeySequence.StandardKey.Paste) and QGuiApplication.clipboard().text()
        if (with_both and key == Key.Key_C) or (
            event.matches(QKeySequence.StandardKey.Copy) and self._selection
        ):
            self.copy()
        elif (with_both and key == Key.Key_V) or is_paste:
            self.paste()
        elif held == Modifier.ShiftModifier and key in (Key.Key_PageUp, Key.Key_PageDown):
            self._scroll_by((self.grid[1] - 1) * (-1 if key == Key.Key_PageUp else 1))
        else:
            self._type(sequence_for(event, application_keys=bool(self.frame and self.frame.application_keys)))

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = event.preeditString()
        self._type(event.commitString())
        self.viewport().update()

    def inputMethodQuery(self, query: Qt.InputMethodQuery) -> Any:
        if query == Qt.InputMethodQuery.ImCursorRectangle and self.frame:
            box: QRectF = self.type.box(self.frame.cursor[0], self.frame.cursor[1] - self.frame.top)
            return box.translated(_INSET, _INSET).toRect()
        return super().inputMethodQuery(query)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        rows = int(self._wheel / _WHEEL_UNITS_PER_ROW)
        self._wheel -= rows * _WHEEL_UNITS_PER_ROW
        if (frame := self.frame) is None or not rows:
            return
        if frame.wants_wheel:
            number, column = self._place_at(event.position(), frame)
            self._type(f"\x1b[<{64 + (rows > 0)};{column + 1};{number - frame.top + 1}M")
        elif frame.is_alternate:
            self._type(f"\x1b{'O' if frame.application_keys else '['}{'B' if rows > 0 else 'A'}" * abs(rows))
        else:
            self._scroll_by(rows)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.frame and event.button() is Qt.MouseButton.LeftButton:
            self._selection = Selection(self._place_at(event.position(), self.frame), self.frame)
            self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.frame and self._selection is not None and event.buttons() & Qt.MouseButton.LeftButton:
            self._selection.extend_to(self._place_at(event.position(), self.frame), self.frame)
            # From the frame at hand, so that no row is passed unseen.
            if event.position().y() < 0:
                self._scroll_to(self.frame.top - 1)
            elif event.position().y() > self.viewport().height():
                self._scroll_to(self.frame.top + 1)
            self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.frame:
            in_the_cell = event.position() - QPointF(self.type.width / 2, 0)
            self._selection = Selection.word_at(self._place_at(in_the_cell, self.frame), self.frame)
            self.viewport().update()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(self.tr("Copy"), self.copy).setEnabled(bool(self._selection))
        menu.addAction(self.tr("Paste"), self.paste)
        menu.popup(event.globalPos())

"""One file's diff, unified or side by side. Only the rows in view are laid out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractScrollArea

from deputize_desktop.review.patch import DiffLine, Range, changed_words, side_by_side
from deputize_desktop.service_text import localised
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.theme import Tone, colour, font
from deputize_desktop.ui.widgets import copy

_PIECE = 400
"""A longer line takes several rows, so that every part of it can be scrolled to."""
_WASHES = {"+": Tone.GREEN, "-": Tone.RED, "@": Tone.BLUE}
_SIGN_WIDTH, _PADDING = 20, 2
_HIDDEN = re.compile("[\x00-\x08\x0a-\x1f\x7f\u200b-\u200f\u2028-\u202e\u2066-\u2069]")
"""Characters that could hide or reorder code. Each is shown as a mark."""


class Row(NamedTuple):
    cells: tuple[DiffLine | None, ...]
    start: int = 0
    """Where in its lines it begins."""
    comment: str | None = None


class DiffView(QAbstractScrollArea):
    comment_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(self.tr("Diff"))
        self.setProperty("kind", "diff")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setMouseTracking(True)
        self.lines: Sequence[DiffLine] = ()
        self.rows: list[Row] = []
        self.takes_comments, self.is_split = False, False
        self._comments: Mapping[tuple[int | None, bool], str] = {}
        self._sought: re.Pattern[str] | None = None
        self._anchor = self._current = self._hovered = -1
        self._side, self._digits = 1, 2
        self._words: dict[DiffLine, list[Range]] = {}
        self._font = font(mono=True)

    @property
    def selected(self) -> list[DiffLine]:
        """The selected lines of code. Side by side, they are those of the side that was clicked."""
        first, last = sorted((self._anchor, self._current))
        rows = self.rows[first : last + 1] if first >= 0 else []
        picked = [row.cells[self._side if len(row.cells) > 1 else 0] for row in rows]
        lines = picked if any(picked) else [cell for row in rows for cell in row.cells]
        return list(dict.fromkeys(line for line in lines if line and line.mark in " +-"))

    def show_lines(self, lines: Sequence[DiffLine]) -> None:
        self.lines, self._words = lines, {}
        self._anchor = self._current = self._hovered = -1
        last = next((line for line in reversed(lines) if line.old or line.new), DiffLine("", ""))
        self._digits = max(2, len(str(max(last.old or 0, last.new or 0))))
        self.verticalScrollBar().setValue(0)
        self._arrange()

    def show_comments(self, comments: Mapping[tuple[int | None, bool], str]) -> None:
        """Show each under its line, which is given by its number and whether it was removed."""
        if comments != self._comments:
            self._comments = comments
            self._arrange()

    def set_split(self, is_split: bool) -> None:
        if is_split != self.is_split:
            self.is_split, self._anchor, self._current = is_split, -1, -1
            self._arrange()

    def highlight(self, sought: re.Pattern[str] | None) -> None:
        self._sought = sought
        self.viewport().update()

    def find_next(self, step: int, *, from_here: bool = False) -> bool:
        """Go to the next row with a match, upwards if `step` is -1. Say whether there was one."""
        start = (
            self._current + step * (not from_here)
            if self._current >= 0
            else 0
            if step > 0
            else len(self.rows) - 1
        )
        for place in range(start, len(self.rows) if step > 0 else -1, step):
            row = self.rows[place]
            for side, line in enumerate(row.cells if row.comment is None else ()):
                found = (
                    line and line.mark in " +-" and self._sought and self._sought.search(line.text, row.start)
                )
                if found and found.start() < row.start + _PIECE:
                    self._side = side
                    self.select(place)
                    return True
        return False

    def select(self, place: int, *, extends: bool = False) -> None:
        if not self.rows:
            return
        self._current = place = min(max(place, 0), len(self.rows) - 1)
        self._anchor = self._anchor if extends and self._anchor >= 0 else place
        self.reveal_the_selection()
        self.setAccessibleDescription(
            "\n".join(f"{line.mark} {line.text[:_PIECE]}" for line in self.selected[-1:])
        )
        self.viewport().update()

    def reveal_the_selection(self) -> None:
        if 0 <= (place := self._current) < len(self.rows):
            bar = self.verticalScrollBar()
            bar.setValue(min(place, max(bar.value(), self._top_to_show(place))))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_the_range()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._hovered = -1
        self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        self.scrollContentsBy(0, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, key = self.verticalScrollBar().pageStep(), Qt.Key(event.key())
        steps = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_PageUp: -page, Qt.Key.Key_PageDown: page}
        steps |= {Qt.Key.Key_Home: -len(self.rows), Qt.Key.Key_End: len(self.rows)}
        if key in steps:
            self.select(
                self._current + steps[key],
                extends=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
            )
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._side = int(key == Qt.Key.Key_Right)
            self.viewport().update()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.comment_requested.emit()
        elif event.matches(QKeySequence.StandardKey.Copy):
            copy("\n".join(line.text for line in self.selected))
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._anchor, self._current = 0, len(self.rows) - 1
            self.viewport().update()
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (place := self._row_at(event.position().y())) >= 0:
            self._side = int(event.position().x() > self.viewport().width() / 2)
            self.select(place, extends=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._row_at(event.position().y())
        if event.buttons() & Qt.MouseButton.LeftButton and place >= 0:
            self.select(place, extends=True)
        elif place != self._hovered:
            self._hovered = place
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        across = event.position().x() % (self.viewport().width() / (1 + self.is_split))
        place = self._row_at(event.position().y())
        if place >= 0 and (across < self._gutter() + _SIGN_WIDTH or self.rows[place].comment is not None):
            self.comment_requested.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.comment_requested.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        first, last = sorted((self._anchor, self._current))
        with QPainter(self.viewport()) as painter:
            painter.setFont(self._font)
            for place, box, layouts in self._rows_in_view():
                row = self.rows[place]
                if row.comment is not None:
                    glyphs.fill(painter, box.adjusted(8, 4, -8, -4), Tone.GLOW, 0.16)
                    glyphs.draw(painter, Glyph.COMMENT, QRectF(17, box.top() + 11, 14, 14), Tone.AMBER)
                    painter.setPen(colour(Tone.TEXT))
                    layouts[0].draw(painter, QPointF(38, box.top() + 10))
                    continue
                for side, (line, layout) in enumerate(zip(row.cells, layouts, strict=True)):
                    width = box.width() / len(row.cells)
                    cell = QRectF(side * width, box.top(), width, box.height())
                    is_selected = first <= place <= last and (len(row.cells) == 1 or side == self._side)
                    self._paint_cell(painter, cell, row, side, is_selected, place == self._hovered)
                    painter.setPen(colour(Tone.TEXT if line and line.mark in " +-" else Tone.QUIET))
                    layout.draw(painter, cell.topLeft() + QPointF(self._gutter() + _SIGN_WIDTH, _PADDING))

    def _paint_cell(
        self, painter: QPainter, cell: QRectF, row: Row, side: int, is_selected: bool, is_hovered: bool
    ) -> None:
        line, gutter = row.cells[side], QRectF(cell.left(), cell.top(), self._gutter(), cell.height())
        wash = _WASHES.get(line.mark) if line else Tone.QUIET
        painter.fillRect(cell, colour(wash or Tone.QUIET, 0.09 if wash else 0))
        painter.fillRect(gutter, colour(wash or Tone.QUIET, 0.1 if wash and line else 0.04))
        if is_selected:
            painter.fillRect(cell, colour(Tone.BLUE, 0.1))
            painter.fillRect(QRectF(cell.left(), cell.top(), 2, cell.height()), colour(Tone.BLUE))
        if line is None or row.start or line.mark not in " +-":
            return
        numbers = [(line.old, line.new)[side]] if self.is_split else [line.old, line.new]
        height, width = painter.fontMetrics().height() + 2 * _PADDING, gutter.width() / len(numbers)
        for column, number in enumerate(numbers):
            box = QRectF(gutter.left() + column * width, cell.top(), width - 6, height)
            glyphs.write(painter, str(number or ""), box, Tone.QUIET, at_right=True)
        sign = QRectF(gutter.right() + 2, cell.top() + height / 2 - 8, 16, 16)
        if is_hovered and self.takes_comments:
            glyphs.draw(painter, Glyph.COMMENT, sign.adjusted(1, 1, -1, -1), Tone.BLUE)
        else:
            glyphs.write(painter, line.mark, sign.adjusted(4, 0, 0, 0), wash or Tone.QUIET)

    def _arrange(self) -> None:
        pairs = side_by_side(self.lines) if self.is_split else ((line,) for line in self.lines)
        self.rows = rows = []
        for cells in pairs:
            left, right = cells[0], cells[-1]
            shown = (left,) if left and left.mark in "@!" else cells
            rows.append(Row(shown))
            longest = max(len(left.text) if left else 0, len(right.text) if right else 0)
            if longest > _PIECE:
                rows += [Row(shown, start) for start in range(_PIECE, longest, _PIECE)]
            for line in filter(None, dict.fromkeys(cells) if self._comments else ()):
                if text := self._comments.get((line.new or line.old, line.mark == "-")):
                    rows.append(Row((line,), comment=text))
        self._set_the_range()
        self.viewport().update()

    def _set_the_range(self) -> None:
        top = self._top_to_show(len(self.rows) - 1) if self.rows else 0
        self.verticalScrollBar().setRange(0, top)
        self.verticalScrollBar().setPageStep(max(1, len(self.rows) - top - 1))

    def _top_to_show(self, place: int) -> int:
        """Find the earliest row that can be at the top while this one is wholly in view."""
        room = self.viewport().height() - self._laid_out(self.rows[place], is_styled=False)[0]
        while place and (room := room - self._laid_out(self.rows[place - 1], is_styled=False)[0]) >= 0:
            place -= 1
        return place

    def _rows_in_view(self, *, is_styled: bool = True) -> Iterator[tuple[int, QRectF, list[QTextLayout]]]:
        top = 0.0
        for place in range(self.verticalScrollBar().value(), len(self.rows)):
            height, layouts = self._laid_out(self.rows[place], is_styled=is_styled)
            yield place, QRectF(0, top, self.viewport().width(), height), layouts
            if (top := top + height) > self.viewport().height():
                return

    def _row_at(self, y: float) -> int:
        return next((place for place, box, _ in self._rows_in_view(is_styled=False) if y < box.bottom()), -1)

    def _gutter(self) -> float:
        return (self._digits * self._font.pointSizeF() * 0.85 + 16) * (1 if self.is_split else 2)

    def _laid_out(self, row: Row, *, is_styled: bool) -> tuple[int, list[QTextLayout]]:
        width = self.viewport().width()
        if row.comment is not None:
            layout = QTextLayout(row.comment.replace("\n", "\u2028"), font())
            return _wrap(layout, width - 56) + 20, [layout]
        layouts, room = [], width / len(row.cells) - self._gutter() - _SIGN_WIDTH - 6
        for line in row.cells:
            text = line.text[row.start : row.start + _PIECE] if line else ""
            text = localised(text) if line and line.mark == "!" else _HIDDEN.sub("\ufffd", text)
            layouts.append(layout := QTextLayout(text, self._font))
            if line and is_styled:
                layout.setFormats(list(self._styles_of(line, row.start, text)))
        return max(_wrap(layout, room) for layout in layouts) + 2 * _PADDING, layouts

    def _styles_of(self, line: DiffLine, start: int, text: str) -> Iterator[QTextLayout.FormatRange]:
        if line not in self._words:
            self._words[line] = changed_words(line)
        spans = [(begin, end, Tone[tone], 0.0) for begin, end, tone in line.syntax]
        spans += [(begin, end, _WASHES[line.mark], 0.26) for begin, end in self._words[line]]
        matches = (
            self._sought.finditer(line.text, max(0, start - _PIECE), start + 2 * _PIECE)
            if self._sought
            else ()
        )
        spans += [(*found.span(), Tone.GLOW, 0.55) for found in matches]
        for begin, end, tone, opacity in spans:
            if end > start and begin < start + _PIECE:
                # Qt counts in UTF-16, where an emoji is two.
                left, right = (
                    len(text[: max(0, at - start)].encode("utf-16-le")) // 2 for at in (begin, end)
                )
                made, form = QTextLayout.FormatRange(), QTextCharFormat()
                (form.setBackground if opacity else form.setForeground)(colour(tone, opacity or 1))
                made.start, made.length, made.format = left, right - left, form
                yield made


def _wrap(layout: QTextLayout, width: float) -> int:
    """Break it into lines, and give their height."""
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setTabStopDistance(layout.font().pointSizeF() * 3.2)
    layout.setTextOption(option)
    layout.setCacheEnabled(True)
    layout.beginLayout()
    height = 0.0
    while (line := layout.createLine()).isValid():
        line.setLineWidth(max(width, 40))
        line.setPosition(QPointF(0, height))
        height += line.height()
    layout.endLayout()
    return round(height)

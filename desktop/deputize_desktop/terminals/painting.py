"""Rows of a terminal as pixels."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from deputize.terminals.records import BACKGROUND, FOREGROUND, Row, Run
from deputize_desktop.ui.theme import font

_SIXTEEN = """#2e323a #f2777a #5fcf8f #e9c062 #6ea3ff #cf93e8 #56c7d4 #c9ced6
    #7d8694 #ff9a9d #86e3ad #f7d98b #9cc0ff #e2b3f5 #87dee8 #ffffff""".split()  # noqa: SIM905
_BLOCKS = dict(zip("▘▝▀▖▌▞▛▗▚▐▜▄▙▟█", range(1, 16), strict=True))
"""By their filled quarters. Agents draw with them, and a font's leave gaps between rows."""


class Ink(NamedTuple):
    colour: QColor
    behind: QColor | None
    flags: frozenset[int]


def _indexed(number: int) -> QColor:
    if number < 16:
        return QColor(_SIXTEEN[number])
    if number >= 232:
        return QColor(*[8 + 10 * (number - 232)] * 3)
    steps = ((number - 16) // size % 6 for size in (36, 6, 1))
    return QColor(*(55 + 40 * step if step else 0 for step in steps))


@lru_cache(maxsize=1024)
def ink_of(style: str) -> Ink:
    layers: dict[bool, QColor] = {}
    flags, codes = set(), iter(map(int, filter(None, style.split(";"))))
    for code in codes:
        if code < 10:
            flags.add(code)
        elif code % 10 != 8:
            layers[code // 10 in (3, 9)] = _indexed(code % 10 + 8 * (code >= 90))
        elif next(codes) == 5:
            layers[code == 38] = _indexed(next(codes))
        else:
            layers[code == 38] = QColor(next(codes), next(codes), next(codes))
    colour, behind = layers.get(True, QColor(FOREGROUND)), layers.get(False)
    if 7 in flags:
        colour, behind = QColor(BACKGROUND) if behind is None else behind, colour
    if 2 in flags:
        colour.setAlphaF(0.6)
    return Ink(colour, behind, frozenset(flags & {1, 3, 4, 9}))


def glyphs_of(run: Run, column: int) -> Iterator[tuple[int, str]]:
    """Each with its column."""
    texts = [run.text] if run.glyphs == 1 else run.text
    return zip(range(column, column + run.cells, run.cells // run.glyphs), texts, strict=True)


def cells_of(row: Row) -> Iterator[tuple[int, str]]:
    column = 0
    for run in row.runs:
        yield from glyphs_of(run, column)
        column += run.cells


class Type:
    """The font, and the grid that it makes."""

    def __init__(self) -> None:
        self._fonts: dict[frozenset[int], QFont] = {}
        metrics = QFontMetricsF(self._font(frozenset()))
        self.width = metrics.horizontalAdvance("M" * 100) / 100
        self.height, self._ascent = round(metrics.height()), metrics.ascent()

    def _font(self, flags: frozenset[int]) -> QFont:
        if flags not in self._fonts:
            made = self._fonts[flags] = font(1, mono=True)
            made.setKerning(False)
            made.setBold(1 in flags)
            made.setItalic(3 in flags)
            made.setUnderline(4 in flags)
            made.setStrikeOut(9 in flags)
        return self._fonts[flags]

    def box(self, column: int, line: int, cells: int = 1) -> QRectF:
        return QRectF(column * self.width, line * self.height, cells * self.width, self.height)

    def paint(self, painter: QPainter, row: Row, line: int, column: int = 0) -> None:
        baseline = line * self.height + self._ascent
        for run in row.runs:
            ink = ink_of(run.style)
            if ink.behind is not None:
                painter.fillRect(self.box(column, line, run.cells), ink.behind)
            painter.setFont(self._font(ink.flags))
            painter.setPen(ink.colour)
            # Other glyphs may come from a font of other widths, so each is put in its cell.
            for at, text in [(column, run.text)] if run.text.isascii() else glyphs_of(run, column):
                if text in _BLOCKS:
                    self._paint_block(painter, self.box(at, line), _BLOCKS[text], ink.colour)
                elif text != " " or ink.flags:
                    painter.drawText(QPointF(at * self.width, baseline), text)
            column += run.cells

    def _paint_block(self, painter: QPainter, cell: QRectF, quarters: int, colour: QColor) -> None:
        width, height = cell.width() / 2, cell.height() / 2
        for quarter in range(4):
            if quarters >> quarter & 1:
                corner = cell.topLeft() + QPointF(quarter % 2 * width, quarter // 2 * height)
                painter.fillRect(QRectF(corner.x(), corner.y(), width, height), colour)

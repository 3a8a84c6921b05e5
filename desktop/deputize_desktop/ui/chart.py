"""Bars by day."""

import math
from collections.abc import Callable, Mapping
from datetime import date

from PySide6.QtCore import QDate, QEvent, QLocale, QRectF
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from deputize_desktop.ui import glyphs
from deputize_desktop.ui.theme import Tone, font

_AXIS, _LINE = 52, 22


class DayChart(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFixedHeight(170)
        self.setMouseTracking(True)
        self._days: list[tuple[str, float]] = []
        self._as_text: Callable[[float], str] = str
        self._pointed_at = -1

    def plot(self, values: Mapping[date, float], as_text: Callable[[float], str]) -> None:
        form = self.tr("d MMM")
        self._days = [(QLocale().toString(QDate(d.year, d.month, d.day), form), v) for d, v in values.items()]
        self._as_text = as_text
        self.setAccessibleDescription("; ".join(f"{day}: {as_text(v)}" for day, v in self._days if v))
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _AXIS) / (self.width() - _AXIS)
        self._pointed_at = math.floor(share * len(self._days))
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed_at = -1
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._days:
            return
        area = QRectF(self.rect()).adjusted(_AXIS, _LINE, 0, -_LINE)
        top, step = _round_up(max(value for _, value in self._days)), area.width() / len(self._days)
        with QPainter(self) as painter:
            painter.setFont(font(-1.5))
            for share in (0, 0.5, 1):
                y = round(area.bottom() - share * area.height())
                glyphs.fill(painter, QRectF(area.left(), y, area.width(), 1), Tone.LINE, radius=0)
                box = QRectF(0, y - _LINE / 2, _AXIS - 8, _LINE)
                glyphs.write(painter, self._as_text(top * share), box, Tone.QUIET, at_right=True)
            for place, (day, value) in enumerate(self._days):
                x, height = area.left() + place * step, max(2, area.height() * value / top) if value else 0
                bar = QRectF(x + step * 0.18, area.bottom() - height, step * 0.64, height)
                glyphs.fill(painter, bar, Tone.BLUE, 1 if place == self._pointed_at else 0.75, 2)
                if place % 7 == 0 and place < len(self._days) - 3:
                    glyphs.write(painter, day, QRectF(bar.left(), area.bottom(), 90, _LINE), Tone.QUIET)
                if place == self._pointed_at:
                    box = QRectF(area.left(), 0, area.width(), _LINE)
                    glyphs.write(painter, f"{day}: {self._as_text(value)}", box, Tone.TEXT, at_right=True)
            under = QRectF(area.left(), area.bottom(), area.width(), _LINE)
            glyphs.write(painter, self.tr("Today"), under, Tone.QUIET, at_right=True)


def _round_up(value: float) -> float:
    """To a figure whose half is round too."""
    unit = 2 * 10.0 ** math.floor(math.log10(value / 2)) if value > 2 else 2
    return max(1, math.ceil(value / unit)) * unit

"""The deputy's badge, drawn at each size so that it is sharp at 16 pixels."""

import math
from enum import Enum
from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap, QPolygonF

SIZES = (16, 20, 24, 32, 48, 64, 256)
_POINTS = 5


class Mood(Enum):
    """Each has a shape of its own as well as a colour."""

    OFF = "#8b929c"
    IDLE = "#3d7bf0"
    WORKING = "#1f9d63"
    NEEDS_YOU = "#d98200"
    ERROR = "#e0393f"


@cache
def badge(mood: Mood) -> QIcon:
    icon = QIcon()
    for size in SIZES:
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(size / 16, size / 16)
            _draw(painter, mood)
        icon.addPixmap(pixmap)
    return icon


def _draw(painter: QPainter, mood: Mood) -> None:
    colour, white = QColor(mood.value), QColor("white")
    painter.setPen(QPen(colour, 1.4))
    painter.setBrush(Qt.GlobalColor.transparent if mood is Mood.OFF else colour)
    if mood is Mood.ERROR:
        painter.drawRoundedRect(QRectF(1.4, 1.4, 13.2, 13.2), 3, 3)
    else:
        painter.drawEllipse(QRectF(1, 1, 14, 14))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour if mood is Mood.OFF else white)
    if mood is Mood.NEEDS_YOU:
        painter.drawRoundedRect(QRectF(7, 3.2, 2, 6.3), 1, 1)
        painter.drawEllipse(QPointF(8, 11.8), 1.2, 1.2)
    elif mood is Mood.ERROR:
        painter.setPen(QPen(white, 2, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawLine(QPointF(5.2, 5.2), QPointF(10.8, 10.8))
        painter.drawLine(QPointF(10.8, 5.2), QPointF(5.2, 10.8))
    elif mood is Mood.WORKING:
        painter.drawPolygon(QPolygonF([QPointF(5.8, 4), QPointF(12.2, 8), QPointF(5.8, 12)]))
    else:
        turns = [(math.pi * n / _POINTS, 2.2 if n % 2 else 5.2) for n in range(2 * _POINTS)]
        painter.drawPolygon(
            QPolygonF([QPointF(8 + r * math.sin(a), 8.2 - r * math.cos(a)) for a, r in turns])
        )

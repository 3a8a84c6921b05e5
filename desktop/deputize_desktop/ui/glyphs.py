"""Line icons, drawn so that they are sharp at any scale and need no image plugin."""

from dataclasses import dataclass
from enum import Enum
from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from deputize_desktop.ui.theme import Tone, colour

_RING = "8 8 6.3"
_SQUARE = "2.4 2.4 13.6 2.4 13.6 13.6 2.4 13.6 2.4 2.4"

_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_AT_LEFT, _AT_RIGHT = _ONE_LINE | Qt.AlignmentFlag.AlignLeft, _ONE_LINE | Qt.AlignmentFlag.AlignRight


class Glyph(Enum):
    """Strokes on a grid of 16. Three numbers are a circle, and pairs are a line through those points."""

    WAITING = f"{_RING}; 8 4.8 8 8 10.2 9.4"
    RUNNING = f"{_RING}; 6.6 5.5 10.6 8 6.6 10.5 6.6 5.5"
    ATTENTION = "8 1.8 14.8 13.6 1.2 13.6 8 1.8; 8 6.2 8 9; 8 11.3 0.15"
    DONE = f"{_RING}; 5.3 8.2 7.2 10.1 10.8 6.1"
    FAILED = f"{_RING}; 5.8 5.8 10.2 10.2; 10.2 5.8 5.8 10.2"
    STOPPED = f"{_RING}; 5.3 8 10.7 8"
    EMPTY = _RING
    CHEVRON = "4.5 6.5 8 10 11.5 6.5"
    TASKS = "1.8 4.2 3.2 5.6 5.6 2.8; 8.2 4.2 14.2 4.2; 1.8 11.2 3.2 12.6 5.6 9.8; 8.2 11.2 14.2 11.2"
    WORKERS = "2.2 5.2 13.8 5.2 13.8 13.6 2.2 13.6 2.2 5.2; 8 5.2 8 2.2; 5.7 8.6 5.7 10; 10.3 8.6 10.3 10"
    HOSTS = (
        "5.8 1.6 5.8 5; 10.2 1.6 10.2 5; 3.4 5 12.6 5 12.6 8.4 9.8 11.2 6.2 11.2 3.4 8.4 3.4 5; 8 11.2 8 14.6"
    )
    PROCESSES = "1.2 8 4.2 8 6.2 2.6 9.8 13.4 11.8 8 14.8 8"
    SETTINGS = "1.8 4.5 8 4.5; 10.2 4.5 2; 12.4 4.5 14.2 4.5; 1.8 11.5 3.6 11.5; 5.8 11.5 2; 8 11.5 14.2 11.5"
    TERMINAL = "1.6 2.6 14.4 2.6 14.4 13.4 1.6 13.4 1.6 2.6; 4.4 5.8 6.8 8 4.4 10.2; 8.6 10.4 11.4 10.4"
    BOARD = "1.6 2.6 14.4 2.6 14.4 13.4 1.6 13.4 1.6 2.6; 4.8 5.4 4.8 9; 8 5.4 8 10.8; 11.2 5.4 11.2 7.4"
    BRANCH = "4.5 3.4 1.7; 4.5 12.6 1.7; 11.5 4.8 1.7; 4.5 5.2 4.5 10.8; 11.5 6.6 11.5 7.4 10 8.8 4.5 9.2"
    SHIELD = "8 1.6 13.4 3.4 13.4 8.4 11.6 12 8 14.4 4.4 12 2.6 8.4 2.6 3.4 8 1.6; 5.6 7.8 7.4 9.6 10.5 6"
    PENCIL = "2.4 13.6 3 10.4 11 2.4 13.6 5 5.6 13 2.4 13.6; 9.2 4.2 11.8 6.8"
    UNDO = "5.4 2.6 2.4 5.6 5.4 8.6; 2.4 5.6 10.4 5.6 12.6 6.7 13.6 9.2 12.6 11.7 10.4 12.8 6 12.8"
    FLAG = "3.4 14.4 3.4 2.2 13 2.2 10.6 5.6 13 9 3.4 9"
    SEARCH = "7 7 4.8; 10.6 10.6 14 14"
    INFO = f"{_RING}; 8 7.6 8 11; 8 5.1 0.15"
    COMMENT = "2 2.8 14 2.8 14 11 7.6 11 4.6 13.8 4.6 11 2 11 2 2.8"
    SPLIT = "1.6 2.6 14.4 2.6 14.4 13.4 1.6 13.4 1.6 2.6; 8 2.6 8 13.4"
    EXPAND = "9.6 2.4 13.6 2.4 13.6 6.4; 13.6 2.4 9.4 6.6; 6.4 13.6 2.4 13.6 2.4 9.6; 2.4 13.6 6.6 9.4"
    MORE = "3 8 0.6; 8 8 0.6; 13 8 0.6"
    BACK = "10 3 5 8 10 13"
    IMAGE = "1.6 2.6 14.4 2.6 14.4 13.4 1.6 13.4 1.6 2.6; 1.6 12 6 8 9 10.6 11 9 14.4 11.8; 10.6 5.8 0.9"
    TICK = "4 8.4 6.8 11.2 12 5"
    EDITED = f"{_SQUARE}; 8 8 1"
    ADDED = f"{_SQUARE}; 5.4 8 10.6 8; 8 5.4 8 10.6"
    REMOVED = f"{_SQUARE}; 5.4 8 10.6 8"
    MOVED = f"{_SQUARE}; 5 8 11 8; 8.6 5.6 11 8 8.6 10.4"


@dataclass(frozen=True)
class Look:
    """A state as a shape, a word and a colour, so that it never rests on the colour."""

    glyph: Glyph
    text: str
    tone: Tone


def draw(painter: QPainter, glyph: Glyph, box: QRectF, tone: Tone) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.topLeft())
    painter.scale(box.width() / 16, box.height() / 16)
    painter.strokePath(_path_of(glyph), _pen(colour(tone).name(), 1.4 if box.width() < 24 else 1))
    painter.restore()


@cache
def _pen(ink: str, width: float) -> QPen:
    return QPen(QColor(ink), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


@cache
def _path_of(glyph: Glyph) -> QPainterPath:
    path = QPainterPath()
    for stroke in glyph.value.split(";"):
        numbers = [float(number) for number in stroke.split()]
        if len(numbers) == 3:
            path.addEllipse(QPointF(numbers[0], numbers[1]), numbers[2], numbers[2])
        else:
            path.addPolygon([QPointF(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)])
    return path


def fill(painter: QPainter, box: QRectF, tone: Tone, opacity: float = 1, radius: float = 7) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(tone, opacity))
    painter.drawRoundedRect(box, radius, radius)
    painter.restore()


def draw_tick(painter: QPainter, box: QRectF, is_ticked: bool) -> None:
    fill(painter, box, Tone.ACCENT if is_ticked else Tone.QUIET, 1, 3.5)
    if is_ticked:
        draw(painter, Glyph.TICK, box, Tone.WHITE)
    else:
        fill(painter, box.adjusted(1, 1, -1, -1), Tone.CARD, 1, 2.5)


def write(painter: QPainter, text: str, box: QRectF, tone: Tone, *, at_right: bool = False) -> float:
    """One line, shortened to fit. Returns its width."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.setPen(colour(tone))
    painter.drawText(box, _AT_RIGHT if at_right else _AT_LEFT, text)
    return metrics.horizontalAdvance(text)


def draw_look(painter: QPainter, look: Look, box: QRectF) -> None:
    draw(painter, look.glyph, QRectF(box.left(), box.center().y() - 7, 14, 14), look.tone)
    write(painter, look.text, box.adjusted(20, 0, 0, 0), look.tone)

"""Text of any length and origin. It is never parsed as markup, and is laid out a slice at a time."""

import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from deputize_desktop.ui.theme import Tone, colour, font
from deputize_desktop.ui.timing import Delayed

_SLICE_SECONDS = 0.008
_LONGEST_LINE = 2000
"""Qt lays a line out in one go, so a longer one is broken."""
_MOST_LINES = 20_000


class Span(NamedTuple):
    text: str
    tone: Tone = Tone.TEXT
    bold: bool = False
    mono: bool = False


class Line(NamedTuple):
    spans: tuple[Span, ...] = ()
    wash: Tone | None = None


def line(*spans: Span | str) -> Line:
    return Line(tuple(Span(span) if isinstance(span, str) else span for span in spans))


def lines_of(text: str, tone: Tone = Tone.TEXT, *, mono: bool = False) -> Iterator[Line]:
    return (line(Span(piece, tone, mono=mono)) for whole in text.split("\n") for piece in _pieces(whole))


def diff_lines(diff: str) -> Iterator[Line]:
    is_in_a_hunk = False  # There `--- x` is a removed line, and not a file's name.
    for number, whole in enumerate(diff.split("\n")):
        if whole.startswith("diff ") or not whole:
            is_in_a_hunk = False
        is_in_a_hunk |= whole.startswith("@@")
        if whole.startswith("diff ") and number:
            yield Line()
        wash = {"+": Tone.GREEN, "-": Tone.RED, "@": Tone.BLUE}.get(whole[:1]) if is_in_a_hunk else None
        is_title = whole.startswith("diff ")
        tone = wash or (Tone.TEXT if is_in_a_hunk or is_title else Tone.QUIET)
        for piece in _pieces(whole):
            yield Line((Span(piece, tone, bold=is_title, mono=True),), wash)


def _pieces(text: str) -> Iterator[str]:
    text = text.removesuffix("\r")
    return (text[start : start + _LONGEST_LINE] for start in range(0, len(text) or 1, _LONGEST_LINE))


class TextView(QPlainTextEdit):
    def __init__(self, name: str, *, mono: bool = False) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setProperty("kind", "text")
        self.setUndoRedoEnabled(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFont(font(mono=mono))
        self._shown: list[Line] = []
        self._waiting: deque[Iterator[Line]] = deque()
        self._formats: dict[tuple[Tone, bool, bool], QTextCharFormat] = {}
        self._ink = colour(Tone.TEXT)
        self._is_mono = mono
        self._next_slice = Delayed(self, 1, self._write_a_slice)

    def show_text(self, text: str) -> None:
        self.show_lines(lines_of(text))

    def show_lines(self, lines: Iterable[Line]) -> None:
        self._shown.clear()
        self._waiting.clear()
        self.clear()
        self.add_lines(lines)

    def add_lines(self, lines: Iterable[Line]) -> None:
        self._waiting.append(self._bounded(iter(lines)))
        self._write_a_slice()

    def event(self, event: QEvent) -> bool:
        is_restyled = event.type() in (QEvent.Type.StyleChange, QEvent.Type.PaletteChange)
        if is_restyled and hasattr(self, "_next_slice") and self._ink != colour(Tone.TEXT):
            self._ink = colour(Tone.TEXT)
            self._formats.clear()
            self.show_lines(itertools.chain(list(self._shown), *self._waiting))
        return super().event(event)

    def _bounded(self, lines: Iterator[Line]) -> Iterator[Line]:
        yield from itertools.islice(lines, _MOST_LINES)
        if next(lines, None) is not None:
            yield line(Span(self.tr("The rest is too long to show here."), Tone.AMBER, bold=True))

    def _write_a_slice(self) -> None:
        deadline = time.perf_counter() + _SLICE_SECONDS
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.beginEditBlock()
        while self._waiting and time.perf_counter() < deadline:
            if (each := next(self._waiting[0], None)) is None:
                self._waiting.popleft()
            else:
                self._write(cursor, each)
        cursor.endEditBlock()
        if self._waiting:
            self._next_slice.start()

    def _write(self, cursor: QTextCursor, each: Line) -> None:
        block = QTextBlockFormat()
        if each.wash:
            block.setBackground(colour(each.wash, 0.1))
        if self._shown:
            cursor.insertBlock(block)
        else:
            cursor.setBlockFormat(block)
        self._shown.append(each)
        for span in each.spans:
            if (style := (span.tone, span.bold, span.mono)) not in self._formats:
                self._formats[style] = made = QTextCharFormat()
                made.setFont(font(bold=span.bold, mono=span.mono or self._is_mono))
                made.setForeground(colour(span.tone))
            cursor.insertText(span.text, self._formats[style])

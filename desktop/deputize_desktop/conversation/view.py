"""A transcript of any length. Only the entries near those in view are laid out."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from urllib.parse import unquote

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, QUrl, Signal
from PySide6.QtGui import (
    QDesktopServices,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QTextBrowser

from deputize.tasks.run_records import TranscriptItem
from deputize_desktop.conversation.entries import FOLD, add_entry, write_entry
from deputize_desktop.conversation.markdown import LINK
from deputize_desktop.conversation.writer import BOX, CODE, INSET, MARK, QUOTE, RULE, Style, Writer
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.theme import Tone, colour
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import button, confirm, copy

_SLICE_SECONDS = 0.008
_MOST_LAID_OUT = 160
_MARGIN = 16


class ConversationView(QTextBrowser):
    """It follows the end until the person scrolls away from it."""

    earlier_wanted = Signal()

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName(self.tr("Conversation"))
        self.setUndoRedoEnabled(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction(self.tr("Copy"), self.copy)
        self.items: list[TranscriptItem] = []
        """Those that are entries. An output is part of its command's."""
        self.follows, self.has_earlier = True, False
        self._outputs: dict[tuple[int, str | None], TranscriptItem] = {}
        self._opened: set[int] = set()
        self._first, self._lengths = 0, deque[int]()
        """The first entry that is laid out, and how many characters it and each after it take."""
        self._formats: dict[Style, QTextCharFormat] = {}
        self._ink, self._is_moving = colour(Tone.TEXT), False
        self.latest = button(self.tr("Go to the latest"), self.follow)
        self.latest.setParent(self)
        self._next_slice = Delayed(self, 1, self._lay_out_a_slice)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.verticalScrollBar().rangeChanged.connect(self._keep_up)
        self.anchorClicked.connect(self._open_link)
        self.forget()

    def forget(self) -> None:
        self.items, self._outputs, self._opened, self.has_earlier = [], {}, set(), False
        self.follow()

    def follow(self) -> None:
        self._start_at(len(self.items))
        self._set_following(True)

    def add_later(self, items: Sequence[TranscriptItem]) -> None:
        for item in items:
            if item.kind == "output":
                self._outputs[item.run, item.action] = item
                for place in range(self._first, self._end):
                    if (self.items[place].run, self.items[place].action) == (item.run, item.action):
                        self._rewrite(place)
            elif add_entry(self.items, item):
                self._rewrite(len(self.items) - 1)
        if self.follows and (not self._lengths or len(self.items) - self._end > _MOST_LAID_OUT // 4):
            self._start_at(len(self.items))
        self._next_slice.start()

    def add_earlier(self, items: Sequence[TranscriptItem]) -> None:
        self._outputs |= {(item.run, item.action): item for item in items if item.kind == "output"}
        kept: list[TranscriptItem] = []
        for item in items:
            if item.kind != "output":
                add_entry(kept, item)
        self.items[:0] = kept
        self._first += len(kept)
        self._next_slice.start()

    def toggle(self, seq: int) -> None:
        """Open or close an entry. The view stays where it is, so that it can be read from its start."""
        self._opened ^= {seq}
        self.follows = False
        for place in range(self._first, self._end):
            if self.items[place].seq == seq:
                self._rewrite(place)
        self._scrolled()

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        return None

    def event(self, event: QEvent) -> bool:
        is_restyled = event.type() in (QEvent.Type.StyleChange, QEvent.Type.PaletteChange)
        if is_restyled and hasattr(self, "_next_slice") and self._ink != colour(Tone.TEXT):
            self._ink = colour(Tone.TEXT)
            self._formats.clear()
            self.follow()
        return super().event(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return super(QTextBrowser, self).focusNextPrevChild(forward)  # Tab would stop at every link.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_End:
            self.follow()
        elif event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) and not event.modifiers():
            self._step_to_a_link(event.key() == Qt.Key.Key_Right)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._is_moving = True
        super().resizeEvent(event)
        self._is_moving = False
        self.latest.adjustSize()
        self.latest.move((self.width() - self.latest.width()) // 2, self.height() - self.latest.height() - 8)
        self._keep_up()
        self._next_slice.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.translate(0, -self.verticalScrollBar().value())
            self._paint_behind(painter, list(self._blocks_in_view()))
        super().paintEvent(event)

    @property
    def _end(self) -> int:
        return self._first + len(self._lengths)

    def _start_at(self, place: int) -> None:
        self._is_moving = True
        self.clear()
        self.document().setDocumentMargin(_MARGIN)
        frame = self.document().rootFrame().frameFormat()
        frame.setTopMargin(0)
        frame.setBottomMargin(_MARGIN + 8)
        self.document().rootFrame().setFrameFormat(frame)
        Writer(QTextCursor(self.document()), self._formats).shrink()
        self._first, self._is_moving = place, False
        self._lengths.clear()
        self._next_slice.start()

    def _lay_out_a_slice(self) -> None:
        bar, deadline = self.verticalScrollBar(), time.perf_counter() + _SLICE_SECONDS
        self._is_moving = True
        while (is_due := self._lay_out_one()) and time.perf_counter() < deadline:
            pass
        self._is_moving = False
        self._keep_up()
        if is_due:
            self._next_slice.start()
        elif self.has_earlier and not self._first and bar.value() < self.height():
            self.earlier_wanted.emit()

    def _lay_out_one(self) -> bool:
        """Lay out the entry that is needed next, and drop one that is far away. Say whether there was one."""
        bar, room, height = self.verticalScrollBar(), self.viewport().height(), self._height()
        above = max(0, height - room) if self.follows else bar.value()
        below, is_full = height - above - room, len(self._lengths) >= _MOST_LAID_OUT
        if self._end < len(self.items) and below < room:
            self._lengths.append(self._write(self._end, sum(self._lengths)))
            if is_full and above > 3 * room:
                height = self._height()
                self._remove(0, self._lengths.popleft())
                self._first += 1
                bar.setValue(above + self._height() - height)
        elif self._first and above < room:
            self._first -= 1
            self._lengths.appendleft(self._write(self._first, 0))
            bar.setMaximum(max(0, self._height() - room))  # Qt may not have caught up with it yet.
            bar.setValue(above + self._height() - height)
            if is_full and below > 3 * room:
                length = self._lengths.pop()
                self._remove(sum(self._lengths), length)
        else:
            return False
        return True

    def _height(self) -> int:
        return int(self.document().size().height())

    def _write(self, place: int, position: int, replaced: int = 0) -> int:
        item, cursor = self.items[place], self._selecting(position, replaced)
        cursor.beginEditBlock()
        cursor.removeSelectedText()
        output = self._outputs.get((item.run, item.action))
        write_entry(Writer(cursor, self._formats), item, output, item.seq in self._opened)
        cursor.endEditBlock()
        return cursor.position() - position

    def _rewrite(self, place: int) -> None:
        if self._first <= place < self._end:
            at, self._is_moving = place - self._first, True
            self._lengths[at] = self._write(place, sum(islice(self._lengths, at)), self._lengths[at])
            self._is_moving = False

    def _remove(self, position: int, length: int) -> None:
        self._selecting(position, length).removeSelectedText()

    def _selecting(self, position: int, length: int) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(position)
        cursor.setPosition(position + length, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _scrolled(self) -> None:
        if not self._is_moving:
            bar = self.verticalScrollBar()
            self._set_following(bar.value() >= bar.maximum() - 4 and self._end == len(self.items))
            self._next_slice.start()

    def _set_following(self, follows: bool) -> None:
        self.follows = follows
        self.latest.setVisible(not follows)

    def _keep_up(self) -> None:
        if self.follows:
            was_moving, self._is_moving = self._is_moving, True
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())
            self._is_moving = was_moving

    def _step_to_a_link(self, forward: bool) -> None:
        if not self.textCursor().hasSelection():
            corner = QPoint(0, 0) if forward else self.viewport().rect().bottomRight()
            self.setTextCursor(self.cursorForPosition(corner))
        super().focusNextPrevChild(forward)

    def _open_link(self, url: QUrl) -> None:
        link = url.toString(QUrl.ComponentFormattingOption.FullyEncoded)
        if link.startswith(FOLD):
            self.toggle(int(link.removeprefix(FOLD)))
            return
        target = QUrl(address := unquote(link.removeprefix(LINK)))
        if target.scheme() in ("http", "https"):
            question = self.tr("Open this address in your browser?\n\n{0}").format(address)
            confirm(self, question, self.tr("Open"), lambda: QDesktopServices.openUrl(target))
        else:  # Opening a file could run it.
            question = self.tr("Only web addresses are opened from here.\n\n{0}").format(address)
            confirm(self, question, self.tr("Copy"), lambda: copy(unquote(address)))

    def _blocks_in_view(self) -> Iterator[tuple[QTextBlock, QRectF]]:
        """List them, with one more at each end, so that a shape that goes on shows no corners."""
        layout, bottom = self.document().documentLayout(), self.verticalScrollBar().value() + self.height()
        block = self.cursorForPosition(QPoint(0, 0)).block()
        while block.previous().isValid() and QTextCursor(block).currentTable():
            block = block.previous()
        block = block.previous() if block.previous().isValid() else block
        while block.isValid():
            if not QTextCursor(block).currentTable():
                yield block, (box := layout.blockBoundingRect(block))
                if box.top() > bottom + 2 * INSET:
                    return
            block = block.next()

    def _paint_behind(self, painter: QPainter, blocks: list[tuple[QTextBlock, QRectF]]) -> None:
        width = self.viewport().width() - 2 * _MARGIN
        for kind in (BOX, CODE):
            for name, group in groupby(blocks, lambda each: each[0].blockFormat().stringProperty(kind)):  # noqa: B023
                if name:
                    members = list(group)
                    first, last = members[0][0].blockFormat(), members[-1][0].blockFormat()
                    top, bottom = members[0][1].top(), members[-1][1].bottom()
                    if kind == BOX:
                        reach = 18 if last.hasProperty(CODE) else 10
                        box = QRectF(_MARGIN, top - 9, width, bottom - top + 9 + reach)
                        glyphs.fill(painter, box, Tone[name.split()[0]], 0.065, 10)
                    else:
                        left, right = first.leftMargin() - INSET, first.rightMargin() - INSET
                        box = QRectF(_MARGIN + left, top - 7, width - left - right, bottom - top + 14)
                        glyphs.fill(painter, box, Tone.QUIET, 0.11)
        for block, box in blocks:
            form = block.blockFormat()
            left = _MARGIN + form.leftMargin()
            if mark := form.stringProperty(MARK).split():
                middle = box.top() + block.layout().lineAt(0).height() / 2
                glyphs.draw(painter, Glyph[mark[0]], QRectF(left - 21, middle - 7, 14, 14), Tone[mark[1]])
            if form.boolProperty(QUOTE):
                glyphs.fill(painter, QRectF(left - 12, box.top(), 3, box.height()), Tone.EDGE, 1, 1)
            if form.boolProperty(RULE):
                line = QRectF(left, box.center().y(), width - form.leftMargin() - form.rightMargin(), 1)
                glyphs.fill(painter, line, Tone.EDGE, 1, 0)

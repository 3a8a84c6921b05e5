"""The list of pages, above the service's switch."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame, QLabel, QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from deputize.system.endpoint import LOOPBACK
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.headline import headline_of
from deputize_desktop.pages import Listed
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.icons import badge
from deputize_desktop.ui.layout import column, frame, row
from deputize_desktop.ui.rows import Index
from deputize_desktop.ui.theme import Tone, font
from deputize_desktop.ui.widgets import Toggle, label, set_kind

_WIDTH, _COMPACT_WIDTH = 196, 63


class _PageCells(QStyledItemDelegate):
    def __init__(self, view: QListWidget, pages: Sequence[Listed], controllers: Controllers) -> None:
        super().__init__(view)
        self._view, self._pages, self._controllers = view, pages, controllers

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(30, option.fontMetrics.height() + 20)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        page, box = self._pages[index.row()], QRectF(option.rect).adjusted(0, 1, 0, -1)
        is_open = index.row() == self._view.currentRow()
        if is_open:
            glyphs.fill(painter, box, Tone.BLUE, 0.2 if self._view.hasFocus() else 0.12)
        elif option.state & QStyle.StateFlag.State_MouseOver:
            glyphs.fill(painter, box, Tone.QUIET, 0.1)
        icon = QRectF(box.left() + 13, box.center().y() - 8, 16, 16)
        glyphs.draw(painter, page.glyph, icon, Tone.BLUE if is_open else Tone.QUIET)
        is_compact = box.width() < _COMPACT_WIDTH
        painter.setFont(font(bold=is_open))
        if not is_compact:
            glyphs.write(painter, index.data(), box.adjusted(39, 0, -36, 0), Tone.TEXT)
        if (count := page.number(self._controllers)) and is_compact:
            glyphs.fill(painter, QRectF(box.right() - 11, box.top() + 4, 8, 8), Tone.GLOW, 1, 4)
        elif count:
            painter.setFont(font(-1.5, bold=True))
            width = painter.fontMetrics().horizontalAdvance(str(count)) + 14
            pill = QRectF(box.right() - 8 - width, box.center().y() - 9, width, 18)
            glyphs.fill(painter, pill, Tone.GLOW, 0.22, 9)
            glyphs.write(painter, str(count), pill.adjusted(7, 0, 0, 0), Tone.AMBER)


class Sidebar(QFrame):
    def __init__(self, pages: Sequence[Listed], controllers: Controllers) -> None:
        super().__init__()
        self._connection = controllers.connection
        self.setProperty("kind", "sidebar")
        self.setFixedWidth(_WIDTH)
        self.pages = QListWidget()
        self.pages.setAccessibleName(self.tr("Pages"))
        self.pages.setProperty("kind", "bare")
        self.pages.addItems([page.name for page in pages])
        self.pages.setItemDelegate(_PageCells(self.pages, pages, controllers))
        self.pages.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self._badge, self.switch = QLabel(), Toggle(self.tr("Service"))
        self.headline, self._address = label(kind="strong"), label(kind="small")
        self._name = label("Deputize", "title", wraps=False)
        brand = row(self._badge, self._name, None, pad=9)
        self._words = frame(column(self.headline, self._address, gap=0))
        self._service = frame(row(self._words, self.switch, gap=2, grow=self._words))
        self._column = column(brand, self.pages, self._service, gap=12, grow=self.pages)
        self.setLayout(self._column)
        controllers.connection.changed.connect(self.refresh)
        for controller in (controllers.hosts, controllers.leaks):
            controller.changed.connect(self.pages.viewport().update)
        self.refresh()

    def set_compact(self, is_compact: bool) -> None:
        """Show only the icons, with their names as tips."""
        self.setFixedWidth(_COMPACT_WIDTH if is_compact else _WIDTH)
        self._name.setHidden(is_compact)
        self._words.setHidden(is_compact)
        set_kind(self._service, "" if is_compact else "card")
        self._service.setContentsMargins(*(0, 0, 0, 0) if is_compact else (10, 8, 6, 8))
        self._column.setContentsMargins(10, 12, 10, 12)
        for place in range(self.pages.count()):
            item = self.pages.item(place)
            item.setToolTip(item.text() if is_compact else "")

    def refresh(self) -> None:
        state, headline = self._connection.state, headline_of(self._connection)
        self._badge.setPixmap(badge(headline.mood).pixmap(QSize(24, 24), self.devicePixelRatioF()))
        self.headline.setText(headline.text)
        self.switch.setToolTip(headline.text)
        self._address.setText(
            f"{LOOPBACK}:{self._connection.port}" if state is State.ON else self.tr("Not taking tasks")
        )
        self.switch.setChecked(state not in (State.OFF, State.STOPPING))
        self.switch.setEnabled(not state.is_changing)
        self.pages.viewport().update()

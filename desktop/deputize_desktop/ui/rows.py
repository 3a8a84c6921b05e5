"""Views of rows: a short table whose cells are text or states, and a list of any length."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTreeWidget,
    QTreeWidgetItem,
)

from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Look

Index = QModelIndex | QPersistentModelIndex
_LOOK = Qt.ItemDataRole.UserRole


class _Cells(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if index.data(_LOOK):
            option.text = ""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if look := index.data(_LOOK):
            glyphs.draw_look(painter, look, QRectF(option.rect).adjusted(11, 0, 0, 0))

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width = option.fontMetrics.horizontalAdvance(index.data() or "") + (46 if index.data(_LOOK) else 26)
        return QSize(min(width, 260), option.fontMetrics.height() + 16)


class Rows(QTreeWidget):
    """Its last column takes the spare width."""

    def __init__(self, name: str, *headings: str) -> None:
        super().__init__()
        self.setHeaderLabels(headings)
        self.setAccessibleName(name)
        self.setProperty("kind", "bare")
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setItemDelegate(_Cells(self))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(len(headings) - 1, QHeaderView.ResizeMode.Stretch)
        self.header().setResizeContentsPrecision(0)  # Measure the visible rows only.
        self._items: dict[str, QTreeWidgetItem] = {}

    @property
    def current_key(self) -> str | None:
        return next((key for key, item in self._items.items() if item is self.currentItem()), None)

    @property
    def selected_keys(self) -> set[str]:
        return {key for key, item in self._items.items() if item.isSelected()}

    def fill(self, rows: Mapping[str, Sequence[str | Look]]) -> None:
        """A row stays in place for as long as its key does, and so does the selection."""
        for key in self._items.keys() - rows.keys():
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._items.pop(key)))
        for place, (key, cells) in enumerate(rows.items()):
            if key not in self._items:
                self._items[key] = QTreeWidgetItem()
                self.insertTopLevelItem(place, self._items[key])
            for column, cell in enumerate(cells):
                text = cell.text if isinstance(cell, Look) else cell
                if self._items[key].text(column) != text:
                    self._items[key].setText(column, text)
                    self._items[key].setData(column, _LOOK, cell if isinstance(cell, Look) else None)

    def fit_height(self, most_rows: int) -> None:
        rows = min(self.topLevelItemCount(), most_rows)
        self.setFixedHeight(self.header().sizeHint().height() + rows * self.sizeHintForRow(0) + 6)


class LongList(QTableView):
    """It is a table of one column, as that view alone lays out only the visible rows."""

    def __init__(self) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setProperty("kind", "bare")
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()

"""Small parts that the pages share. None of them ever treats its text as markup."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QLabel,
    QMessageBox,
    QPushButton,
    QTreeView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from deputize_desktop.wording import Look

STYLE = """
QTreeView::item { padding: 6px 8px; }
QTreeView::item:selected { background: rgba(61, 123, 240, 0.18); color: palette(text); }
QHeaderView::section {
    background: palette(base); color: palette(placeholder-text); padding: 6px 11px;
    border: none; border-bottom: 1px solid rgba(128, 128, 128, 0.3);
}
QLabel[kind="title"] { font-size: 13pt; font-weight: 600; }
QLabel[kind="strong"] { font-weight: 600; }
QLabel[kind="quiet"] { color: palette(placeholder-text); }
QLabel[kind="problem"] { background: rgba(229, 72, 77, 0.14); border-radius: 6px; padding: 10px; }
QTabBar::tab { padding: 8px 14px; border: none; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { border-bottom-color: #3d7bf0; }
QPushButton { padding: 6px 16px; }
"""


def label(text: str = "", kind: str = "") -> QLabel:
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setWordWrap(True)
    widget.setProperty("kind", kind)
    return widget


def button(text: str, on_click: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.clicked.connect(lambda: on_click())
    return widget


def confirm(parent: QWidget, text: str, verb: str, then: Callable[[], object]) -> None:
    """Ask before something that cannot be taken back."""
    question = QMessageBox(QMessageBox.Icon.Warning, "Deputize", text, parent=parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.setDefaultButton(question.addButton(QMessageBox.StandardButton.Cancel))
    question.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    question.open()


def placeholder(title: str, advice: str) -> QWidget:
    """What stands in for an empty page."""
    widget = QWidget()
    layout = QVBoxLayout(widget)
    layout.addStretch()
    for line in (label(title, "title"), label(advice, "quiet")):
        line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.addWidget(line)
    layout.addStretch()
    return widget


def as_list(view: QTreeView, name: str, wide_column: int) -> None:
    """Make a view that has its model a flat list, in which one column takes the spare width."""
    view.setAccessibleName(name)
    view.setRootIsDecorated(False)
    view.setUniformRowHeights(True)
    view.setAllColumnsShowFocus(True)
    view.setFrameShape(QFrame.Shape.NoFrame)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    header = view.header()
    header.setStretchLastSection(False)
    header.setResizeContentsPrecision(0)  # Measure the visible rows only.
    header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    header.setSectionResizeMode(wide_column, QHeaderView.ResizeMode.Stretch)


class Rows(QTreeWidget):
    """A short flat list, whose last column takes the spare width."""

    def __init__(self, name: str, *headings: str) -> None:
        super().__init__()
        self.setHeaderLabels(headings)
        as_list(self, name, len(headings) - 1)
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
                self._items[key].setText(column, cell.text if isinstance(cell, Look) else cell)
                if isinstance(cell, Look):
                    self._items[key].setForeground(column, QColor(cell.colour))

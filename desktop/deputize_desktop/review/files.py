"""The changed files, each with its counts and, while the work can be applied, a tick."""

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from deputize_desktop.review.patch import FileChange
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.rows import Index, LongList
from deputize_desktop.ui.theme import Tone, font

_ROOT = QModelIndex()
_TICK_WIDTH = 30
_MARKS = {
    "changed": (Glyph.EDITED, Tone.AMBER),
    "new": (Glyph.ADDED, Tone.GREEN),
    "deleted": (Glyph.REMOVED, Tone.RED),
    "renamed": (Glyph.MOVED, Tone.BLUE),
}


class _Files(QAbstractListModel):
    def __init__(self, view: "FileList") -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._view.files)

    def data(self, index: Index, role: int = 0) -> object:
        file = self._view.files[index.row()]
        if role == Qt.ItemDataRole.CheckStateRole and self._view.has_ticks:
            return Qt.CheckState.Unchecked if file.path in self._view.left_out else Qt.CheckState.Checked
        return f"{file.path} +{file.added} −{file.removed}" if role == Qt.ItemDataRole.DisplayRole else None


class _FileCells(QStyledItemDelegate):
    def __init__(self, view: "FileList") -> None:
        super().__init__(view)
        self._view, self._body, self._small = view, font(-0.5), font(-1.5)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, box = self._view, QRectF(option.rect).adjusted(4, 1, -4, -1)
        file = view.files[index.row()]
        if option.state & QStyle.StateFlag.State_Selected:
            glyphs.fill(painter, box, Tone.BLUE, 0.2 if view.hasFocus() else 0.11, 6)
        box.adjust(6, 0, -6, 0)
        if view.has_ticks:
            glyphs.draw_tick(
                painter, QRectF(box.left(), box.center().y() - 7, 14, 14), file.path not in view.left_out
            )
            box.setLeft(box.left() + 21)
        glyph, tone = _MARKS[file.kind]
        glyphs.draw(painter, glyph, QRectF(box.right() - 13, box.center().y() - 7, 14, 14), tone)
        box.setRight(box.right() - 18)
        painter.setFont(self._small)
        for count, sign, tone in ((file.removed, "−", Tone.RED), (file.added, "+", Tone.GREEN)):
            if count:
                box.setRight(
                    box.right() - glyphs.write(painter, f"{sign}{count}", box, tone, at_right=True) - 4
                )
        if file.path in view.commented:
            glyphs.draw(
                painter, Glyph.COMMENT, QRectF(box.right() - 13, box.center().y() - 6, 12, 12), Tone.AMBER
            )
            box.setRight(box.right() - 17)
        folder, _, name = file.path.rpartition("/")
        painter.setFont(self._body)
        box.setLeft(box.left() + glyphs.write(painter, name, box, Tone.TEXT) + 6)
        painter.setFont(self._small)
        glyphs.write(painter, folder, box, Tone.QUIET)


class FileList(LongList):
    chosen = Signal()
    ticked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files: list[FileChange] = []
        self.left_out: set[str] = set()
        self.commented: set[str] = set()
        self.has_ticks = False
        self._model = _Files(self)
        self.setModel(self._model)
        self.setItemDelegate(_FileCells(self))
        self.setAccessibleName(self.tr("Changed files"))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        self.selectionModel().currentChanged.connect(lambda: self.chosen.emit())

    @property
    def current(self) -> FileChange | None:
        return self.files[row] if 0 <= (row := self.currentIndex().row()) < len(self.files) else None

    def fill(self, files: list[FileChange]) -> None:
        """Show these. The same path stays selected, if it is among them."""
        path = self.current.path if self.current else None
        self._model.beginResetModel()
        self.files = files
        self._model.endResetModel()
        self.select(next((place for place, file in enumerate(files) if file.path == path), 0))

    def select(self, place: int) -> None:
        self.setCurrentIndex(self._model.index(place))

    def tick(self, place: int) -> None:
        if self.has_ticks and place >= 0:
            self.left_out ^= {self.files[place].path}
            self.viewport().update()
            self.ticked.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.has_ticks and event.position().x() < _TICK_WIDTH:
            self.tick(self.rowAt(int(event.position().y())))
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.tick(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

"""Boxes for what a person writes to a worker."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MOST_LINES = 8


@cache
def _pasted() -> TemporaryDirectory[str]:
    """Make the folder for pasted images. It goes when the app ends, and the service keeps its own copies."""
    return TemporaryDirectory(prefix="deputize-pasted-", ignore_cleanup_errors=True)


class PromptBox(QPlainTextEdit):
    """Text for a worker, into which images can be pasted or dropped."""

    images_given = Signal(list)

    def __init__(self, name: str, hint: str = "") -> None:
        super().__init__(tabChangesFocus=True, placeholderText=hint)
        self.setAccessibleName(name)
        self.setProperty("kind", "field")

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), self.minimumHeight())

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        files = [url.toLocalFile() for url in source.urls()]
        if files and all(file.lower().endswith(IMAGE_SUFFIXES) for file in files):
            self.images_given.emit(files)
        elif source.hasImage() and not source.hasText():
            folder = Path(_pasted().name)
            folder.mkdir(mode=0o700, exist_ok=True)
            file = str(folder / f"pasted-{len(list(folder.iterdir())) + 1}.png")
            if QImage(source.imageData()).save(file):
                self.images_given.emit([file])
        else:
            super().insertFromMimeData(source)


class MessageBox(PromptBox):
    """It grows with its text. Enter submits, and Shift+Enter begins a line."""

    submitted = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def set_text(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(self.textCursor().MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.AltModifier):
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif not event.isAutoRepeat():
            self.submitted.emit()

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), 2), _MOST_LINES)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 22)

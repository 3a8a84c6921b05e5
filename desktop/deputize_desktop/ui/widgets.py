"""Small parts that the pages share. None of them ever treats its text as markup."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from deputize.text import shorten
from deputize_desktop.service_text import explained
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.theme import Tone, font

_LONGEST_LINE = 400
_TYPE = {"page": (6, True), "title": (2.5, True), "strong": (0, True), "small": (-1, False)}


def label(text: str = "", kind: str = "", *, wraps: bool = True) -> QLabel:
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setWordWrap(wraps)
    widget.setProperty("kind", kind)
    if wraps:
        widget.setMinimumWidth(40)  # A long unbroken path must not widen the window.
    if kind in _TYPE:
        widget.setFont(font(_TYPE[kind][0], bold=_TYPE[kind][1]))
    return widget


def say(widget: QLabel, text: object) -> None:
    """It takes no room while there is nothing to say."""
    widget.setText(explained(text) if isinstance(text, Exception) else str(text or ""))
    widget.setVisible(bool(text))


class _Button(QPushButton):
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignore it. The button would act twice, or it has just taken the place of the one that was meant."""


def button(text: str, on_click: Callable[[], object], kind: str = "") -> QPushButton:
    widget = _Button(text)
    widget.setProperty("kind", kind)
    widget.setAutoDefault(False)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    widget.clicked.connect(lambda: on_click())
    return widget


def field(name: str) -> QLineEdit:
    widget = QLineEdit(placeholderText=name)
    widget.setAccessibleName(name)
    return widget


def text_area(name: str, hint: str = "", *, lines: int = 0) -> QPlainTextEdit:
    """With `lines`, it is that tall. Without, it takes the room there is."""
    widget = QPlainTextEdit(tabChangesFocus=True, placeholderText=hint)
    widget.setProperty("kind", "field")
    widget.setAccessibleName(name)
    if lines:
        widget.setFixedHeight(lines * widget.fontMetrics().lineSpacing() + 22)
    return widget


def filled_lines(area: QPlainTextEdit) -> list[str]:
    return [text for each in area.toPlainText().splitlines() if (text := each.strip())]


def set_kind(widget: QWidget, kind: str) -> None:
    if widget.property("kind") != kind:
        widget.setProperty("kind", kind)
        widget.style().unpolish(widget)  # The style sheet is matched only once otherwise.
        widget.style().polish(widget)


def pick_folder(
    parent: QWidget, title: str, then: Callable[[str], object], start: Path | None = None
) -> None:
    picker = QFileDialog(parent, title, str(start or Path.home()))
    picker.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    picker.setFileMode(QFileDialog.FileMode.Directory)
    picker.fileSelected.connect(then)
    picker.open()


def copy(text: str) -> None:
    QApplication.clipboard().setText(text)


def confirm(parent: QWidget, text: str, verb: str, then: Callable[[], object], no: str = "") -> None:
    """Ask before something that cannot be taken back. `no` is for where "Cancel" could be misread."""
    question = QMessageBox(QMessageBox.Icon.NoIcon, "Deputize", text, parent=parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.setDefaultButton(cancel := question.addButton(QMessageBox.StandardButton.Cancel))
    cancel.setText(no or cancel.text())
    question.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    question.open()


class Chip(QLabel):
    """A state, in a pill."""

    def __init__(self, look: Look | None = None) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(-1))
        self.setContentsMargins(28, 3, 12, 3)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.set_look(look)

    def set_look(self, look: Look | None) -> None:
        self._look = look
        self.setText(look.text if look else "")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._look:
            with QPainter(self) as painter:
                box = QRectF(self.rect())
                wash = Tone.GLOW if self._look.tone is Tone.AMBER else self._look.tone
                glyphs.fill(painter, box, wash, 0.12, box.height() / 2)
                glyphs.draw_look(painter, self._look, box.adjusted(7, 0, 0, 0))


class OneLine(QLabel):
    """Text that is cut short to fit, and so never moves what is around it."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(_TYPE[kind][0], bold=_TYPE[kind][1]))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height())
        self._tone = Tone.QUIET if kind == "small" else Tone.TEXT

    def say(self, text: str) -> None:
        self.setText(shorten(text, _LONGEST_LINE))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            glyphs.write(painter, self.text(), QRectF(self.rect()), self._tone)


class Mark(QWidget):
    """A glyph alone, beside words that say the same."""

    def __init__(self, glyph: Glyph, tone: Tone = Tone.QUIET, size: int = 18) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_glyph(glyph, tone)

    def set_glyph(self, glyph: Glyph, tone: Tone) -> None:
        self._glyph, self._tone = glyph, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            glyphs.draw(painter, self._glyph, QRectF(self.rect()), self._tone)


class IconButton(QPushButton):
    """A glyph that does something. Its name is its tip."""

    def __init__(
        self, glyph: Glyph, name: str, on_click: Callable[[], object], *, checkable: bool = False
    ) -> None:
        super().__init__()
        self._glyph = glyph
        self.setProperty("kind", "icon")
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setCheckable(checkable)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(28, 28)
        self.clicked.connect(lambda: on_click())

    def drop(self, menu: QMenu) -> None:
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            glyphs.draw(
                painter, self._glyph, QRectF(6, 6, 16, 16), Tone.BLUE if self.isChecked() else Tone.QUIET
            )


class Tick(QCheckBox):
    """A check box. Without `is_labelled`, its name is only for a screen reader."""

    def __init__(self, name: str, *, is_labelled: bool = False) -> None:
        super().__init__(name if is_labelled else "")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(self.fontMetrics().horizontalAdvance(name) + 30 if is_labelled else 18, 22)

    def hitButton(self, pos: QPoint) -> bool:
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.5)
            if self.hasFocus():
                glyphs.fill(painter, QRectF(0, 2, 18, 18), Tone.BLUE, 0.45, 5)
            glyphs.draw_tick(painter, QRectF(2, 4, 14, 14), self.isChecked())
            glyphs.write(painter, self.text(), QRectF(self.rect()).adjusted(24, 0, 0, 0), Tone.TEXT)


class Toggle(QCheckBox):
    def __init__(self, name: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(QSize(42, 26))

    def hitButton(self, pos: QPoint) -> bool:
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.5)
            if self.hasFocus():
                glyphs.fill(painter, QRectF(self.rect()), Tone.BLUE, 0.4, 13)
            glyphs.fill(painter, QRectF(2, 2, 38, 22), Tone.ACCENT if self.isChecked() else Tone.EDGE, 1, 11)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor("white"))
            painter.drawEllipse(QRectF(21 if self.isChecked() else 5, 5, 16, 16))


class _Roomy(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(8, 8)


class Choice(QComboBox):
    def __init__(self, name: str = "", options: dict[str, str] | None = None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setItemDelegate(_Roomy(self))
        self._options: dict[str, str] = {}
        self.offer(options or {})

    @property
    def value(self) -> str:
        return str(self.currentData() or "")

    def offer(self, options: dict[str, str]) -> None:
        """Values with their wording. The choice stays, if it is still among them."""
        if options != self._options:
            chosen, self._options = self.value, options
            self.clear()
            for value, text in options.items():
                self.addItem(text, value)
            self.choose(chosen)

    def choose(self, value: str) -> None:
        self.setCurrentIndex(max(0, self.findData(value)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling a page must not change a setting.

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        _draw_chevron(self)


class Suggesting(Choice):
    """Any text, with a list of what is likely."""

    def __init__(self, name: str, hint: str) -> None:
        super().__init__(name)
        self.setEditable(True)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setCompleter(None)  # type: ignore[arg-type]
        editor = self.lineEdit()
        assert editor is not None
        editor.setPlaceholderText(hint)
        self.editor = editor

    @property
    def text(self) -> str:
        return self.currentText().strip()

    def suggest(self, texts: Sequence[str]) -> None:
        if (options := {text: text for text in texts}) != self._options:
            typed = self.currentText()
            self.offer(options)
            self.setEditText(typed)


class Picks(QPushButton):
    """Any number of options, in the order in which they were picked."""

    changed = Signal()

    def __init__(self, name: str, nothing: str) -> None:
        super().__init__(nothing)
        self.setAccessibleName(name)
        self.setProperty("kind", "choices")
        self.setAutoDefault(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.values: list[str] = []
        self.options: dict[str, QAction] = {}
        self._nothing, self._menu = nothing, QMenu(self)
        self._menu.triggered.connect(self._note_the_picks)
        self.clicked.connect(lambda: self._menu.popup(self.mapToGlobal(self.rect().bottomLeft())))

    def offer(self, options: dict[str, str]) -> None:
        self._menu.clear()
        self.options = {
            value: self._menu.addAction(text.replace("&", "&&")) for value, text in options.items()
        }
        for value, action in self.options.items():
            action.setCheckable(True)
            action.setChecked(value in self.values)
        self._note_the_picks()

    def pick(self, values: Sequence[str]) -> None:
        self.values = list(values)
        for value, action in self.options.items():
            action.setChecked(value in values)
        self._note_the_picks()

    def _note_the_picks(self) -> None:
        picked = [value for value, action in self.options.items() if action.isChecked()]
        self.values = [value for value in dict.fromkeys([*self.values, *picked]) if value in picked]
        self.setText(", ".join(self.options[value].text() for value in self.values) or self._nothing)
        self.changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        _draw_chevron(self)


def _draw_chevron(widget: QWidget) -> None:
    with QPainter(widget) as painter:
        box = QRectF(widget.width() - 22, widget.height() / 2 - 7, 14, 14)
        glyphs.draw(painter, Glyph.CHEVRON, box, Tone.QUIET)


class Number(QSpinBox):
    def __init__(self, least: int, most: int, suffix: str = "") -> None:
        super().__init__(minimum=least, maximum=most, suffix=suffix)
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setKeyboardTracking(False)
        self.setFixedWidth(110)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

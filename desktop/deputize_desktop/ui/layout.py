"""Rows, columns and cards, with the app's one scale of spacing."""

from typing import TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.widgets import Mark, button, label, say

TIGHT, GAP, PAD, MARGIN = 2, 8, 16, 24
_READABLE_WIDTH = 1100
_LEAST_HEIGHT = 130
_TITLE_BAR = 48

Part = QWidget | QLayout | None
"""None is a stretch."""
B = TypeVar("B", bound=QBoxLayout)


def row(*parts: Part, gap: int = GAP, pad: int = 0, grow: Part = None) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, gap, pad, grow)


def column(*parts: Part, gap: int = GAP, pad: int = 0, grow: Part = None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, gap, pad, grow)


def _filled(box: B, parts: tuple[Part, ...], gap: int, pad: int, grow: Part) -> B:
    box.setSpacing(gap)
    box.setContentsMargins(pad, pad, pad, pad)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part, int(part is grow))
        else:
            box.addWidget(part, int(part is grow))
    return box


def frame(layout: QLayout, kind: str = "") -> QFrame:
    widget = QFrame()
    widget.setProperty("kind", kind)
    widget.setLayout(layout)
    return widget


def rule(*, upright: bool = False) -> QFrame:
    line = frame(row(), "rule")
    (line.setFixedWidth if upright else line.setFixedHeight)(1)
    return line


def scrolling(*parts: Part) -> QScrollArea:
    """A column that stays narrow enough to read."""
    body = frame(column(*parts, None, gap=MARGIN))
    body.setMaximumWidth(_READABLE_WIDTH)
    body.setContentsMargins(MARGIN, 0, MARGIN, MARGIN)
    return scrollable(body)


def scrollable(body: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(body)
    body.setAutoFillBackground(False)
    return area


class YieldingTabs(QTabWidget):
    """They give up their room before anything around them does."""

    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), _LEAST_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, _LEAST_HEIGHT // 2)


def section(title: str, body: Part, *beside: Part) -> QVBoxLayout:
    return column(row(label(title, "strong", wraps=False), None, *beside), body, grow=body)


def named(name: str, control: Part, note: str = "") -> QVBoxLayout:
    """A control of a form, under its name."""
    return column(
        label(name, "small"), control, *([label(note, "small")] if note else []), gap=4, grow=control
    )


class Entry(QFrame):
    """One line of a card: what it is on the left, and its controls on the right."""

    def __init__(self, title: str, note: str = "", *controls: QWidget, mark: QWidget | None = None) -> None:
        super().__init__()
        self.title, self.note = label(title), label(note, "small")
        self.words = column(self.title, self.note, gap=TIGHT)
        if not note:
            self.note.hide()
        elif not title:
            self.title.hide()
        self._row = row(*([mark] if mark else []), self.words, gap=12, grow=self.words)
        self._row.setContentsMargins(PAD, 10, PAD, 10)
        self.setLayout(self._row)
        self.add_controls(*controls)

    def add_controls(self, *controls: QWidget) -> None:
        for control in controls:
            self._row.addWidget(control)
            if not control.accessibleName() and not isinstance(control, QPushButton | QLabel):
                control.setAccessibleName(self.title.text())


class Card(QFrame):
    """Entries with a hairline between them."""

    def __init__(self, *entries: QWidget) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self._column = column(gap=0)
        self.setLayout(self._column)
        self.add(*entries)

    def add(self, *entries: QWidget) -> None:
        for entry in entries:
            if self._column.count():
                self._column.addWidget(rule())
            self._column.addWidget(entry)

    def refill(self, *entries: QWidget) -> None:
        while item := self._column.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        self.add(*entries)


class Banner(QFrame):
    """A problem, across a page. It takes no room while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "problem")
        self.words = label()
        self.setLayout(column(self.words, pad=12))

    def tell(self, problem: object) -> None:
        say(self.words, problem)
        self.setVisible(bool(problem))


class Empty(QFrame):
    """What stands in for an empty view, with what to do next."""

    def __init__(self, glyph: Glyph, title: str, advice: str, *buttons: QWidget) -> None:
        super().__init__()
        self.title, self.advice = label(title, "title"), label(advice, "quiet")
        for line in (self.title, self.advice):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        mark, actions = row(None, Mark(glyph, size=40), None), row(None, *buttons, None)
        actions.setContentsMargins(0, GAP, 0, 0)
        self.setLayout(column(None, mark, self.title, self.advice, actions, None, pad=MARGIN))


class Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str = "") -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.is_open = True

    def done(self, result: int) -> None:
        self.is_open = False  # Qt deletes it now, and a reply may still come.
        super().done(result)

    def buttons(self, *actions: QPushButton) -> QHBoxLayout:
        """Make the row of Cancel and these. Ctrl+Enter presses the last."""
        shortcut = QShortcut(QKeySequence("Ctrl+Return"), self)
        shortcut.setAutoRepeat(False)  # The same keys may have opened this.
        shortcut.activated.connect(actions[-1].click)
        self.cancel = button(QCoreApplication.translate("Dialog", "Cancel"), self.reject)
        return row(None, self.cancel, *actions)

    def lay_out_scrolling(self, body: QVBoxLayout, *below: Part) -> None:
        """Lay out a form that grows with its body as far as the screen allows, and then scrolls."""
        self._body = frame(body)
        self._body.installEventFilter(self)
        self._area = scrollable(self._body)
        self.lay_out(self._area, *below, grow=self._area)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            QTimer.singleShot(0, self, self._make_room)
        return False

    def _make_room(self) -> None:
        lacking, screen = (
            self._body.height() - self._area.viewport().height(),
            self.screen().availableGeometry(),
        )
        if lacking > 0:
            self.resize(self.width(), min(self.height() + lacking, screen.height() - _TITLE_BAR))
            self.move(
                self.x(), max(screen.top(), min(self.y(), screen.bottom() - self.frameGeometry().height()))
            )

    def lay_out(self, *parts: Part, grow: Part = None) -> None:
        heading = label(self.windowTitle(), "title")
        self.setLayout(column(heading, *parts, gap=12, pad=MARGIN, grow=grow))

"""Colours and type, in light and dark. Whatever paints itself asks for its colours each time."""

from enum import Enum
from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

_SMALLEST_POINTS = 10
_MONOSPACED = ["Cascadia Mono", "Consolas", "Menlo", "DejaVu Sans Mono"]
_is_dark = False
"""Kept here, as a paint asks hundreds of times."""


class Tone(Enum):
    """In light, and in dark."""

    TEXT = "#1c2128", "#e6e9ee"
    QUIET = "#5f6875", "#9aa3b0"
    BLUE = "#2563d9", "#6ea3ff"
    GREEN = "#177a48", "#4cc38a"
    AMBER = "#9a5b00", "#e9ad4c"
    GLOW = "#f5a50b", "#e9ad4c"
    """Amber for a background. That for text would look muddy there."""
    RED = "#c8323a", "#ff7b7f"
    PURPLE = "#7a44cf", "#c9a0ff"
    STRING = "#0a4a8a", "#9fd0f5"
    WHITE = "#ffffff", "#ffffff"
    PAGE = "#f8f9fb", "#17191e"
    SIDEBAR = "#eef0f4", "#111317"
    CARD = "#ffffff", "#1f2228"
    LINE = "#e1e4ea", "#2e323a"
    EDGE = "#c8cdd6", "#444a55"
    ACCENT = "#2563d9", "#2f6be0"


def colour(tone: Tone, opacity: float = 1) -> QColor:
    """Give it as the theme now has it. The result is shared, and must not be changed."""
    return _colour(tone, opacity, _is_dark)


@cache
def _colour(tone: Tone, opacity: float, is_dark: bool) -> QColor:
    found = QColor(tone.value[is_dark])
    found.setAlphaF(opacity)
    return found


def font(step: float = 0, *, bold: bool = False, mono: bool = False) -> QFont:
    """`step` is in points from the body text."""
    made = QApplication.font()
    made.setPointSizeF(made.pointSizeF() + step - (1 if mono else 0))
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    if mono:
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        made.setFamilies([*_MONOSPACED, fixed, made.family()])
    return made


_SHEET = Template("""
QLabel[kind="quiet"], QLabel[kind="small"] { color: $QUIET; }
QLabel[kind="green"] { color: $GREEN; }
QLabel[kind="amber"] { color: $AMBER; }
QLabel[kind="red"] { color: $RED; }
QFrame[kind="sidebar"] { background: $SIDEBAR; border-right: 1px solid $LINE; }
QFrame[kind="card"] { background: $CARD; border: 1px solid $LINE; border-radius: 10px; }
QFrame[kind="attention"] { background: $GLOW_WASH; border: 1px solid $GLOW_LINE; border-radius: 10px; }
QFrame[kind="problem"] { background: $RED_WASH; border: 1px solid $RED_LINE; border-radius: 10px; }
QFrame[kind="winner"] { background: $CARD; border: 1px solid $GREEN; border-radius: 10px; }
QFrame[kind="well"] { background: $SIDEBAR; border-radius: 10px; }
QFrame[kind="rule"], QSplitter::handle { background: $LINE; }
QFrame[kind="sheet"] { background: $CARD; }
QPushButton, QLineEdit, QComboBox, QAbstractSpinBox, QPlainTextEdit[kind="field"] {
    background: $CARD; border: 1px solid $EDGE; border-radius: 6px; padding: 5px 10px;
}
QPushButton, QLineEdit, QComboBox, QAbstractSpinBox { min-height: 20px; }
QPushButton { padding: 5px 14px; outline: none; }
QPushButton:hover { background: $SIDEBAR; }
QPushButton:pressed { background: $LINE; }
QPushButton[kind="primary"] { background: $ACCENT; border-color: $ACCENT; color: white; }
QPushButton[kind="primary"]:hover { background: #1f56c0; }
QPushButton[kind="link"] { background: transparent; border-color: transparent; color: $BLUE; }
QPushButton[kind="link"] { padding: 5px 8px; }
QPushButton[kind="link"]:hover { background: $BLUE_WASH; }
QPushButton:focus, QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus,
QPlainTextEdit[kind="field"]:focus { border-color: $BLUE; }
QPushButton[kind="primary"]:focus { border-color: $TEXT; }
QPushButton:disabled { background: transparent; border-color: $LINE; color: $QUIET_FAINT; }
QPushButton[kind="link"]:disabled { border-color: transparent; }
QPushButton[kind="icon"] { background: transparent; border-color: transparent; padding: 0; min-height: 26px; }
QPushButton[kind="icon"]:hover, QPushButton[kind="icon"]:checked { background: $BLUE_WASH; }
QPushButton[kind="icon"]:focus, QPushButton[kind="link"]:focus { border-color: $BLUE; }
QPushButton[kind="choices"] { text-align: left; padding: 5px 24px 5px 10px; }
QLineEdit:disabled, QComboBox:disabled { background: transparent; border-color: $LINE; }
QComboBox { padding-right: 24px; combobox-popup: 0; }
QComboBox::drop-down { border: none; }
QComboBox QLineEdit { border: none; padding: 0; background: transparent; }
QScrollArea, QAbstractItemView[kind="bare"] { background: transparent; border: none; }
QPlainTextEdit[kind="text"], QTextBrowser, QAbstractScrollArea[kind="diff"] {
    background: transparent; border: 1px solid transparent; border-radius: 4px;
}
QPlainTextEdit[kind="text"]:focus, QTextBrowser:focus, QAbstractScrollArea[kind="diff"]:focus {
    border-color: $BLUE_FAINT;
}
QAbstractItemView[kind="bare"] { outline: none; selection-background-color: transparent; }
QComboBox QAbstractItemView {
    background: $CARD; border: 1px solid $EDGE; outline: none; padding: 2px;
    selection-background-color: $ACCENT; selection-color: white;
}
QTreeView, QHeaderView, QMessageBox QLabel { font-size: ${POINTS}pt; }
QTreeView[kind="bare"]::item { padding: 7px 8px; }
QTreeView[kind="bare"]::item:selected { background: $BLUE_WASH; color: $TEXT; }
QHeaderView { background: transparent; }
QHeaderView::section {
    background: transparent; color: $QUIET; padding: 7px 11px; border: none; border-bottom: 1px solid $LINE;
}
QTabWidget::pane { border: none; border-top: 1px solid $LINE; top: -1px; }
QTabBar { outline: none; }
QTabBar::tab {
    color: $QUIET; padding: 7px 2px; margin-right: 16px; border: none; border-bottom: 2px solid transparent;
}
QTabWidget[kind="inset"]::tab-bar { left: 16px; }
QTabBar::tab:selected { color: $TEXT; border-bottom-color: $BLUE; }
QTabBar::tab:selected:focus { color: $BLUE; }
QScrollBar { background: transparent; border: none; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: $EDGE; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::handle:horizontal { min-width: 28px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QAbstractScrollArea::corner, QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
QMenu { background: $CARD; border: 1px solid $EDGE; padding: 4px; }
QMenu::item { padding: 5px 24px 5px 10px; border-radius: 4px; }
QMenu::item:selected { background: $BLUE_WASH; color: $TEXT; }
QMenu::item:disabled { color: $QUIET; }
QMenu::separator { height: 1px; background: $LINE; margin: 4px 0; }
QProgressBar { background: $LINE; border: none; max-height: 3px; }
QProgressBar::chunk { background: $BLUE; }
QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0; }
""")
_ROLES = {
    Tone.PAGE: ["Window"],
    Tone.CARD: ["Base", "AlternateBase", "Button", "ToolTipBase"],
    Tone.TEXT: ["WindowText", "Text", "ButtonText", "ToolTipText"],
    Tone.QUIET: ["PlaceholderText"],
    Tone.ACCENT: ["Highlight", "Accent"],
}


def prepare() -> None:
    """Once, before any widget is made."""
    QApplication.setStyle("Fusion")
    body = QApplication.font()
    body.setPointSizeF(max(body.pointSizeF(), _SMALLEST_POINTS))
    QApplication.setFont(body)


def apply(choice: str) -> None:
    """`choice` is light, dark or system."""
    global _is_dark
    _is_dark = is_dark = choice == "dark" or (
        choice == "system" and QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
    )
    palette = QPalette(QColor(Tone.CARD.value[is_dark]), QColor(Tone.PAGE.value[is_dark]))
    for tone, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(tone.value[is_dark]))
    for role in _ROLES[Tone.TEXT]:
        faint = QColor(Tone.QUIET.value[is_dark])
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], faint)
    palette.setColor(QPalette.ColorRole.HighlightedText, QColor("white"))
    QApplication.setPalette(palette)
    shades = {"": 1, "_WASH": 0.11, "_LINE": 0.35, "_FAINT": 0.6}
    names = {
        f"{tone.name}{suffix}": colour(tone, opacity).name(QColor.NameFormat.HexArgb)
        for tone in Tone
        for suffix, opacity in shades.items()
    }
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if (sheet := _SHEET.substitute(names, POINTS=font().pointSizeF())) != application.styleSheet():
        application.setStyleSheet(sheet)

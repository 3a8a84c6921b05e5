"""Showing a change to the user's files, and making it only if they agree."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QSyntaxHighlighter
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QVBoxLayout, QWidget

from deputize.hosts.records import Outcome
from deputize_desktop.widgets import label
from deputize_desktop.wording import BLUE, GREEN, RED


class _DiffColours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colour = {"+": GREEN, "-": RED, "@": BLUE}.get(text[:1])
        if colour and not text.startswith(("---", "+++")):
            self.setFormat(0, self.currentBlock().length(), QColor(colour))


class ConsentDialog(QDialog):
    def __init__(self, parent: QWidget, verb: str, explanation: str, previews: Sequence[Outcome]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(verb)
        self.resize(760, 480)
        self.diff = QPlainTextEdit("\n\n".join(each.diff for each in previews if each.diff), readOnly=True)
        self.diff.setAccessibleName(self.tr("Changes"))
        self.diff.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        _DiffColours(self.diff.document())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.agree = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(label(explanation))
        if refusals := [f"{each.title}: {each.message}" for each in previews if each.failed]:
            layout.addWidget(label("\n".join(refusals), "problem"))
        layout.addWidget(self.diff, 1)
        layout.addWidget(buttons)

"""Asking before a task's changes are taken out of the person's files."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from deputize.tasks.model import Task
from deputize_desktop.ui.layout import GAP, Dialog, column, frame, row
from deputize_desktop.ui.text_view import TextView, lines_of
from deputize_desktop.ui.widgets import Toggle, button, label

_FILES_IN_VIEW = 5


class UndoDialog(Dialog):
    def __init__(self, parent: QWidget, task: Task, undo: Callable[[bool], object]) -> None:
        """`undo` is told whether to take in the files that may be someone else's work."""
        super().__init__(parent)
        self.setWindowTitle(self.tr("Undo this task's changes?"))
        self.setMinimumWidth(520)
        self.others = Toggle(self.tr("Also undo these"))
        self.agree = button(self.tr("Undo"), self.accept, "primary")
        self.accepted.connect(lambda: undo(self.others.isChecked()))
        promise = self.tr("Your later edits are kept. If one is in the way, nothing is changed.")
        parts: list[QWidget] = [
            label(promise, "quiet"),
            label(self.tr("You can put it all back, for at least 30 days."), "quiet"),
        ]
        if task.changed_files:
            parts.append(
                frame(column(_listed(self.tr("Changed files"), task.changed_files), pad=GAP), "card")
            )
        if task.unattributed_files and not task.isolation:
            why = self.tr(
                "They changed while the task ran, but the worker was not seen to do it. They may be yours."
            )
            words = column(label(self.others.accessibleName(), "strong"), label(why, "small"), gap=2)
            files = _listed(self.others.accessibleName(), task.unattributed_files)
            parts.append(frame(column(row(words, self.others, grow=words), files, pad=12), "attention"))
            if not task.changed_files:
                self.agree.setEnabled(False)
                self.others.toggled.connect(self.agree.setEnabled)
        self.lay_out(*parts, None, self.buttons(self.agree))
        self.cancel.setFocus()


def _listed(name: str, paths: Sequence[str]) -> TextView:
    view = TextView(name, mono=True)
    view.show_lines(each for path in paths for each in lines_of(path))
    view.setFixedHeight(min(len(paths), _FILES_IN_VIEW) * view.fontMetrics().lineSpacing() + 2 * GAP)
    return view

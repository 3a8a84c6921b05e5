"""Asking how a task's work is to be committed."""

import re
from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from deputize.tasks.model import Task
from deputize_desktop.ui.layout import Dialog, frame, named, row
from deputize_desktop.ui.widgets import Choice, button, field, label, say, text_area

_LONGEST_SUBJECT, _LONGEST_NAME = 72, 40


class CommitDialog(Dialog):
    def __init__(
        self, parent: QWidget, task: Task, caution: str, land: Callable[[str, str | None], object]
    ) -> None:
        """`land` is given the message, and the name of a new branch if one is wanted."""
        super().__init__(parent)
        self.setWindowTitle(self.tr("Commit this work"))
        self.resize(520, 380)
        self.message = text_area(self.tr("Commit message"))
        self.message.setPlainText(task.summary[:_LONGEST_SUBJECT])
        places = {"": self.tr("The branch that is checked out"), "new": self.tr("A new branch")}
        self.place, self.branch = (
            Choice(self.tr("Commit to"), places),
            field(self.tr("The new branch's name")),
        )
        self.branch.setText(re.sub(r"\W+", "-", task.summary.lower())[:_LONGEST_NAME].strip("-"))
        self._effect, self.caution = label(kind="small"), label(kind="amber")
        self.commit = button(self.tr("Commit"), lambda: land(*self._answer), "primary")
        where = named(self.place.accessibleName(), frame(row(self.place, self.branch, grow=self.branch)))
        self.problem = label(kind="red")
        buttons = self.buttons(self.commit)
        self.lay_out(
            self.message, where, self._effect, self.caution, self.problem, buttons, grow=self.message
        )
        say(self.caution, caution)
        self.problem.hide()
        for edited in (self.message.textChanged, self.branch.textChanged, self.place.currentIndexChanged):
            edited.connect(self._refresh)
        self._refresh()

    @property
    def _answer(self) -> tuple[str, str | None]:
        return self.message.toPlainText().strip(), self.branch.text().strip() if self.place.value else None

    def _refresh(self) -> None:
        message, branch = self._answer
        self.branch.setEnabled(branch is not None)
        self.commit.setEnabled(bool(message) and branch != "")
        here = self.tr("The work goes into your files and one commit. Your own edits stay uncommitted.")
        apart = self.tr("Your files and the branch that is checked out stay as they are. Nothing is pushed.")
        self._effect.setText(here if branch is None else apart)

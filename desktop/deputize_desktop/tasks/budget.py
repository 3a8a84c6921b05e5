"""The three limits of a budget, and the form that raises them."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QWidget

from deputize.errors import DeputizeError
from deputize.tasks.model import Task
from deputize.tasks.options import Budget
from deputize_desktop.service_text import localised
from deputize_desktop.ui.layout import Dialog, named, row
from deputize_desktop.ui.widgets import button, field, label, say


class BudgetFields(QFrame):
    def __init__(self) -> None:
        super().__init__()
        names = {
            "usd": self.tr("Most dollars"),
            "tokens": self.tr("Most tokens"),
            "minutes": self.tr("Most minutes"),
        }
        self.fields = {key: field(name) for key, name in names.items()}
        for each in self.fields.values():
            each.setPlaceholderText(self.tr("The usual"))
        self.setLayout(row(*(named(names[key], each) for key, each in self.fields.items()), gap=12))

    @property
    def budget(self) -> Budget:
        typed = {key: text for key, each in self.fields.items() if (text := each.text().strip().lstrip("$"))}
        try:
            return Budget.model_validate(typed)
        except ValueError:
            raise DeputizeError(self.tr("A limit is a number above zero, such as 2.5 or 200000.")) from None

    def show_budget(self, budget: Budget | None) -> None:
        for key, limit in budget or Budget():
            self.fields[key].setText(f"{limit:.12g}" if limit else "")


class RaiseBudgetDialog(Dialog):
    def __init__(self, parent: QWidget, task: Task, go_on: Callable[[Budget], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Raise the budget"))
        self.setMinimumWidth(460)
        self._go_on, self.limits, self.problem = go_on, BudgetFields(), label(kind="red")
        self.limits.show_budget(task.budget)
        self.go = button(self.tr("Go on"), self._submit, "primary")
        self.go.setDefault(True)
        why = label(localised(task.last_progress_summary or ""), "quiet")
        self.lay_out(why, self.limits, self.problem, self.buttons(self.go))
        self.problem.hide()

    def _submit(self) -> None:
        try:
            self._go_on(self.limits.budget)
        except DeputizeError as error:
            say(self.problem, error)
        else:
            self.accept()

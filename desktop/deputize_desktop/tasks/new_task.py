"""Handing a task to a worker by hand."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QWidget

from deputize.errors import DeputizeError
from deputize.system.home import expand
from deputize.tasks.model import NewTask, Task
from deputize_desktop.desks import Desks
from deputize_desktop.ui.layout import Dialog, Part, column, row
from deputize_desktop.ui.widgets import Choice, button, field, label, say
from deputize_desktop.wording import short_path


class NewTaskDialog(Dialog):
    started = Signal(object)

    def __init__(self, parent: QWidget, desks: Desks, directory: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("New task"))
        self.resize(580, 440)
        self._connection = desks.connection
        self.prompt = QPlainTextEdit(tabChangesFocus=True)
        self.prompt.setProperty("kind", "field")
        self.prompt.setAccessibleName(self.tr("Task"))
        self.prompt.setPlaceholderText(self.tr("Say what to do, and how to tell that it is done."))
        ready = {agent.id: agent.title for agent in desks.connection.agents if agent.ready}
        self.agent = Choice(self.tr("Agent"), ready)
        if settings := desks.settings.settings:
            self.agent.choose(settings.default_agent or "")
        roles = {
            "": self.tr("Edit and run commands"),
            "reviewer": self.tr("Read and run checks"),
            "scout": self.tr("Read only"),
        }
        self.role, self.folder = Choice(self.tr("Rights"), roles), field(self.tr("Folder"))
        self.folder.setText(directory and short_path(directory))
        self.problem = label()
        self.problem.hide()
        self.start = button(self.tr("Start task"), self._start, "primary")
        self.lay_out(
            self.prompt,
            _named(self.tr("Folder"), row(self.folder, button(self.tr("Browse…"), self._browse))),
            row(_named(self.tr("Agent"), self.agent), _named(self.tr("Rights"), self.role), gap=12),
            self.problem,
            row(None, button(self.tr("Cancel"), self.reject), self.start),
            grow=self.prompt,
        )
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.start.click)
        self.prompt.textChanged.connect(self._allow_a_start)
        self.folder.textChanged.connect(self._allow_a_start)
        self._is_open = True
        self._allow_a_start()

    def done(self, result: int) -> None:
        self._is_open = False  # Qt deletes it now, and a reply may still come.
        super().done(result)

    def _allow_a_start(self) -> None:
        self.start.setEnabled(bool(self.prompt.toPlainText().strip() and self.folder.text().strip()))

    def _browse(self) -> None:
        picker = QFileDialog(self, self.tr("Folder"), str(expand(self.folder.text())))
        picker.setFileMode(QFileDialog.FileMode.Directory)
        picker.fileSelected.connect(self.folder.setText)
        picker.open()

    def _start(self) -> None:
        task = NewTask(
            agent=self.agent.value or None,
            prompt=self.prompt.toPlainText(),
            directory=str(expand(self.folder.text().strip())),
            role=self.role.value or None,
            parallel=True,
        )
        self.start.setEnabled(False)
        self._connection.ask(lambda client: client.delegate(task), self._settle, self._settle)

    def _settle(self, outcome: Task | DeputizeError) -> None:
        if self._is_open and isinstance(outcome, Task):
            self.started.emit(outcome)
            self.accept()
        elif self._is_open:
            say(self.problem, outcome)
            self._allow_a_start()


def _named(name: str, control: Part) -> Part:
    return column(label(name, "small"), control, gap=4)

"""Handing a task to a worker by hand."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.system.home import expand
from deputize.tasks.model import NewTask, Task
from deputize.text import shorten
from deputize_desktop.controllers import Controllers
from deputize_desktop.tasks.options import Options
from deputize_desktop.ui.layout import Dialog, named, row
from deputize_desktop.ui.widgets import Choice, button, field, label, pick_folder, say, text_area
from deputize_desktop.wording import short_path

_GROUP_TITLE_LENGTH = 60


class NewTaskDialog(Dialog):
    started = Signal(object)

    def __init__(self, parent: QWidget, controllers: Controllers, directory: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("New task"))
        self.resize(580, 440)
        self._connection = controllers.connection
        self._empty_group = ""
        """Of a race that could not start. It serves for the next try."""
        self._is_starting = False
        self.prompt = text_area(self.tr("Task"), self.tr("Say what to do, and how to tell that it is done."))
        self.prompt.setMinimumHeight(64)
        ready = {agent.id: agent.title for agent in controllers.connection.agents if agent.ready}
        self.agent = Choice(self.tr("Agent"), ready)
        if settings := controllers.settings.settings:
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
        self.options = Options(ready)
        self.more = button(self.tr("Worktree, checks, more agents…"), self._show_options, "link")
        self.lay_out(
            self.prompt,
            named(self.tr("Folder"), row(self.folder, button(self.tr("Browse…"), self._browse))),
            row(named(self.tr("Agent"), self.agent), named(self.tr("Rights"), self.role), gap=12),
            self.options,
            self.problem,
            row(self.more, None, button(self.tr("Cancel"), self.reject), self.start),
            grow=self.prompt,
        )
        self.options.hide()
        QShortcut(QKeySequence("Ctrl+Return"), self).activated.connect(self.start.click)
        for edited in (self.prompt.textChanged, self.folder.textChanged, self.options.changed):
            edited.connect(self._allow_a_start)
        self.agent.currentIndexChanged.connect(lambda: self.options.go_with(self.agent.value))
        self.options.go_with(self.agent.value)
        controllers.drafts.keep_fields(self, "new task", self.prompt)

    def _show_options(self) -> None:
        self.options.show()
        self.options.worktree.setFocus()
        self.more.hide()

    def _allow_a_start(self) -> None:
        is_written = bool(self.prompt.toPlainText().strip() and self.folder.text().strip())
        self.start.setEnabled(is_written and self.options.is_complete and not self._is_starting)
        self.start.setText(self.tr("Start race") if self.options.rivals.values else self.tr("Start task"))

    def _browse(self) -> None:
        pick_folder(self, self.tr("Folder"), self.folder.setText, expand(self.folder.text()))

    def _start(self) -> None:
        task = NewTask(
            agent=self.agent.value or None,
            prompt=self.prompt.toPlainText(),
            directory=str(expand(self.folder.text().strip())),
            role=self.role.value or None,
            parallel=True,
            isolation="worktree" if self.options.worktree.isChecked() else "none",
            options=self.options.options,
        )
        rivals, self._is_starting = self.options.rivals.values, True
        self._allow_a_start()
        self._connection.ask(
            lambda client: self._race(client, task, rivals) if rivals else client.delegate(task),
            self._settle,
            self._settle,
        )

    async def _race(self, client: Client, task: NewTask, rivals: list[str]) -> Task:
        title = shorten(task.prompt, _GROUP_TITLE_LENGTH)
        self._empty_group = group_id = self._empty_group or (await client.new_group(title)).group_id
        entry = task.model_copy(update={"group_id": group_id, "races": True})
        first = await client.delegate(entry)
        self._empty_group = ""
        try:
            for agent in rivals:
                await client.delegate(entry.model_copy(update={"agent": agent}))
        except DeputizeError:
            await client.cancel_group(group_id)  # The dialog says that it did not start, so none may run on.
            raise
        return first

    def _settle(self, outcome: Task | DeputizeError) -> None:
        self._is_starting = False
        if self.is_open and isinstance(outcome, Task):
            self.accept()
            self.started.emit(outcome)
        elif self.is_open:
            say(self.problem, outcome)
            self._allow_a_start()

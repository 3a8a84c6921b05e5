"""Handing a task to a worker by hand."""

from contextlib import suppress

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from deputize.agents.registry import MOCK
from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.system.home import expand
from deputize.tasks.model import NewTask, Task
from deputize.text import shorten
from deputize_desktop.controllers import Controllers
from deputize_desktop.tasks.form import RunForm
from deputize_desktop.ui.layout import Dialog, column, named, row
from deputize_desktop.ui.message_box import PromptBox
from deputize_desktop.ui.widgets import Choice, Suggesting, button, label, pick_folder, say
from deputize_desktop.wording import short_path

_GROUP_TITLE_LENGTH = 60


class NewTaskDialog(Dialog):
    started = Signal(object)

    def __init__(self, parent: QWidget, controllers: Controllers, directory: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("New task"))
        self.resize(620, 440)
        self._connection = controllers.connection
        self._empty_group = ""
        """Of a race that could not start. It serves for the next try."""
        self._is_starting = False
        self.prompt = PromptBox(self.tr("Task"), self.tr("Say what to do, and how to tell that it is done."))
        self.prompt.setMinimumHeight(90)
        roles = {
            "": self.tr("Edit and run"),
            "reviewer": self.tr("Read and check"),
            "scout": self.tr("Read only"),
        }
        self.role, self.folder = (
            Choice(self.tr("Rights"), roles),
            Suggesting(self.tr("Folder"), self.tr("Folder")),
        )
        agents = sorted(controllers.connection.agents, key=lambda agent: agent.id == MOCK.id)
        ready = {agent.id: agent.title for agent in agents if agent.ready}
        self.form = RunForm(controllers, ready, self.prompt, self.role, has_races=True)
        self.problem = label(kind="red")
        self.problem.hide()
        self.start = button(self.tr("Start task"), self._start, "primary")
        browse = button(self.tr("Browse…"), self._browse)
        self.folder.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        text = column(self.prompt, self.form.images, gap=2, grow=self.prompt)
        where = named(self.tr("Folder"), row(self.folder, browse, grow=self.folder))
        buttons = self.buttons(self.start)
        self.lay_out_scrolling(column(text, where, self.form, gap=10, grow=text), self.problem, buttons)
        for edited in (self.prompt.textChanged, self.folder.editTextChanged, self.form.changed):
            edited.connect(self._allow_a_start)
        self.folder.editTextChanged.connect(self._recall)
        recent = [*filter(None, [directory]), *[*controllers.settings.preferences.projects][::-1]]
        workspaces = controllers.settings.settings.workspaces if controllers.settings.settings else {}
        self.folder.suggest(
            [short_path(each) for each in (*recent, *(each.path for each in workspaces.values()))]
        )
        self.folder.setEditText(short_path(recent[0]) if recent else "")
        controllers.drafts.keep_fields(self, "new task", self.prompt, self.folder.editor)
        self.form.keep(self, "new task")
        self._allow_a_start()
        self.prompt.setFocus()

    @property
    def _directory(self) -> str:
        return str(expand(self.folder.text))

    def _recall(self) -> None:
        if last := self.form.recall(self._directory):
            self.role.choose(last.role)

    def _allow_a_start(self) -> None:
        options, is_written = self.form.options, bool(self.prompt.toPlainText().strip() and self.folder.text)
        self.start.setEnabled(is_written and options.is_complete and not self._is_starting)
        self.start.setText(self.tr("Start race") if options.rivals.values else self.tr("Start task"))

    def _browse(self) -> None:
        pick_folder(self, self.tr("Folder"), self.folder.setEditText, expand(self.folder.text))

    def _start(self) -> None:
        try:
            choices = self.form.choices
        except DeputizeError as error:
            say(self.problem, error)
            return
        task = NewTask(
            agent=self.form.agent.value or None,
            prompt=self.prompt.toPlainText(),
            directory=self._directory,
            role=self.role.value or None,
            parallel=True,
            isolation=choices.isolation or "none",
            options=choices.run_options(),
        )
        rivals, self._is_starting = self.form.options.rivals.values, True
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
        usual = task.options.model_copy(update={"model": None, "effort": None})  # Those were the first one's.
        try:
            for agent in rivals:
                await client.delegate(entry.model_copy(update={"agent": agent, "options": usual}))
        except DeputizeError:
            await client.cancel_group(group_id)  # The dialog says that it did not start, so none may run on.
            raise
        return first

    def _settle(self, outcome: Task | DeputizeError) -> None:
        self._is_starting = False
        if self.is_open and isinstance(outcome, Task):
            with suppress(DeputizeError):  # It was edited into something wrong while the task started.
                self.form.remember(self._directory, role=self.role.value)
            self.accept()
            self.started.emit(outcome)
        elif self.is_open:
            say(self.problem, outcome)
            self._allow_a_start()

"""What can be done from a task, besides settling it: open it elsewhere, copy its result, run it again."""

from collections.abc import Callable

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QMenu, QWidget

from deputize.agents.registry import MOCK
from deputize.api.client import Client
from deputize.api.reading import Reading
from deputize.errors import DeputizeError
from deputize.tasks.model import AT_WORK, Landing, NewTask, Task, TaskAction
from deputize_desktop.controllers import Controllers
from deputize_desktop.ui.widgets import copy


class TaskMenu(QMenu):
    started = Signal(object)
    """With a new task that was made from this one."""
    terminal_opened = Signal(object)
    failed = Signal(object)

    def __init__(self, parent: QWidget, controllers: Controllers) -> None:
        super().__init__(parent)
        self._controllers, self._connection = controllers, controllers.connection
        self.reading: Reading | None = None
        self.aboutToShow.connect(self.fill)

    def fill(self) -> None:
        self.clear()
        for submenu in self.findChildren(QMenu):
            submenu.deleteLater()
        if (reading := self.reading) is None:
            return
        task, programs = reading.task, self._controllers.programs
        is_at_rest, is_in_its_copy = task.status not in AT_WORK, task.landing is Landing.UNAPPLIED
        folder = task.worktree if task.worktree and is_in_its_copy else task.cwd
        self._add(self.tr("Open the folder"), lambda: self._open_folder(folder))
        self._add(self.tr("Open in the editor"), lambda: programs.open_editor(folder, self.failed.emit))
        self._add(self.tr("Open a terminal there"), lambda: self._open_terminal(task))
        can_open = TaskAction.OPEN in task.actions
        self._add(
            self.tr("Go on by hand in the agent"),
            lambda: programs.take_over(task.task_id, self.failed.emit),
            can_open,
        )
        self.addSeparator()
        self._add(
            self.tr("Copy the result"),
            lambda: self._copy_the_result(task),
            bool(task.result_text or task.error),
        )
        self._add(self.tr("Copy the task's id"), lambda: copy(task.task_id))
        self.addSeparator()
        self._add(self.tr("Run again"), lambda: self._again(reading, task.target_agent), is_at_rest)
        self._add_agents(self.tr("Run again on"), task, lambda agent: self._again(reading, agent), is_at_rest)
        if TaskAction.WAIT_FOR_LIMIT in task.actions:
            self._add(self.tr("Go on when the limit resets"), lambda: self._wait(task))
        can_be_reviewed = TaskAction.ASK_FOR_REVIEW in task.actions
        self._add_agents(
            self.tr("Ask for a review by"), task, lambda agent: self._review(task, agent), can_be_reviewed
        )

    def _open_folder(self, folder: str) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(folder)):
            cause = self.tr("{0} could not be opened.").format(folder)
            self.failed.emit(DeputizeError(cause, self.tr("It may be gone, or there is no file manager.")))

    def _wait(self, task: Task) -> None:
        self._connection.ask(
            lambda client: client.wait_for_limit(task.task_id), lambda _: None, self.failed.emit
        )

    def _review(self, task: Task, agent: str) -> None:
        prompt = self.tr(
            "Review “{0}”. Report each fault with its file and line, or say that you found none."
        )
        new = NewTask(agent=agent, prompt=prompt.format(task.summary), review_of=task.task_id, parallel=True)
        self._connection.ask(lambda client: client.delegate(new), self.started.emit, self.failed.emit)

    def _add(self, text: str, act: Callable[[], object], is_possible: bool = True) -> QAction:
        action = self.addAction(text)
        action.triggered.connect(lambda: act())
        action.setEnabled(is_possible)
        return action

    def _add_agents(self, title: str, task: Task, act: Callable[[str], object], is_possible: bool) -> None:
        menu = self.addMenu(title)
        for agent in self._connection.agents:
            if agent.ready and agent.id not in (task.target_agent, MOCK.id):
                menu.addAction(agent.title.replace("&", "&&")).setData(agent.id)
        menu.triggered.connect(lambda action: act(action.data()))
        menu.setEnabled(is_possible and not menu.isEmpty())

    def _open_terminal(self, task: Task) -> None:
        self._controllers.terminals.open_for(
            self.terminal_opened.emit, self.failed.emit, task_id=task.task_id
        )

    def _copy_the_result(self, task: Task) -> None:
        copy(task.error or task.result_text or "")

    def _again(self, reading: Reading, agent: str) -> None:
        """Start a new task with the same briefs and options."""
        task, options = reading.task, reading.options
        if agent != task.target_agent:
            others = tuple(each for each in options.fallback_agents if each != agent)
            options = options.model_copy(update={"model": None, "effort": None, "fallback_agents": others})

        async def start(client: Client) -> Task:
            whole = await client.task(task.task_id)
            new = NewTask(
                agent=agent,
                prompt="\n\n".join(whole.briefs or [whole.prompt or ""]),
                directory=task.cwd,
                role=task.role,
                parallel=True,
                isolation=task.isolation or "none",
                depends_on=task.depends_on or (),
                review_of=task.review_of,
                options=options.model_copy(update={"plan": None, "notify": None, "needs_callers_key": False}),
            )
            return await client.delegate(new)

        self._connection.ask(start, self.started.emit, self.failed.emit)

"""One task: what was asked, what the worker is doing, and how it ended."""

from collections.abc import Awaitable, Callable, Iterable

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from deputize.api.client import Client
from deputize.errors import DeputizeError, ServiceOffError
from deputize.tasks.model import Task, TaskAction, TaskRow
from deputize.tasks.queries import News
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.tasks.report import (
    activity_line,
    checked_lines,
    describe_agents,
    describe_usage,
    result_lines,
)
from deputize_desktop.tasks.request import RequestCard
from deputize_desktop.tasks.safeguards import Safeguards
from deputize_desktop.ui.layout import GAP, YieldingTabs, column, row
from deputize_desktop.ui.text_view import Line, TextView, diff_lines, lines_of
from deputize_desktop.ui.theme import Tone, font
from deputize_desktop.ui.widgets import Chip, button, label, say
from deputize_desktop.wording import facts, look_of_task, short_path

_ACTIVITY_LINES = 2000
_SHORT_TITLE = 60


class TaskDetail(QFrame):
    race_requested = Signal(str)
    """With its group."""

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self.task: Task | None = None
        self._task_id = ""
        self._visit = 0
        """Counts selections, so that a late reply to an earlier one is dropped."""
        self._seen = 0
        self._is_asking = self._is_stale = self._is_following_up = self._has_picked_a_tab = False
        self.status, self.title = Chip(), label(kind="title")
        self.facts, self.usage = label(kind="small"), label(kind="small")
        self.request, self.problem = RequestCard(connection), label()
        self.safeguards = Safeguards(connection, self._show_checks, self._compare)
        self.cancel = button(self.tr("Cancel task"), self._cancel)
        self.follow_up = button(self.tr("Follow up"), self._toggle_follow_up)
        self.buttons = row(self.status, None, self.follow_up, self.cancel)
        self.tabs = YieldingTabs()
        self.tabs.tabBar().setProperty("kind", "crowded")
        self.tabs.tabBar().setAccessibleName(self.tr("Parts of the task"))
        self.activity = self._tab(self.tr("Activity"), keeps_last=_ACTIVITY_LINES)
        self.answer, self.diff = self._tab(self.tr("Result")), self._tab(self.tr("Changes"))
        self.checks = self._tab(self.tr("Checks"))
        self.handoff, self.prompt = self._tab(self.tr("Handoff")), self._tab(self.tr("Prompt"))
        heading = column(self.title, self.facts, self.usage, self.problem, gap=3)
        parts = self.buttons, heading, self.request, self.safeguards, self.tabs
        self.setLayout(column(*parts, gap=10, pad=20, grow=self.tabs))
        self.tabs.currentChanged.connect(self._fill_the_open_tab)
        self.tabs.tabBarClicked.connect(self._note_the_pick)
        connection.tasks.changed.connect(self._task_changed)

    def show_task(self, task_id: str) -> None:
        self._task_id, self.task, self._seen = task_id, None, 0
        self._visit += 1
        self._is_asking = self._is_following_up = self._has_picked_a_tab = False
        self.request.show_for(None)
        self.safeguards.show_for(None)
        self.usage.hide()
        self.problem.hide()
        for view in self.tabs.findChildren(TextView):
            view.show_lines([])
        if task := self._connection.tasks.by_id.get(task_id):
            self._show_row(task)
            self._catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _tab(self, name: str, keeps_last: int = 0) -> TextView:
        view = TextView(name, keeps_last=keeps_last)
        view.setViewportMargins(0, GAP, 0, 0)
        view.document().setDocumentMargin(2)
        self.tabs.addTab(view, name)
        return view

    def _note_the_pick(self) -> None:
        self._has_picked_a_tab = True

    def _show_checks(self) -> None:
        self._note_the_pick()
        self.tabs.setCurrentWidget(self.checks)

    def _compare(self) -> None:
        if self.task and self.task.group_id:
            self.race_requested.emit(self.task.group_id)

    def _task_changed(self, task: TaskRow) -> None:
        if task.task_id == self._task_id:
            self._catch_up()

    def _catch_up(self) -> None:
        """One question at a time, however fast events come, and none while nobody looks."""
        self._is_stale = self._is_asking
        if self._task_id and not self._is_asking and self.isVisible():
            self._is_asking, task_id, after, visit = True, self._task_id, self._seen, self._visit
            self._connection.ask(
                lambda client: client.news(task_id, after),
                lambda news: self._show_news(news) if visit == self._visit else None,
                lambda error: self._give_up(error) if visit == self._visit else None,
            )

    def _give_up(self, error: DeputizeError) -> None:
        self._is_asking = False
        if not isinstance(error, ServiceOffError):
            say(self.problem, error)  # Not in the banner, which would outlast a task that was just deleted.

    def _show_news(self, news: News) -> None:
        self._seen, self._is_asking = news.next_after_seq, False
        if (task := news.task) is None:
            return
        before, self.task = self.task, task
        self.activity.add_lines(map(activity_line, news.events))
        self._show_row(task)
        say(self.usage, describe_usage(task))
        self._is_following_up &= task.status.is_terminal
        self.request.show_for(task, follow_up=self._is_following_up)
        self.safeguards.show_for(task)
        if before is None or before.checks != task.checks:
            self.checks.show_lines(checked_lines(task))
            self.tabs.setTabVisible(self.tabs.indexOf(self.checks), bool(task.checks))
        if before is None or _outcome(before) != _outcome(task):
            self.answer.show_lines(result_lines(task))
            wanted = self.answer if task.result_text or task.error else self.activity
            if self._has_picked_a_tab or self.tabs.currentWidget() not in (self.answer, self.activity):
                self._fill_the_open_tab()
            else:
                self.tabs.setCurrentWidget(wanted)
        if self._is_stale or not news.is_complete:
            self._catch_up()

    def _show_row(self, task: TaskRow) -> None:
        self.status.set_look(look_of_task(task))
        self.title.setText(task.summary)
        self.title.setFont(font(2.5 if len(task.summary) <= _SHORT_TITLE else 0.5, bold=True))
        group = self._connection.tasks.group_titles.get(task.group_id or "")
        agents = describe_agents(task) if isinstance(task, Task) else task.target_agent
        self.facts.setText(facts(agents, task.role, short_path(task.cwd), group, task.task_id))
        self.cancel.setVisible(TaskAction.CANCEL in task.actions)
        self.cancel.setEnabled(True)
        self.follow_up.setVisible(TaskAction.FOLLOW_UP in task.actions)

    def _fill_the_open_tab(self) -> None:
        task_id, view = self._task_id, self.tabs.currentWidget()

        async def prompt(client: Client) -> str:
            return (await client.task(task_id)).prompt or ""

        if view is self.diff:
            nothing = self.tr("No changes are recorded. They are compared when a run ends.")
            self._fetch(self.diff, lambda client: client.diff(task_id), diff_lines, nothing)
        elif view is self.handoff:
            nothing = self.tr("There is no handoff. A worker writes one at the end of a planned task.")
            self._fetch(self.handoff, lambda client: client.handoff(task_id), lines_of, nothing)
        elif view is self.prompt:
            self._fetch(self.prompt, prompt, lines_of, "")

    def _fetch(
        self,
        view: TextView,
        question: Callable[[Client], Awaitable[str]],
        as_lines: Callable[[str], Iterable[Line]],
        nothing: str,
    ) -> None:
        visit = self._visit

        def show(lines: Iterable[Line]) -> None:
            if visit == self._visit:
                view.show_lines(lines)

        show(lines_of(self.tr("Loading…"), Tone.QUIET))
        self._connection.ask(
            question,
            lambda text: show(as_lines(text.rstrip("\n")) if text else lines_of(nothing, Tone.QUIET)),
            lambda error: show(lines_of(str(error), Tone.QUIET)),
        )

    def _toggle_follow_up(self) -> None:
        self._is_following_up = not self._is_following_up
        self.request.show_for(self.task, follow_up=self._is_following_up)
        self.request.text.setFocus()

    def _cancel(self) -> None:
        task_id = self._task_id
        self.cancel.setEnabled(False)

        def failed(error: DeputizeError) -> None:
            self.cancel.setEnabled(True)
            say(self.problem, error)

        self._connection.ask(lambda client: client.cancel(task_id), lambda _: None, failed)


def _outcome(task: Task) -> tuple[object, ...]:
    said = task.status, task.result_text, task.error, task.verification
    return *said, task.tests, task.checks, task.changed_files, task.refused, task.attempts, task.conflicts

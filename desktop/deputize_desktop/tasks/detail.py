"""One task: its conversation, its changes and its details, above whatever it needs from the person."""

import asyncio

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from deputize.api.client import Client
from deputize.api.reading import Place, Reading, ReadingClient
from deputize.errors import DeputizeError, ServiceOffError
from deputize.tasks.model import AT_WORK, Task, TaskAction, TaskRow
from deputize_desktop.controllers import Controllers
from deputize_desktop.conversation.markdown import parser
from deputize_desktop.conversation.view import ConversationView
from deputize_desktop.review.pane import ReviewPane
from deputize_desktop.tasks.composer import Composer
from deputize_desktop.tasks.facts import cautions_on, detail_lines, summary_of
from deputize_desktop.tasks.graph import Graph
from deputize_desktop.tasks.menu import TaskMenu
from deputize_desktop.tasks.request import RequestCard
from deputize_desktop.tasks.safeguards import Safeguards
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import PAD, YieldingTabs, column, frame, row, scrollable
from deputize_desktop.ui.text_view import Line, TextView
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import Chip, IconButton, OneLine, button, confirm, label, say
from deputize_desktop.wording import look_of_task

_LOOK_MILLISECONDS = 1000
"""A command's output and the tokens used come with no event, so a task at work is also asked about."""


class TaskDetail(QFrame):
    race_requested = Signal(str)
    """With its group."""

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._connection = controllers.connection
        self._task_id, self._handoff = "", ""
        self._latest: Reading | None = None
        self._details: list[Line] = []
        self._visit = 0
        """Counts selections, so that a late reply to an earlier one is dropped."""
        self._first = self._last = 0
        """The numbers of the first and last items that have been fetched."""
        self._is_asking = self._is_stale = False
        self.back = IconButton(Glyph.BACK, self.tr("Back to the list"), lambda: None)
        self.status, self.title, self.facts = Chip(), OneLine("title"), OneLine("small")
        self.caution, self.problem = label(kind="amber"), label(kind="red")
        self.cancel = button(self.tr("Cancel task…"), self._ask_to_cancel, "link")
        self.menu = TaskMenu(self, controllers)
        self.more = IconButton(Glyph.MORE, self.tr("More actions"), lambda: self.more.drop(self.menu))
        self.conversation, self.review = ConversationView(), ReviewPane(controllers)
        self.details = TextView(self.tr("Details"))
        self.graph = Graph(self._connection.tasks)
        self.request, self.composer = RequestCard(controllers), Composer(controllers)
        self.safeguards = Safeguards(
            controllers, lambda: self.tabs.setCurrentWidget(self.details), self._compare
        )
        self._lay_out()
        self._clock = Delayed(self, _LOOK_MILLISECONDS, self._catch_up)
        self.tabs.currentChanged.connect(self._turned)
        self.conversation.earlier_wanted.connect(self._load_earlier)
        self.graph.rearranged.connect(
            lambda: self.tabs.setTabVisible(self._group_tab, len(self.graph.nodes) > 1)
        )
        self.request.resume_requested.connect(self.composer.submit)
        self.composer.sent.connect(self._show_the_end)
        self.review.message_written.connect(self.composer.deliver)
        self.review.ticked.connect(lambda: self.safeguards.landing.choose(self.review.chosen_paths))
        self.review.expand.toggled.connect(self._expand)
        self.menu.failed.connect(lambda error: say(self.problem, error))
        self._connection.tasks.changed.connect(self._task_changed)

    @property
    def task(self) -> Task | None:
        return self._latest.task if self._latest else None

    def show_task(self, task_id: str) -> None:
        self._task_id, self._latest, self._handoff, self._details = task_id, None, "", []
        self._visit += 1
        self._first = self._last = 0
        self._is_asking = False
        self.menu.reading = None
        for part in (self.request, self.safeguards, self.composer, self.review):
            part.show_for(None)
        self.conversation.forget()
        self.graph.show_around(task_id)
        self.details.show_lines([])
        self.caution.hide()
        self.problem.hide()
        self._arrange()
        if task := self._connection.tasks.by_id.get(task_id):
            self._show_row(task)
            if task.needs_attention:
                self.tabs.setCurrentWidget(self.conversation)
            self._catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate and self.task and self.task.worktree:
            self._catch_up()  # The person may be back from editing it, and Apply takes it as it is now.
            self.review.reload()
        return super().event(event)

    def _lay_out(self) -> None:
        self.tabs = YieldingTabs()
        self.tabs.setProperty("kind", "inset")
        self.tabs.tabBar().setAccessibleName(self.tr("Parts of the task"))
        self.tabs.addTab(self.conversation, self.tr("Conversation"))
        self.tabs.addTab(self.review, self.tr("Changes"))
        self.tabs.addTab(self.details, self.tr("Details"))
        self._group_tab = self.tabs.addTab(area := scrollable(self.graph), self.tr("Group"))
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.tabs.setTabVisible(self._group_tab, False)
        self.details.document().setDocumentMargin(PAD)
        self.details.setTabStopDistance(130)
        first = row(self.back, self.title, self.cancel, self.more, gap=4, grow=self.title)
        second = row(self.status, self.facts, grow=self.facts)
        self._heading = frame(column(first, second, self.caution, self.problem, gap=4))
        self._heading.setContentsMargins(PAD, 12, 10, 4)
        self._foot = frame(column(self.request, self.safeguards, self.composer))
        self._foot.setContentsMargins(PAD, 8, PAD, 10)
        self.setLayout(column(self._heading, self.tabs, self._foot, gap=0, grow=self.tabs))
        self.back.hide()

    def _arrange(self) -> None:
        task, is_reading = self.task, self.tabs.currentWidget() is self.conversation
        is_asked = bool(task and task.open_approval)
        self.composer.setVisible(is_reading and self.composer.takes_messages and not is_asked)
        parts = self.request, self.safeguards, self.composer
        self._foot.setVisible(not all(part.isHidden() for part in parts))

    def _expand(self, is_expanded: bool) -> None:
        self._heading.setVisible(not is_expanded)
        self.tabs.tabBar().setVisible(not is_expanded)

    def _turned(self) -> None:
        self.review.expand.setChecked(False)
        self._arrange()
        if self.tabs.currentWidget() is self.details:
            self._load_the_handoff()

    def _show_the_end(self) -> None:
        self.tabs.setCurrentWidget(self.conversation)
        if not self.conversation.follows:
            self.conversation.follow()
        self._catch_up()

    def _compare(self) -> None:
        if self.task and self.task.group_id:
            self.race_requested.emit(self.task.group_id)

    def _task_changed(self, task: TaskRow) -> None:
        if task.task_id == self._task_id:
            self._catch_up()

    def _catch_up(self) -> None:
        """Ask one question at a time, however fast events come, and none while nobody looks."""
        self._is_stale = self._is_asking
        if self._task_id and not self._is_asking and self.isVisible():
            self._is_asking, task_id, visit = True, self._task_id, self._visit
            place = Place(after_seq=self._last) if self._latest else Place()

            async def read(client: Client) -> Reading:
                if not parser.cache_info().currsize:
                    await asyncio.to_thread(parser)  # Its import would stall the window.
                return await ReadingClient(client).conversation(task_id, place)

            self._connection.ask(
                read,
                lambda news: self._show_news(news) if visit == self._visit else None,
                lambda error: self._give_up(error) if visit == self._visit else None,
            )

    def _load_earlier(self) -> None:
        task_id, visit, place = self._task_id, self._visit, Place(before_seq=self._first)
        self.conversation.has_earlier = False

        def take(page: Reading | DeputizeError) -> None:
            if visit == self._visit and isinstance(page, DeputizeError):
                self.conversation.has_earlier = True
            elif visit == self._visit and isinstance(page, Reading) and page.items:
                self._first, self.conversation.has_earlier = page.items[0].seq, page.has_more
                self.conversation.add_earlier(page.items)

        self._connection.ask(lambda client: ReadingClient(client).conversation(task_id, place), take, take)

    def _load_the_handoff(self) -> None:
        task_id, visit = self._task_id, self._visit

        def take(handoff: str) -> None:
            if visit == self._visit:
                self._handoff = handoff
                self._show_details()

        self._show_details()
        if self._latest and self._latest.options.plan:
            self._connection.ask(lambda client: client.handoff(task_id), take, self._give_up)

    def _give_up(self, error: DeputizeError) -> None:
        self._is_asking = False
        if not isinstance(error, ServiceOffError):
            say(self.problem, error)  # Not in the banner, which would outlast a task that was just deleted.

    def _show_news(self, news: Reading) -> None:
        before, task, self._is_asking = self.task, news.task, False
        self._latest = self.menu.reading = news
        if before is None:
            self.conversation.has_earlier = news.has_more
        if news.items:
            self._first, self._last = self._first or news.items[0].seq, news.items[-1].seq
            self.conversation.add_later(news.items)
        if task != before:
            self._show_row(task)
            say(self.caution, cautions_on(task, self._connection.tasks.by_id))
            self.request.show_for(news)
            for part in (self.safeguards, self.composer, self.review):
                part.show_for(task)
            self._arrange()
            if self.tabs.currentWidget() is self.details:
                self._load_the_handoff()
        if self._is_stale or (before and news.has_more):
            self._catch_up()
        elif task.status in AT_WORK:
            self._clock.start()

    def _show_details(self) -> None:
        if self._latest:
            group = self._connection.tasks.group_titles.get(self._latest.task.group_id or "")
            if (
                lines := list(
                    detail_lines(self._latest, group, self._handoff, self._connection.sandbox_remedy)
                )
            ) != self._details:
                self._details = lines
                self.details.show_lines(lines)

    def _show_row(self, task: TaskRow) -> None:
        self.status.set_look(look_of_task(task))
        self.title.say(task.summary)
        self.facts.say(summary_of(task) if isinstance(task, Task) else task.target_agent)
        self.cancel.setVisible(TaskAction.CANCEL in task.actions)
        count = len(task.changed_files) if isinstance(task, Task) else 0
        self.tabs.setTabText(self.tabs.indexOf(self.review), self.tr("Changes") + f" ({count})" * bool(count))

    def _ask_to_cancel(self) -> None:
        task_id = self._task_id

        def cancel() -> None:
            self._connection.ask(lambda client: client.cancel(task_id), lambda _: None, self.menu.failed.emit)

        question = self.tr("Cancel “{0}”? Whatever it has changed so far stays.").format(self.title.text())
        confirm(self, question, self.tr("Cancel the task"), cancel, self.tr("Keep it"))

"""The live list of tasks, beside the selected one's detail."""

from pathlib import Path

from PySide6.QtGui import QHideEvent, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QStackedWidget

from deputize.errors import DeputizeError
from deputize.tasks.model import Status, Task, TaskRow
from deputize.tasks.queries import TaskPage, TaskQuery
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.pages.page import Page
from deputize_desktop.tasks.detail import TaskDetail
from deputize_desktop.tasks.list_view import TaskList
from deputize_desktop.tasks.listing import Filter
from deputize_desktop.tasks.new_task import NewTaskDialog
from deputize_desktop.tasks.race import RaceDialog
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import Empty, column, frame, row, rule
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import Choice, button, confirm, field, label
from deputize_desktop.wording import look_of

_LIST_WIDTH, _LEAST_FOR_BOTH = 300, 760
_PAGE_SIZE = 100
_TYPING_MILLISECONDS = 150


class TasksPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._connection = connection = controllers.connection
        self._older: TaskQuery | None = None
        """What to ask for next. None at the end, and while a question is out."""
        self._search_number = 0
        self._is_reading = False
        """Whether a narrow page shows the task, in place of the list."""
        self.list, self.detail = TaskList(connection.tasks), TaskDetail(controllers)
        self.search = field(self.tr("Search tasks"))
        self.search.setMaxLength(200)
        statuses = {status.value: look_of(status).text for status in Status}
        self.status = Choice(self.tr("Status"), {"": self.tr("Any status"), **statuses})
        self.group = Choice(self.tr("Group"))
        self.cancel_group = button(self.tr("Cancel this group…"), self._cancel_group, "link")
        self.new = button(self.tr("New task"), self.compose, "primary")
        self._lay_out()
        self._typing = Delayed(self, _TYPING_MILLISECONDS, self._narrow)
        self.search.textEdited.connect(lambda: self._typing.start())
        self.status.activated.connect(self._narrow)
        self.group.activated.connect(self._narrow)
        self.list.chosen.connect(self.detail.show_task)
        self.detail.race_requested.connect(self._compare)
        self.detail.graph.task_requested.connect(self.open_task)
        self.detail.menu.started.connect(self._show_started)
        self.detail.menu.terminal_opened.connect(self.terminal_opened)
        self.detail.back.clicked.connect(self._show_the_list)
        self.detail.review.expand.toggled.connect(self._arrange)
        self.detail.review.expand.toggled.connect(self.expanded)
        self.list.clicked.connect(self._show_the_task)
        self.list.entered_task.connect(self._enter_the_task)
        self.list.rearranged.connect(self._refresh)
        self.list.reached_the_end.connect(self.load_older)
        connection.changed.connect(self._refresh)
        connection.overview_changed.connect(self._offer_groups)
        connection.tasks.replaced.connect(self._start_paging)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self._find)
        QShortcut(QKeySequence.StandardKey.Back, self).activated.connect(self._show_the_list)
        QShortcut(QKeySequence("Escape"), self).activated.connect(self._step_back)
        QShortcut(QKeySequence.StandardKey.New, self).activated.connect(self.new.click)
        self._offer_groups()
        self._narrow()

    def shows(self, task: TaskRow) -> bool:
        return True

    def open_task(self, task_id: str) -> None:
        if self.list.listing.row_of(task_id) is None:
            self._clear_the_filter()
        self.list.select(task_id)
        self._show_the_task()

    def compose(self) -> None:
        dialog = NewTaskDialog(self, self.controllers, self._usual_folder())
        dialog.started.connect(self._show_started)
        dialog.open()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.detail.review.expand.setChecked(False)

    def load_older(self) -> None:
        """The service tells of the latest tasks unasked. The rest come a page at a time."""
        if (query := self._older) is None:
            return
        self._older, number = None, self._search_number

        def take(page: TaskPage | DeputizeError) -> None:
            if number == self._search_number and isinstance(page, DeputizeError):
                self._older = query
            elif number == self._search_number and isinstance(page, TaskPage):
                self._older = (
                    query.model_copy(update={"cursor": page.next_cursor}) if page.next_cursor else None
                )
                if query.text:
                    self.list.admit(page.tasks)
                if not self._connection.tasks.add_missing(page.tasks):
                    self.load_older()

        self._connection.ask(lambda client: client.tasks(query), take, take)

    def _lay_out(self) -> None:
        for choice in (self.status, self.group):
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        heading = row(label(self.name, "page", wraps=False), None, self.new)
        filters = column(heading, self.search, row(self.status, self.group), self.cancel_group)
        filters.setContentsMargins(14, 14, 14, 2)
        self._left, self._rule = frame(column(filters, self.list, gap=0, grow=self.list)), rule(upright=True)
        clear = button(self.tr("Show all tasks"), self._clear_the_filter)
        self._no_match = Empty(Glyph.SEARCH, self.tr("No task matches"), self.tr("Try fewer words."), clear)
        self._right = QStackedWidget()
        self._right.addWidget(self.detail)
        self._right.addWidget(self._no_match)
        self._right.setProperty("kind", "sheet")
        self._filled = frame(row(self._left, self._rule, self._right, gap=0, grow=self._right))
        advice = self.tr(
            "Ask your coding agent: “Have another agent fix the failing test.”\nOr start one here."
        )
        first = button(self.tr("Start a task"), self.compose)
        self._empty = Empty(Glyph.TASKS, self.tr("No tasks yet"), advice, first)
        advice = self.tr("Switch it on to let your coding agent hand work to others.")
        self._off = self.while_off(advice)
        self._body = QStackedWidget()
        self._right.addWidget(self._empty)
        for each in (self._off, self._filled):
            self._body.addWidget(each)
        self.setLayout(column(self._body))

    @property
    def _is_narrow(self) -> bool:
        return self.width() < _LEAST_FOR_BOTH and not self.detail.review.expand.isChecked()

    def _arrange(self) -> None:
        """Show the list beside the task where there is room, and else one of them."""
        is_narrow = self._is_narrow
        is_reading = (self._is_reading and bool(self.list.task_id)) or not self._connection.tasks.by_id
        self._left.setVisible(not (is_reading if is_narrow else self.detail.review.expand.isChecked()))
        self._right.setVisible(is_reading or not is_narrow)
        self._rule.setVisible(not self._left.isHidden() and not is_narrow)
        self.detail.back.setVisible(is_narrow)
        self._left.setMinimumWidth(0 if is_narrow else _LIST_WIDTH)
        self._left.setMaximumWidth(2 * _LEAST_FOR_BOTH if is_narrow else _LIST_WIDTH)

    def _show_the_task(self) -> None:
        self._is_reading = True
        self._arrange()

    def _enter_the_task(self) -> None:
        self._show_the_task()
        (box if (box := self.detail.composer.box).isVisible() else self.detail.tabs).setFocus()

    def _show_the_list(self) -> None:
        self._is_reading = False
        self.detail.review.expand.setChecked(False)
        self._arrange()
        self.list.setFocus()

    def _step_back(self) -> None:
        if not self.detail.review.step_back():
            self._show_the_list()

    def _find(self) -> None:
        if self.detail.review.files.isVisible() and not self.list.hasFocus():
            self.detail.review.start_finding()
        else:
            self._show_the_list()
            self.search.setFocus()

    def _refresh(self) -> None:
        state = self._connection.state
        is_on = state in (State.ON, State.STOPPING)
        nothing = self._no_match if self._connection.tasks.by_id else self._empty
        self._body.setCurrentWidget(self._filled if is_on else self._off)
        self._right.setCurrentWidget(self.detail if self.list.task_id else nothing)
        self._arrange()
        self.new.setEnabled(state is State.ON)

    def _offer_groups(self) -> None:
        groups = {group.group_id: group.title or group.group_id for group in self._connection.overview.groups}
        self.group.offer({"": self.tr("Any group"), **groups})
        if self.group.value != (self.list.listing.filter.group_id or ""):
            self._narrow()
        self.list.viewport().update()

    def _clear_the_filter(self) -> None:
        self.search.clear()
        self.status.choose("")
        self.group.choose("")
        self._narrow()

    def _narrow(self) -> None:
        status = Status(self.status.value) if self.status.value else None
        self.list.narrow(Filter(self.search.text().strip(), status, self.group.value or None))
        self.cancel_group.setVisible(bool(self.group.value))
        self._start_paging()

    def _start_paging(self) -> None:
        text, status, group_id, _ = chosen = self.list.listing.filter
        self._search_number += 1
        self._older = TaskQuery(
            text=text or None, status=status, group_id=group_id, sort="createdAt", limit=_PAGE_SIZE
        )
        if chosen != Filter():
            self.load_older()

    def _usual_folder(self) -> str:
        selected = self._connection.tasks.by_id.get(self.list.task_id)
        home, folder = self.controllers.home, selected.cwd if selected else ""
        is_ours = folder and (home.clears(folder) or home.link_test_dir.resolve() == Path(folder))
        return "" if is_ours else folder

    def _show_started(self, task: Task) -> None:
        self._connection.tasks.add_missing([task])
        self.open_task(task.task_id)
        if task.race and task.group_id:
            self._compare(task.group_id)

    def _compare(self, group_id: str) -> None:
        dialog = RaceDialog(self, self._connection, group_id)
        dialog.task_requested.connect(self.open_task)
        dialog.open()

    def _cancel_group(self) -> None:
        group_id = self.group.value
        confirm(
            self,
            self.tr("Cancel every unfinished task in “{0}”?").format(self.group.currentText()),
            self.tr("Cancel the tasks"),
            lambda: self._connection.ask(lambda client: client.cancel_group(group_id), lambda _: None),
        )

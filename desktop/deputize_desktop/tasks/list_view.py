"""The list of tasks."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from deputize.tasks.model import Status, TaskRow
from deputize_desktop.controllers.known_tasks import KnownTasks
from deputize_desktop.service_text import localised
from deputize_desktop.tasks.listing import Filter, TaskListing
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.rows import Index, LongList
from deputize_desktop.ui.theme import Tone, font
from deputize_desktop.wording import facts, local_time, project_of


class _TaskCells(QStyledItemDelegate):
    def __init__(self, view: "TaskList") -> None:
        super().__init__(view)
        self._view = view
        self._body, self._small, self._heading = font(), font(-1), font(-1, bold=True)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        listing, box = self._view.listing, QRectF(option.rect).adjusted(6, 1, -6, -1)
        if (task := listing.task_at(index.row())) is None:
            painter.setFont(self._heading)
            glyphs.write(painter, index.data(), box.adjusted(10, 8, 0, 0), Tone.QUIET)
            return
        if option.state & QStyle.StateFlag.State_Selected:
            glyphs.fill(painter, box, Tone.BLUE, 0.18 if self._view.hasFocus() else 0.11)
        look, height = listing.look_of(task), (box.height() - 12) / 2
        first = QRectF(box.left() + 34, box.top() + 6, box.width() - 44, height)
        second = first.translated(0, height)
        glyphs.draw(painter, look.glyph, QRectF(box.left() + 10, first.center().y() - 8, 16, 16), look.tone)
        painter.setFont(self._small)
        taken = glyphs.write(painter, local_time(task.created_at), first, Tone.QUIET, at_right=True)
        second.setLeft(second.left() + glyphs.write(painter, look.text, second, look.tone))
        group = listing.tasks.group_titles.get(task.group_id or "")
        progress = task.last_progress_summary if task.status is Status.RUNNING else None
        rest = facts(project_of(task), task.target_agent, localised(progress or "") or group)
        glyphs.write(painter, f" · {rest}", second, Tone.QUIET)
        painter.setFont(self._body)
        glyphs.write(painter, task.summary, first.adjusted(0, 0, -taken - 8, 0), Tone.TEXT)


class TaskList(LongList):
    chosen = Signal(str)
    """The id of the selected task, or none."""
    entered_task = Signal()
    rearranged = Signal()
    reached_the_end = Signal()

    def __init__(self, tasks: KnownTasks) -> None:
        super().__init__()
        self.listing = TaskListing(tasks)
        self.task_id = ""
        self._is_rearranging = False
        self._line = QFontMetrics(font()).height()
        self.setModel(self.listing)
        self.setItemDelegate(_TaskCells(self))
        self.setAccessibleName(self.tr("Tasks"))
        self.setVerticalScrollMode(LongList.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(2 * self._line + 18)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.selectionModel().currentChanged.connect(self._moved_to)
        tasks.replaced.connect(self._replaced)
        tasks.changed.connect(self._put)
        tasks.removed.connect(self._remove)

    def narrow(self, chosen: Filter) -> None:
        self._is_rearranging = True
        for row in self.listing.heading_rows():  # Qt keeps these by number through a reset.
            self.setRowHidden(row, False)
            self.setRowHeight(row, self.verticalHeader().defaultSectionSize())
        self.listing.rebuild(chosen)
        if self.listing.row_of(self.task_id) is None:
            self._choose("")
        self._settle()

    def admit(self, tasks: Sequence[TaskRow]) -> None:
        """Show these too, which the service's search has found."""
        chosen = self.listing.filter
        self.listing.filter = chosen._replace(found=chosen.found | {task.task_id for task in tasks})
        for task in tasks:
            if known := self.listing.tasks.by_id.get(task.task_id):
                self._put(known)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.entered_task.emit()
        else:
            super().keyPressEvent(event)

    def select(self, task_id: str) -> None:
        if (row := self.listing.row_of(task_id)) is not None:
            self.setCurrentIndex(self.listing.index(row))

    def _replaced(self) -> None:
        self.listing.read_the_tasks()
        self.narrow(self.listing.filter)

    def _put(self, task: TaskRow) -> None:
        self._is_rearranging = True
        if self.listing.put(task):
            self._settle()
        self._is_rearranging = False

    def _remove(self, task_id: str) -> None:
        self._is_rearranging = True
        self.listing.remove(task_id)
        if task_id == self.task_id:
            self._choose("")
        self._settle()

    def _settle(self) -> None:
        """The selection follows its task, so that the next click cannot land on another's button."""
        headings = self.listing.heading_rows()
        for row, has_tasks in headings.items():
            self.setRowHidden(row, not has_tasks)
            self.setRowHeight(row, self._line + 16)
        first = min((row + 1 for row, has_tasks in headings.items() if has_tasks), default=-1)
        if not self.task_id and (task := self.listing.task_at(first)):
            self._choose(task.task_id)
        if (selected := self.listing.row_of(self.task_id)) is None:
            self.selectionModel().clear()
        elif selected != self.currentIndex().row():
            self.setAutoScroll(False)
            self.select(self.task_id)
            self.setAutoScroll(True)
        self._is_rearranging = False
        self.rearranged.emit()

    def _moved_to(self, current: QModelIndex) -> None:
        if not self._is_rearranging and (task := self.listing.task_at(current.row())):
            self._choose(task.task_id)

    def _choose(self, task_id: str) -> None:
        if task_id != self.task_id:
            self.task_id = task_id
            self.chosen.emit(task_id)

    def _scrolled(self, position: int) -> None:
        if position and position >= self.verticalScrollBar().maximum() - self.height():
            self.reached_the_end.emit()

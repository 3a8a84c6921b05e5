"""Tasks that wait for each other, drawn from the first at the top to the last at the bottom."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QFrame

from deputize.agents.records import Usage
from deputize.tasks.model import TaskRow
from deputize_desktop.controllers.known_tasks import KnownTasks
from deputize_desktop.tasks.report import describe_usage
from deputize_desktop.ui import glyphs
from deputize_desktop.ui.layout import PAD, column, frame, row
from deputize_desktop.ui.theme import Tone, colour, font
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import label
from deputize_desktop.wording import facts, look_of_task

_NARROWEST, _WIDEST, _BETWEEN_LAYERS = 150, 250, 40
_GATHER_MILLISECONDS = 100


def layers_around(task_id: str, known: Mapping[str, TaskRow]) -> list[list[TaskRow]]:
    """Put a task's group, and all that it waits for or holds up, in layers. None waits for a later layer."""
    if (task := known.get(task_id)) is None:
        return []
    waiting = [each for each in known.values() if each.depends_on or each.review_of]
    found = {
        task_id,
        *(each.task_id for each in known.values() if task.group_id and each.group_id == task.group_id),
    }
    ties = [{each.task_id, *each.follows} for each in waiting]
    while more := {other for tie in ties if tie & found for other in tie} - found:
        found |= more
    left = sorted((known[each] for each in found if each in known), key=lambda each: each.created_at)
    layers = []
    while ids := {each.task_id for each in left}:
        layers.append(layer := [each for each in left if ids.isdisjoint(each.follows)] or left)
        left = [each for each in left if each not in layer]
    return layers


class _Node(QAbstractButton):
    def __init__(self, tasks: KnownTasks, task: TaskRow, is_current: bool) -> None:
        super().__init__()
        self.task, self._tasks, self._is_current = task, tasks, is_current
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedHeight(2 * self.fontMetrics().height() + 20)
        self.setMinimumWidth(_NARROWEST)
        self.setMaximumWidth(_WIDEST)
        self.show_task(task)

    def show_task(self, task: TaskRow) -> None:
        self.task, self._look = task, look_of_task(task, awaits_an_apply=self._tasks.awaits_an_apply(task))
        self.setAccessibleName(facts(self._look.text, task.summary, task.target_agent))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        box, look = QRectF(self.rect()), self._look
        with QPainter(self) as painter:
            edge = 2 if self.hasFocus() else 1
            glyphs.fill(painter, box, Tone.BLUE if self._is_current or self.hasFocus() else Tone.EDGE, 1, 9)
            glyphs.fill(painter, box.adjusted(edge, edge, -edge, -edge), Tone.CARD, 1, 8)
            glyphs.fill(painter, box, Tone.GLOW if look.tone is Tone.AMBER else look.tone, 0.06, 9)
            line = QRectF(32, 9, box.width() - 40, box.height() / 2 - 9)
            glyphs.draw(painter, look.glyph, QRectF(10, line.center().y() - 8, 16, 16), look.tone)
            glyphs.write(painter, self.task.summary, line, Tone.TEXT)
            line.translate(0, line.height())
            painter.setFont(font(-1))
            line.setLeft(
                line.left() + glyphs.write(painter, f"{self.task.target_agent} · ", line, Tone.QUIET)
            )
            glyphs.write(painter, look.text, line, look.tone)


class Graph(QFrame):
    task_requested = Signal(str)
    rearranged = Signal()

    def __init__(self, tasks: KnownTasks) -> None:
        super().__init__()
        self._tasks, self._task_id = tasks, ""
        self.nodes: dict[str, _Node] = {}
        self._shape: object = None
        self.total, self._layers = label(kind="small"), column(gap=_BETWEEN_LAYERS)
        self.setLayout(column(self.total, self._layers, None, gap=PAD, pad=PAD))
        self._refreshing = Delayed(self, _GATHER_MILLISECONDS, self._refresh)
        tasks.changed.connect(self._task_changed)
        tasks.removed.connect(self._refreshing.soon)

    def show_around(self, task_id: str) -> None:
        self._task_id = task_id
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for node in self.nodes.values():
                end = QPointF(node.mapTo(self, QPointF(node.width() / 2, -1)))
                for earlier in filter(None, map(self.nodes.get, node.task.follows)):
                    start = QPointF(earlier.mapTo(self, QPointF(earlier.width() / 2, earlier.height())))
                    bend, path = QPointF(0, _BETWEEN_LAYERS * 0.6), QPainterPath(start)
                    path.cubicTo(start + bend, end - bend, end)
                    is_a_review = node.task.review_of == earlier.task.task_id
                    style = Qt.PenStyle.DashLine if is_a_review else Qt.PenStyle.SolidLine
                    painter.strokePath(path, QPen(colour(Tone.QUIET), 1.3, style))
                    painter.setPen(QPen(colour(Tone.QUIET), 1.3))
                    painter.drawPolyline([end + QPointF(-4, -5), end, end + QPointF(4, -5)])

    def _task_changed(self, task: TaskRow) -> None:
        mine = self._tasks.by_id.get(self._task_id)
        is_near = (task.group_id and mine and task.group_id == mine.group_id) or task.follows
        is_news = self.isVisible() if task.task_id in self.nodes else is_near
        if is_news:
            self._refreshing.soon()

    def _refresh(self) -> None:
        layers = layers_around(self._task_id, self._tasks.by_id)
        tasks = [task for layer in layers for task in layer]
        if (shape := (self._task_id, [[task.task_id for task in layer] for layer in layers])) != self._shape:
            self._shape = shape
            self._rebuild(layers)
        for task in tasks:
            self.nodes[task.task_id].show_task(task)
        used = describe_usage(Usage.total(task.usage for task in tasks))
        self.total.setText(facts(self.tr("Tasks: {0}").format(len(tasks)), used))

    def _rebuild(self, layers: list[list[TaskRow]]) -> None:
        while item := self._layers.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        self.nodes = {}
        for layer in layers:
            line = row(None, gap=12)
            for task in layer:
                node = self.nodes[task.task_id] = _Node(self._tasks, task, task.task_id == self._task_id)
                node.clicked.connect(lambda _=False, task_id=task.task_id: self.task_requested.emit(task_id))
                line.addWidget(node, 100)
            line.addStretch(1)
            self._layers.addWidget(frame(line))
        self.update()
        self.rearranged.emit()

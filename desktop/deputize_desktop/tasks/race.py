"""The entries of a race, side by side."""

import asyncio

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget
from shiboken6 import isValid

from deputize.api.client import Client
from deputize.tasks.model import AT_WORK, Task, TaskRow
from deputize.tasks.queries import TaskQuery
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.controllers.full_tasks import FullTasks
from deputize_desktop.review.diff_view import DiffView
from deputize_desktop.review.patch import DiffLine, lines_of_patch, split_files
from deputize_desktop.review.syntax import colour_lines
from deputize_desktop.service_text import explained
from deputize_desktop.tasks.landing import LandingPanel
from deputize_desktop.tasks.report import checked_lines, describe_agents, describe_usage, look_of_checks
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import GAP, Dialog, YieldingTabs, column, frame, row, rule, scrollable
from deputize_desktop.ui.text_view import TextView, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import Chip, button, label, set_kind
from deputize_desktop.wording import dollars, duration, look_of_task

_NARROWEST_ENTRY = 272
_GATHER_MILLISECONDS = 50
_UNKNOWN = "–"


def _lines_of_all_files(diff: str) -> list[DiffLine]:
    lines = []
    for path, patch in split_files(diff):
        colour_lines(path, part := lines_of_patch(patch))
        lines += [DiffLine("@", path), *part[bool(part) and part[0].mark == "@" :]]
    return lines


class RaceEntry(QFrame):
    task_requested = Signal(str)

    def __init__(self, connection: Connection, task_id: str) -> None:
        super().__init__()
        self.setProperty("kind", "card")
        self.setMinimumWidth(_NARROWEST_ENTRY)
        self._connection = connection
        self._shown: tuple[object, ...] = ()
        self.agent, self.status = label(kind="title"), Chip()
        self.checked, self.time, self.cost, self.files = (label(_UNKNOWN) for _ in range(4))
        self.landing = LandingPanel(connection)
        self.landing.setMinimumHeight(34)  # With or without buttons, so that the entries stay level.
        self.diff, self.checks = DiffView(), TextView(self.tr("Checks"))
        self.tabs = YieldingTabs()
        self.tabs.tabBar().setAccessibleName(self.tr("Parts of the entry"))
        self.checks.setViewportMargins(0, GAP, 0, 0)
        self.tabs.addTab(self.diff, self.tr("Changes"))
        self.tabs.addTab(self.checks, self.tr("Checks"))
        self.tabs.setCornerWidget(
            button(self.tr("Open task"), lambda: self.task_requested.emit(task_id), "link")
        )
        figures = column(gap=4)
        for name, figure in (
            (self.tr("Checked by Deputize"), self.checked),
            (self.tr("Time"), self.time),
            (self.tr("Cost"), self.cost),
            (self.tr("Files changed"), self.files),
        ):
            figure.setAlignment(Qt.AlignmentFlag.AlignRight)
            figures.addLayout(row(label(name, "quiet", wraps=False), figure, grow=figure))
        heading = row(self.agent, self.status, grow=self.agent)
        self.setLayout(
            column(heading, figures, self.tabs, rule(), self.landing, gap=10, pad=14, grow=self.tabs)
        )

    def show_task(self, task: Task) -> None:
        self.agent.setText(describe_agents(task))
        has_won = task.race == "won" and task.is_settled
        self.status.set_look(
            Look(Glyph.FLAG, self.tr("Winner"), Tone.GREEN) if has_won else look_of_task(task)
        )
        set_kind(self, "winner" if has_won else "card")
        checks, cost = look_of_checks(task), task.usage.cost_usd if task.usage else None
        self.checked.setText(checks.text if checks else _UNKNOWN)
        set_kind(self.checked, checks.tone.name.lower() if checks else "")
        self.time.setText(duration(task.worked_seconds) if task.worked_seconds else _UNKNOWN)
        self.cost.setText((describe_usage(task.usage) or _UNKNOWN) if cost is None else dollars(cost))
        self.files.setText(str(len(task.changed_files)) if task.worked_seconds else _UNKNOWN)
        self.landing.show_for(task)
        if (outcome := (task.status, task.worked_seconds, task.checks, bool(task.landing))) != self._shown:
            self._shown = outcome
            unchecked = lines_of(self.tr("No check has run."), Tone.QUIET)
            self.checks.show_lines(checked_lines(task) if task.checks else unchecked)
            self._fetch_the_diff(task)

    def _fetch_the_diff(self, task: Task) -> None:
        asked_for = self._shown
        nothing = (
            self.tr("It has changed nothing yet.")
            if task.status in AT_WORK
            else self.tr("It changed nothing.")
        )

        async def read(client: Client) -> list[DiffLine]:
            return await asyncio.to_thread(_lines_of_all_files, await client.diff(task.task_id))

        def show(lines: list[DiffLine], otherwise: str) -> None:
            if isValid(self) and self._shown is asked_for:
                self.diff.show_lines(lines or [DiffLine("!", otherwise)])

        self._connection.ask(
            read,
            lambda lines: show(lines, explained(task.error) or nothing),
            lambda error: show([], explained(error)),
        )


class RaceDialog(Dialog):
    task_requested = Signal(str)

    def __init__(self, parent: QWidget, connection: Connection, group_id: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Compare the entries"))
        self.resize(parent.window().size() * 0.96)
        self._connection, self._group_id = connection, group_id
        self._full = FullTasks(self, connection)
        self.entries: dict[str, RaceEntry] = {}
        self._columns, self._job = row(gap=12), label(kind="quiet")
        area = scrollable(frame(self._columns))
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        rules = label(
            self.tr("Applying the winner discards the others. You can still read and apply them."), "small"
        )
        close = button(self.tr("Close"), self.reject)
        self.lay_out(self._job, area, row(rules, close, grow=rules), grow=area)
        close.setFocus()
        self._refreshing = Delayed(self, _GATHER_MILLISECONDS, self._refresh)
        self._full.arrived.connect(self._refreshing.soon)
        connection.tasks.changed.connect(self._task_changed)
        connection.tasks.removed.connect(self._refreshing.soon)
        connection.tasks.replaced.connect(self.reject)  # The service has gone, so this may be untrue.
        connection.load_all(TaskQuery(group_id=group_id))
        self._refresh()

    def _task_changed(self, task: TaskRow) -> None:
        if task.group_id == self._group_id:
            self._refreshing.soon()

    def _refresh(self) -> None:
        known = self._connection.tasks.by_id
        rows = [task for task in known.values() if task.group_id == self._group_id and task.race]
        for task_id in self.entries.keys() - known.keys():
            self.entries.pop(task_id).deleteLater()
        for place, each in enumerate(sorted(rows, key=lambda task: task.created_at)):
            if place == 0:
                self._job.setText(each.summary)
            if each.task_id not in self.entries:
                self.entries[each.task_id] = entry = RaceEntry(self._connection, each.task_id)
                entry.task_requested.connect(self._open)
                self._columns.insertWidget(place, entry, 1)
            # Its row holds enough for a heading until the rest arrives.
            self.entries[each.task_id].show_task(self._full.get(each) or Task(**dict(each)))

    def _open(self, task_id: str) -> None:
        self.task_requested.emit(task_id)
        self.accept()

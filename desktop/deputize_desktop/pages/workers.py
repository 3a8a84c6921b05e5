"""The agents, the workers that are running now, what they have used, and who is coordinating."""

import asyncio
from collections.abc import Callable
from datetime import date, timedelta

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from deputize.orphans.records import format_memory
from deputize.tasks.queries import DayOfUsage, LiveWorker
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.controllers.load import Load, LoadMeter
from deputize_desktop.pages.agent_card import AgentCard
from deputize_desktop.pages.page import Page
from deputize_desktop.ui.chart import DayChart
from deputize_desktop.ui.layout import PAD, column, frame, scrolling, section
from deputize_desktop.ui.rows import Rows
from deputize_desktop.ui.widgets import Choice, button, label
from deputize_desktop.wording import dollars, short_count

_DAYS = 30
_MEASURE_MILLISECONDS = 2000
_MEASURES: dict[str, tuple[Callable[[DayOfUsage], float], Callable[[float], str]]] = {
    "tokens": (lambda day: (day.input_tokens or 0) + (day.output_tokens or 0), short_count),
    "cost": (lambda day: day.cost_usd or 0, dollars),
    "tasks": (lambda day: day.tasks, short_count),
}


class WorkersPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._connection = controllers.connection
        self._meter, self._is_measuring = LoadMeter(), False
        self._loads: dict[int, Load] = {}
        self.agents = AgentCard(controllers.agents)
        headings = [self.tr("Agent"), self.tr("Process"), self.tr("CPU"), self.tr("Memory"), self.tr("Task")]
        self.workers = Rows(self.tr("Running now"), *headings)
        self._nobody = label(self.tr("No worker is running. Each task starts its own."), "quiet")
        self._nobody.setContentsMargins(12, 10, 12, 10)
        measures = {"tokens": self.tr("Tokens"), "cost": self.tr("Cost"), "tasks": self.tr("Tasks")}
        self.measure, self.whose = Choice(self.tr("Measure"), measures), Choice(self.tr("Agent"))
        self.chart, self.total, self.coordinators = DayChart(self.tr("Usage")), label(kind="quiet"), label()
        body = scrolling(
            section(self.tr("Running now"), frame(column(self.workers, self._nobody, pad=4), "card")),
            section(self.tr("Agents"), self.agents),
            section(
                self.tr("Usage"),
                frame(column(self.total, self.chart, gap=0, pad=PAD), "card"),
                self.whose,
                self.measure,
            ),
            section(self.tr("Connected hosts"), frame(column(self.coordinators, pad=PAD), "card")),
        )
        again = button(self.tr("Look again"), controllers.agents.refresh)
        self.lay_out(self.tr("The agents that take tasks, with your own logins."), body, again, scrolls=True)
        self._clock = QTimer(self, interval=_MEASURE_MILLISECONDS)
        self._clock.timeout.connect(self._tick)
        self.workers.itemActivated.connect(lambda: self.task_requested.emit(self.workers.current_key))
        self.measure.activated.connect(self._show_overview)
        self.whose.activated.connect(self._show_overview)
        self._connection.changed.connect(self._show_workers)
        self._connection.overview_changed.connect(self._show_overview)

    def showEvent(self, event: QShowEvent) -> None:
        self._clock.start()
        self._tick()
        self._show_workers()
        self._show_overview()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clock.stop()

    def _tick(self) -> None:
        async def measuring() -> None:
            roots = [worker.pid for worker in self._connection.workers if worker.pid]
            self._loads, self._is_measuring = await asyncio.to_thread(self._meter.measure, roots), False
            self._show_workers()

        self._connection.refresh_overview()
        if not self._is_measuring:
            self._is_measuring = True
            self.controllers.jobs.spawn(measuring())

    def _show_workers(self) -> None:
        if self.isVisible():
            workers = self._connection.workers
            self.workers.fill({worker.task_id: self._row(worker) for worker in workers})
            self.workers.fit_height(8)
            self.workers.setVisible(bool(workers))
            self._nobody.setVisible(not workers)

    def _row(self, worker: LiveWorker) -> list[str]:
        task, load = self._connection.tasks.by_id.get(worker.task_id), self._loads.get(worker.pid or 0)
        return [
            worker.agent,
            str(worker.pid or self.tr("starting")),
            "…" if load is None or load.percent is None else f"{load.percent:.0f}%",
            format_memory(load.memory) if load else "…",
            task.summary if task else worker.task_id,
        ]

    def _show_overview(self) -> None:
        overview = self._connection.overview
        self.whose.offer({"": self.tr("All agents")} | {day.agent: day.agent for day in overview.usage})
        amount_of, as_text = _MEASURES[self.measure.value]
        values = {date.today() - timedelta(days=ago): 0.0 for ago in reversed(range(_DAYS))}
        for each in overview.usage:
            if self.whose.value in ("", each.agent) and (day := date.fromisoformat(each.day)) in values:
                values[day] += amount_of(each)
        self.chart.plot(values, as_text)
        for widget in (self.chart, self.whose, self.measure):
            widget.setVisible(bool(overview.usage))
        if overview.usage:
            total = self.tr("{0} in the last {1} days, as far as the agents report it")
            self.total.setText(total.format(as_text(sum(values.values())), _DAYS))
        elif self._connection.state is State.ON:
            self.total.setText(self.tr("Tokens and cost appear here after the first task."))
        else:
            self.total.setText(self.tr("Switch the service on to see usage."))
        nobody = self.tr("None. Attach a host, then restart it.")
        self.coordinators.setText("\n".join(overview.coordinators) or nobody)

"""The agents, and the workers that are running now."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from deputize.tasks.model import LiveWorker
from deputize.workers.records import AgentState
from deputize_desktop.connection import Connection
from deputize_desktop.widgets import Rows, label


class WorkersPage(QWidget):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self.agents = Rows(
            self.tr("Agents"), self.tr("Agent"), self.tr("State"), self.tr("Load"), self.tr("Notes")
        )
        self.workers = Rows(self.tr("Workers"), self.tr("Agent"), self.tr("Process"), self.tr("Task"))
        self._note = label(kind="quiet")
        self._heading = label(kind="strong")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for line in (self._note, self._heading):
            line.setContentsMargins(16, 2, 16, 2)
        for widget in (self.agents, self._note, self._heading, self.workers):
            layout.addWidget(widget)
        self.agents.currentItemChanged.connect(self._show_whole_note)
        connection.changed.connect(self._refresh)

    def _refresh(self) -> None:
        workers = self._connection.workers
        self.agents.fill({agent.id: self._agent_row(agent) for agent in self._connection.agents})
        self.workers.fill({worker.task_id: self._worker_row(worker) for worker in workers})
        self._heading.setText(self.tr("Running now") if workers else self.tr("No worker is running"))
        self._show_whole_note()

    def _show_whole_note(self) -> None:
        selected = self.agents.currentItem()
        self._note.setText(
            selected.text(3) if selected else self.tr("Select an agent to read its note whole.")
        )

    def _agent_row(self, agent: AgentState) -> list[str]:
        load = self.tr("{0} of {1} running").format(agent.running, agent.slots)
        if agent.queued:
            load += self.tr(", {0} queued").format(agent.queued)
        state = self.tr("✓ Installed") if agent.ready else self.tr("✕ Missing")
        return [agent.title, state, load, agent.problem or agent.gating_note]

    def _worker_row(self, worker: LiveWorker) -> list[str]:
        task = self._connection.tasks.find(worker.task_id)
        return [
            worker.agent,
            str(worker.pid or self.tr("starting")),
            task.summary if task else worker.task_id,
        ]

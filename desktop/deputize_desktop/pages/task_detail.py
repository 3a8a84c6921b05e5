"""One task: what was asked, what the worker is doing, and how it ended."""

from PySide6.QtWidgets import QFrame, QGridLayout, QPlainTextEdit, QPushButton, QSizePolicy, QWidget

from deputize.tasks.model import Event, EventType, News, Status, TaskRow
from deputize_desktop.connection import Connection
from deputize_desktop.widgets import label
from deputize_desktop.wording import local_time, look_of

_ACTIVITY_LINES = 2000
_ANSWER_CHARACTERS = 100_000
"""Laying out more would stall the window."""


class TaskDetail(QWidget):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        self._task_id = ""
        self._seen = 0
        self._is_asking = self._is_stale = False
        self.title, self.facts, self._answer_heading = (
            label(kind="strong"),
            label(kind="quiet"),
            label(kind="quiet"),
        )
        self.activity, self.answer = _text_view(self.tr("Activity")), _text_view(self.tr("Result"))
        self.activity.setMaximumBlockCount(_ACTIVITY_LINES)
        self.cancel = QPushButton(self.tr("Cancel task"))
        self.cancel.clicked.connect(self._cancel)
        for line in (self.title, self.facts):  # A long unbroken path must not widen the window.
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QGridLayout(self)
        layout.setContentsMargins(16, 8, 16, 16)
        layout.addWidget(self.title, 0, 0, 1, 2)
        layout.addWidget(self.facts, 1, 0, 1, 2)
        layout.addWidget(self.cancel, 0, 2, 2, 1)
        layout.addWidget(label(self.tr("Activity"), "quiet"), 2, 0)
        layout.addWidget(self._answer_heading, 2, 1, 1, 2)
        layout.addWidget(self.activity, 3, 0)
        layout.addWidget(self.answer, 3, 1, 1, 2)
        layout.setColumnStretch(0, 5)
        layout.setColumnStretch(1, 4)
        connection.task_changed.connect(self._task_changed)
        connection.tasks.modelAboutToBeReset.connect(self._forget)

    def show_task(self, task: TaskRow) -> None:
        self._forget()
        self._task_id = task.task_id
        self.title.setText(task.summary)
        self.facts.setText("  ·  ".join([task.task_id, task.target_agent, task.cwd, task.coordinator]))
        self._task_changed(task.task_id)

    def _forget(self) -> None:
        self._task_id, self._seen, self._is_asking = "", 0, False
        self.activity.clear()
        self.answer.clear()

    def _task_changed(self, task_id: str) -> None:
        if task_id != self._task_id:
            return
        # One question at a time, however fast events come.
        self._is_stale = self._is_asking
        if not self._is_asking:
            self._is_asking, after = True, self._seen
            self._connection.ask(
                lambda client: client.news(task_id, after), lambda news: self._show(news, after)
            )

    def _show(self, news: News, after: int) -> None:
        task = news.task
        if task is None or (task.task_id, after) != (self._task_id, self._seen):
            return  # The selection has moved on.
        self._seen, self._is_asking = news.next_after_seq, False
        for event in news.events:
            self.activity.appendPlainText(f"{local_time(event.at)}  {self._describe(event)}")
        self.cancel.setEnabled(not task.status.is_terminal)
        self._answer_heading.setText(self.tr("Error") if task.status is Status.FAILED else self.tr("Result"))
        answer = task.error or task.result_text or ""
        if len(answer) > _ANSWER_CHARACTERS:
            rest = self.tr("[Cut. Read it whole with: deputize tasks show {0}]").format(task.task_id)
            answer = f"{answer[:_ANSWER_CHARACTERS]}\n{rest}"
        self.answer.setPlainText(answer)
        if self._is_stale or not news.is_complete:
            self._task_changed(task.task_id)

    def _describe(self, event: Event) -> str:
        if event.type is EventType.CANCEL_REQUESTED:
            return self.tr("Cancel requested")
        if event.status and event.type is not EventType.ATTENTION_REQUIRED:
            return look_of(event.status).text
        return event.summary or ""

    def _cancel(self) -> None:
        task_id = self._task_id
        self.cancel.setEnabled(False)
        self._connection.ask(lambda client: client.cancel(task_id), lambda _: None)


def _text_view(name: str) -> QPlainTextEdit:
    view = QPlainTextEdit(readOnly=True)
    view.setAccessibleName(name)
    view.setFrameShape(QFrame.Shape.NoFrame)
    return view

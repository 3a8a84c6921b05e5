"""What a task is waiting for, with the buttons that settle it."""

import math
import re
from typing import Literal, NamedTuple

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QFrame

from deputize.errors import DeputizeError
from deputize.tasks.model import BlockedReason, Status, Task
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.ui.layout import GAP, column, row
from deputize_desktop.ui.text_view import TextView, lines_of
from deputize_desktop.ui.theme import font
from deputize_desktop.ui.widgets import button, field, label, say

_NOTE_CHARACTERS = 400
_MEASURED = 2000
_NOT_PLAIN = re.compile(r"[^\t\n -~]")
_MOST_LINES = 10
_ARMING_MILLISECONDS = 600
"""Longer than a double click, whose second half would else approve the next request unread."""


class Request(NamedTuple):
    what: Literal["approve", "answer", "review"]
    request_id: str | None
    title: str
    subject: str
    note: str
    yes: str
    no: str = ""
    hint: str = ""
    """For the text field, if there is one."""
    default_text: str = ""


def _legible(request: Request) -> Request:
    """Nothing is cut, and no character in what is approved can hide or reorder another."""
    subject, note = request.subject, request.note
    if request.what == "approve":
        subject, note = _spelled_out(subject), _spelled_out(note)
    if len(note) > _NOTE_CHARACTERS:
        subject, note = f"{subject}\n\n{note}", ""
    return request._replace(subject=subject, note=note)


def _spelled_out(text: str) -> str:
    return _NOT_PLAIN.sub(lambda found: found[0] if found[0].isprintable() else ascii(found[0])[1:-1], text)


class RequestCard(QFrame):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.setProperty("kind", "attention")
        self._connection = connection
        self._task_id = ""
        self._request: Request | None = None
        self.title, self._note, self.problem = label(kind="strong"), label(kind="small"), label()
        self.subject = TextView(self.tr("Request"))
        self.subject.document().setDocumentMargin(0)
        self.more = label(self.tr("There is more. Scroll to read all of it."), "strong")
        self.more.hide()
        self.subject.verticalScrollBar().rangeChanged.connect(lambda _, end: self.more.setVisible(end > 0))
        self.text = field(self.tr("Your answer"))
        self.text.returnPressed.connect(self._send_typed)
        self.yes = button("", lambda: self._decide(yes=True), "primary")
        self.no = button("", lambda: self._decide(yes=False))
        self._actions = row(self.text, None, self.no, self.yes, grow=self.text)
        words = self.title, self.subject, self.more, self._note, self.problem
        self.setLayout(column(*words, self._actions, pad=14))
        self._arming = QTimer(self, singleShot=True, interval=_ARMING_MILLISECONDS)
        self._arming.timeout.connect(lambda: self.yes.setEnabled(self.no.isEnabled()))
        self.hide()

    def show_for(self, task: Task | None, *, follow_up: bool = False) -> None:
        request = self._request_of(task, follow_up) if task else None
        request = request and _legible(request)
        task_id = task.task_id if task else ""
        if (task_id, request) == (self._task_id, self._request):
            return  # What has been typed stays.
        self._task_id, self._request = task_id, request
        self.setVisible(request is not None)
        if request:
            self.title.setText(request.title)
            self.subject.show_lines(lines_of(request.subject, mono=request.what == "approve"))
            self.subject.setVisible(bool(request.subject))
            say(self._note, request.note)
            self.yes.setText(request.yes)
            self.no.setText(request.no)
            self.no.setVisible(bool(request.no))
            self.text.clear()
            self.text.setPlaceholderText(request.hint)
            self.text.setVisible(bool(request.hint))
            self._actions.setStretch(1, int(not request.hint))
            self._allow_an_answer(None)
            if request.what != "answer":
                self.yes.setEnabled(False)
                self._arming.start()
            self._fit_subject()

    def _request_of(self, task: Task, follow_up: bool) -> Request | None:
        if approval := task.open_approval:
            title = self.tr("Start this task?") if approval.kind == "task" else self.tr("Allow this action?")
            words = self.tr("Approve"), self.tr("Refuse"), self.tr("Reason, if you refuse")
            return Request("approve", approval.request_id, title, approval.command, approval.reason, *words)
        if question := task.open_question:
            note = " ".join(filter(None, [question.why_blocked, question.what_is_needed]))
            title, words = self.tr("The worker asks"), (self.tr("Answer"), "", self.tr("Your answer"))
            return Request("answer", question.question_id, title, question.question, note, *words)
        if review := task.review_pending:
            title, note = self.tr("Review this result"), self.tr("Rejecting it does not undo its edits.")
            return Request(
                "review", review.review_id, title, review.reason, note, self.tr("Accept"), self.tr("Reject")
            )
        if task.status is Status.BLOCKED:
            words = self.tr("Resume"), "", self.tr("Further instructions, if any")
            why = task.last_progress_summary or ""
            if task.blocked_reason is BlockedReason.MISSED:
                title, verb = self.tr("This task missed its time"), self.tr("Run now")
                return Request("answer", None, title, why, "", verb, *words[1:], "Do it now.")
            if task.blocked_reason is BlockedReason.STOPPED:
                note = self.tr("It goes on in the same conversation.")
                return Request(
                    "answer", None, self.tr("This task was stopped"), "", note, *words, "Continue."
                )
            return Request("answer", None, self.tr("This task is blocked"), why, "", *words, "Continue.")
        if follow_up and task.status.is_terminal:
            words = self.tr("Send"), "", self.tr("What should the worker do next?")
            return Request("answer", None, self.tr("Go on in the same conversation"), "", "", *words)
        return None

    def resizeEvent(self, event: QResizeEvent) -> None:
        QTimer.singleShot(0, self, self._fit_subject)  # Qt ignores a new size while it is laying out.

    def _fit_subject(self) -> None:
        if request := self._request:
            metrics = QFontMetrics(font(mono=request.what == "approve"))
            room = QRect(0, 0, self.subject.width() - GAP, 0)
            needed = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, request.subject[:_MEASURED])
            # A word wider than the view is broken there, but not in this measure.
            height = needed.height() * math.ceil(max(needed.width(), 1) / max(room.width(), 1))
            self.subject.setFixedHeight(min(height, _MOST_LINES * metrics.lineSpacing()) + GAP)

    def _send_typed(self) -> None:
        if self._request and self._request.what == "answer":  # Enter never approves.
            self.yes.click()

    def _decide(self, *, yes: bool) -> None:
        if (request := self._request) is None:
            return
        task_id, text = self._task_id, self.text.text().strip() or request.default_text or None
        if request.what == "answer" and not text:
            self.text.setFocus()
            return
        self.yes.setEnabled(False)
        self.no.setEnabled(False)
        self._connection.ask(
            lambda client: client.decide(
                task_id, request.what, yes=yes, text=text, request_id=request.request_id
            ),
            lambda _: self._sent(request),
            lambda error: self._allow_an_answer(error) if request is self._request else None,
        )

    def _sent(self, request: Request) -> None:
        # One with an id stays shut until the next replaces it. The next of any other may be just like it.
        if request is self._request and request.request_id is None:
            self.text.clear()
            self._allow_an_answer(None)

    def _allow_an_answer(self, problem: DeputizeError | None) -> None:
        say(self.problem, problem)
        self.yes.setEnabled(True)
        self.no.setEnabled(True)

"""What a task is waiting for, with the buttons that settle it."""

import math
import re
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QFrame

from deputize.api.reading import Reading
from deputize.errors import DeputizeError
from deputize.tasks.model import BlockedReason, Status, Task
from deputize_desktop.controllers import Controllers
from deputize_desktop.service_text import localised
from deputize_desktop.ui.layout import GAP, column, row
from deputize_desktop.ui.text_view import TextView, lines_of
from deputize_desktop.ui.theme import font
from deputize_desktop.ui.timing import Delayed
from deputize_desktop.ui.widgets import button, confirm, field, label, say

_NOTE_CHARACTERS = 400
_MEASURED = 2000
_NOT_PLAIN = re.compile(r"[^\t\n -~]")
_MOST_LINES = 6
_ARMING_MILLISECONDS = 600
"""Longer than a double click, whose second half would else approve the next request unread."""


class Request(NamedTuple):
    what: Literal["approve", "resume", "review"]
    request_id: str | None
    title: str
    subject: str
    note: str
    yes: str
    no: str = ""
    default_text: str = ""
    """What a resumed worker is told if nothing is typed."""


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
    resume_requested = Signal(str)

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self.setProperty("kind", "attention")
        self._controllers, self._connection = controllers, controllers.connection
        self._task_id, self._rule, self._ends_at = "", "", ""
        self._request: Request | None = None
        self.title, self.note, self.problem = label(kind="strong"), label(kind="small"), label(kind="red")
        self.deadline = label(kind="small", wraps=False)
        self.subject = TextView(self.tr("Request"))
        self.subject.document().setDocumentMargin(0)
        self.more = label(self.tr("There is more. Scroll to read all of it."), "strong")
        self.more.hide()
        self.subject.verticalScrollBar().rangeChanged.connect(lambda _, end: self.more.setVisible(end > 0))
        self.text = field(self.tr("Reason, if you refuse"))
        self.text.textEdited.connect(lambda text: controllers.drafts.put_text(self._draft, text))
        self.yes = button("", lambda: self._decide(yes=True), "primary")
        self.no = button("", lambda: self._decide(yes=False))
        self.for_the_task = button(self.tr("For this task"), lambda: self._decide(yes=True, remember=True))
        self.always = button(self.tr("Always…"), self._offer_a_rule)
        self._consents = self.yes, self.for_the_task, self.always
        heading = row(self.title, self.deadline, grow=self.title)
        actions = row(self.no, None, self.always, self.for_the_task, self.yes, gap=6)
        words = heading, self.subject, self.more, self.note, self.problem
        self.setLayout(column(*words, self.text, actions, gap=6, pad=12))
        self._arming = Delayed(self, _ARMING_MILLISECONDS, lambda: self._allow_consent(self.no.isEnabled()))
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._show_the_deadline)
        self.hide()

    @property
    def _draft(self) -> str:
        return f"refusal {self._task_id}"

    def show_for(self, news: Reading | None) -> None:
        request = self._request_of(news.task) if news else None
        request = request and _legible(request)
        task_id = news.task.task_id if news else ""
        if (task_id, request) == (self._task_id, self._request):
            return
        self._task_id, self._request = task_id, request
        self._rule, self._ends_at = (
            (news and news.allowing_rule) or "",
            (news and news.approval_ends_at) or "",
        )
        self.setVisible(request is not None)
        self._show_the_deadline()
        if request:
            self.title.setText(request.title)
            self.subject.show_lines(lines_of(request.subject, mono=request.what == "approve"))
            self.subject.setVisible(bool(request.subject))
            say(self.note, request.note)
            self.yes.setText(request.yes)
            self.no.setText(request.no)
            self.no.setVisible(bool(request.no))
            self.for_the_task.setVisible(bool(self._ends_at))
            self.always.setVisible(bool(self._rule))
            self.text.setText(self._controllers.drafts.text(self._draft))
            self.text.setVisible(request.what == "approve")
            self._allow_an_answer(None)
            if request.what != "resume":
                self._allow_consent(False)
                self._arming.start()
            self._fit_subject()

    def _request_of(self, task: Task) -> Request | None:
        if approval := task.open_approval:
            is_a_task = approval.kind == "task"
            title = self.tr("Start this task?") if is_a_task else self.tr("Allow this action?")
            words = self.tr("Start") if is_a_task else self.tr("Allow once"), self.tr("Refuse")
            return Request(
                "approve", approval.request_id, title, approval.command, localised(approval.reason), *words
            )
        if review := task.review_pending:
            title, note = self.tr("Review this result"), self.tr("Rejecting it does not undo its edits.")
            words = self.tr("Accept"), self.tr("Reject")
            return Request("review", review.review_id, title, localised(review.reason), note, *words)
        if task.status is not Status.BLOCKED:
            return None
        why, verb = localised(task.last_progress_summary or ""), self.tr("Resume")
        if task.blocked_reason is BlockedReason.MISSED:
            title, verb = self.tr("This task missed its time"), self.tr("Run now")
            return Request("resume", None, title, why, "", verb, default_text="Do it now.")
        if task.blocked_reason is BlockedReason.OVER_BUDGET:
            title, verb = self.tr("This task has used its budget"), self.tr("Raise the budget…")
            return Request("resume", None, title, why, "", verb, default_text="Continue.")
        if task.blocked_reason is BlockedReason.STOPPED:
            title, note = self.tr("This task was stopped"), self.tr("It goes on in the same conversation.")
            return Request("resume", None, title, "", note, verb, default_text="Continue.")
        return Request(
            "resume", None, self.tr("This task is blocked"), why, "", verb, default_text="Continue."
        )

    def _show_the_deadline(self) -> None:
        (self._clock.start if self._ends_at else self._clock.stop)()
        self.deadline.setVisible(bool(self._ends_at))
        if self._ends_at:
            left = max(0, int((datetime.fromisoformat(self._ends_at) - datetime.now(UTC)).total_seconds()))
            self.deadline.setText(self.tr("Refused in {0}").format(f"{left // 60}:{left % 60:02}"))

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

    def _offer_a_rule(self) -> None:
        request, rule = self._request, {"command": self._rule, "verdict": "allow"}
        settings = self._controllers.settings

        def allow() -> None:
            settings.add_item(
                ("policy", "rules"),
                rule,
                lambda: self._connection.report(settings.problem),
            )
            if request is self._request:  # Another may have taken its place while the question was open.
                self._decide(yes=True, remember=True)

        question = self.tr(
            "Allow this in every task from now on, whatever arguments follow it?\n\n{0}\n\n"
            "It becomes a rule, which you can remove under Permissions in Settings."
        )
        confirm(self, question.format(self._rule), self.tr("Always allow"), allow)

    def _decide(self, *, yes: bool, remember: bool = False) -> None:
        if (request := self._request) is None:
            return
        if (what := request.what) == "resume":
            self.resume_requested.emit(request.default_text)
            return
        task_id, draft = self._task_id, self._draft
        text = self.text.text().strip() if what == "approve" and not yes else ""
        self.no.setEnabled(False)
        self._allow_consent(False)
        self._controllers.drafts.put_text(draft, "")

        def fail(error: DeputizeError) -> None:
            self._controllers.drafts.put_text(draft, text)
            if request is self._request:
                self._allow_an_answer(error)

        self._connection.ask(
            lambda client: client.decide(
                task_id, what, yes=yes, text=text or None, request_id=request.request_id, remember=remember
            ),
            lambda _: None,
            fail,
        )

    def _allow_consent(self, is_allowed: bool) -> None:
        for each in self._consents:
            each.setEnabled(is_allowed)

    def _allow_an_answer(self, problem: DeputizeError | None) -> None:
        say(self.problem, problem)
        self.no.setEnabled(True)
        self._allow_consent(True)

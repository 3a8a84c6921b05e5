"""Writing a card, sending it back, and verifying it."""

from collections.abc import Awaitable, Callable, Iterator

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.system.home import expand
from deputize.tasks.cards import Card, CardEdit, Stage
from deputize.tasks.model import Status, Task
from deputize_desktop.board.steps import priorities
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.service_text import localised
from deputize_desktop.tasks.form import RunForm
from deputize_desktop.tasks.report import result_lines
from deputize_desktop.ui.layout import GAP, Dialog, Part, column, frame, named
from deputize_desktop.ui.message_box import PromptBox
from deputize_desktop.ui.text_view import Line, Span, TextView, line, lines_of
from deputize_desktop.ui.widgets import Choice, button, field, label, say, text_area

_LONGEST_TITLE, _LONGEST_NOTE = 200, 8000


class _Form(Dialog):
    """It stays open, with what was typed, until the service has taken it."""

    saved = Signal(object)

    def __init__(self, parent: QWidget, connection: Connection) -> None:
        super().__init__(parent)
        self._connection, self._is_sending = connection, False
        self.problem = label(kind="red")
        self.problem.hide()

    def finish(self, parts: list[Part], grow: Part, *buttons: QPushButton) -> None:
        self.lay_out_scrolling(column(*parts, gap=12, grow=grow), self.problem, self.buttons(*buttons))

    def send(self, question: Callable[[Client], Awaitable[Task]]) -> None:
        if not self._is_sending:
            self._is_sending = True
            self._connection.ask(question, self._settle, self._settle)

    def _settle(self, outcome: Task | DeputizeError) -> None:
        self._is_sending = False
        if self.is_open and isinstance(outcome, Task):
            self.accept()
            self.saved.emit(outcome)
        elif self.is_open:
            say(self.problem, outcome)


class CardDialog(_Form):
    def __init__(
        self, parent: QWidget, controllers: Controllers, workspace_id: str, task: Task | None = None
    ) -> None:
        super().__init__(parent, controllers.connection)
        self.setWindowTitle(self.tr("Edit card") if task else self.tr("New card"))
        self.resize(620, 500)
        self._workspace_id, self._task = workspace_id, task
        self.title = field(self.tr("Title"))
        self.title.setMaxLength(_LONGEST_TITLE)
        self.description = PromptBox(self.tr("Description"), self.tr("What should the agent do?"))
        self.description.setMinimumHeight(90)
        self.criteria = text_area(
            self.tr("Acceptance criteria"), self.tr("How will you tell that it is done?"), lines=2
        )
        missing = self.tr("{0} (not installed)")
        agents = {a.id: a.title if a.ready else missing.format(a.title) for a in controllers.agents.agents}
        if task:
            agents.setdefault(task.target_agent, task.target_agent)
        self.priority = Choice(self.tr("Priority"), priorities())
        self.form = RunForm(controllers, agents, self.description, self.priority, has_races=False)
        self.save = button(self.tr("Save") if task else self.tr("Add card"), self._save, "primary")
        text = column(self.description, self.form.images, gap=2, grow=self.description)
        parts: list[Part] = [
            self.title,
            text,
            named(self.criteria.accessibleName(), self.criteria),
            self.form,
        ]
        if task and task.stage is not Stage.TODO:
            self.form.agent.setEnabled(False)
            self.form.options.has_begun = True
            parts.append(
                label(self.tr("It has begun, so its agent hears of an edit when it next goes on."), "small")
            )
        self.finish(parts, text, self.save)
        for edited in (self.title.textChanged, self.form.changed):
            edited.connect(self._allow_saving)
        self.title.returnPressed.connect(self.save.click)
        self.priority.choose((task.priority if task else None) or "medium")
        workspace = (
            controllers.settings.settings.workspaces.get(workspace_id)
            if controllers.settings.settings
            else None
        )
        self._folder = str(expand(workspace.path)) if workspace else ""
        if task and task.card:
            self._show(task.target_agent, task.card)
        else:
            self.form.recall(self._folder)
        form = f"card {task.task_id if task else workspace_id}"
        controllers.drafts.keep_fields(self, form, self.title, self.description, self.criteria)
        self.form.keep(self, form)
        self._allow_saving()
        self.title.setFocus()

    def _show(self, agent: str, card: Card) -> None:
        self.title.setText(card.title)
        self.description.setPlainText(card.description)
        self.criteria.setPlainText(card.acceptance_criteria)
        self.form.show_choices(agent, card.model_copy(update={"model": card.model_name}))
        self.form.images.show_paths(card.images or ())

    def _allow_saving(self) -> None:
        self.save.setEnabled(bool(self.title.text().strip()) and self.form.options.is_complete)

    def _save(self) -> None:
        try:
            choices = self.form.choices
        except DeputizeError as error:
            say(self.problem, error)
            return
        # Where no effort is offered, one that a coordinator chose for this agent stays.
        is_its_agent = self._task and self._task.target_agent == self.form.agent.value
        no_effort = None if is_its_agent and not self.form.effort.isEnabled() else ""
        card = CardEdit.model_validate(
            dict(choices)
            | {
                "title": self.title.text().strip(),
                "description": self.description.toPlainText(),
                "acceptance_criteria": self.criteria.toPlainText(),
                "agent_type": self.form.agent.value if self.form.agent.isEnabled() else None,
                "priority": self.priority.value,
                "model_name": choices.model or "",
                "effort": choices.effort or no_effort,
            }
        )
        if self._folder and not self._task:
            self.form.remember(self._folder)
        if task := self._task:
            self.send(lambda client: client.edit_card(task.task_id, card))
        else:
            self.send(lambda client: client.create_card(self._workspace_id, card))


class FeedbackDialog(_Form):
    def __init__(self, parent: QWidget, controllers: Controllers, task: Task) -> None:
        super().__init__(parent, controllers.connection)
        is_done = task.status is Status.COMPLETED
        verb = self.tr("Send back") if is_done else self.tr("Resume")
        self.setWindowTitle(verb)
        self.resize(520, 300)
        hint = self.tr("What should be different?") if is_done else self.tr("Further instructions, if any")
        self.text = text_area(self.tr("Feedback"), hint)
        self.go = button(verb, lambda: self._resume(task.task_id), "primary")
        note = label(self.tr("The agent goes on in the same conversation."), "small")
        self.finish([label(task.summary, "quiet"), self.text, note], self.text, self.go)
        if is_done:
            self.go.setEnabled(False)
            self.text.textChanged.connect(lambda: self.go.setEnabled(bool(self.text.toPlainText().strip())))
        if task.verification and not task.verification.passed:
            self.text.setPlainText(task.verification.note or "")
        controllers.drafts.keep_fields(self, f"feedback {task.task_id}", self.text)

    def _resume(self, task_id: str) -> None:
        text = self.text.toPlainText().strip() or None
        self.send(lambda client: client.move_card(task_id, "resume", text=text))


class VerifyDialog(_Form):
    def __init__(self, parent: QWidget, controllers: Controllers, task: Task) -> None:
        super().__init__(parent, controllers.connection)
        self.setWindowTitle(self.tr("Verify"))
        self.resize(580, 500)
        self.outcome = TextView(self.tr("Result"))
        self.outcome.show_lines(self._lines_on(task))
        self.note = text_area(
            self.tr("Note"), self.tr("A note, if any: what you checked, or what is wrong"), lines=2
        )
        self.fail = button(self.tr("Does not pass"), lambda: self._verify(task.task_id, passed=False))
        self.passes = button(self.tr("Passes"), lambda: self._verify(task.task_id, passed=True), "primary")
        card = frame(column(self.outcome, pad=GAP), "card")
        parts: list[Part] = [label(task.summary, "quiet"), card, self.note]
        if review := task.review_pending:
            warning = self.tr("This result is contested, and passing it accepts it. {0}").format(
                localised(review.reason)
            )
            parts.insert(1, frame(column(label(warning), pad=12), "attention"))
        self.finish(parts, card, self.fail, self.passes)
        self.note.setFocus()
        controllers.drafts.keep_fields(self, f"verdict {task.task_id}", self.note)

    def _lines_on(self, task: Task) -> Iterator[Line]:
        if task.card and (criteria := task.card.acceptance_criteria.strip()):
            yield from (line(Span(self.tr("Acceptance criteria"), bold=True)), *lines_of(criteria), Line())
        yield line(Span(self.tr("Result"), bold=True))
        yield from result_lines(task)

    def _verify(self, task_id: str, *, passed: bool) -> None:
        note = self.note.toPlainText().strip() or None
        if note and len(note) > _LONGEST_NOTE:
            say(self.problem, self.tr("A note can have up to {0} characters.").format(_LONGEST_NOTE))
        else:
            self.send(lambda client: client.move_card(task_id, "verify", passed=passed, text=note))

"""The box under a conversation, in which a person steers, answers or follows up."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from deputize.api.records import Delivered
from deputize.errors import DeputizeError
from deputize.limits import MAX_IMAGES
from deputize.tasks.model import BlockedReason, Status, Task, TaskAction
from deputize.tasks.options import Budget
from deputize_desktop.controllers import Controllers
from deputize_desktop.tasks.budget import RaiseBudgetDialog
from deputize_desktop.ui.images import Images
from deputize_desktop.ui.layout import column, row
from deputize_desktop.ui.message_box import MessageBox
from deputize_desktop.ui.widgets import button, label, say


class Composer(QFrame):
    sent = Signal()

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._connection, self._drafts = controllers.connection, controllers.drafts
        self._task: Task | None = None
        self._sending: set[str] = set()
        self.box, self.problem = MessageBox(self.tr("Message to the worker")), label(kind="red")
        self.images, self.send = Images(self.box, ""), button(self.tr("Send"), self.submit, "primary")
        self._images_of: dict[str, list[str]] = {}
        """Those that wait with the drafts of other tasks."""
        self.setLayout(column(self.problem, self.box, row(self.images, self.send, grow=self.images), gap=6))
        self.box.submitted.connect(self.send.click)
        self.box.textChanged.connect(self._keep_the_draft)

    @property
    def takes_messages(self) -> bool:
        return bool(self._task and TaskAction.MESSAGE in self._task.actions)

    def show_for(self, task: Task | None) -> None:
        before, self._task = self._task, task
        if before:
            self._images_of[before.task_id] = self.images.paths
        if task is None:
            return
        if before is None or before.task_id != task.task_id:
            self.box.set_text(self._drafts.text(task.task_id))
            self.problem.hide()
            self.images.show_paths(self._images_of.pop(task.task_id, []))
            self.images.set_hint(self.tr("Enter sends. Shift+Enter begins a line."))
        hints = {
            Status.WAITING_FOR_HUMAN: self.tr("Your answer"),
            Status.BLOCKED: self.tr("Further instructions, if any"),
        }
        otherwise = (
            self.tr("What should the worker do next?")
            if task.status.is_terminal
            else self.tr("Steer the worker")
        )
        self.box.setPlaceholderText(hints.get(task.status, otherwise))
        self._allow_sending()

    def submit(self, default: str = "") -> None:
        """Send what is typed, or else `default`."""
        if (task := self._task) is None:
            return
        typed = self.box.toPlainText()

        def forget() -> None:
            rest = self._drafts.text(task.task_id).removeprefix(typed)  # More may have been typed since.
            self._drafts.put_text(task.task_id, rest)
            if self._task and self._task.task_id == task.task_id:
                self.box.set_text(rest)
                self.images.show_paths([])
            self._images_of.pop(task.task_id, None)

        self.deliver(typed.strip() or default, forget, self.images.paths)

    def deliver(self, text: str, then: Callable[[], object], images: Sequence[str] = ()) -> None:
        """Send `text` to the task that is shown, and call `then` once the service has it."""
        if (task := self._task) is None or not text:
            return
        if len(images) > MAX_IMAGES:
            say(self.problem, self.tr("A message can have up to {0} images.").format(MAX_IMAGES))
        elif task.blocked_reason is BlockedReason.OVER_BUDGET:
            dialog = RaiseBudgetDialog(self, task, partial(self._send, task.task_id, text, images, then))
            self._drafts.keep_fields(dialog, f"budget {task.task_id}", *dialog.limits.fields.values())
            dialog.open()
        else:
            self._send(task.task_id, text, images, then, None)

    def _send(
        self,
        task_id: str,
        text: str,
        images: Sequence[str],
        then: Callable[[], object],
        budget: Budget | None,
    ) -> None:
        def settle(outcome: Delivered | DeputizeError) -> None:
            self._sending.discard(task_id)
            problem = outcome if isinstance(outcome, DeputizeError) else None
            if not problem:
                then()
            if self._task and self._task.task_id == task_id:
                say(self.problem, problem)
                self._allow_sending()
                self.sent.emit()
            elif problem:
                self._connection.report(problem)

        if task_id not in self._sending:
            self._sending.add(task_id)
            self._allow_sending()
            self._connection.ask(lambda client: client.message(task_id, text, images, budget), settle, settle)

    def _keep_the_draft(self) -> None:
        if self._task:
            self._drafts.put_text(self._task.task_id, self.box.toPlainText())
        self._allow_sending()

    def _allow_sending(self) -> None:
        is_free = self._task is not None and self._task.task_id not in self._sending
        self.send.setEnabled(is_free and bool(self.box.toPlainText().strip()))

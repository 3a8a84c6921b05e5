"""Where a task's changes are, with the buttons that apply, undo and discard them."""

from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtWidgets import QFrame
from shiboken6 import isValid

from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.tasks.model import AT_WORK, NEEDS_FORCE, BlockedReason, Landing, Status, Task, TaskAction
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.controllers.drafts import Drafts
from deputize_desktop.service_text import explained, localised
from deputize_desktop.tasks.commit import CommitDialog
from deputize_desktop.tasks.undo import UndoDialog
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import column, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Mark, button, confirm, label, say, set_kind

_CONFLICTS_NAMED = 5
_Then = Callable[[DeputizeError | None], object]


def has_changes(task: Task) -> bool:
    return bool(task.landing or TaskAction.UNDO in task.actions)


def _could_not_be_undone(task: Task) -> bool:
    return bool(task.conflicts) and (task.landing is Landing.APPLIED or not task.isolation)


class LandingPanel(QFrame):
    def __init__(self, connection: Connection, drafts: Drafts | None = None) -> None:
        """With `drafts`, in which to keep a commit's message, it also offers to commit."""
        super().__init__()
        self._connection, self._drafts = connection, drafts
        self._task: Task | None = None
        self._paths: list[str] | None = None
        """The files to apply, unless that is all of them."""
        self._moving: set[str] = set()
        """The tasks whose files are being moved, which can take minutes."""
        self._mark, self.title = Mark(Glyph.BRANCH, size=16), label()
        self.note, self.conflicts, self.problem = label(kind="small"), label(), label()
        self.apply = button(self.tr("Apply"), self._apply)
        self.commit = button(self.tr("Commit…"), self._ask_how_to_commit)
        self.outcome = label(kind="small")
        self.undo = button(self.tr("Undo…"), self._undo, "link")
        self.discard = button(self.tr("Discard…"), self._discard, "link")
        self.redo = button(self.tr("Send back to redo"), self._redo, "primary")
        first = row(
            self._mark, self.title, self.discard, self.undo, self.commit, self.apply, gap=6, grow=self.title
        )
        rest = column(self.conflicts, self.note, self.outcome, self.problem, self.redo, gap=6)
        rest.setContentsMargins(24, 0, 0, 0)
        self.setLayout(column(first, rest, gap=2))
        self.problem.hide()
        self.outcome.hide()

    def show_for(self, task: Task) -> None:
        if self._task is None or self._task.task_id != task.task_id:
            self.problem.hide()
            self.outcome.hide()
        self._task, look = task, self._look_of(task)
        self._mark.set_glyph(look.glyph, look.tone)
        self.title.setText(look.text)
        say(self.note, self._note_on(task))
        named = [f"{each.path}: {explained(each.reason)}" for each in task.conflicts[:_CONFLICTS_NAMED]]
        if unnamed := len(task.conflicts) - len(named):
            named.append(self.tr("And {0} more, under Details").format(unnamed))
        say(self.conflicts, "\n".join(named))
        is_the_one = task.landing is Landing.UNAPPLIED and task.race in (None, "won") and not task.conflicts
        self.apply.setText(self.tr("Put it back") if task.landing is Landing.UNDONE else self.tr("Apply"))
        set_kind(self.apply, "primary" if is_the_one else "")
        for each, action in (
            (self.apply, TaskAction.APPLY),
            (self.commit, TaskAction.COMMIT),
            (self.discard, TaskAction.DISCARD),
            (self.undo, TaskAction.UNDO),
            (self.redo, TaskAction.REDO),
        ):
            # An apply that must wait for the review is shown, so that the note can say why.
            is_due = (
                action is TaskAction.APPLY and task.landing is Landing.UNAPPLIED and bool(task.review_pending)
            )
            each.setVisible(action in task.actions or is_due)
            each.setEnabled(action in task.actions and task.task_id not in self._moving)
        if self._paths is not None:
            self.apply.setText(self.tr("Apply the ticked files"))
            for each in (self.apply, self.commit):
                each.setEnabled(each.isEnabled() and bool(self._paths))
        self.commit.setVisible(self._drafts is not None and TaskAction.COMMIT in task.actions)

    def choose(self, paths: list[str] | None) -> None:
        self._paths = paths
        if self._task:
            self.show_for(self._task)

    def _look_of(self, task: Task) -> Look:
        if task.task_id in self._moving:
            return Look(Glyph.WAITING, self.tr("Working on it…"), Tone.QUIET)
        if _could_not_be_undone(task):
            return Look(Glyph.ATTENTION, self.tr("Could not be undone"), Tone.AMBER)
        if task.conflicts:
            return Look(Glyph.ATTENTION, self.tr("In conflict"), Tone.AMBER)
        if task.isolation and (task.status in AT_WORK or not task.landing):
            return Look(Glyph.BRANCH, self.tr("In a worktree"), Tone.QUIET)
        if task.branch:
            return Look(Glyph.DONE, self.tr("On the branch {0}").format(task.branch), Tone.GREEN)
        if task.isolation and not task.changed_files:
            return Look(Glyph.BRANCH, self.tr("It changed nothing"), Tone.QUIET)
        return {
            None: Look(Glyph.PENCIL, self.tr("Changed your files directly"), Tone.QUIET),
            Landing.UNAPPLIED: Look(Glyph.BRANCH, self.tr("Not applied"), Tone.BLUE),
            Landing.APPLIED: Look(Glyph.DONE, self.tr("Applied to your files"), Tone.GREEN),
            Landing.UNDONE: Look(Glyph.UNDO, self.tr("Undone"), Tone.QUIET),
            Landing.DISCARDED: Look(Glyph.STOPPED, self.tr("Discarded"), Tone.QUIET),
        }[task.landing]

    def _note_on(self, task: Task) -> str:
        if _could_not_be_undone(task):
            return self.tr("Its changes are still in your files.")
        if task.blocked_reason is BlockedReason.DISCARDED and task.isolation:
            return self.tr("Its result was rejected. Resume it before you apply it.")
        if task.landing is Landing.UNAPPLIED and any(check.stale for check in task.checks):
            return self.tr("Its files have changed since its checks ran.")
        if task.conflicts:
            return self.tr("None of your files was changed.")
        if task.landing is Landing.UNAPPLIED and task.review_pending:
            return self.tr("Review the result before you apply it.")
        if task.landing is Landing.UNAPPLIED and TaskAction.APPLY in task.actions:
            if task.status is not Status.COMPLETED:
                return self.tr("The worker did not finish.")
            if not task.checks:
                return self.tr("No check has run on this work.")
        return ""

    def _apply(self) -> None:
        if task := self._task:
            self._land(task, self._paths)

    def _ask_how_to_commit(self) -> None:
        if (task := self._task) is None or self._drafts is None:
            return

        def settle(problem: DeputizeError | None) -> None:
            if dialog.is_open and problem:
                say(dialog.problem, problem)  # It stays open, with what was typed.
            elif dialog.is_open:
                dialog.accept()

        # Another task may be shown, with other ticks, by the time the form is sent.
        dialog = CommitDialog(
            self, task, self.note.text(), partial(self._land, task, self._paths, then=settle)
        )
        self._drafts.keep_fields(dialog, f"commit {task.task_id}", dialog.message, dialog.branch)
        dialog.open()

    def _land(
        self,
        task: Task,
        paths: list[str] | None,
        commit: str | None = None,
        branch: str | None = None,
        then: _Then | None = None,
    ) -> None:
        def land(*, force: bool) -> None:
            self._move(
                task,
                lambda client: client.apply(
                    task.task_id, force=force, paths=paths or (), commit=commit, branch=branch
                ),
                then,
                partial(land, force=True),
            )

        if task.race in (None, "won"):
            land(force=False)
        else:
            text = self.tr(
                "This entry has not won the race, so its checks may not pass. Apply it all the same?"
            )
            confirm(self, text, self.tr("Apply"), partial(land, force=True))

    def _undo(self) -> None:
        if task := self._task:
            UndoDialog(
                self,
                task,
                lambda others: self._move(
                    task, lambda client: client.undo(task.task_id, also_unattributed=others)
                ),
            ).open()

    def _discard(self) -> None:
        if task := self._task:
            text = self.tr("Discard this work, and remove its worktree? You can still apply it for 30 days.")
            confirm(
                self,
                text,
                self.tr("Discard"),
                lambda: self._move(task, lambda client: client.undo(task.task_id)),
            )

    def _redo(self) -> None:
        if task := self._task:
            self._move(task, lambda client: client.redo(task.task_id))

    def _move(
        self,
        task: Task,
        step: Callable[[Client], Awaitable[Task]],
        then: _Then | None = None,
        forced: Callable[[], object] | None = None,
    ) -> None:
        """Take a step. `forced` takes it by force, if the service wants that and the person agrees."""

        def show(problem: DeputizeError | None) -> None:
            if isValid(self) and self._task and self._task.task_id == task.task_id:
                say(self.problem, problem)
                self.outcome.hide()
                self.show_for(self._task)  # What became of it comes as an event, which is never out of order.
            elif problem:  # The person has moved on, and must hear of it all the same.
                self._connection.report(problem)

        def settle(outcome: Task | DeputizeError) -> None:
            self._moving.discard(task.task_id)
            if (
                isinstance(outcome, DeputizeError)
                and outcome.remedy == NEEDS_FORCE
                and forced
                and isValid(self)
            ):
                show(None)
                text = self.tr("{0} Apply it all the same?").format(localised(outcome.cause))
                confirm(self, text, self.tr("Apply"), forced)
                return
            show(problem := outcome if isinstance(outcome, DeputizeError) else None)
            is_shown = isValid(self) and self._task and self._task.task_id == task.task_id
            if is_shown and forced and isinstance(outcome, Task) and not outcome.conflicts:
                commit = outcome.operation and outcome.operation.commit
                made = [self.tr("Committed as {0}.").format(commit[:8])] if commit else []
                say(self.outcome, " ".join([*made, *map(localised, outcome.apply_notes)]))
            if then:
                then(problem)

        if task.task_id not in self._moving:
            self._moving.add(task.task_id)
            show(None)
            self._connection.ask(step, settle, settle)

"""The review of a task's changes: its files, the chosen one's diff, and comments on its lines."""

import asyncio
import re

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QSplitter, QStackedWidget
from shiboken6 import isValid

from deputize.tasks.model import AT_WORK, Task, TaskAction
from deputize_desktop.controllers import Controllers
from deputize_desktop.review.changes import Changes
from deputize_desktop.review.comments import Comment, as_a_message
from deputize_desktop.review.diff_view import DiffView
from deputize_desktop.review.files import FileList
from deputize_desktop.review.patch import DiffLine, lines_of_patch
from deputize_desktop.review.syntax import colour_lines
from deputize_desktop.service_text import explained
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import Empty, column, frame, row, rule
from deputize_desktop.ui.message_box import MessageBox
from deputize_desktop.ui.widgets import IconButton, OneLine, Tick, button, field, label

_LEAST_BESIDE = 700
"""Narrower than this, the files go above the diff."""
_PAINT_SECONDS = 0.03
"""Colouring waits for the lines to be painted, which would take twice as long beside a busy thread."""


def _paths_of(task: Task) -> set[str]:
    return {*task.changed_files, *task.artifact_files}


class ReviewPane(QFrame):
    ticked = Signal()
    message_written = Signal(str, object)
    """With the comments as one message, and what to call once the worker has it."""

    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._controllers, self._changes = controllers, Changes(self, controllers.connection)
        self._task: Task | None = None
        self._loaded: tuple[object, ...] = ()
        self._shown: tuple[str, str | None] | None = None
        self._editing: Comment | None = None
        self._colouring = asyncio.Lock()
        self._seeking = 0
        """The way in which a search goes on, once the file that it has turned to is shown."""
        self.files, self.diff = FileList(), DiffView()
        self.all, self.totals, self.path = Tick(self.tr("All files")), OneLine("small"), OneLine("strong")
        self.search, self.no_match = (
            field(self.tr("Find in the changes")),
            label(self.tr("No match"), "red", wraps=False),
        )
        self.finder = IconButton(Glyph.SEARCH, self.tr("Find"), self._show_the_search, checkable=True)
        self.split = IconButton(Glyph.SPLIT, self.tr("Side by side"), self._note_the_split, checkable=True)
        self.expand = IconButton(Glyph.EXPAND, self.tr("Fill the window"), lambda: None, checkable=True)
        self.comment, self._where = MessageBox(self.tr("Comment")), OneLine("small")
        self.comment.setPlaceholderText(self.tr("What should be different here?"))
        self.keep = button(self.tr("Done"), self._close_the_comment, "primary")
        self.delete = button(self.tr("Delete"), self._delete_the_comment, "link")
        self.send, self._pending = (
            button(self.tr("Send to the worker"), self._send, "primary"),
            OneLine("strong"),
        )
        self._lay_out()
        self._changes.arrived.connect(self._show_files)
        self.files.chosen.connect(self._show_the_file)
        self.files.ticked.connect(self._show_totals)
        self.all.clicked.connect(self._tick_all)
        self.diff.comment_requested.connect(self._open_a_comment)
        self.comment.textChanged.connect(self._keep_the_comment)
        self.comment.submitted.connect(self._close_the_comment)
        self.search.textChanged.connect(lambda: self._find(1, from_here=True))
        self.search.returnPressed.connect(self._find_another)
        self.split.setChecked(controllers.settings.preferences.splits_diffs)
        self.diff.set_split(self.split.isChecked())

    @property
    def chosen_paths(self) -> list[str] | None:
        """The ticked files, or None if that is all of them."""
        if not (self._task and self.files.has_ticks and (left_out := self.files.left_out)):
            return None
        paths = _paths_of(self._task)  # The list is not kept up while it is hidden.
        return sorted(paths - left_out) if paths & left_out else None

    def show_for(self, task: Task | None) -> None:
        if task is None or self._task is None or task.task_id != self._task.task_id:
            self.files.left_out = self._controllers.drafts.unticked(task.task_id) if task else set()
            self._editing, self._loaded = None, ()
            self._changes.load("", ())
            self._editor.hide()
            self.files.fill([])
        self._task = task
        self.files.has_ticks = bool(task and task.isolation and TaskAction.APPLY in task.actions)
        self.diff.takes_comments = task is not None
        self._load()

    def start_finding(self) -> None:
        self.finder.setChecked(True)
        self._show_the_search()

    def step_back(self) -> bool:
        """Close the comment, the search or the full window, and say whether one was open."""
        for shown, closer in ((self._editor, self.keep), (self._finding, self.finder)):
            if shown.isVisible():
                closer.click()
                return True
        was_expanded = self.expand.isChecked()
        self.expand.setChecked(False)
        return was_expanded

    def reload(self) -> None:
        """Fetch the changes again, since they may have been edited by hand."""
        self._loaded = ()
        self._load()

    def showEvent(self, event: QShowEvent) -> None:
        self.reload()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _LEAST_BESIDE
        wanted = Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical
        if wanted != self._splitter.orientation() or not event.oldSize().isValid():
            self._splitter.setOrientation(wanted)
            self._splitter.setSizes([220, self.width() - 220] if is_wide else [118, self.height() - 118])

    def _lay_out(self) -> None:
        counts = row(self.all, self.totals, gap=5, grow=self.totals)
        tools = row(self.path, self.finder, self.split, self.expand, gap=2, grow=self.path)
        heads = [frame(each) for each in (counts, tools)]
        for head in heads:
            head.setFixedHeight(34)
            head.setContentsMargins(8 if head is heads[0] else 12, 0, 6, 0)
        self._finding = frame(row(self.search, self.no_match, pad=6, grow=self.search))
        buttons = row(self._where, self.delete, self.keep, grow=self._where)
        self._editor = frame(column(rule(), column(self.comment, buttons, pad=8, gap=6), gap=0))
        self._outbox = frame(column(rule(), row(self._pending, self.send, pad=8, grow=self._pending), gap=0))
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(frame(column(heads[0], self.files, gap=0, grow=self.files)))
        parts = heads[1], self._finding, rule(), self.diff, self._editor, self._outbox
        self._splitter.addWidget(frame(column(*parts, gap=0, grow=self.diff)))
        self._splitter.setStretchFactor(1, 1)
        self.empty, self._body = Empty(Glyph.BRANCH, self.tr("No changes"), ""), QStackedWidget()
        self._body.addWidget(self.empty)
        self._body.addWidget(self._splitter)
        self.setLayout(column(self._body))
        for each in (self._finding, self._editor, self._outbox, self.no_match):
            each.hide()

    def _load(self) -> None:
        if (task := self._task) and self.isVisible():
            paths = _paths_of(task)
            state = (
                task.task_id,
                paths,
                task.status in AT_WORK,
                task.worked_seconds,
                task.landing,
                task.checks,
            )
            if state != self._loaded:
                self._loaded = state
                current = self.files.current.path if self.files.current else ""
                self._changes.wanted = current if current in paths else min(paths, default="")
                self._changes.load(task.task_id, list(paths))
        self._show_files()

    def _show_files(self) -> None:
        files = list(self._changes.files.values())
        if [file.path for file in files] == [file.path for file in self.files.files]:
            self.files.files = files
        else:
            self.files.fill(files)
        is_at_work = self._task is not None and self._task.status in AT_WORK
        later = (
            self.tr("They are compared when a run ends.") if is_at_work else self.tr("It changed no file.")
        )
        self.empty.advice.setText(later)
        self._body.setCurrentIndex(int(bool(files)))
        if not files:
            self.expand.setChecked(False)
        self._show_totals()
        self._show_the_file()

    def _show_totals(self) -> None:
        files, left_out = self.files.files, self.files.left_out
        for file in files:
            if file.source:  # A rename has one tick for both its ends.
                (left_out.add if file.path in left_out else left_out.discard)(file.source)
        if self._task:
            self._controllers.drafts.put_unticked(self._task.task_id, left_out)
        count = self.tr("Files: {0}").format(len(files))
        if (chosen := self.chosen_paths) is not None:
            count = self.tr("{0} of {1} ticked").format(
                sum(file.path not in left_out for file in files), len(files)
            )
        added, removed = sum(file.added for file in files), sum(file.removed for file in files)
        self.totals.say(f"{count} · +{added} −{removed}" + "…" * any(file.patch is None for file in files))
        self.all.setVisible(self.files.has_ticks)
        self.all.setChecked(chosen is None)
        self.files.viewport().update()
        self.ticked.emit()

    def _tick_all(self) -> None:
        self.files.left_out = set() if self.all.isChecked() else {file.path for file in self.files.files}
        self._show_totals()

    def _show_the_file(self) -> None:
        if (file := self.files.current) is None:
            self._shown = None
            self.diff.show_lines([])
            return
        self._changes.wanted, shown, patch = file.path, (file.path, file.patch), file.patch
        self.path.say(f"{file.source} → {file.path}" if file.source else file.path)
        if self._editing and self._editing.path != file.path:
            self._editing = None
            self._editor.hide()
        is_refreshing = self._shown and self._shown[0] == file.path and not self._changes.problem
        if patch is None and not is_refreshing:
            self._shown = shown
            self.diff.show_lines([DiffLine("!", explained(self._changes.problem) or self.tr("Loading…"))])
        elif patch is not None and shown != self._shown:
            self._shown = shown
            self._controllers.jobs.spawn(self._read(shown, patch))
        self._show_comments()

    async def _read(self, shown: tuple[str, str | None], patch: str) -> None:
        lines = await asyncio.to_thread(lines_of_patch, patch)
        if self._shown is shown and isValid(self):
            self.diff.show_lines(lines or [DiffLine("!", self.tr("There are no lines to show."))])
            if step := self._seeking:
                self._seeking = 0
                self.diff.find_next(step)
            await asyncio.sleep(_PAINT_SECONDS)
            async with self._colouring:  # Files that were passed over meanwhile are skipped.
                if self._shown is shown:
                    await asyncio.to_thread(colour_lines, shown[0], lines)
            if isValid(self):
                self.diff.viewport().update()

    def _note_the_split(self) -> None:
        self.diff.set_split(self.split.isChecked())
        self._controllers.settings.prefer(splits_diffs=self.split.isChecked())

    def _show_the_search(self) -> None:
        self._finding.setVisible(self.finder.isChecked())
        (self.search.selectAll if self.finder.isChecked() else self.search.clear)()
        (self.search if self.finder.isChecked() else self.diff).setFocus()

    def _find_another(self) -> None:
        self._find(-1 if QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    def _find(self, step: int, *, from_here: bool = False) -> None:
        text, files, here = self.search.text(), self.files.files, self.files.currentIndex().row()
        self.diff.highlight(re.compile(re.escape(text), re.IGNORECASE) if text else None)
        self.no_match.hide()
        if not text or self.diff.find_next(step, from_here=from_here):
            return
        lowered = text.lower()
        for distance in range(1, len(files) + 1):
            place = (here + step * distance) % len(files)
            if lowered in (files[place].patch or "").partition("@@\n")[2].lower():
                self._seeking, self._shown = step, None
                self.files.select(place)
                self._show_the_file()
                return
        self.no_match.show()

    @property
    def _comments(self) -> list[Comment]:
        return self._controllers.drafts.comments(self._task.task_id) if self._task else []

    def _open_a_comment(self) -> None:
        if (file := self.files.current) is None or not (lines := self.diff.selected):
            return
        is_on_removed = lines[-1].mark == "-"
        numbers = [number for line in lines if (number := line.old if is_on_removed else line.new)]
        quote = "\n".join(line.mark + line.text for line in lines)
        new = Comment(
            path=file.path, first=numbers[0], last=numbers[-1], is_on_removed=is_on_removed, quote=quote
        )
        self._editing = comment = next((each for each in self._comments if each.place == new.place), new)
        self._where.say(comment.where)
        self.comment.set_text(comment.text)
        self._editor.show()
        self.comment.setFocus()
        QTimer.singleShot(0, self.diff, self.diff.reveal_the_selection)  # Once the box has taken its room.
        self._show_comments()

    def _keep_the_comment(self) -> None:
        """Keep it as it is typed, so that no way of leaving it loses it."""
        if self._editing and self._task:
            others = [each for each in self._comments if each.place != self._editing.place]
            text = self.comment.toPlainText().strip()
            kept = [self._editing.model_copy(update={"text": text})] if text else []
            self._controllers.drafts.put_comments(self._task.task_id, others + kept)

    def _delete_the_comment(self) -> None:
        self.comment.clear()
        self._close_the_comment()

    def _close_the_comment(self) -> None:
        self._editing = None
        self.diff.setFocus()
        self._editor.hide()
        self._show_comments()

    def _show_comments(self) -> None:
        comments, path = self._comments, self.files.current.path if self.files.current else ""
        self.diff.show_comments({(c.last, c.is_on_removed): c.text for c in comments if c.path == path})
        self.files.commented = {comment.path for comment in comments}
        self.files.viewport().update()
        self._pending.say(self.tr("Comments not yet sent: {0}").format(len(comments)))
        self._outbox.setVisible(bool(comments) and self._editing is None)

    def _send(self) -> None:
        if (task := self._task) is None:
            return
        sent, drafts = self._comments, self._controllers.drafts

        def forget() -> None:
            drafts.put_comments(
                task.task_id, [each for each in drafts.comments(task.task_id) if each not in sent]
            )
            self._show_comments()

        self.message_written.emit(as_a_message(sent), forget)

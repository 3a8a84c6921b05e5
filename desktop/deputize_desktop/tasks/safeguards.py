"""What the service itself knows of a task's work: its race, its checks, and where its changes are."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from deputize.tasks.model import Task
from deputize_desktop.controllers import Controllers
from deputize_desktop.tasks.landing import LandingPanel, has_changes
from deputize_desktop.tasks.report import look_of_checks
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import column, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Mark, button, label, set_kind


class _Finding(QFrame):
    def __init__(self, verb: str, on_click: Callable[[], object]) -> None:
        super().__init__()
        self._mark, self.text, self.link = Mark(Glyph.EMPTY, size=16), label(), button(verb, on_click, "link")
        self.setLayout(row(self._mark, self.text, self.link, grow=self.text))

    def show_look(self, look: Look | None) -> None:
        self.setVisible(look is not None)
        if look:
            self._mark.set_glyph(look.glyph, look.tone)
            self.text.setText(look.text)


class Safeguards(QFrame):
    def __init__(
        self, controllers: Controllers, show_checks: Callable[[], object], compare: Callable[[], object]
    ) -> None:
        super().__init__()
        self.race = _Finding(self.tr("Compare"), compare)
        self.checks = _Finding(self.tr("Output"), show_checks)
        self.landing = LandingPanel(controllers.connection, controllers.drafts)
        layout = column(self.race, self.checks, self.landing, gap=0)
        layout.setContentsMargins(12, 6, 6, 6)
        self.setLayout(layout)
        self.hide()

    def show_for(self, task: Task | None) -> None:
        has_news = task and (task.race or task.checks or has_changes(task))
        self.setVisible(bool(task and has_news and not task.open_approval))
        if task is None:
            return
        set_kind(self, "attention" if task.conflicts else "well")
        races = {
            "running": Look(Glyph.FLAG, self.tr("An entry in a race"), Tone.BLUE),
            "won": Look(Glyph.FLAG, self.tr("Won the race"), Tone.GREEN),
            "lost": Look(Glyph.FLAG, self.tr("Did not win the race"), Tone.QUIET),
        }
        self.race.show_look(races.get(task.race or ""))
        checks, words = look_of_checks(task), self.tr("Checked by Deputize: {0}")
        self.checks.show_look(checks and Look(checks.glyph, words.format(checks.text), checks.tone))
        self.landing.setVisible(has_changes(task))
        self.landing.show_for(task)

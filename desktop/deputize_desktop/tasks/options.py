"""The less usual half of a new task: a worktree, checks, and further agents."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from deputize.agents.registry import MOCK
from deputize.limits import MAX_SAFEGUARDS
from deputize.tasks.options import RunOptions
from deputize_desktop.ui.layout import column, named, row
from deputize_desktop.ui.widgets import Choices, Toggle, filled_lines, label, text_area


class Options(QFrame):
    changed = Signal()

    def __init__(self, agents: dict[str, str]) -> None:
        super().__init__()
        self.setProperty("kind", "well")
        self._agents, self._wants_a_worktree = agents, False
        self.worktree = Toggle(self.tr("Work in a worktree"))
        hint = self.tr("Commands that Deputize runs afterwards, one on each line, such as npm test")
        self.checks, self.advice = text_area(self.tr("Checks"), hint, lines=2), label(kind="small")
        self.fallbacks = Choices(self.tr("Fall back on"), self.tr("No other agent"))
        self.rivals = Choices(self.tr("Race against"), self.tr("No other agent"))
        private = label(self.tr("A private copy. Your files stay as they are until you apply."), "small")
        words = column(label(self.worktree.accessibleName()), private, gap=0)
        others = row(*(named(each.accessibleName(), each) for each in (self.fallbacks, self.rivals)), gap=12)
        others.setStretch(0, 1)
        others.setStretch(1, 1)
        isolation, checks = row(words, self.worktree, grow=words), named(self.tr("Checks"), self.checks)
        self.setLayout(column(isolation, checks, others, self.advice, pad=12))
        self.worktree.clicked.connect(self._note_the_wish)
        self.checks.textChanged.connect(self._refresh)
        self.rivals.changed.connect(self._refresh)

    @property
    def is_complete(self) -> bool:
        return bool(self.rivals.values) <= len(filled_lines(self.checks)) <= MAX_SAFEGUARDS

    @property
    def options(self) -> RunOptions:
        fallbacks = () if self.rivals.values else tuple(self.fallbacks.values[:MAX_SAFEGUARDS])
        return RunOptions(verify=tuple(filled_lines(self.checks)), fallback_agents=fallbacks)

    def go_with(self, agent_id: str) -> None:
        others = {each: title for each, title in self._agents.items() if each not in (agent_id, MOCK.id)}
        self.fallbacks.offer(others)
        self.rivals.offer(others)

    def _note_the_wish(self) -> None:
        self._wants_a_worktree = self.worktree.isChecked()

    def _refresh(self) -> None:
        is_a_race, checks = bool(self.rivals.values), filled_lines(self.checks)
        self.worktree.setChecked(is_a_race or self._wants_a_worktree)
        self.worktree.setEnabled(not is_a_race)
        self.fallbacks.setEnabled(bool(self.fallbacks.options) and not is_a_race)
        self.rivals.setEnabled(bool(self.rivals.options))
        if len(checks) > MAX_SAFEGUARDS:
            advice = self.tr("A task can have up to {0} checks.").format(MAX_SAFEGUARDS)
        elif is_a_race and not checks:
            advice = self.tr("Add a check: a race needs one to tell who has won.")
        elif is_a_race:
            advice = self.tr("The first agent whose checks pass wins, and the others are cancelled.")
        else:
            advice = self.tr("A fallback carries on if the agent is rate-limited, signed out or missing.")
        self.advice.setText(advice)
        self.changed.emit()

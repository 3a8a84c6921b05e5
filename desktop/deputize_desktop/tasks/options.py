"""The less usual half of a new task: a worktree, checks, a budget and further agents."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from deputize.agents.registry import MOCK
from deputize.limits import MAX_SAFEGUARDS
from deputize.tasks.choices import Choices
from deputize_desktop.tasks.budget import BudgetFields
from deputize_desktop.ui.layout import column, named, row
from deputize_desktop.ui.widgets import Picks, Tick, Toggle, filled_lines, label, text_area


class Options(QFrame):
    changed = Signal()

    def __init__(self, agents: dict[str, str], *, has_races: bool) -> None:
        super().__init__()
        self.setProperty("kind", "well")
        self._agents, self._wants_a_worktree = agents, False
        self.has_begun = False
        """A task cannot move into or out of a worktree then."""
        self.worktree = Toggle(self.tr("Work in a worktree"))
        hint = self.tr("Commands that Deputize runs afterwards, one on each line, such as npm test")
        self.checks, self.advice = text_area(self.tr("Checks"), hint, lines=2), label(kind="small")
        self.fallbacks = Picks(self.tr("Fall back on"), self.tr("No other agent"))
        self.rivals = Picks(self.tr("Race against"), self.tr("No other agent"))
        private = label(self.tr("A private copy. Your files stay as they are until you apply."), "small")
        words = column(label(self.worktree.accessibleName()), private, gap=0)
        self.limits = BudgetFields()
        self.waits = Tick(self.tr("At a rate limit, wait until it resets"), is_labelled=True)
        others = row(gap=12)
        for each in (self.fallbacks, self.rivals) if has_races else (self.fallbacks,):
            others.addLayout(named(each.accessibleName(), each), 1)
        isolation, checks = row(words, self.worktree, grow=words), named(self.tr("Checks"), self.checks)
        self.setLayout(
            column(isolation, checks, self.limits, others, self.advice, row(self.waits, None), pad=12)
        )
        self.worktree.clicked.connect(self._note_the_wish)
        self.checks.textChanged.connect(self._refresh)
        self.rivals.changed.connect(self._refresh)

    @property
    def is_complete(self) -> bool:
        return bool(self.rivals.values) <= len(filled_lines(self.checks)) <= MAX_SAFEGUARDS

    @property
    def chosen(self) -> dict[str, object]:
        """The fields of `Choices` that it holds."""
        return {
            "isolation": "worktree" if self.worktree.isChecked() else "none",
            "verify": filled_lines(self.checks),
            "fallback_agents": [] if self.rivals.values else self.fallbacks.values[:MAX_SAFEGUARDS],
            "budget": self.limits.budget,
            "on_rate_limit": "wait" if self.waits.isChecked() else "fail",
        }

    def show_choices(self, choices: Choices) -> None:
        self._wants_a_worktree = choices.isolation == "worktree"
        self.checks.setPlainText("\n".join(choices.verify or ()))
        self.fallbacks.pick(choices.fallback_agents or ())
        self.limits.show_budget(choices.budget)
        self.waits.setChecked(choices.on_rate_limit == "wait")
        self._refresh()

    def go_with(self, agent_id: str) -> None:
        others = {each: title for each, title in self._agents.items() if each not in (agent_id, MOCK.id)}
        self.fallbacks.offer(others)
        self.rivals.offer(others)

    def _note_the_wish(self) -> None:
        self._wants_a_worktree = self.worktree.isChecked()

    def _refresh(self) -> None:
        is_a_race, checks = bool(self.rivals.values), filled_lines(self.checks)
        self.worktree.setChecked(is_a_race or self._wants_a_worktree)
        self.worktree.setEnabled(not is_a_race and not self.has_begun)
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

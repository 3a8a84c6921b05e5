"""The choices that a new task and a card share: the agent, its model, images and the further options."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFrame

from deputize.agents.registry import LISTED
from deputize.errors import DeputizeError
from deputize.limits import MAX_IMAGES
from deputize.tasks.choices import Choices
from deputize.tasks.options import Budget
from deputize_desktop.controllers import Controllers
from deputize_desktop.preferences import ProjectChoices
from deputize_desktop.tasks.options import Options
from deputize_desktop.ui.images import Images
from deputize_desktop.ui.layout import column, named, row
from deputize_desktop.ui.message_box import PromptBox
from deputize_desktop.ui.widgets import Choice, Suggesting, button
from deputize_desktop.wording import effort_names

_PROJECTS_KEPT = 12


class RunForm(QFrame):
    changed = Signal()

    def __init__(
        self,
        controllers: Controllers,
        agents: dict[str, str],
        prompt: PromptBox,
        fourth: Choice,
        *,
        has_races: bool,
    ) -> None:
        """`fourth` is the form's own choice, which stands beside the agent, the model and the effort."""
        super().__init__()
        self._settings, self._agents, self._drafts = (
            controllers.settings,
            controllers.agents,
            controllers.drafts,
        )
        self._fourth = fourth
        self.images = Images(prompt, self.tr("Paste or drop images into the text"))
        self.agent, self.effort = Choice(self.tr("Agent"), agents), Choice(self.tr("Effort"))
        self.model = Suggesting(self.tr("Model"), self.tr("The usual"))
        self.options = Options(agents, has_races=has_races)
        self.more = button(self.tr("Worktree, checks, budget…"), self._show_options, "link")
        choices = row(gap=10)
        for control in (self.agent, self.model, self.effort, fourth):
            control.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choices.addLayout(named(control.accessibleName(), control), 1)
        self.setLayout(column(choices, self.options, self.more, gap=10))
        self.options.hide()
        self.options.changed.connect(self.changed)
        self.agent.currentIndexChanged.connect(self._go_with_the_agent)
        self._agents.changed.connect(self._suggest_models)
        self.agent.activated.connect(self.model.clearEditText)  # One agent's model means nothing to another.
        self.agent.choose(
            (controllers.settings.settings and controllers.settings.settings.default_agent) or ""
        )
        self._go_with_the_agent()

    @property
    def choices(self) -> Choices:
        """What is chosen. It raises `DeputizeError` for what cannot be."""
        given = {
            "model": self.model.text or None,
            "effort": self.effort.value or None,
            "images": self.images.paths,
        }
        if len(self.images.paths) > MAX_IMAGES:
            raise DeputizeError(self.tr("A task can have up to {0} images.").format(MAX_IMAGES))
        try:
            return Choices.model_validate(given | self.options.chosen)
        except ValueError:  # The other fields cannot hold anything wrong.
            cause = self.tr(
                "That is not a model's name. It starts with a letter or digit, and has no spaces."
            )
            raise DeputizeError(cause) from None

    def show_choices(self, agent: str, choices: Choices) -> None:
        if agent == self.agent.value or self.agent.findData(agent) >= 0:
            self.agent.choose(agent)
            self.model.setEditText(choices.model or "")
            self.effort.choose(choices.effort or "")
        self.options.show_choices(choices)
        has_more = choices.verify or choices.fallback_agents or choices.budget not in (None, Budget())
        if has_more or choices.isolation == "worktree" or choices.on_rate_limit == "wait":
            self.options.show()  # Nothing applies unseen.
            self.more.hide()

    def recall(self, folder: str) -> ProjectChoices | None:
        """Show what was last chosen in this folder."""
        if last := self._settings.preferences.projects.get(folder):
            self.show_choices(last.agent, last)
        return last

    def remember(self, folder: str, **more: str) -> None:
        projects = dict(self._settings.preferences.projects)
        before = projects.pop(folder, ProjectChoices())
        now = dict(self.choices) | {"agent": self.agent.value, "images": None} | more
        projects[folder] = before.model_copy(update=now)
        self._settings.prefer(projects=dict(list(projects.items())[-_PROJECTS_KEPT:]))

    def keep(self, dialog: QDialog, form: str) -> None:
        """Put back what was chosen when this form was last left, and keep it until the form is accepted."""
        key, usual = f"{form} choices", self._as_a_draft()
        with suppress(ValueError):  # There is none.
            draft = ProjectChoices.model_validate_json(self._drafts.text(key))
            self.show_choices(draft.agent if self.agent.isEnabled() else self.agent.value, draft)
            self._fourth.choose(draft.role)
            self.images.show_paths([each for each in draft.images or () if Path(each).exists()])
        dialog.accepted.connect(lambda: self._drafts.put_text(key, ""))
        dialog.rejected.connect(
            lambda: self._drafts.put_text(key, "" if (now := self._as_a_draft()) == usual else now)
        )

    def _as_a_draft(self) -> str:
        try:
            more = {"agent": self.agent.value, "role": self._fourth.value}
            return ProjectChoices.model_validate(dict(self.choices) | more).model_dump_json()
        except DeputizeError:
            return ""

    def _show_options(self) -> None:
        self.options.show()
        self.options.worktree.setFocus()
        self.more.hide()

    def _go_with_the_agent(self) -> None:
        agent_id = self.agent.value
        efforts = LISTED[agent_id].efforts if agent_id in LISTED else ()
        self.effort.offer({"": self.tr("The usual"), **{each: effort_names()[each] for each in efforts}})
        self.effort.setEnabled(bool(efforts))
        self._agents.ask_for_models(agent_id)
        self._suggest_models()
        self.options.go_with(agent_id)

    def _suggest_models(self) -> None:
        agent_id, projects = self.agent.value, self._settings.preferences.projects.values()
        recent = [each.model for each in projects if each.agent == agent_id and each.model]
        self.model.suggest([*reversed(recent), *self._agents.models.get(agent_id, ())])

"""How hard each agent thinks, for those that can be told."""

from functools import partial

from deputize.agents.registry import LISTED
from deputize_desktop.controllers import Controllers
from deputize_desktop.ui.layout import Card, Entry
from deputize_desktop.ui.widgets import Choice
from deputize_desktop.wording import effort_names


class EffortCard(Card):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__()
        self._controllers = controllers
        self._words = {"": self.tr("The agent's default"), **effort_names()}
        self.choices = {agent.id: Choice() for agent in LISTED.values() if agent.efforts}
        for agent_id, choice in self.choices.items():
            self.add(Entry(LISTED[agent_id].title, "", choice))
            choice.activated.connect(partial(self._save, agent_id))
        controllers.settings.changed.connect(self._refresh)
        self._refresh()

    def _save(self, agent_id: str, _place: int) -> None:
        self._controllers.settings.put(("agents", agent_id, "effort"), self.choices[agent_id].value or None)

    def _refresh(self) -> None:
        settings = self._controllers.settings.settings
        for agent_id, choice in self.choices.items():
            own = settings.agents.get(agent_id) if settings else None
            chosen = (own.effort if own else None) or ""
            choice.offer({level: self._words[level] for level in ("", *LISTED[agent_id].efforts, chosen)})
            choice.choose(chosen)
            choice.setEnabled(settings is not None)

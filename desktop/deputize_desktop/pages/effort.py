"""How hard each agent thinks, for those that can be told."""

from functools import partial

from deputize_desktop.desks import Desks
from deputize_desktop.desks.agents import EFFORTS
from deputize_desktop.ui.layout import Card, Entry
from deputize_desktop.ui.widgets import Choice


class EffortCard(Card):
    def __init__(self, desks: Desks) -> None:
        super().__init__()
        self._desks = desks
        self._words = {
            "": self.tr("The agent's default"),
            "minimal": self.tr("Minimal"),
            "low": self.tr("Low"),
            "medium": self.tr("Medium"),
            "high": self.tr("High"),
            "xhigh": self.tr("Very high"),
            "max": self.tr("Maximum"),
        }
        self.choices = {agent_id: Choice() for agent_id in EFFORTS}
        self._entries = {agent_id: Entry(agent_id, "", choice) for agent_id, choice in self.choices.items()}
        self.add(*self._entries.values())
        for agent_id, choice in self.choices.items():
            choice.activated.connect(partial(self._save, agent_id))
        desks.settings.changed.connect(self._refresh)
        desks.agents.changed.connect(self._name_the_agents)
        self._refresh()
        self._name_the_agents()

    def _save(self, agent_id: str, _place: int) -> None:
        self._desks.settings.put(("agents", agent_id, "effort"), self.choices[agent_id].value or None)

    def _name_the_agents(self) -> None:
        for agent in self._desks.agents.agents:
            if entry := self._entries.get(agent.id):
                entry.title.setText(agent.title)

    def _refresh(self) -> None:
        settings = self._desks.settings.settings
        for agent_id, choice in self.choices.items():
            own = settings.agents.get(agent_id) if settings else None
            chosen = (own.effort if own else None) or ""
            choice.offer({level: self._words[level] for level in ("", *EFFORTS[agent_id], chosen)})
            choice.choose(chosen)
            choice.setEnabled(settings is not None)

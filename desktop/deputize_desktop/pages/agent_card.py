"""The agents, each with whatever it needs next: an install, a sign-in or a key."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from deputize.agents.records import AgentState
from deputize.agents.registry import LISTED
from deputize_desktop.desks.agents import AgentDesk, provider_of
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import Card, Dialog, Entry, row
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Chip, button, field, label, say
from deputize_desktop.wording import describe_gating, facts, translate


class KeyDialog(Dialog):
    def __init__(self, parent: QWidget, desk: AgentDesk, agent_id: str) -> None:
        super().__init__(parent)
        provider = provider_of(agent_id)
        self.setWindowTitle(self.tr("API key for {0}").format(provider))
        self.setMinimumWidth(460)
        self.key = field(self.tr("Paste the key"))
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.store = button(self.tr("Store"), self.accept, "primary")
        self.store.setDefault(True)
        self.accepted.connect(lambda: desk.store_key(agent_id, self.key.text().strip()))
        self.forget = button(self.tr("Remove the stored key"), lambda: desk.forget_key(agent_id), "link")
        self.forget.clicked.connect(self.reject)
        self.lay_out(
            label(self.tr("It is kept in your system's keyring, and never in a file."), "quiet"),
            self.key,
            row(self.forget, None, button(self.tr("Cancel"), self.reject), self.store),
        )
        self.forget.setVisible(provider in desk.keys)


class AgentEntry(Entry):
    def __init__(self, desk: AgentDesk, agent_id: str) -> None:
        super().__init__("")
        self._desk = desk
        self.state, self.outcome = Chip(), label()
        self.install = button(self.tr("Install"), lambda: desk.install(agent_id))
        self.sign_in = button(self.tr("Sign in…"), lambda: desk.sign_in(agent_id), "link")
        self.key = button("", lambda: KeyDialog(self.window(), desk, agent_id).open(), "link")
        self._progress = QProgressBar(maximum=0, textVisible=False)
        self.words.addWidget(self.outcome)
        self.words.addWidget(self._progress)
        self.add_controls(self.key, self.sign_in, self.install, self.state)

    def show_agent(self, agent: AgentState) -> None:
        desk = self._desk
        is_installing = agent.id in desk.installing
        self.title.setText(f"{agent.title}  {desk.versions.get(agent.id, '')}".strip())
        load = self.tr("{0} of {1} slots in use").format(agent.running, agent.slots)
        queued = self.tr("{0} queued").format(agent.queued) if agent.queued else None
        known = LISTED.get(agent.id)
        can_install = not agent.ready and bool(known and known.package)
        if agent.ready:
            say(self.note, f"{facts(describe_gating(agent.gating), load, queued)}\n{agent.gating_note}")
            self.state.set_look(Look(Glyph.DONE, self.tr("Installed"), Tone.GREEN))
        else:
            offer = facts(
                describe_gating(agent.gating), self.tr("Installs through npm, into Deputize's folder")
            )
            say(self.note, offer if can_install else agent.problem)
            self.state.set_look(Look(Glyph.STOPPED, self.tr("Missing"), Tone.QUIET))
        say(self.outcome, desk.installing.get(agent.id) or desk.notes.get(agent.id))
        self._progress.setVisible(is_installing)
        self.install.setVisible(can_install)
        self.install.setEnabled(not is_installing)
        self.sign_in.setVisible(agent.ready and bool(known and known.sign_in))
        self.key.setVisible(agent.ready and bool(provider_of(agent.id)))
        self.key.setText(
            self.tr("Change key…") if provider_of(agent.id) in desk.keys else self.tr("Add key…")
        )
        for each in (self.install, self.sign_in, self.key):
            each.setAccessibleName(f"{each.text()} {agent.title}")


class AgentCard(Card):
    """Every agent. It keeps up only while it can be seen."""

    def __init__(self, desk: AgentDesk) -> None:
        super().__init__(Entry(translate("AgentCard", "Looking for agents…")))
        self._desk = desk
        self.entries: dict[str, AgentEntry] = {}
        desk.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._desk.refresh()
        self._refresh()

    def _refresh(self) -> None:
        agents = self._desk.agents
        if not self.isVisible():
            return
        if not agents and self._desk.problem:
            self.entries = {}
            self.refill(Entry(self.tr("The agents cannot be listed"), str(self._desk.problem)))
        elif agents and list(self.entries) != [agent.id for agent in agents]:
            self.entries = {agent.id: AgentEntry(self._desk, agent.id) for agent in agents}
            self.refill(*self.entries.values())
        for agent in agents:
            self.entries[agent.id].show_agent(agent)

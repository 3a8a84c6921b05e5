"""The agents, each with whatever it needs next: an install, a sign-in or a key."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QProgressBar, QWidget

from deputize.agents.records import AgentState, Quota
from deputize.agents.registry import LISTED
from deputize_desktop.controllers.agents import AgentController, provider_of
from deputize_desktop.service_text import explained, localised
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.layout import TIGHT, Card, Dialog, Entry, column, row
from deputize_desktop.ui.text_view import TextView
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Chip, button, field, label, say
from deputize_desktop.wording import describe_gating, due_time, facts, translate

_GAUGE_WIDTH = 220


class KeyDialog(Dialog):
    def __init__(self, parent: QWidget, controller: AgentController, agent_id: str) -> None:
        super().__init__(parent)
        provider = provider_of(agent_id)
        self.setWindowTitle(self.tr("API key for {0}").format(provider))
        self.setMinimumWidth(460)
        self.key = field(self.tr("Paste the key"))
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.store = button(self.tr("Store"), self.accept, "primary")
        self.store.setDefault(True)
        self.accepted.connect(lambda: controller.store_key(agent_id, self.key.text().strip()))
        self.forget = button(
            self.tr("Remove the stored key"), lambda: controller.forget_key(agent_id), "link"
        )
        self.forget.clicked.connect(self.reject)
        self.lay_out(
            label(self.tr("It is kept in your system's keyring, and never in a file."), "quiet"),
            self.key,
            row(self.forget, self.buttons(self.store)),
        )
        self.forget.setVisible(provider in controller.keys)


class AgentEntry(Entry):
    def __init__(self, controller: AgentController, agent_id: str) -> None:
        super().__init__("")
        self._controller, self._agent_id = controller, agent_id
        self.state, self.outcome, self.quota = Chip(), label(), label(kind="small")
        self.install = button(self.tr("Install"), lambda: controller.install(agent_id))
        self.cancel = button(self.tr("Cancel"), lambda: controller.cancel_install(agent_id))
        self.sign_in = button(self.tr("Sign in…"), lambda: controller.sign_in(agent_id), "link")
        self.key = button("", lambda: KeyDialog(self.window(), controller, agent_id).open(), "link")
        self.output = button(self.tr("What npm said…"), self._show_the_output, "link")
        self._progress, self._used = (
            QProgressBar(maximum=0, textVisible=False),
            QProgressBar(textVisible=False),
        )
        self._used.setMaximumWidth(_GAUGE_WIDTH)
        gauge = row(self._used, None, grow=self._used)  # Alone, its width would limit the whole column's.
        self.words.addLayout(column(self.quota, gauge, self.outcome, self._progress, gap=TIGHT))
        self.add_controls(self.output, self.key, self.sign_in, self.install, self.cancel, self.state)

    def show_agent(self, agent: AgentState) -> None:
        controller, known = self._controller, LISTED.get(agent.id)
        account, is_installing = controller.accounts.get(agent.id, agent), agent.id in controller.installing
        self.title.setText(f"{agent.title}  {controller.versions.get(agent.id, '')}".strip())
        load = self.tr("Running {0} of at most {1}").format(agent.running, agent.slots)
        queued = self.tr("{0} queued").format(agent.queued) if agent.queued else None
        can_install = not agent.ready and bool(known and known.package)
        if agent.ready:
            gating = localised(agent.gating_note) if known else describe_gating(agent.gating)
            say(self.note, f"{gating}\n{facts(load, queued)}")
        else:
            offer = facts(
                describe_gating(agent.gating), self.tr("Installs through npm, into Deputize's folder")
            )
            say(self.note, offer if can_install else explained(agent.problem))
        states = {
            None: Look(Glyph.DONE, self.tr("Installed"), Tone.GREEN),
            True: Look(Glyph.DONE, self.tr("Signed in"), Tone.GREEN),
            False: Look(Glyph.ATTENTION, self.tr("Signed out"), Tone.AMBER),
        }
        missing = Look(Glyph.STOPPED, self.tr("Missing"), Tone.QUIET)
        self.state.set_look(states[account.signed_in] if agent.ready else missing)
        self._show_the_quota(account.quota or [])
        say(self.outcome, controller.installing.get(agent.id) or controller.notes.get(agent.id))
        self._progress.setVisible(is_installing)
        self.install.setVisible(can_install and not is_installing)
        self.cancel.setVisible(is_installing)
        self.output.setVisible(agent.id in controller.npm_output)
        self.sign_in.setVisible(agent.ready and bool(known and known.sign_in))
        self.key.setVisible(agent.ready and bool(provider_of(agent.id)))
        self.key.setText(
            self.tr("Change key…") if provider_of(agent.id) in controller.keys else self.tr("Add key…")
        )
        for each in (self.install, self.cancel, self.sign_in, self.key):
            each.setAccessibleName(f"{each.text()} {agent.title}")

    def _show_the_quota(self, quota: list[Quota]) -> None:
        lines = [
            facts(
                self.tr("{0}% of its {1} limit used").format(round(each.used_percent), each.window),
                each.resets_at and self.tr("resets at {0}").format(due_time(each.resets_at)),
            )
            for each in quota
        ]
        say(self.quota, "\n".join(lines))
        self._used.setVisible(bool(quota))
        self._used.setValue(min(100, round(max((each.used_percent for each in quota), default=0))))

    def _show_the_output(self) -> None:
        dialog, view = (
            Dialog(self.window(), self.tr("What npm said")),
            TextView(self.tr("What npm said"), mono=True),
        )
        view.show_text(self._controller.npm_output.get(self._agent_id, ""))
        dialog.lay_out(view, row(None, button(self.tr("Close"), dialog.reject)), grow=view)
        dialog.resize(600, 360)
        dialog.open()


class AgentCard(Card):
    """Every agent. It keeps up only while it can be seen."""

    def __init__(self, controller: AgentController) -> None:
        super().__init__(Entry(translate("AgentCard", "Looking for agents…")))
        self._controller = controller
        self.entries: dict[str, AgentEntry] = {}
        controller.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.refresh()
        self._refresh()

    def _refresh(self) -> None:
        agents = self._controller.agents
        if not self.isVisible():
            return
        if not agents and self._controller.problem:
            self.entries = {}
            self.refill(Entry(self.tr("The agents cannot be listed"), explained(self._controller.problem)))
        elif agents and list(self.entries) != [agent.id for agent in agents]:
            self.entries = {agent.id: AgentEntry(self._controller, agent.id) for agent in agents}
            self.refill(*self.entries.values())
        for agent in agents:
            self.entries[agent.id].show_agent(agent)

"""First run: what was found, one button to switch on and attach, and a task that proves the link."""

import asyncio
from collections.abc import Sequence

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent

from deputize.agents.records import AgentState
from deputize.agents.registry import MOCK
from deputize.api.client import Client
from deputize.errors import DeputizeError
from deputize.hosts.proof import prove
from deputize.hosts.records import HostState, HostStatus, Outcome
from deputize.hosts.status import Hosts
from deputize.tasks.model import NewTask, Status, Task
from deputize_desktop.controllers import Controllers
from deputize_desktop.controllers.connection import State
from deputize_desktop.controllers.hosts import attaching
from deputize_desktop.pages.agent_card import AgentCard
from deputize_desktop.pages.page import Page
from deputize_desktop.service_text import explained, reported
from deputize_desktop.ui.consent import ConsentDialog
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.ui.layout import Card, Entry, row, scrolling, section
from deputize_desktop.ui.theme import Tone
from deputize_desktop.ui.widgets import Mark, Tick, button, copy, label, say
from deputize_desktop.wording import describe_outcomes, look_of_task

_DOWNLOADS = {"node": "https://nodejs.org/en/download", "git": "https://git-scm.com/downloads"}


class _Step(Entry):
    def __init__(self, title: str) -> None:
        mark = Mark(Glyph.WAITING)
        super().__init__(title, mark=mark)
        self._mark = mark

    def tell(self, note: str, is_well: bool | None) -> None:
        """None is not done yet."""
        marks = {
            True: (Glyph.DONE, Tone.GREEN),
            False: (Glyph.ATTENTION, Tone.AMBER),
            None: (Glyph.EMPTY, Tone.QUIET),
        }
        self._mark.set_glyph(*marks[is_well])
        say(self.note, note)


class WelcomePage(Page):
    tells_of_hosts = True

    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._outcomes: Sequence[Outcome] = []
        self._task_id = self._test_problem = ""
        self._is_sending = False
        self.link, self.proof = _Step(self.tr("1. Switch on and attach")), _Step(self.tr("2. Prove the link"))
        self.preview = button(self.tr("Preview…"), self._preview, "link")
        self.start = button(self.tr("Switch on and attach"), lambda: self._start(self._ids()), "primary")
        self.test = button(self.tr("Run a test task"), self._test, "primary")
        self.see = button(self.tr("See the task"), lambda: self.task_requested.emit(self._task_id), "primary")
        self.ticks: dict[str, Tick] = {}
        """One for each host that would be attached."""
        self.ask, self.sentence = _Step(self.tr("3. Ask your coding agent")), label(kind="strong")
        self.copy = button(self.tr("Copy"), self._copy_the_sentence)
        self.ask.words.addWidget(self.sentence)
        self.ask.add_controls(self.copy)
        self.link.add_controls(self.preview, self.start)
        self.proof.add_controls(self.test, self.see)
        self.hosts, self.workers = _Step(self.tr("Hosts")), _Step(self.tr("Workers"))
        self.tools = {"node": _Step("Node.js"), "git": _Step("Git")}
        self._downloads = {
            "node": button(self.tr("Get Node.js"), lambda: _download("node")),
            "git": button(self.tr("Get Git"), lambda: _download("git")),
        }
        for name, step in self.tools.items():
            step.add_controls(self._downloads[name])
        again = button(self.tr("Look again"), self._look, "link")
        body = scrolling(
            Card(self.link, self.proof, self.ask),
            section(self.tr("On this computer"), Card(self.hosts, self.workers, *self.tools.values()), again),
            section(self.tr("Agents that can take tasks"), AgentCard(controllers.agents)),
        )
        purpose = self.tr("Stay in the coding agent you like, and hand work to any other.")
        self.skip = button(self.tr("Skip"), self._leave, "link")
        self.lay_out(purpose, body, self.skip, scrolls=True)
        controllers.hosts.changed.connect(self._refresh)
        controllers.hosts.reported.connect(self._note_outcomes)
        controllers.agents.changed.connect(self._refresh)
        controllers.connection.tasks.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.controllers.hosts.refresh()
        self._refresh()

    def _look(self) -> None:
        self.controllers.hosts.refresh()
        self.controllers.agents.refresh()

    def _leave(self) -> None:
        self.controllers.settings.prefer(has_been_welcomed=True)
        self.task_requested.emit("")

    def _to_attach(self) -> list[HostStatus]:
        return [s for s in self._attachable() if s.id not in self.ticks or self.ticks[s.id].isChecked()]

    @property
    def _has_a_host(self) -> bool:
        return any(status.state is HostState.ATTACHED for status in self.controllers.hosts.statuses)

    @property
    def _workers(self) -> list[AgentState]:
        found = self.controllers.agents
        return [a for a in found.agents if a.ready and found.accounts.get(a.id, a).signed_in is not False]

    def _attachable(self) -> list[HostStatus]:
        return [
            s
            for s in self.controllers.hosts.statuses
            if s.installed and (s.state is HostState.DETACHED or s.state.is_repairable)
        ]

    def _note_outcomes(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = outcomes

    def _refresh(self) -> None:
        if self.isVisible():
            self._show_findings()
            self._show_link()
            self._show_proof()
            self._show_the_sentence()
            self.skip.setVisible(not self.controllers.settings.preferences.has_been_welcomed)

    def _show_findings(self) -> None:
        looking, found = self.tr("Looking…"), self.controllers.agents
        hosts = ", ".join(status.title for status in self.controllers.hosts.statuses if status.installed)
        no_host = self.tr("None was found. Install Claude Code, Codex or another MCP host.")
        self.hosts.tell(
            *((hosts or no_host, bool(hosts)) if self.controllers.hosts.statuses else (looking, None))
        )
        ready = ", ".join(agent.title for agent in found.agents if agent.ready)
        no_agent = self.tr("None was found. Install one below.")
        self.workers.tell(*((ready or no_agent, bool(ready)) if found.agents else (looking, None)))
        needs = {
            "node": self.tr("Not found. Most agents need it, version 22 or later."),
            "git": self.tr("Not found. Workers cannot use it, and changes are listed more slowly."),
        }
        for name, step in self.tools.items():
            is_there = found.tools.get(name)
            step.tell({True: self.tr("Found"), False: needs[name], None: looking}[is_there], is_there)
            self._downloads[name].setVisible(is_there is False)

    def _offer_ticks(self) -> None:
        titles = {status.id: status.title for status in self._attachable()}
        for host_id, title in titles.items():
            if host_id not in self.ticks:
                tick = self.ticks[host_id] = Tick(title, is_labelled=True)
                tick.setChecked(True)
                tick.clicked.connect(self._refresh)
                self.link.words.addLayout(row(tick, None))
        for host_id, tick in self.ticks.items():
            tick.setVisible(host_id in titles)

    def _show_the_sentence(self) -> None:
        attached = [
            status.title for status in self.controllers.hosts.statuses if status.state is HostState.ATTACHED
        ]
        worker = min(self._workers, key=lambda agent: agent.title in attached, default=None)
        sentence = self.tr(
            "Use Deputize to have {0} look through this project and tell me how its tests are run."
        )
        say(self.sentence, sentence.format(worker.title) if worker else "")
        self.copy.setVisible(worker is not None)
        if worker:
            self.ask.tell(self.tr("Paste this into a new chat:"), None)
        else:
            self.ask.tell(self.tr("First install an agent below, and sign in to it."), None)

    def _copy_the_sentence(self) -> None:
        copy(self.sentence.text())
        self.copy.setText(self.tr("Copied"))

    def _show_link(self) -> None:
        self._offer_ticks()
        controller, state, waiting = (
            self.controllers.hosts,
            self.controllers.connection.state,
            self._to_attach(),
        )
        is_done = state is State.ON and not waiting
        if any(outcome.failed for outcome in self._outcomes):
            self.link.tell(describe_outcomes(self._outcomes), False)
        elif is_done and not self._has_a_host:
            self.link.tell(
                self.tr("The service is on, but no host is attached, so none can use it yet."), False
            )
        elif is_done:
            self.link.tell(self.tr("The service is on. Restart any host that is open."), True)
        elif waiting:
            plan = self.tr("Starts the local service, and adds one entry to the config of {0}.")
            self.link.tell(plan.format(", ".join(status.title for status in waiting)), None)
        else:
            self.link.tell(self.tr("Starts the local service."), None)
        self.start.setVisible(not is_done)
        self.start.setEnabled(
            bool(controller.statuses or controller.problem)
            and not controller.is_busy
            and not state.is_changing
        )
        self.preview.setVisible(bool(waiting))

    def _show_proof(self) -> None:
        task = self.controllers.connection.tasks.by_id.get(self._task_id)
        if task and task.status is Status.COMPLETED:
            if not self._has_a_host:
                self.proof.tell(
                    self.tr("The service ran the test, but there is no host to prove a link to."), False
                )
            elif not self._workers:
                self.proof.tell(self.tr("The link works, but no agent is ready to take real tasks."), False)
            else:
                self.proof.tell(self.tr("It works."), True)
            if not self.controllers.settings.preferences.has_been_welcomed:
                self.controllers.settings.prefer(has_been_welcomed=True)
        elif task:
            self.proof.tell(
                look_of_task(task).text, False if task.needs_attention or task.is_settled else None
            )
        elif self._test_problem:
            self.proof.tell(self._test_problem, False)
        else:
            self.proof.tell(
                self.tr("Sends a task to a pretend agent. It changes nothing and costs nothing."), None
            )
        self.test.setVisible(task is None)
        self.test.setEnabled(self.controllers.connection.state is State.ON and not self._is_sending)
        self.see.setVisible(task is not None)

    def _ids(self) -> list[str]:
        return [status.id for status in self._to_attach()]

    def _start(self, ids: Sequence[str]) -> None:
        self.controllers.hosts.make(attaching(ids))
        if self.controllers.connection.state is State.OFF:
            self.controllers.connection.switch(True)

    def _preview(self) -> None:
        ids = self._ids()  # A host that turns up meanwhile was not agreed to.

        def offer(previews: list[Outcome]) -> None:
            explanation = self.tr("Nothing else in these files changes, and detaching takes the entry out.")
            dialog = ConsentDialog(self, self.tr("Switch on and attach"), explanation, previews)
            dialog.accepted.connect(lambda: self._start(ids))
            dialog.open()

        self.controllers.hosts.ask(attaching(ids, dry_run=True), offer)

    def _test(self) -> None:
        folder, prompt = self.controllers.home.link_test_dir, self.tr("Test the link")

        async def send(client: Client) -> Task:
            await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
            return await client.delegate(NewTask(agent=MOCK.id, prompt=prompt, directory=str(folder)))

        def settle(outcome: Task | DeputizeError) -> None:
            self._is_sending = False
            self._task_id, self._test_problem = (
                (outcome.task_id, "") if isinstance(outcome, Task) else ("", explained(outcome))
            )
            self._refresh()

        def send_unless(fault: DeputizeError | None) -> None:
            if fault:
                settle(fault)
            else:
                self.controllers.connection.ask(send, settle, settle)

        self._is_sending = True
        self._refresh()
        self.controllers.hosts.ask(_first_broken_link, send_unless)


def _first_broken_link(hosts: Hosts) -> DeputizeError | None:
    """Runs each entry's own command. Whether the host has connected yet is not asked: it needs a restart."""
    try:
        for host in hosts.attached():
            for check in asyncio.run(prove(hosts, host)):
                if check.passed is False and check.name != "host":
                    return DeputizeError(f"{host.title}: {reported(check.detail)}", reported(check.remedy))
    except DeputizeError as error:
        return error
    return None


def _download(tool: str) -> None:
    QDesktopServices.openUrl(QUrl(_DOWNLOADS[tool]))

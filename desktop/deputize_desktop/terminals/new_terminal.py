"""Opening a shell, or an agent, in a workspace."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from deputize.errors import DeputizeError
from deputize.hosts.launch import LAUNCHABLE_HOSTS
from deputize.hosts.table import HOSTS
from deputize.terminals.records import TerminalInfo
from deputize_desktop.controllers import Controllers
from deputize_desktop.ui.layout import Dialog, named, row
from deputize_desktop.ui.widgets import Choice, button, label, pick_folder, say
from deputize_desktop.wording import facts, short_path


class NewTerminalDialog(Dialog):
    opened = Signal(object)

    def __init__(self, parent: QWidget, controllers: Controllers, workspace_id: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("New terminal"))
        self.resize(540, 290)
        self._controllers, self._wanted = controllers, workspace_id
        self.workspace = Choice(self.tr("Workspace"))
        self.workspace.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        hosts = {host: HOSTS[host].title for host in LAUNCHABLE_HOSTS}
        self.program = Choice(self.tr("Run"), {"": self.tr("Your shell"), **hosts})
        self.problem = label()
        self.start = button(self.tr("Open"), self._start, "primary")
        self.start.setDefault(True)
        where = row(self.workspace, button(self.tr("Add a folder…"), self._browse), grow=self.workspace)
        note = self.tr(
            "An agent is attached to Deputize for this launch only. These are the hosts that can be; "
            "the agents that execute tasks are on the Workers page."
        )
        self.lay_out(
            named(self.tr("Workspace"), where),
            named(self.tr("Run"), self.program, note),
            self.problem,
            None,
            self.buttons(self.start),
        )
        controllers.settings.changed.connect(self._offer_workspaces)
        controllers.settings.refresh()
        self._offer_workspaces()

    def add_folder(self, folder: str) -> None:
        self._wanted = self._controllers.settings.add_workspace(folder)

    def _offer_workspaces(self) -> None:
        settings = self._controllers.settings.settings
        known = settings.workspaces if settings else {}
        self.workspace.offer({name: facts(name, short_path(each.path)) for name, each in known.items()})
        if self._wanted in known:
            self.workspace.choose(self._wanted)
            self._wanted = ""
        self.start.setEnabled(bool(known))
        advice = "" if known else self.tr("Add a project's folder to make your first workspace.")
        say(self.problem, self._controllers.settings.problem or advice)

    def _browse(self) -> None:
        pick_folder(self, self.tr("Workspace"), self.add_folder)

    def _start(self) -> None:
        self.start.setEnabled(False)
        self._controllers.terminals.open(self.workspace.value, self.program.value or None, self._settle)

    def _settle(self, outcome: TerminalInfo | DeputizeError) -> None:
        if self.is_open and isinstance(outcome, TerminalInfo):
            self.opened.emit(outcome)
            self.accept()
        elif self.is_open:
            say(self.problem, outcome)
            self.start.setEnabled(True)

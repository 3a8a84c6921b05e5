"""What a workspace's worktrees need before tests can run in them."""

from PySide6.QtWidgets import QWidget

from deputize_desktop.controllers.drafts import Drafts
from deputize_desktop.controllers.settings import SettingsController
from deputize_desktop.ui.layout import Dialog, column, named
from deputize_desktop.ui.widgets import Choice, button, field, filled_lines, label, text_area


class WorktreeSetupDialog(Dialog):
    def __init__(self, parent: QWidget, controller: SettingsController, drafts: Drafts, name: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Worktrees of {0}").format(name))
        self.setMinimumWidth(520)
        self._controller, self._name = controller, name
        what = self.tr("Ignored paths to bring")
        ways = {
            "": self.tr("The usual: node_modules, .venv and venv"),
            "listed": self.tr("Only those listed here"),
        }
        self.bring = Choice(what, ways)
        self.paths = text_area(
            what, self.tr("One path or pattern on each line, from the repository's top"), lines=4
        )
        self.setup = field(self.tr("Set-up command"))
        self.setup.setPlaceholderText("npm ci")
        if workspace := controller.settings.workspaces.get(name) if controller.settings else None:
            self.bring.choose("" if workspace.bring is None else "listed")
            self.paths.setPlainText("\n".join(workspace.bring or ()))
            self.setup.setText(workspace.setup or "")
        self.save = button(self.tr("Save"), self._save, "primary")
        self.save.setDefault(True)
        note = self.tr("It runs once in each new worktree, as you, outside the worker policy.")
        self.lay_out(
            label(self.tr("A worktree is a copy of your files, less those that git ignores."), "quiet"),
            named(what, column(self.bring, self.paths)),
            named(self.tr("Set-up command"), self.setup, note),
            None,
            self.buttons(self.save),
        )
        self.bring.currentIndexChanged.connect(self._offer_the_list)
        saved = self.paths.toPlainText()
        drafts.keep_fields(self, f"worktrees {name}", self.paths, self.setup)
        if self.paths.toPlainText() != saved:
            self.bring.choose("listed")
        self._offer_the_list()

    def _offer_the_list(self) -> None:
        self.paths.setVisible(bool(self.bring.value))

    def _save(self) -> None:
        bring = filled_lines(self.paths) if self.bring.value else None
        self._controller.put_all(
            ("workspaces", self._name), {"bring": bring, "setup": self.setup.text().strip() or None}, None
        )
        self.accept()

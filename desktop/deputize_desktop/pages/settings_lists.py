"""The lists in `config.toml`: rules, sandbox exceptions, workspaces, agents, and servers to leave alone."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from deputize.system.settings import Settings
from deputize_desktop.controllers.drafts import Drafts
from deputize_desktop.controllers.settings import Refused, SettingsController
from deputize_desktop.pages.worktree_setup import WorktreeSetupDialog
from deputize_desktop.ui.layout import Card, Entry, frame, row
from deputize_desktop.ui.widgets import Choice, button, confirm, field
from deputize_desktop.wording import facts, translate

Item = tuple[str, str, Callable[[], None]]
"""Its title, its note, and what removes it."""


class ListCard(Card):
    """The items, above a row that adds one."""

    def __init__(self, controller: SettingsController, *inputs: QLineEdit | Choice) -> None:
        super().__init__()
        self.controller, self.inputs = controller, inputs
        self._items, self._shown = Card(), [("", "")]
        self._items.setProperty("kind", "")
        self.add_button = button(translate("ListCard", "Add"), self._submit)
        self.add(self._items, frame(row(*inputs, self.add_button, pad=12)))
        for each in inputs:
            if isinstance(each, QLineEdit):
                each.returnPressed.connect(self._submit)
        controller.changed.connect(self.refresh)

    def items(self, settings: Settings) -> Iterator[Item]:
        raise NotImplementedError

    def append(self, values: list[str], refused: Refused) -> None:
        raise NotImplementedError

    def controls(self, title: str) -> list[QWidget]:
        """What an item has besides its Remove."""
        return []

    def refresh(self) -> None:
        items = list(self.items(self.controller.settings)) if self.controller.settings else []
        if (shown := [item[:2] for item in items]) != self._shown:
            self._shown, verb = shown, translate("ListCard", "Remove")
            entries = [
                Entry(title, note, *self.controls(title), button(verb, remove, "link"))
                for title, note, remove in items
            ]
            self._items.refill(*entries or [Entry("", translate("ListCard", "None yet."))])

    def _submit(self) -> None:
        values = [each.value if isinstance(each, Choice) else each.text().strip() for each in self.inputs]
        typed = {each: each.text() for each in self.inputs if isinstance(each, QLineEdit)}

        def give_back() -> None:
            for each, text in typed.items():
                each.setText(each.text() or text)

        if self.controller.settings and values[0]:
            for each in typed:
                each.clear()
            self.append(values, give_back)


class RuleList(ListCard):
    def __init__(self, controller: SettingsController) -> None:
        verdicts = {
            "allow": translate("ListCard", "Allow"),
            "ask": translate("ListCard", "Ask"),
            "deny": translate("ListCard", "Deny"),
        }
        command = field(translate("ListCard", "Command, such as make deploy"))
        super().__init__(controller, command, Choice(translate("ListCard", "Verdict"), verdicts))
        self._verdicts = verdicts

    def items(self, settings: Settings) -> Iterator[Item]:
        for place, rule in enumerate(settings.policy.rules):
            yield (
                rule.command,
                facts(self._verdicts[rule.verdict], rule.reason),
                partial(self.controller.remove_item, ("policy", "rules"), place),
            )

    def append(self, values: list[str], refused: Refused) -> None:
        self.controller.add_item(("policy", "rules"), {"command": values[0], "verdict": values[1]}, refused)


class IgnoreList(ListCard):
    def __init__(self, controller: SettingsController) -> None:
        super().__init__(controller, field(translate("ListCard", "Part of a server's name or command")))

    def items(self, settings: Settings) -> Iterator[Item]:
        for place, text in enumerate(settings.orphans.ignore):
            yield text, "", partial(self.controller.remove_item, ("orphans", "ignore"), place)

    def append(self, values: list[str], refused: Refused) -> None:
        self.controller.add_item(("orphans", "ignore"), values[0], refused)


class SandboxList(ListCard):
    def __init__(self, controller: SettingsController, key: str, hint: str) -> None:
        super().__init__(controller, field(hint))
        self._key = key

    def items(self, settings: Settings) -> Iterator[Item]:
        for place, name in enumerate(getattr(settings.sandbox, self._key)):
            yield name, "", partial(self.controller.remove_item, ("sandbox", self._key), place)

    def append(self, values: list[str], refused: Refused) -> None:
        self.controller.add_item(("sandbox", self._key), values[0], refused)


class WorkspaceList(ListCard):
    def __init__(self, controller: SettingsController, drafts: Drafts) -> None:
        super().__init__(
            controller, field(translate("ListCard", "Name")), field(translate("ListCard", "Folder"))
        )
        self._drafts = drafts

    def items(self, settings: Settings) -> Iterator[Item]:
        for name, workspace in settings.workspaces.items():
            yield (
                name,
                facts(workspace.path, workspace.setup),
                partial(self._remove, name),
            )

    def _remove(self, name: str) -> None:
        text = translate("ListCard", "Remove {0}, with its worktree settings? The folder is not touched.")
        confirm(
            self,
            text.format(name),
            translate("ListCard", "Remove"),
            partial(self.controller.put, ("workspaces", name), None),
        )

    def controls(self, title: str) -> list[QWidget]:
        verb = translate("ListCard", "Worktrees…")
        return [
            button(
                verb, lambda: WorktreeSetupDialog(self, self.controller, self._drafts, title).open(), "link"
            )
        ]

    def append(self, values: list[str], refused: Refused) -> None:
        self.controller.name_a_workspace(values[0], values[1], refused)


class AgentList(ListCard):
    def __init__(self, controller: SettingsController) -> None:
        names = (
            translate("ListCard", "Name"),
            translate("ListCard", "Command, if not the usual"),
            translate("ListCard", "Model, if not the usual"),
        )
        super().__init__(controller, *map(field, names))

    def items(self, settings: Settings) -> Iterator[Item]:
        for name, agent in settings.agents.items():
            yield name, facts(agent.command, agent.model, agent.effort), partial(self._remove, name)

    def append(self, values: list[str], refused: Refused) -> None:
        name, command, model = values
        given: dict[str, object] = {"model": model} if model else {}
        if words := _split(command):  # An earlier command's arguments go with it.
            given = {"command": words[0], "args": words[1:] or None} | given
        if given:
            self.controller.put_all(("agents", name), given, refused)
        elif refused:
            refused()
            self.inputs[1].setFocus()

    def _remove(self, name: str) -> None:
        question = translate("ListCard", "Remove “{0}” from config.toml, with its arguments and variables?")
        remove = partial(self.controller.put, ("agents", name), None)
        confirm(self, question.format(name), translate("ListCard", "Remove"), remove)


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""  # A backslash separates folders.
    try:
        return list(lexer)
    except ValueError:
        return [command]

"""The lists in `config.toml`: policy rules, workspaces, agents, and servers to leave alone."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QLineEdit

from deputize.system.settings import Settings
from deputize_desktop.desks.settings import SettingsDesk
from deputize_desktop.ui.layout import Card, Entry, frame, row
from deputize_desktop.ui.widgets import Choice, button, field
from deputize_desktop.wording import facts, translate

Item = tuple[str, str, Callable[[], None]]
"""Its title, its note, and what removes it."""


class ListCard(Card):
    """The items, above a row that adds one."""

    def __init__(self, desk: SettingsDesk, *inputs: QLineEdit | Choice) -> None:
        super().__init__()
        self.desk, self.inputs = desk, inputs
        self._items, self._shown = Card(), [("", "")]
        self._items.setProperty("kind", "")
        self.add_button = button(translate("ListCard", "Add"), self._submit)
        self.add(self._items, frame(row(*inputs, self.add_button, pad=12)))
        for each in inputs:
            if isinstance(each, QLineEdit):
                each.returnPressed.connect(self._submit)
        desk.changed.connect(self.refresh)

    def items(self, settings: Settings) -> Iterator[Item]:
        raise NotImplementedError

    def append(self, settings: Settings, values: list[str]) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        items = list(self.items(self.desk.settings)) if self.desk.settings else []
        if (shown := [item[:2] for item in items]) != self._shown:
            self._shown, verb = shown, translate("ListCard", "Remove")
            entries = [Entry(title, note, button(verb, remove, "link")) for title, note, remove in items]
            self._items.refill(*entries or [Entry("", translate("ListCard", "None yet."))])

    def _submit(self) -> None:
        values = [each.value if isinstance(each, Choice) else each.text().strip() for each in self.inputs]
        if self.desk.settings and values[0]:
            self.append(self.desk.settings, values)
            for each in self.inputs:
                if isinstance(each, QLineEdit):
                    each.clear()


class RuleList(ListCard):
    def __init__(self, desk: SettingsDesk) -> None:
        verdicts = {
            "allow": translate("ListCard", "Allow"),
            "ask": translate("ListCard", "Ask"),
            "deny": translate("ListCard", "Deny"),
        }
        command = field(translate("ListCard", "Command, such as make deploy"))
        super().__init__(desk, command, Choice(translate("ListCard", "Verdict"), verdicts))
        self._verdicts = verdicts

    def items(self, settings: Settings) -> Iterator[Item]:
        for place, rule in enumerate(settings.policy.rules):
            yield (
                rule.command,
                facts(self._verdicts[rule.verdict], rule.reason),
                partial(self.desk.remove_item, ("policy", "rules"), place),
            )

    def append(self, settings: Settings, values: list[str]) -> None:
        self.desk.add_item(("policy", "rules"), {"command": values[0], "verdict": values[1]})


class IgnoreList(ListCard):
    def __init__(self, desk: SettingsDesk) -> None:
        super().__init__(desk, field(translate("ListCard", "Part of a server's name or command")))

    def items(self, settings: Settings) -> Iterator[Item]:
        for place, text in enumerate(settings.orphans.ignore):
            yield text, "", partial(self.desk.remove_item, ("orphans", "ignore"), place)

    def append(self, settings: Settings, values: list[str]) -> None:
        self.desk.add_item(("orphans", "ignore"), values[0])


class WorkspaceList(ListCard):
    def __init__(self, desk: SettingsDesk) -> None:
        super().__init__(desk, field(translate("ListCard", "Name")), field(translate("ListCard", "Folder")))

    def items(self, settings: Settings) -> Iterator[Item]:
        for name, workspace in settings.workspaces.items():
            yield name, workspace.path, partial(self.desk.put, ("workspaces", name), None)

    def append(self, settings: Settings, values: list[str]) -> None:
        self.desk.put(("workspaces", values[0], "path"), values[1])


class AgentList(ListCard):
    def __init__(self, desk: SettingsDesk) -> None:
        names = (
            translate("ListCard", "Name"),
            translate("ListCard", "Command, if not the usual"),
            translate("ListCard", "Model, if not the usual"),
        )
        super().__init__(desk, *map(field, names))

    def items(self, settings: Settings) -> Iterator[Item]:
        for name, agent in settings.agents.items():
            yield name, facts(agent.command, agent.model), partial(self.desk.put, ("agents", name), None)

    def append(self, settings: Settings, values: list[str]) -> None:
        name, command, model = values
        words = _split(command)
        given = {"command": words[0], "args": words[1:] or None} if words else {}
        for key, value in (given | {"model": model or None}).items():
            if value:
                self.desk.put(("agents", name, key), value)


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""  # A backslash separates folders.
    try:
        return list(lexer)
    except ValueError:
        return [command]

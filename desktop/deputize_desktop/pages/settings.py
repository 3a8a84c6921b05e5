"""The app's preferences and `config.toml`. A change is saved at once."""

from collections.abc import Callable
from functools import partial, reduce

from PySide6.QtCore import QRegularExpression, QSignalBlocker
from PySide6.QtGui import QRegularExpressionValidator, QShowEvent
from PySide6.QtWidgets import QLineEdit, QTabWidget, QWidget

from deputize.system.settings import Network
from deputize_desktop.controllers import Controllers
from deputize_desktop.pages.effort import EffortCard
from deputize_desktop.pages.page import Page
from deputize_desktop.pages.settings_lists import (
    AgentList,
    IgnoreList,
    ListCard,
    RuleList,
    SandboxList,
    WorkspaceList,
)
from deputize_desktop.pages.upkeep import Upkeep
from deputize_desktop.ui.layout import (
    GAP,
    MARGIN,
    PAD,
    Banner,
    Card,
    Entry,
    Part,
    column,
    scrolling,
    section,
)
from deputize_desktop.ui.widgets import Choice, Number, Toggle

Control = Toggle | Choice | Number | QLineEdit
_WEEK = 7 * 86_400
_TEXT_WIDTH = 320


class SettingsPage(Page):
    def __init__(self, controllers: Controllers) -> None:
        super().__init__(controllers)
        self._controller = controllers.settings
        self.controls: dict[str, Control] = {}
        """By their keys in `config.toml`."""
        self.preferences: dict[str, Control] = {}
        self.at_login, self._default_agent = Toggle(), Choice()
        self.at_login.clicked.connect(self._controller.start_at_login)
        self.rules, self.workspaces = (
            RuleList(self._controller),
            WorkspaceList(self._controller, controllers.drafts),
        )
        self.ignored, self.agents = IgnoreList(self._controller), AgentList(self._controller)
        self.variables = SandboxList(self._controller, "pass_env", self.tr("Variable, such as DATABASE_URL"))
        self.readable = SandboxList(self._controller, "read", self.tr("File or folder, such as ~/.aws"))
        self.writable = SandboxList(self._controller, "write", self.tr("Folder or socket, such as ~/data"))
        self.efforts, self.upkeep, self.problem = EffortCard(controllers), Upkeep(controllers), Banner()
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName(self.name)
        self._add_tab(self.tr("General"), *self._general())
        self._add_tab(self.tr("Tasks"), *self._tasks())
        self._add_tab(self.tr("Permissions"), *self._permissions())
        self._add_tab(self.tr("Clean-up"), *self._clean_up())
        self._add_tab(self.tr("Diagnostics"), self.upkeep)
        body = column(self.problem, self.tabs, grow=self.tabs)
        body.setContentsMargins(MARGIN, 0, MARGIN, 0)
        self.lay_out(
            self.tr("Changes are saved at once. Your comments in config.toml stay."), body, scrolls=True
        )
        self._controller.changed.connect(self._refresh)
        controllers.agents.changed.connect(self._offer_agents)
        self._refresh()
        for card in self.findChildren(ListCard):
            card.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.refresh()
        self.controllers.agents.refresh()

    def _add_tab(self, name: str, *parts: Part) -> None:
        area = scrolling(*parts)
        if body := area.widget():
            body.setContentsMargins(0, PAD, GAP, MARGIN)
        self.tabs.addTab(area, name)

    def _general(self) -> list[Part]:
        system = {"system": self.tr("Same as the system")}
        looks = Choice("", system | {"light": self.tr("Light"), "dark": self.tr("Dark")})
        languages = Choice("", system | {"en": "English", "zh_CN": "简体中文"})
        app = Card(
            Entry(
                self.tr("Start at login"),
                self.tr("In the tray, with the service as you left it."),
                self.at_login,
            ),
            self._preference("appearance", looks, self.tr("Appearance")),
            self._preference("language", languages, self.tr("Language"), self.tr("From the next launch.")),
            self._preference("notify_of_attention", Toggle(), self.tr("Notify me when a task needs me")),
            self._preference("notify_of_completion", Toggle(), self.tr("Notify me when a task ends")),
        )
        service = Card(
            self._setting(
                "port",
                Number(0, 65535),
                self.tr("Port"),
                self.tr("From the service's next start. 0 picks a free one."),
            ),
            self._setting(
                "detach_when_off",
                Toggle(),
                self.tr("Detach hosts while the service is off"),
                self.tr("Their entries come back when you switch it on."),
            ),
        )
        return [section(self.tr("App"), app), section(self.tr("Service"), service)]

    def _tasks(self) -> list[Part]:
        card = Card(
            self._setting(
                "default_agent",
                self._default_agent,
                self.tr("Default agent"),
                self.tr("For a task that names none."),
            ),
            self._setting(
                "max_parallel_tasks_per_agent", Number(1, 999), self.tr("Tasks at once, for each agent")
            ),
            self._setting(
                "stuck_after_seconds", self._seconds(1, _WEEK), self.tr("Flag a silent worker after")
            ),
            self._setting(
                "stop_silent_after_seconds",
                self._seconds(1, _WEEK),
                self.tr("Stop a silent worker after"),
                self.tr("Its task can be resumed."),
            ),
            self._setting(
                "check_timeout_seconds", self._seconds(1, 86_400), self.tr("Stop a task's check after")
            ),
        )
        budget = Card(
            self._limit("budget.usd", float, self.tr("Most dollars")),
            self._limit("budget.tokens", int, self.tr("Most tokens")),
            self._limit("budget.minutes", float, self.tr("Most minutes")),
        )
        proxies = Card(
            *(self._setting(f"network.{name}", QLineEdit(), name.upper()) for name in Network.model_fields)
        )
        return [
            card,
            section(self.tr("Each task's budget, unless it has its own"), budget),
            section(self.tr("Workspaces"), self.workspaces),
            section(self.tr("Reasoning effort"), self.efforts),
            section(self.tr("Your own agents, and overrides"), self.agents),
            section(self.tr("Proxies for workers"), proxies),
        ]

    def _permissions(self) -> list[Part]:
        approvers = Choice("", {"anyone": self.tr("I or my coding agent"), "person": self.tr("Only I")})
        approvals = Card(
            self._setting("confirm_tasks", Toggle(), self.tr("Ask before each task starts")),
            self._setting("approver", approvers, self.tr("Who may approve")),
            self._setting(
                "approval_timeout_seconds", self._seconds(1, 3000), self.tr("Wait for an approval for")
            ),
        )
        access = Card(
            self._setting("access.tasks", Toggle(), self.tr("Delegate and control tasks")),
            self._setting(
                "access.terminals",
                Toggle(),
                self.tr("Use terminals"),
                self.tr("A terminal is your own shell, outside the worker policy."),
            ),
            self._setting("access.settings", Toggle(), self.tr("Change settings")),
        )
        modes = {
            "auto": self.tr("Where there is one"),
            "required": self.tr("Always, or fail the task"),
            "off": self.tr("Never"),
        }
        note = self.tr("The system then limits what a worker can read and write.")
        sandbox = Card(
            self._setting("sandbox.mode", Choice("", modes), self.tr("Run workers in a sandbox"), note)
        )
        return [
            approvals,
            section(self.tr("Your coding agents may"), access),
            section(self.tr("Your rules for commands"), self.rules),
            section(self.tr("Sandbox"), sandbox),
            section(self.tr("Secret files that workers, and so their models, may read"), self.readable),
            section(self.tr("Further folders that workers may write"), self.writable),
            section(self.tr("Secret variables that workers get"), self.variables),
        ]

    def _clean_up(self) -> list[Part]:
        scopes = {
            "off": self.tr("Never"),
            "bridges": self.tr("Only Deputize's own"),
            "all": self.tr("All orphans"),
        }
        card = Card(
            self._setting(
                "orphans.auto_clean",
                Choice("", scopes),
                self.tr("End orphaned MCP servers automatically"),
                self.tr("An orphan is a server whose host has gone."),
            ),
            self._setting("orphans.grace_seconds", self._seconds(0, _WEEK), self.tr("Wait first for")),
        )
        days = Number(0, 36_500, self.tr(" days"))
        days.setSpecialValueText(self.tr("For ever"))
        note = self.tr(
            "0 keeps everything. A task that awaits review, applying or verifying is never deleted."
        )
        history = Card(self._setting("keep_history_days", days, self.tr("Keep finished tasks for"), note))
        return [
            card,
            section(self.tr("Servers to leave alone"), self.ignored),
            section(self.tr("History"), history),
        ]

    def _seconds(self, least: int, most: int) -> Number:
        return Number(least, most, self.tr(" s"))

    def _setting(self, key: str, control: Control, title: str, note: str = "") -> QWidget:
        self.controls[key] = control
        _on_edit(control, partial(self._controller.put, tuple(key.split("."))))
        return Entry(title, note, control)

    def _limit(self, key: str, kind: type[int | float], title: str) -> QWidget:
        """Make a number that can be left empty."""
        control = self.controls[key] = QLineEdit(placeholderText=self.tr("No limit"))
        digits = r"\d{0,12}" if kind is int else r"(\d{1,9}\.?\d{0,4})?"
        control.setValidator(QRegularExpressionValidator(QRegularExpression(digits), control))
        path = tuple(key.split("."))
        _on_edit(control, lambda text: self._controller.put(path, kind(str(text or 0)) or None))
        return Entry(title, "", control)

    def _preference(self, key: str, control: Control, title: str, note: str = "") -> QWidget:
        self.preferences[key] = control
        _on_edit(control, lambda value: self._controller.prefer(**{key: value}))
        return Entry(title, note, control)

    def _offer_agents(self) -> None:
        chosen = self._controller.settings.default_agent if self._controller.settings else None
        agents = {agent.id: agent.title for agent in self.controllers.agents.agents}
        self._default_agent.offer({"": self.tr("Automatic")} | ({chosen: chosen} if chosen else {}) | agents)

    def _refresh(self) -> None:
        controller = self._controller
        self.problem.tell(controller.problem)
        self.at_login.setChecked(controller.starts_at_login)
        self._offer_agents()
        for key, control in self.preferences.items():
            _show(control, getattr(controller.preferences, key))
        for key, control in self.controls.items():
            control.setEnabled(controller.settings is not None)
            if controller.settings:
                _show(control, reduce(getattr, key.split("."), controller.settings))


def _on_edit(control: Control, save: Callable[[object], None]) -> None:
    if isinstance(control, Choice):
        control.activated.connect(lambda: save(control.value or None))
    elif isinstance(control, Number):
        control.valueChanged.connect(lambda value: save(value))
    elif isinstance(control, QLineEdit):
        control.setFixedWidth(_TEXT_WIDTH)
        control.editingFinished.connect(lambda: _save_text(control, save))
    else:
        control.clicked.connect(lambda: save(control.isChecked()))


def _save_text(control: QLineEdit, save: Callable[[object], None]) -> None:
    if control.isModified():
        control.setModified(False)
        save(control.text().strip() or None)


def _show(control: Control, value: object) -> None:
    with QSignalBlocker(control):
        if isinstance(control, Choice):
            control.choose(str(value or ""))
        elif isinstance(control, Toggle):
            control.setChecked(bool(value))
        elif isinstance(control, QLineEdit):
            if not control.isModified():  # What is being typed stays.
                control.setText(str(value or ""))
        elif isinstance(value, int | float) and value != control.value():
            control.setValue(round(min(value, control.maximum())))

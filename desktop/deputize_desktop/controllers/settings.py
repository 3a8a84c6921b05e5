"""`config.toml`, the app's own preferences, and starting at login."""

import asyncio
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from deputize.errors import DeputizeError
from deputize.system import autostart
from deputize.system.home import Home, expand
from deputize.system.settings import Settings, SettingsFile
from deputize_desktop.jobs import Jobs
from deputize_desktop.preferences import Preferences, save_preferences

Refused = Callable[[], object] | None
"""Called if an edit could not be saved."""


class SettingsController(QObject):
    changed = Signal()
    preferences_changed = Signal()

    def __init__(self, home: Home, jobs: Jobs, preferences: Preferences) -> None:
        super().__init__()
        self.settings: Settings | None = None
        """None until it is read, and while it is invalid."""
        self.preferences = preferences
        self.starts_at_login = False
        self.problem: Exception | None = None
        self._home, self._jobs, self._file = home, jobs, SettingsFile(home)
        self._turn = asyncio.Lock()
        self._unfinished = 0

    def refresh(self) -> None:
        self._do(lambda: None)

    def put(self, path: tuple[str, ...], value: object) -> None:
        """None removes the key. The user's comments stay."""
        self.put_all(path[:-1], {path[-1]: value}, None)

    def put_all(self, table: tuple[str, ...], values: Mapping[str, object], refused: Refused) -> None:
        """All or none."""
        self._do(lambda: self._file.put(table, values), refused)

    def name_a_workspace(self, name: str, path: str, refused: Refused) -> None:
        self._do(lambda: self._file.add_workspace(name, path), refused)

    def add_workspace(self, folder: str) -> str:
        """Returns its name, which is the folder's own unless another has that."""
        path, workspaces = Path(folder), self.settings.workspaces if self.settings else {}
        known = {name: expand(each.path) for name, each in workspaces.items()}
        base = path.name.strip() or "root"
        names = (base if number == 1 else f"{base}-{number}" for number in count(1))
        name = next(name for name in names if known.get(name, path) == path)
        self.put(("workspaces", name, "path"), str(path))
        return name

    def add_item(self, path: tuple[str, ...], item: object, refused: Refused) -> None:
        self._do(lambda: self._file.add_item(path, item), refused)

    def remove_item(self, path: tuple[str, ...], place: int) -> None:
        shown = self.settings

        def remove() -> None:
            if self._file.read() != shown:  # Then that place may hold another.
                raise DeputizeError(self.tr("The settings have changed meanwhile."), self.tr("Try again."))
            self._file.remove_item(path, place)

        self._do(remove)

    def prefer(self, **choices: object) -> None:
        self.preferences = chosen = self.preferences.model_copy(update=choices)
        self.preferences_changed.emit()
        self._do(lambda: save_preferences(self._home, chosen))

    def start_at_login(self, on: bool) -> None:
        self._do(lambda: autostart.set_start_at_login(self._home, on))

    def _do(self, work: Callable[[], object], refused: Refused = None) -> None:
        async def doing() -> None:
            async with self._turn:
                self.problem = None
                for step in (work, self._read):
                    try:
                        await asyncio.to_thread(step)
                    except (DeputizeError, OSError) as error:
                        self.problem = self.problem or error
                if self.problem and refused:
                    refused()
                self._unfinished -= 1
                # Else a control would jump back to a value that a waiting edit replaces.
                if not self._unfinished or self.problem:
                    self.changed.emit()

        self._unfinished += 1
        self._jobs.spawn(doing())

    def _read(self) -> None:
        self.starts_at_login = autostart.starts_at_login()
        try:
            self.settings = self._file.read()
        except DeputizeError:
            self.settings = None
            raise

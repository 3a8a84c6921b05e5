"""What only the app cares about. It is kept apart from `config.toml`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from deputize.errors import DeputizeError
from deputize.system.home import Home
from deputize.system.stored import Stored, load, save
from deputize.tasks.choices import Choices


class ProjectChoices(Choices):
    agent: str = ""
    role: str = ""


class Preferences(Stored):
    language: Literal["system", "en", "zh_CN"] = "system"
    appearance: Literal["system", "light", "dark"] = "system"
    notify_of_attention: bool = True
    notify_of_completion: bool = True
    has_been_welcomed: bool = False
    board: str = ""
    """The workspace whose board was last picked."""
    window_size: tuple[int, int] | None = None
    is_maximised: bool = False
    splits_diffs: bool = False
    projects: Mapping[str, ProjectChoices] = {}
    """What was last chosen for a task in each folder, the latest last."""
    known_damage: str = ""
    """The damaged database that the person has been told of."""


def _file(home: Home) -> Path:
    return home.data_dir / "app.json"


def load_preferences(home: Home) -> Preferences:
    try:
        return load(_file(home), Preferences)
    except (DeputizeError, OSError):
        return Preferences()  # Nothing in it is worth refusing to start for.


def save_preferences(home: Home, preferences: Preferences) -> None:
    save(_file(home), preferences)

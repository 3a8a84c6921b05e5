"""The window's pages. To add one, subclass `Page` in a file of its own, and list it here."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QT_TRANSLATE_NOOP

from deputize_desktop.controllers import Controllers
from deputize_desktop.ui.glyphs import Glyph
from deputize_desktop.wording import translate

if TYPE_CHECKING:
    from deputize_desktop.pages.page import Page


class Listed(NamedTuple):
    """What the sidebar knows of a page, which is imported only when it is opened."""

    module: str
    glyph: Glyph
    english: object
    number: Callable[[Controllers], int] = lambda _: 0
    """How many things on it want the person's attention."""

    @property
    def name(self) -> str:
        return translate("Pages", str(self.english))

    def load(self) -> "type[Page]":
        kind: type[Page] = getattr(import_module(f"{__name__}.{self.module}"), f"{self.module.title()}Page")
        return kind


def _hosts_to_repair(controllers: Controllers) -> int:
    return sum(status.state.is_repairable for status in controllers.hosts.statuses)


PAGES = (
    Listed(
        "tasks",
        Glyph.TASKS,
        QT_TRANSLATE_NOOP("Pages", "Tasks"),
        lambda c: len(c.connection.tasks.needing_attention),
    ),
    Listed("board", Glyph.BOARD, QT_TRANSLATE_NOOP("Pages", "Board")),
    Listed("terminals", Glyph.TERMINAL, QT_TRANSLATE_NOOP("Pages", "Terminals")),
    Listed("workers", Glyph.WORKERS, QT_TRANSLATE_NOOP("Pages", "Workers")),
    Listed("hosts", Glyph.HOSTS, QT_TRANSLATE_NOOP("Pages", "Hosts"), _hosts_to_repair),
    Listed(
        "processes", Glyph.PROCESSES, QT_TRANSLATE_NOOP("Pages", "Processes"), lambda c: len(c.leaks.leaks)
    ),
    Listed("settings", Glyph.SETTINGS, QT_TRANSLATE_NOOP("Pages", "Settings")),
    Listed("welcome", Glyph.FLAG, QT_TRANSLATE_NOOP("Pages", "Get started")),
)


def place_of(kind: "type[Page]") -> int:
    return [f"{__name__}.{page.module}" for page in PAGES].index(kind.__module__)

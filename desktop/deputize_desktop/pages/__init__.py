"""The window's pages, one per file. To add one, subclass `Page` and name it here."""

from deputize_desktop.pages.board import BoardPage
from deputize_desktop.pages.hosts import HostsPage
from deputize_desktop.pages.page import Page
from deputize_desktop.pages.processes import ProcessesPage
from deputize_desktop.pages.settings import SettingsPage
from deputize_desktop.pages.tasks import TasksPage
from deputize_desktop.pages.terminals import TerminalsPage
from deputize_desktop.pages.welcome import WelcomePage
from deputize_desktop.pages.workers import WorkersPage

PAGES: tuple[type[Page], ...] = (
    TasksPage,
    BoardPage,
    TerminalsPage,
    WorkersPage,
    HostsPage,
    ProcessesPage,
    SettingsPage,
    WelcomePage,
)

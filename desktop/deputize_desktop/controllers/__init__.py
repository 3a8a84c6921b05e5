"""All that reads or changes the world. Each controller works beside the UI thread, and signals its news."""

from deputize.system.home import Home
from deputize_desktop.controllers.agents import AgentController
from deputize_desktop.controllers.connection import Connection
from deputize_desktop.controllers.drafts import Drafts
from deputize_desktop.controllers.hosts import HostController
from deputize_desktop.controllers.leaks import LeakController
from deputize_desktop.controllers.programs import Programs
from deputize_desktop.controllers.settings import SettingsController
from deputize_desktop.controllers.terminals import TerminalController
from deputize_desktop.jobs import Jobs
from deputize_desktop.preferences import Preferences


class Controllers:
    def __init__(self, home: Home, preferences: Preferences) -> None:
        self.home, self.jobs = home, Jobs()
        self.connection = Connection(home, self.jobs)
        self.hosts = HostController(home, self.jobs)
        self.leaks = LeakController(home, self.jobs)
        self.settings = SettingsController(home, self.jobs, preferences)
        self.terminals = TerminalController(self.connection)
        self.agents = AgentController(home, self.jobs, self.connection, self.terminals)
        self.drafts, self.programs = Drafts(home, self.jobs), Programs(home, self.jobs)
        self.connection.switched.connect(self.hosts.follow_switch)

    def open(self) -> None:
        self.connection.open()
        self.hosts.refresh()
        self.settings.refresh()
        self.leaks.open()

"""Everything that reads or changes the world. Each desk works beside the UI thread, and signals its news."""

from deputize.system.home import Home
from deputize_desktop.desks.agents import AgentDesk
from deputize_desktop.desks.connection import Connection
from deputize_desktop.desks.hosts import HostDesk
from deputize_desktop.desks.leaks import LeakDesk
from deputize_desktop.desks.settings import SettingsDesk
from deputize_desktop.desks.terminals import TerminalDesk
from deputize_desktop.jobs import Jobs
from deputize_desktop.preferences import Preferences


class Desks:
    def __init__(self, home: Home, preferences: Preferences) -> None:
        self.home, self.jobs = home, Jobs()
        self.connection = Connection(home, self.jobs)
        self.hosts = HostDesk(home, self.jobs)
        self.leaks = LeakDesk(home, self.jobs)
        self.agents = AgentDesk(home, self.jobs, self.connection)
        self.settings = SettingsDesk(home, self.jobs, preferences)
        self.terminals = TerminalDesk(self.connection)
        self.connection.switched.connect(self.hosts.follow_switch)

    def open(self) -> None:
        self.connection.open()
        self.hosts.refresh()
        self.settings.refresh()
        self.leaks.open()

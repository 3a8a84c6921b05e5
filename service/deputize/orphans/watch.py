"""What follows from scan after scan: which orphans are due for clean-up, and when to tell the user. Pure."""

from collections.abc import Sequence

from deputize.orphans.records import Server, ServerState
from deputize.system.processes import ProcessId
from deputize.system.settings import Orphans

_SETTLE_SECONDS = 20.0
"""Servers look leaked for a moment whenever their host quits or reconnects."""


class LeakWatch:
    def __init__(self) -> None:
        self._leaks: list[Server] = []
        self._since: dict[tuple[ProcessId, ServerState], float] = {}
        self._now = 0.0
        self._told: set[ProcessId] = set()
        self._tried: set[ProcessId] = set()

    def see(self, servers: Sequence[Server], now: float) -> None:
        self._leaks, self._now = [server for server in servers if server.is_leaked], now
        keys = [(server.id, server.state) for server in self._leaks]
        self._since = {key: self._since.get(key, now) for key in keys}
        for remembered in (self._told, self._tried):
            remembered.intersection_update(server.id for server in self._leaks)

    def take_due(self, settings: Orphans) -> list[Server]:
        """Give each orphan that is due once, so that one that cannot be ended is not tried for ever."""
        due = [
            server
            for server in self._leaked_for(settings.grace_seconds)
            if _is_covered(server, settings) and server.id not in self._tried
        ]
        self._tried.update(server.id for server in due)
        return due

    def take_news(self, settings: Orphans) -> list[Server]:
        """The leaks to tell of. There is no more news for as long as any of them is left."""
        if self._told:
            return []
        news = [server for server in self._leaked_for(_SETTLE_SECONDS) if not _is_covered(server, settings)]
        self._told.update(server.id for server in news)
        return news

    def _leaked_for(self, seconds: float) -> list[Server]:
        return [each for each in self._leaks if self._now - self._since[each.id, each.state] >= seconds]


def _is_covered(server: Server, settings: Orphans) -> bool:
    is_in_scope = settings.auto_clean == "all" or (settings.auto_clean == "bridges" and server.is_own_bridge)
    return server.state is ServerState.ORPHANED and is_in_scope

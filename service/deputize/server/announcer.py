"""Telling clients that speak HTTP themselves that the tool list has changed. A bridge tells its own host."""

import asyncio

from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from deputize.system.access import ACCESS_CHECK_SECONDS
from deputize.system.settings import SettingsFile

_SESSIONS_KEPT = 256


class Announcer:
    def __init__(self, settings: SettingsFile) -> None:
        self._settings = settings
        self._bus = InMemorySubscriptionBus()
        self._legacy: dict[str, ServerSession] = {}
        self.listen = ListenHandler(self._bus)

    def add(self, session_id: str, session: ServerSession) -> None:
        self._legacy = dict([*self._legacy.items(), (session_id, session)][-_SESSIONS_KEPT:])

    async def follow_the_settings(self) -> None:
        known = self._settings.read_or_last_good().access
        while True:
            await asyncio.sleep(ACCESS_CHECK_SECONDS)
            if (access := self._settings.read_or_last_good().access) != known:
                known = access
                await self._bus.publish(ToolsListChanged())
                notices = (session.send_tool_list_changed() for session in self._legacy.values())
                await asyncio.gather(
                    *(asyncio.wait_for(each, ACCESS_CHECK_SECONDS) for each in notices),
                    return_exceptions=True,
                )

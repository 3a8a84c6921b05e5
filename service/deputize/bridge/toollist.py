"""Tells the host when `[access]` changes its tools. It needs no service, so no restart misleads it."""

import os
import threading
import time
import tomllib
from collections.abc import Callable, Collection
from contextlib import suppress

from deputize.bridge import wire
from deputize.bridge.options import Options
from deputize.system.access import ACCESS_CHECK_SECONDS, DEFAULT_ACCESS, allowed_sets
from deputize.system.variables import TERMINAL_VARIABLE

_CHANGED = "notifications/tools/list_changed"


class ToolList:
    def __init__(self, options: Options, known: Collection[str], write: Callable[[bytes], None]) -> None:
        self._file = options.home.settings_file
        self._wanted = options.toolsets or set(known) - {"worker"}
        self._write = write
        self._text, self._access = b"", DEFAULT_ACCESS
        self._listeners: set[wire.RequestId | None] = set()
        """Each modern listen request, and None for a legacy host."""
        threading.Thread(target=self._watch, args=[self.sets()], daemon=True).start()

    def sets(self) -> set[str]:
        """Give the tool sets that the settings allow now. A half-finished edit changes nothing."""
        with suppress(OSError, ValueError, TypeError):
            text = self._file.read_bytes() if self._file.exists() else b""
            if text != self._text:
                access = DEFAULT_ACCESS | tomllib.loads(text.decode("utf-8-sig")).get("access", {})
                self._text, self._access = text, access
        return allowed_sets(self._wanted, self._access, in_our_terminal=TERMINAL_VARIABLE in os.environ)

    def note_a_legacy_host(self) -> None:
        self._listeners.add(None)

    def listen(self, request: wire.Message) -> None:
        """The request is never answered: it is the stream."""
        asked = request.params.get("notifications")
        honoured = (
            {"toolsListChanged": True} if isinstance(asked, dict) and asked.get("toolsListChanged") else {}
        )
        self._notify("notifications/subscriptions/acknowledged", request.id, notifications=honoured)
        if honoured:
            self._listeners.add(request.id)

    def cancel(self, request_id: wire.RequestId) -> None:
        self._listeners.discard(request_id)

    def _watch(self, known: set[str]) -> None:
        while True:
            time.sleep(ACCESS_CHECK_SECONDS)
            if (sets := self.sets()) != known:
                known = sets
                for listener in self._listeners.copy():
                    self._notify(_CHANGED, listener)

    def _notify(self, method: str, listener: wire.RequestId | None, **params: object) -> None:
        if listener is not None:
            params["_meta"] = {wire.META_PREFIX + "subscriptionId": listener}
        self._write(wire.encode({"jsonrpc": "2.0", "method": method, "params": params}))

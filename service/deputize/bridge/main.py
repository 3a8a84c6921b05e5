"""`deputize mcp-stdio`: reads the host's lines, answers the handshake, and hands the rest to the relay."""

import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from deputize.bridge import options, wire
from deputize.bridge.lifetime import Lifetime
from deputize.bridge.offline import Catalogue
from deputize.system.openssl import do_without_openssl

if TYPE_CHECKING:
    from deputize.bridge.relay import Relay

_DRAIN_SECONDS = 1.5
"""For replies still due when input ends, as in `printf … | deputize mcp-stdio`. Hosts signal at 2 s."""


class Bridge:
    def __init__(self, chosen: options.Options, catalogue: Catalogue, lifetime: Lifetime) -> None:
        self._options = chosen
        self._catalogue = catalogue
        self._lifetime = lifetime
        self._writing = threading.Lock()
        self._initialize: wire.Message | None = None
        self._relay: Relay | None = None

    def serve(self) -> None:
        try:
            with suppress(OSError):  # Windows reports a closed pipe as an error.
                for message in wire.read_messages(sys.stdin.buffer):
                    self._handle(message)
            if self._relay:
                self._relay.drain(_DRAIN_SECONDS)
        except Exception as error:
            self._lifetime.end("error", message=repr(error))
        self._lifetime.end("stdin.end")

    def _handle(self, message: wire.Message | wire.Malformed) -> None:
        if isinstance(message, wire.Malformed):
            self._write(wire.encode(message.reply))
        elif message.is_request and (
            reply := self._catalogue.answer_handshake(message, self._options.toolsets)
        ):
            if message.method == "initialize":
                self._initialize = message
            self._write(wire.encode(reply))
        elif message.method != "notifications/initialized":  # The relay sends its own.
            self._load_relay().submit(message, self._initialize)

    def _load_relay(self) -> "Relay":
        if self._relay is None:
            # Importing an HTTP client takes as long as all the rest of the start.
            from deputize.bridge.relay import Relay

            self._relay = Relay(self._options, self._catalogue, self._write)
            self._lifetime.farewell = self._relay.close
        return self._relay

    def _write(self, line: bytes) -> None:
        try:
            with self._writing:
                # Bytes, so that neither the code page nor CRLF translation has a say.
                sys.stdout.buffer.write(line + b"\n")
                sys.stdout.buffer.flush()
        except OSError as error:
            self._lifetime.end("stdout.error", message=os.strerror(error.errno or 0))


def main() -> None:
    do_without_openssl()
    catalogue = Catalogue()
    chosen = options.parse(sys.argv[1:], catalogue.toolsets)
    lifetime = Lifetime()
    if chosen.parent_check_seconds:
        lifetime.end_with_host(chosen.parent_check_seconds)
    threading.Thread(target=Bridge(chosen, catalogue, lifetime).serve, daemon=True).start()
    lifetime.end_on_signal()

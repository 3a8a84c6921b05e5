"""The bridge's standing with the service: its token, its registration and any legacy session.

All three are set up on first use and again for each new service process, unseen by the host.
"""

import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import NamedTuple

from deputize.bridge import wire
from deputize.bridge.exchange import Exchange, SpareConnection, messages_in, modern_headers
from deputize.bridge.options import Options
from deputize.errors import DeputizeError, ServiceOffError
from deputize.system.endpoint import TICKET_HEADER, Endpoint, find_live
from deputize.system.token import read_token
from deputize.system.variables import origin

_CREDENTIAL = re.compile(r"[0-9a-f]{12}\.[0-9a-f]{32}")
_SESSION_HEADER = "Mcp-Session-Id"
_INITIALIZED = wire.encode({"jsonrpc": "2.0", "method": "notifications/initialized"})


class _Standing(NamedTuple):
    endpoint: Endpoint
    headers: dict[str, str]
    session_headers: dict[str, str]
    spare: SpareConnection


class Link:
    def __init__(self, options: Options, deliver: Callable[[bytes], None]) -> None:
        self._options = options
        self._deliver = deliver
        self._suffix = os.urandom(4).hex()
        self._lock = threading.Lock()
        self._token: str | None = None
        # A worker's handle is a credential for its own tools, so it never reads the token.
        self._credential = (
            options.source_handle if _CREDENTIAL.fullmatch(options.source_handle or "") else None
        )
        self._standing: _Standing | None = None

    def post(
        self, exchange: Exchange, message: wire.Message, initialize: wire.Message | None
    ) -> HTTPResponse:
        """Send a message. It is sent again only after a refusal which proves that nothing was done."""
        version = message.modern_version
        may_retry = True
        while True:
            standing = self._stand(message, None if version else initialize)
            era_headers = modern_headers(message, version) if version else standing.session_headers
            # A legacy reply is a stream, which is not read to its end.
            spare = standing.spare if version and message.is_request else None
            response = exchange.send(
                standing.endpoint.port, "POST", "/mcp", standing.headers | era_headers, message.line, spare
            )
            # A 404 also means "unknown method", but only outside a session.
            session_lost = response.status == HTTPStatus.NOT_FOUND and _SESSION_HEADER in era_headers
            if not may_retry or not (session_lost or response.status == HTTPStatus.UNAUTHORIZED):
                return response
            exchange.release(response)
            may_retry = False
            with self._lock:
                if self._standing is standing:
                    self._standing = None

    def close(self) -> None:
        standing = self._standing
        if standing and standing.session_headers and standing.endpoint.process.is_alive():
            with suppress(OSError, HTTPException):
                headers = standing.headers | standing.session_headers
                Exchange().send(standing.endpoint.port, "DELETE", "/mcp", headers).close()

    def _stand(self, message: wire.Message, initialize: wire.Message | None) -> _Standing:
        with self._lock:
            known, home = self._standing, self._options.home
            # An open connection shows that the same process still runs. It removes its file as it stops.
            is_same = known and known.spare.is_open() and home.endpoint_file.exists()
            endpoint = known.endpoint if known and is_same else find_live(home)
            if endpoint is None:
                raise ServiceOffError
            if self._standing is None or self._standing.endpoint != endpoint:
                client = initialize.params.get("clientInfo") if initialize else message.meta("clientInfo")
                self._standing = _Standing(endpoint, self._register(endpoint, client), {}, SpareConnection())
            if initialize and not self._standing.session_headers:
                self._standing = self._open_session(self._standing, initialize)
            return self._standing

    def _register(self, endpoint: Endpoint, client: object) -> dict[str, str]:
        introduction = {
            **origin(),
            "client": str(client.get("name", "")) if isinstance(client, dict) else "",
            "suffix": self._suffix,
            "session": self._options.coordinator_session,
            "workspace": self._options.workspace,
            "sourceHandle": self._options.source_handle,
            "toolsets": self._options.toolsets,
            "maxWait": self._options.max_wait,
        }
        while True:
            is_fresh = self._token is None
            self._token = (
                self._token or self._credential or read_token(self._options.home, endpoint.token_place)
            )
            if not endpoint.process.is_alive():  # The keyring can take a long while.
                raise ServiceOffError
            headers = {"Authorization": f"Bearer {self._token}"}
            with Exchange().send(
                endpoint.port, "POST", "/api/bridges", headers, wire.encode(introduction)
            ) as reply:
                if reply.status == HTTPStatus.OK:
                    return headers | {TICKET_HEADER: json.load(reply)["ticket"]}
                self._token = None
                if is_fresh or reply.status != HTTPStatus.UNAUTHORIZED:
                    raise refusal(reply.status, reply.read())

    def _open_session(self, standing: _Standing, initialize: wire.Message) -> _Standing:
        """Repeat the handshake that the bridge answered by itself."""
        port = standing.endpoint.port
        with Exchange().send(port, "POST", "/mcp", standing.headers, initialize.line) as response:
            body = b"".join(messages_in(response))
        if response.status != HTTPStatus.OK or "result" not in (reply := json.loads(body)):
            raise refusal(response.status, body)
        session_headers = {
            _SESSION_HEADER: response.getheader(_SESSION_HEADER, ""),
            "MCP-Protocol-Version": reply["result"]["protocolVersion"],
        }
        headers = standing.headers | session_headers
        Exchange().send(port, "POST", "/mcp", headers, _INITIALIZED).close()
        pushed = Exchange().send(port, "GET", "/mcp", headers)
        threading.Thread(target=self._listen, args=[pushed], daemon=True).start()
        return standing._replace(session_headers=session_headers)

    def _listen(self, pushed: HTTPResponse) -> None:
        """Relay what the service says unasked. The open stream also keeps the session from expiring."""
        with suppress(OSError, HTTPException), pushed:
            if pushed.status == HTTPStatus.OK:
                for line in messages_in(pushed):
                    self._deliver(line)


def refusal(status: int, body: bytes) -> DeputizeError:
    with suppress(ValueError, LookupError, TypeError):
        problem = json.loads(body)
        return DeputizeError(problem["cause"], problem["remedy"])
    return DeputizeError(
        f"The Deputize service refused the message (HTTP {status}: {body[:300].decode(errors='replace')}).",
        "If this goes on, run `deputize restart`.",
    )

"""One HTTP request to the service and the JSON-RPC messages that come back."""

import base64
import select
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPResponse

from deputize.bridge.wire import Message
from deputize.system.endpoint import IDLE_CONNECTION_SECONDS, LOOPBACK

_CONNECT_SECONDS = 10.0
_COMMON_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class AbortedError(Exception):
    """The exchange was given up before its request went out."""


class SpareConnection:
    """Keeps the connection of a finished exchange for the next one."""

    def __init__(self) -> None:
        self._kept: tuple[socket.socket, float] | None = None
        self._lock = threading.Lock()

    def keep(self, link: socket.socket) -> None:
        with self._lock:
            earlier, self._kept = self._kept, (link, time.monotonic() + IDLE_CONNECTION_SECONDS / 2)
        if earlier:
            earlier[0].close()

    def is_open(self) -> bool:
        """Tell whether there is one. It is dropped if the service has closed it, or soon might."""
        with self._lock:
            if self._kept:
                link, good_until = self._kept
                if time.monotonic() > good_until or select.select([link], [], [], 0)[0]:
                    link.close()
                    self._kept = None
            return self._kept is not None

    def take(self) -> socket.socket | None:
        """Give the connection that `is_open` has just vouched for, unless another call was quicker."""
        with self._lock:
            kept, self._kept = self._kept, None
        return kept[0] if kept else None


class Exchange:
    """Has its connection to itself while it lasts, because closing that is how to cancel."""

    def __init__(self) -> None:
        self._aborted = False
        self._socket: socket.socket | None = None
        self._spare: SpareConnection | None = None
        self._lock = threading.Lock()

    def send(
        self,
        port: int,
        verb: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | None = None,
        spare: SpareConnection | None = None,
    ) -> HTTPResponse:
        """Send a request. With `spare`, the connection may come from there, and is open until `release`."""
        # http.client knows nothing of proxy settings, which is what a loopback call wants.
        connection = HTTPConnection(LOOPBACK, port)
        connection.sock = (spare and spare.take()) or _connected(port)
        with self._lock:
            if self._aborted:
                connection.close()
                raise AbortedError
            self._socket, self._spare = connection.sock, spare
        mode = "keep-alive" if spare else "close"
        try:
            connection.request(verb, path, body, {**_COMMON_HEADERS, **headers, "Connection": mode})
            return connection.getresponse()
        except BaseException:
            connection.close()
            raise

    def release(self, response: HTTPResponse) -> None:
        """Close the response. Its connection becomes the spare one if nothing is left to read on it."""
        is_clean = response.length == 0 and not response.will_close
        response.close()
        with self._lock:
            if self._spare and (link := self._socket):
                self._socket = None  # A late abort must not hit the next exchange.
                if is_clean and not self._aborted:
                    self._spare.keep(link)
                else:
                    link.close()

    def withdraw(self) -> bool:
        """Keep the request from going out. False if it already has."""
        with self._lock:
            self._aborted = self._socket is None
            return self._aborted

    def abort(self) -> None:
        with self._lock, suppress(OSError):
            self._aborted = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)


def _connected(port: int) -> socket.socket:
    """Connect to the service. `create_connection` would look the address up each time."""
    link = socket.socket()
    try:
        link.settimeout(_CONNECT_SECONDS)
        link.connect((LOOPBACK, port))
    except OSError:
        link.close()
        raise
    link.settimeout(None)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def messages_in(response: HTTPResponse) -> Iterator[bytes]:
    """Each message of a JSON or event-stream body, as one line."""
    if not response.getheader("Content-Type", "").startswith("text/event-stream"):
        if body := response.read():
            yield b" ".join(body.splitlines())
        return
    data: list[bytes] = []
    for line in response:
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:").strip())
        elif not line.strip():
            if any(data):
                yield b" ".join(data)
            data.clear()


def modern_headers(message: Message, version: str) -> dict[str, str]:
    """Give the headers in which revision 2026-07-28 repeats parts of the body."""
    method = message.method or ""
    headers = {"MCP-Protocol-Version": _header_value(version), "Mcp-Method": _header_value(method)}
    name = message.params.get("taskId" if method.startswith("tasks/") else _NAMED_BY.get(method, ""))
    if isinstance(name, str):
        headers["Mcp-Name"] = _header_value(name)
    return headers


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="

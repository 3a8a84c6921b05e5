"""HTTP to the service, with one connection for each request, since the service drops idle ones.

A general client would weigh on every command and on the tray, for TLS and proxies that loopback never needs.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import h11

from deputize.errors import DeputizeError, ServiceOffError
from deputize.system.endpoint import LOOPBACK, Endpoint

_CHUNK_BYTES = 65536


class Reply:
    """The service's answer to one request. It may be silent for `patience` seconds at a time."""

    def __init__(self, http: h11.Connection, reader: asyncio.StreamReader, patience: float) -> None:
        self._http, self._reader, self._patience = http, reader, patience

    async def status(self) -> int:
        while not isinstance(event := await self._next_event(), h11.Response):
            pass
        return event.status_code

    async def chunk(self) -> bytes:
        """Read on in the body, after the status. The result is empty at its end."""
        event = await self._next_event()
        return bytes(event.data) if isinstance(event, h11.Data) else b""

    async def body(self) -> bytes:
        chunks = []
        while chunk := await self.chunk():
            chunks.append(chunk)
        return b"".join(chunks)

    async def _next_event(self) -> object:
        with _as_our_errors():
            while (event := self._http.next_event()) is h11.NEED_DATA:
                async with asyncio.timeout(self._patience):
                    self._http.receive_data(await self._reader.read(_CHUNK_BYTES))
        return event


@asynccontextmanager
async def request(
    endpoint: Endpoint, token: str, target: str, json: bytes | None, patience: float
) -> AsyncIterator[Reply]:
    """POST `json`, or GET if there is none."""
    if not endpoint.process.is_alive():  # Whatever holds a dead service's port is not sent the token.
        raise ServiceOffError
    headers = [("Host", f"{LOOPBACK}:{endpoint.port}"), ("Authorization", f"Bearer {token}")]
    if json is not None:
        headers += [("Content-Type", "application/json"), ("Content-Length", str(len(json)))]
    http = h11.Connection(h11.CLIENT)
    with _as_our_errors():
        head = h11.Request(method="GET" if json is None else "POST", target=target, headers=headers)
        async with asyncio.timeout(patience):
            reader, writer = await asyncio.open_connection(LOOPBACK, endpoint.port)
    try:
        writer.write(http.send(head) + http.send(h11.Data(json or b"")))
        yield Reply(http, reader, patience)
    finally:
        writer.transport.abort()


@contextmanager
def _as_our_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise DeputizeError("The Deputize service does not answer.", "Run `deputize restart`.") from error
    except (OSError, UnicodeError, h11.ProtocolError) as error:
        raise ServiceOffError from error

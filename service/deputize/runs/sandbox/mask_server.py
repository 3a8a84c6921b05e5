"""Masks text for the output filters, which cannot read a hidden or replaced value that a server repeats."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import suppress

from deputize.system.redaction import Redactor

_LONGEST_REQUEST = 2**30


class MaskServer:
    """A filter sends the token, and then a line of JSON for each call of `Redactor.after`.

    It answers nothing but the masked text, so that a worker cannot spell a secret out by its beginnings.
    """

    def __init__(self, for_a_filter: Callable[[], Callable[[], Redactor]]) -> None:
        self._for_a_filter = for_a_filter
        self._token = secrets.token_hex(16)
        self._server: asyncio.Server | None = None
        self._filters: set[asyncio.StreamWriter] = set()

    async def start(self) -> tuple[int, str]:
        """Give its port on loopback, and its token."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", limit=_LONGEST_REQUEST, port=0)
        return self._server.sockets[0].getsockname()[1], self._token

    def close(self) -> None:
        for each in (self._server, *self._filters):
            if each:
                each.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        mask = self._for_a_filter()

        def answer(request: bytes) -> bytes:
            shown, text, goes_on = json.loads(request)
            return json.dumps(mask().after(shown, text, goes_on=goes_on)).encode() + b"\n"

        self._filters.add(writer)
        try:
            with suppress(OSError, EOFError, ValueError, TypeError):
                if secrets.compare_digest(await reader.readexactly(len(self._token)), self._token.encode()):
                    while request := await reader.readline():
                        writer.write(await asyncio.to_thread(answer, request))
                        await writer.drain()
        finally:
            self._filters.discard(writer)
            writer.close()

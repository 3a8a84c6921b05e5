"""The client against a service that misbehaves."""

import asyncio

import psutil
import pytest

from deputize.api import client
from deputize.errors import DeputizeError
from deputize.system.endpoint import LOOPBACK, Endpoint
from deputize.system.processes import ProcessId
from deputize.system.token import TokenPlace

US = ProcessId.of(psutil.Process())


def failure_of_a_call(answer, process=US):
    """Return the error, and the requests that arrived. An answer of None never comes."""
    heard = []

    async def serve(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(await reader.read() if answer is None else answer)
        writer.close()

    async def call():
        async with await asyncio.start_server(serve, LOOPBACK, 0) as server:
            endpoint = Endpoint(process, server.sockets[0].getsockname()[1], TokenPlace(False, {}))
            with pytest.raises(DeputizeError) as raised:
                await client.Client(endpoint, "token").info()
        return str(raised.value)

    return asyncio.run(call()), heard


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (b"", "is off"),
        (b"nonsense\r\n\r\n", "is off"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", "is off"),
        (b"HTTP/1.1 500 Oops\r\nContent-Length: 3\r\n\r\nno\xff", "answered HTTP 500: no"),
    ],
)
def test_a_broken_answer_is_explained(answer, said):
    assert said in failure_of_a_call(answer)[0]


def test_silence_is_not_taken_for_being_off(monkeypatch):
    monkeypatch.setattr(client, "_TIMEOUT", 0.2)

    assert "does not answer" in failure_of_a_call(None)[0]


def test_whatever_holds_a_dead_services_port_is_sent_nothing():
    said, heard = failure_of_a_call(b"", ProcessId(US.pid, US.started - 100))

    assert ("is off" in said, heard) == (True, [])

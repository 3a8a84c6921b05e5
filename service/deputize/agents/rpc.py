"""Requests to an agent and their replies, and JSON-RPC in particular."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from deputize.agents.process import AgentProcess, Json


class Replies:
    """Matches each reply with the request that waits for it."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._expected: dict[str, asyncio.Future[Json]] = {}

    def expect(self) -> tuple[str, asyncio.Future[Json]]:
        """Return an id for a new request, and its reply to come."""
        request_id = str(next(self._ids))
        replied = self._expected[request_id] = asyncio.get_running_loop().create_future()
        return request_id, replied

    def deliver(self, request_id: object, reply: Json) -> None:
        if replied := self._expected.pop(str(request_id), None):
            replied.set_result(reply)


class RpcError(Exception):
    def __init__(self, error: object) -> None:
        details = error if isinstance(error, dict) else {"message": error}
        super().__init__(details.get("message", ""))
        self.code, self.data = details.get("code"), details.get("data")


class Rpc:
    """Handles notifications strictly in order. Requests are answered aside, as they may wait for a person."""

    def __init__(
        self,
        process: AgentProcess,
        on_notification: Callable[[str, Json], Awaitable[None]],
        on_request: Callable[[str, Json], Awaitable[Json | None]],
    ) -> None:
        self._process = process
        self._on_notification, self._on_request = on_notification, on_request
        self._replies = Replies()
        process.listen(self._handle)

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, **params: object) -> Json:
        request_id, replied = self._replies.expect()
        self._send(id=int(request_id), method=method, params=params)
        if "error" in (reply := await self._process.wait(replied)):
            raise RpcError(reply["error"])
        return reply["result"] if isinstance(reply.get("result"), dict) else {}

    def _send(self, **message: object) -> None:
        self._process.send({"jsonrpc": "2.0", **message})

    async def _handle(self, message: Json) -> None:
        params = message["params"] if isinstance(message.get("params"), dict) else {}
        match message:
            case {"method": str(method), "id": request_id}:
                self._process.in_background(self._answer(request_id, method, params))
            case {"method": str(method)}:
                await self._on_notification(method, params)
            case {"id": request_id} if "result" in message or "error" in message:
                self._replies.deliver(request_id, message)

    async def _answer(self, request_id: object, method: str, params: Json) -> None:
        try:
            if (result := await self._on_request(method, params)) is None:
                raise RpcError({"code": -32601, "message": "A Deputize worker has nobody to ask."})
        except RpcError as error:
            self._send(id=request_id, error={"code": error.code, "message": str(error)})
        else:
            self._send(id=request_id, result=result)

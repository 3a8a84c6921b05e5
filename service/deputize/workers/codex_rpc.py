"""JSON-RPC with `codex app-server`."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

from deputize.system.spawn import Child
from deputize.workers.process import Json, messages, send


class RpcError(Exception):
    pass


class Rpc:
    """It reads only while it is waiting for something, and handles whatever else comes meanwhile."""

    def __init__(
        self,
        child: Child,
        on_notification: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Json | None]],
    ) -> None:
        self._child = child
        self._incoming = messages(child)
        self._on_notification = on_notification
        self._on_request = on_request
        self._ids = itertools.count(1)
        self._answering: set[asyncio.Task[None]] = set()

    def notify(self, method: str) -> None:
        send(self._child, {"method": method})

    async def request(self, method: str, **params: object) -> Json:
        request_id = next(self._ids)
        send(self._child, {"id": request_id, "method": method, "params": params})
        reply = await self.until(lambda message: message.get("id") == request_id and "method" not in message)
        if "error" in reply:
            raise RpcError(reply["error"].get("message", ""))
        return dict(reply["result"])

    async def until(self, is_awaited: Callable[[Json], bool]) -> Json:
        while not is_awaited(message := await anext(self._incoming)):
            if "method" in message and "id" in message:
                self._answering.add(answering := asyncio.create_task(self._answer(message)))
                answering.add_done_callback(self._answering.discard)
            elif "method" in message:
                self._on_notification(message["method"], message.get("params") or {})
        return message

    def close(self) -> None:
        for answering in self._answering:
            answering.cancel()

    async def _answer(self, request: Json) -> None:
        result = await self._on_request(request["method"], request.get("params") or {})
        refusal = {"error": {"code": -32601, "message": "A Deputize worker has nobody to ask."}}
        send(self._child, {"id": request["id"], **(refusal if result is None else {"result": result})})

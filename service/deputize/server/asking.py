"""Asking the host something in the middle of a call, in either protocol era."""

import asyncio
from typing import Any

import mcp_types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

Json = dict[str, Any]

_LEGACY: dict[str, tuple[Any, Any]] = {
    "roots/list": (mcp_types.ListRootsRequest, mcp_types.ListRootsResult),
    "sampling/createMessage": (mcp_types.CreateMessageRequest, mcp_types.CreateMessageResult),
    "elicitation/create": (mcp_types.ElicitRequest, mcp_types.ElicitResult),
}


class InputRequiredError(Exception):
    """A modern host is asked by ending the call. It calls again with the answer, and with `state`."""

    def __init__(self, key: str, request: Json, state: str) -> None:
        super().__init__(key)
        self.result = mcp_types.InputRequiredResult.model_validate(
            {"inputRequests": {key: request}, "requestState": state}
        )


class Host:
    def __init__(self, context: ServerRequestContext[Any, Any]) -> None:
        self._context = context
        self._answers: Json = (context.params or {}).get("inputResponses") or {}
        self.state: str = (context.params or {}).get("requestState") or ""
        """What a repeated call must not do again: the id of the task or group that it has started."""

    @property
    def thread(self) -> object:
        """Codex's id for the chat that is calling."""
        return ((self._context.params or {}).get("_meta") or {}).get("threadId")

    def can(self, capability: str) -> bool:
        return getattr(self._context.session.client_capabilities, capability, None) is not None

    async def ask(self, key: str, method: str, params: Json, seconds: float) -> Json | None:
        """Ask the host, and give its answer, or None if it fails to answer in time."""
        if self._context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            if key not in self._answers:
                raise InputRequiredError(key, {"method": method, "params": params}, self.state)
            return dict(self._answers[key])
        request, result = _LEGACY[method]
        related = ServerMessageMetadata(related_request_id=self._context.request_id)
        try:
            async with asyncio.timeout(seconds):
                answer = await self._context.session.send_request(
                    request.model_validate({"method": method, "params": params}), result, metadata=related
                )
        except (MCPError, ValidationError, TimeoutError):
            return None
        return dict(answer.model_dump(mode="json", by_alias=True))

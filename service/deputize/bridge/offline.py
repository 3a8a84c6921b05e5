"""What the bridge answers by itself, from a catalogue that the service's code generates."""

import json
from pathlib import Path

from deputize import __version__
from deputize.bridge import wire
from deputize.bridge.wire import Json, Message
from deputize.errors import DeputizeError

CATALOGUE_FILE = Path(__file__).with_name("catalogue.json")
_SERVER_INFO = {"name": "deputize", "version": __version__}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class Catalogue:
    def __init__(self) -> None:
        self._facts: Json = json.loads(CATALOGUE_FILE.read_bytes())
        self.toolsets: dict[str, list[Json]] = self._facts["toolsets"]

    def legacy_version(self, initialize: Message) -> str:
        known: list[str] = self._facts["legacyVersions"]
        asked = initialize.params.get("protocolVersion")
        return asked if asked in known else known[-1]

    def answer_handshake(self, request: Message, toolsets: list[str] | None) -> Json | None:
        """The reply to a request that never needs the service, else None."""
        modern, supported = request.modern_version, self._facts["modernVersions"]
        if modern is not None and modern not in supported:
            data = {"supported": supported, "requested": modern}
            return wire.error(request.id, wire.UNSUPPORTED_VERSION, "Unsupported protocol version", data=data)
        greeting = {key: self._facts[key] for key in ("capabilities", "instructions")}
        if toolsets == ["worker"]:  # It is not to be told when to delegate.
            del greeting["instructions"]
        extra = self._facts["capabilitiesByVersion"].get(modern or self.legacy_version(request), {})
        greeting["capabilities"] = greeting["capabilities"] | extra
        match request.method:
            case "initialize":
                greeting |= {"protocolVersion": self.legacy_version(request), "serverInfo": _SERVER_INFO}
                return wire.result(request, greeting)
            case "server/discover":
                greeting |= {"supportedVersions": supported, "resultType": "complete", **_UNCACHED}
                return wire.result(
                    request, greeting | {"_meta": {wire.META_PREFIX + "serverInfo": _SERVER_INFO}}
                )
            case "ping" if modern is None:
                return wire.result(request, {})
        return None

    def answer_without_service(self, request: Message, toolsets: set[str], why: DeputizeError) -> Json:
        match request.method:
            case "tools/list":
                chosen = (tools for name, tools in self.toolsets.items() if name in toolsets)
                tools = list({tool["name"]: tool for tools in chosen for tool in tools}.values())
                if request.modern_version:  # There the server decides what becomes a task.
                    tools = [{key: tool[key] for key in tool if key != "execution"} for tool in tools]
                return wire.result(request, {"tools": tools, **(_UNCACHED if request.modern_version else {})})
            case "tools/call":
                # A result, not a protocol error: the model sees it, and can tell the user.
                return wire.result(
                    request, {"content": [{"type": "text", "text": str(why)}], "isError": True}
                )
            case str(method) if method.startswith("tasks/"):
                return wire.error(request.id, wire.INTERNAL_ERROR, str(why))
        return wire.error(request.id, wire.METHOD_NOT_FOUND, "Method not found", data=request.method)

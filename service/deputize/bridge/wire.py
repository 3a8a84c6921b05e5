"""JSON-RPC messages as lines of UTF-8, and the few facts of MCP that a relay needs."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from deputize.limits import MAX_MESSAGE_BYTES, MIB

Json = dict[str, Any]
RequestId = str | int

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022

META_PREFIX = "io.modelcontextprotocol/"

_EDGE_BYTES = 256
_ID = rb'"id"\s*:\s*(-?(?:0|[1-9]\d{0,17})|"[ !#-\[\]-~]*")\s*'
_LEADING_ID = re.compile(rb"^\s*\{[^{]*?" + _ID + rb"[,}]")
_TRAILING_ID = re.compile(_ID + rb'(?:,\s*"\w+"\s*:\s*"[^"]*"\s*)*\}\s*$')


class Message(NamedTuple):
    line: bytes
    """As the host sent it, and as it is relayed."""
    id: RequestId | None
    method: str | None
    """None in the host's answer to a question of the service's."""
    params: Json

    @property
    def is_request(self) -> bool:
        return self.method is not None and self.id is not None

    def meta(self, key: str) -> Any:
        meta = self.params.get("_meta")
        return meta.get(META_PREFIX + key) if isinstance(meta, dict) else None

    @property
    def modern_version(self) -> str | None:
        """Set from revision 2026-07-28 on, where each request stands alone."""
        version = self.meta("protocolVersion")
        return version if isinstance(version, str) else None


class Malformed(NamedTuple):
    reply: Json


def read_messages(stream: IO[bytes]) -> Iterator[Message | Malformed]:
    room = MAX_MESSAGE_BYTES + len(b"\r\n")
    while chunk := stream.readline(room):
        line = chunk.rstrip(b"\r\n")
        if len(line) > MAX_MESSAGE_BYTES:
            tail = chunk[-_EDGE_BYTES:]
            while not tail.endswith(b"\n") and (chunk := stream.readline(room)):
                tail = (tail + chunk)[-_EDGE_BYTES:]
            yield _too_large(line[:_EDGE_BYTES], tail)
        elif line.strip():
            # PowerShell starts what it pipes with a byte order mark.
            yield parse(line.removeprefix(b"\xef\xbb\xbf"))


def parse(line: bytes) -> Message | Malformed:
    try:
        body = json.loads(line.decode())
    except (ValueError, RecursionError) as problem:
        return Malformed(error(None, PARSE_ERROR, f"The line is not JSON in UTF-8: {problem}"))
    if not isinstance(body, dict):
        return Malformed(error(None, INVALID_REQUEST, "Send one JSON-RPC object per line."))
    request_id, method, params = body.get("id"), body.get("method"), body.get("params")
    if request_id is not None and type(request_id) not in (str, int):
        return Malformed(error(None, INVALID_REQUEST, "`id` must be a string or an integer."))
    is_answer = method is None and ("result" in body or "error" in body)
    if body.get("jsonrpc") != "2.0" or not (is_answer or isinstance(method, str)):
        return Malformed(error(request_id, INVALID_REQUEST, 'A message needs `jsonrpc: "2.0"` and `method`.'))
    if not isinstance(params, dict | None):
        return Malformed(error(request_id, INVALID_REQUEST, "`params` must be an object."))
    return Message(line, request_id, method, params or {})


def _too_large(head: bytes, tail: bytes) -> Malformed:
    # Without its id the host would wait for this call for ever. Hosts write the id first or last.
    found = _LEADING_ID.search(head) or _TRAILING_ID.search(tail)
    request_id = json.loads(found[1]) if found else None
    text = f"The message is over the limit of {MAX_MESSAGE_BYTES // MIB} MiB. Put long input in a file."
    return Malformed(error(request_id, INVALID_REQUEST, text))


def encode(body: Json) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def result(request: Message, value: Json) -> Json:
    if request.modern_version:
        value = {**value, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request.id, "result": value}


def error(request_id: RequestId | None, code: int, text: str, **extra: object) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text, **extra}}

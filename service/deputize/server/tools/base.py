"""What a tool is, and how it is described to a host."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ConfigDict

from deputize.records import Record
from deputize.server.callers import Caller
from deputize.tasks.engine import Engine


class Parameters(Record):
    # A misspelt name must not pass for an omitted one.
    model_config = ConfigDict(extra="forbid")


P = TypeVar("P", bound=Parameters)


class Call(NamedTuple):
    engine: Engine
    caller: Caller
    report_progress: Callable[[str], Awaitable[None]]


class Reply(NamedTuple):
    prose: str
    """Short, and ending in what to do next."""
    data: Record


@dataclass(frozen=True)
class Tool(Generic[P]):
    name: str
    description: str
    parameters: type[P]
    result: type[Record]
    annotations: dict[str, bool]
    handle: Callable[[Call, P], Awaitable[Reply]]

    @cached_property
    def listing(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": _compact_schema(self.parameters),
            "outputSchema": _compact_schema(self.result),
            "annotations": self.annotations,
        }


def _compact_schema(record: type[Record]) -> dict[str, Any]:
    """Hosts pay for tool text in every conversation, so nested records are plain objects.

    It also has no `$ref` or `anyOf`, which some model providers refuse.
    """
    schema = record.model_json_schema()

    def compact(node: dict[str, Any], *, required: bool) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key != "title" and value is not None}
        if choices := node.pop("anyOf", None):  # Always "X or null".
            node = compact(choices[0], required=required) | node
            if required:
                node["type"] = [node["type"], "null"]
        if reference := node.pop("$ref", None):
            named = schema["$defs"][reference.rpartition("/")[2]]
            node = {key: named[key] for key in ("type", "enum") if key in named} | node
        if "items" in node:
            node["items"] = compact(node["items"], required=True)
        return node

    required = schema.get("required", [])
    properties = {
        name: compact(node, required=name in required) for name, node in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}

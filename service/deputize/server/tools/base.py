"""What a tool is, and how it is described to a host."""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ConfigDict, ValidationError

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.asking import Host
from deputize.server.callers import Caller
from deputize.server.tools.prose import as_text
from deputize.storage.handles import Entry, Handle
from deputize.system.keys import mask_keys
from deputize.system.settings import Settings, describe_invalid
from deputize.tasks.service import TaskService
from deputize.terminals.manager import Terminals

_UNSAID = {
    "title",
    "minimum",
    "minLength",
    "maxLength",
    "exclusiveMaximum",
    "additionalProperties",
    "pattern",
    "maxItems",
}


class Parameters(Record):
    # A misspelt name must not pass for an omitted one.
    model_config = ConfigDict(extra="forbid")


class OneTask(Parameters):
    task_id: str


P = TypeVar("P", bound=Parameters)


class Call(NamedTuple):
    service: TaskService
    terminals: Terminals
    caller: Caller
    host: Host
    report_progress: Callable[[str], Awaitable[None]]
    waits_to_rejoin: dict[str, int]
    """By task, the fingerprint of the `delegate_task` call that has yet to hear of its end. It is shared."""
    waits: bool = True
    """False where the host gets an MCP Tasks handle instead."""

    @property
    def settings(self) -> Settings:
        return self.service.settings.read_or_last_good()


class Report(Record):
    """A result that reports a task. Besides the fields that its schema names, it has those of a view."""

    model_config = ConfigDict(extra="allow")


class Reply(NamedTuple):
    """What a tool answers. Hosts show their model `structuredContent` alone, so the text is made from it."""

    data: Record
    next: str
    """One sentence on what to do now."""
    notes: Sequence[str] = ()
    """What the data does not say by itself."""
    entries: Sequence[Entry] = ()
    """What a handle would follow."""
    group_id: str | None = None


class Verbatim(Record):
    """A result for a program, not a model: it is sent as that text alone."""

    text: str


READS = {"readOnlyHint": True, "openWorldHint": False}
ACTS = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}
RECORDS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
ERASES = RECORDS | {"destructiveHint": True}
OVERWRITES = ERASES | {"idempotentHint": True}


def as_result(reply: Reply, tool: "Tool[Any]") -> dict[str, Any]:
    if isinstance(reply.data, Verbatim):
        return {"content": [{"type": "text", "text": mask_keys(reply.data.text)}], "structuredContent": {}}
    # The output schema requires these, so there a None stands as null instead of being left out.
    data: dict[str, Any] = dict.fromkeys(tool.listing["outputSchema"].get("required", []))
    data |= reply.data.to_json()
    if notes := [*reply.notes, *data.pop("notes", ())]:
        data["notes"] = notes
    data = json.loads(mask_keys(json.dumps(data | {"next": reply.next}, ensure_ascii=False)))
    return {"content": [{"type": "text", "text": as_text(data)}], "structuredContent": data}


def as_error(error: DeputizeError) -> dict[str, Any]:
    """Give an error as text alone. Some hosts hold `structuredContent` to the schema of a success."""
    text = f"{error.cause} {error.remedy or 'Correct the call, or tell the user.'}"
    return {"content": [{"type": "text", "text": mask_keys(text)}], "isError": True}


def parse(kind: type[P], arguments: object) -> P:
    try:
        # Some models send null for each parameter that they mean to leave out.
        return kind.model_validate(
            {k: v for k, v in arguments.items() if v is not None}
            if isinstance(arguments, dict)
            else arguments
        )
    except ValidationError as error:
        raise DeputizeError(f"{describe_invalid(error)}.", "Correct the call and try again.") from None


@dataclass(frozen=True)
class Tool(Generic[P]):
    name: str
    description: str
    parameters: type[P]
    result: type[Record]
    annotations: dict[str, bool]
    handle: Callable[[Call, P], Awaitable[Reply]]
    conclude: Callable[[TaskService, Handle], Reply] | None = None
    """A handle's result, for the tools that can give one."""
    unlisted: Collection[str] = ()
    """Parameters that its description points to, where another tool lists them."""

    @cached_property
    def listing(self) -> dict[str, Any]:
        result = _compact_schema(self.result)
        result["properties"]["next"] = {"type": "string"}
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": _compact_schema(self.parameters, self.unlisted),
            "outputSchema": result,
            "annotations": self.annotations,
            **({"execution": {"taskSupport": "optional"}} if self.conclude else {}),
        }


def bare_schema(record: type[Record], but: Collection[str] = ()) -> dict[str, Any]:
    """Give only the names and types of a record's fields, for one that another tool describes."""
    properties = {
        name: {key: value for key, value in node.items() if key in ("type", "items", "properties")}
        for name, node in _compact_schema(record, but)["properties"].items()
    }
    return {"type": "object", "properties": properties}


def _compact_schema(record: type[Record], but: Collection[str] = ()) -> dict[str, Any]:
    """Hosts pay for tool text in every conversation, so nested records are plain objects.

    It also has no `$ref` or `anyOf`, which some model providers refuse.
    """
    schema = record.model_json_schema()

    def compact(node: dict[str, Any], *, required: bool) -> dict[str, Any]:
        node = {
            key: value for key, value in node.items() if key not in _UNSAID and value not in (None, [], ())
        }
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
        name: compact(node, required=name in required)
        for name, node in sorted(schema["properties"].items(), key=lambda item: item[0] not in required)
        if name not in but
    }
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}

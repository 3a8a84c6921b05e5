"""`tools`: the MCP tools, as the service lists them to a host."""

import json
from typing import Annotated

import typer

from deputize.bridge.offline import Catalogue
from deputize.bridge.wire import Json
from deputize.cli.output import JsonFlag, print_json, print_table, say
from deputize.errors import DeputizeError


def tools(
    name: Annotated[
        str | None, typer.Argument(help="A tool or a set, to see its parameters and result.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the MCP tools that your agent can be given."""
    toolsets = Catalogue().toolsets
    listed = [(toolset, tool) for toolset, members in toolsets.items() for tool in members]
    chosen = {tool["name"]: tool for toolset, tool in listed if name in (None, toolset, tool["name"])}
    if not chosen:
        raise DeputizeError(f"There is no tool or set named {name!r}.", "`deputize tools` lists them.")
    if as_json:
        print_json(list(chosen.values()))
    elif name is None:
        rows = ((toolset, tool["name"], tool["description"]) for toolset, tool in listed)
        print_table(("SET", "TOOL", "DOES"), rows)
    else:
        for tool in chosen.values():
            _describe(tool)


def _describe(tool: Json) -> None:
    given = tool["inputSchema"]
    say(f"{tool['name']}: {tool['description']}", "bold")
    rows = [
        (key, node["type"], _meaning(node, is_required=key in given.get("required", [])))
        for key, node in given["properties"].items()
    ]
    if rows:
        print_table(("PARAMETER", "TYPE", "MEANING"), rows)
    say(f"Result: {', '.join(tool['outputSchema']['properties'])}\n")


def _meaning(node: Json, *, is_required: bool) -> str:
    sentences = [
        "Required." if is_required else "",
        node.get("description", ""),
        f"One of {', '.join(node['enum'])}." if "enum" in node else "",
        f"Has {', '.join(node['properties'])}." if "properties" in node else "",
        f"At most {node['maximum']:,}." if "maximum" in node else "",
        f"Default: {json.dumps(node['default'])}." if "default" in node else "",
    ]
    return " ".join(filter(None, sentences))

"""`python -m deputize.server.catalogue` rewrites what is derived from the tools: run it in a checkout."""

import json
from pathlib import Path
from typing import Any

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from deputize.bridge.offline import CATALOGUE_FILE
from deputize.server.mcp import CAPABILITIES, CAPABILITIES_BY_VERSION, INSTRUCTIONS
from deputize.server.tools import TOOLSETS

REFERENCE_FILE = Path(__file__).parents[3] / "docs" / "reference" / "tool-list.md"
_OPENING = """# Tool list

Generated from the tools' schemas by `python -m deputize.server.catalogue`.
[Another page](tools.md) says how they behave. `*` marks what is required, `=` a default, and `[]` a list.
"""


def generate() -> bytes:
    """What the bridge answers from."""
    catalogue = {
        "legacyVersions": HANDSHAKE_PROTOCOL_VERSIONS,
        "modernVersions": MODERN_PROTOCOL_VERSIONS,
        "capabilities": CAPABILITIES,
        "capabilitiesByVersion": CAPABILITIES_BY_VERSION,
        "instructions": INSTRUCTIONS,
        "toolsets": {name: [tool.listing for tool in tools] for name, tools in TOOLSETS.items()},
    }
    return json.dumps(catalogue, indent=1).encode() + b"\n"


def reference() -> bytes:
    lines = [_OPENING]
    for name, tools in TOOLSETS.items():
        lines += [f"## `{name}`", "", "| Tool | Does | Parameters | Result |", "|---|---|---|---|"]
        for tool in tools:
            given, result = (tool.listing[f"{side}Schema"] for side in ("input", "output"))
            parameters = (_parameter(key, node, given) for key, node in given["properties"].items())
            cells = [
                f"`{tool.name}`",
                tool.description,
                "<br>".join(parameters),
                f"`{', '.join(result['properties'])}`",
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines).encode()


def _parameter(name: str, node: dict[str, Any], schema: dict[str, Any]) -> str:
    marks = "[]" * (node["type"] == "array") + "*" * (name in schema.get("required", []))
    default = f" = {json.dumps(node['default'])}" if "default" in node else ""
    bounds = f"At most {node['maximum']:,}." if "maximum" in node else ""
    choices = f"{' / '.join(node['enum'])}." if "enum" in node else ""
    return " ".join(filter(None, [f"`{name}{marks}{default}`", choices, bounds, node.get("description")]))


if __name__ == "__main__":
    CATALOGUE_FILE.write_bytes(generate())
    REFERENCE_FILE.write_bytes(reference())

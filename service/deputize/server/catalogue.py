"""`python -m deputize.server.catalogue` rewrites the bridge's copy of the tool list."""

import json

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from deputize.bridge.offline import CATALOGUE_FILE
from deputize.server.mcp import CAPABILITIES, CAPABILITIES_BY_VERSION, INSTRUCTIONS
from deputize.server.tools import TOOLSETS


def generate() -> bytes:
    """Build the catalogue from which the bridge answers without the service."""
    catalogue = {
        "legacyVersions": HANDSHAKE_PROTOCOL_VERSIONS,
        "modernVersions": MODERN_PROTOCOL_VERSIONS,
        "capabilities": CAPABILITIES,
        "capabilitiesByVersion": CAPABILITIES_BY_VERSION,
        "instructions": INSTRUCTIONS,
        "toolsets": {name: [tool.listing for tool in tools] for name, tools in TOOLSETS.items()},
    }
    return json.dumps(catalogue, indent=1).encode() + b"\n"


if __name__ == "__main__":
    CATALOGUE_FILE.write_bytes(generate())

"""The MCP tools, one file per set."""

from typing import Any

from deputize.server.tools import coordinate
from deputize.server.tools.base import Tool

TOOLSETS: dict[str, list[Tool[Any]]] = {"coordinate": coordinate.TOOLS}

"""The MCP tools, by set."""

from typing import Any

from deputize.server.tools import board, coordinate, delegate, schedule, settings, worker
from deputize.server.tools.base import Tool

TOOLSETS: dict[str, list[Tool[Any]]] = {
    "coordinate": coordinate.TOOLS,
    "delegate": delegate.TOOLS,
    "board": board.TOOLS,
    "settings": settings.TOOLS,
    "schedule": schedule.TOOLS,
    "worker": worker.TOOLS,
}
BY_NAME = {tool.name: tool for tools in (*TOOLSETS.values(), [worker.HOOK]) for tool in tools}

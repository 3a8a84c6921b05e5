"""The MCP tools, by set."""

from typing import Any

from deputize.server.tools import (
    board,
    changes,
    coordinate,
    delegate,
    history,
    schedule,
    settings,
    starting,
    terminal,
    worker,
)
from deputize.server.tools.base import Tool

TOOLSETS: dict[str, list[Tool[Any]]] = {
    "coordinate": [*starting.TOOLS, *coordinate.TOOLS],
    "delegate": [*delegate.TOOLS, *history.TOOLS],
    "changes": changes.TOOLS,
    "board": board.TOOLS,
    "terminal": [board.WORKSPACE_LIST, *terminal.TOOLS],
    "settings": settings.TOOLS,
    "schedule": schedule.TOOLS,
    "worker": worker.TOOLS,
}
BY_NAME = {tool.name: tool for tools in (*TOOLSETS.values(), [worker.HOOK]) for tool in tools}

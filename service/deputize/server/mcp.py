"""`/mcp`: the tools, served to both protocol eras by the SDK."""

import itertools
from typing import Any

import mcp_types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import ValidationError
from starlette.requests import Request

from deputize import __version__
from deputize.errors import DeputizeError, WorkerRefusedError
from deputize.server.callers import Caller, Callers, direct_caller
from deputize.server.tools import TOOLSETS
from deputize.server.tools.base import Call, Reply, Tool
from deputize.system.endpoint import TICKET_HEADER
from deputize.system.settings import describe_invalid
from deputize.tasks.engine import Engine

INSTRUCTIONS = (
    "Deputize hands work to other coding agents on this machine. Delegate when the user names another agent, "
    "or when a job is self-contained, long, or can run alongside yours. Do not delegate small edits, or work "
    "that needs this conversation's context. Call delegate_request with a complete brief and an absolute "
    "workingDirectory, then task_watch until the task ends. Check the result before you rely on it."
)
CAPABILITIES = {"tools": {"listChanged": False}}

Context = ServerRequestContext[Any, Request]

_TOOLS = {tool.name: tool for tools in TOOLSETS.values() for tool in tools}


def mcp_server(engine: Engine, callers: Callers) -> Server[Any]:
    def identify(context: Context) -> Caller:
        assert context.request is not None
        headers = context.request.headers
        if ticket := headers.get(TICKET_HEADER):
            return callers.by_ticket(ticket)
        client = context.session.client_params
        return direct_caller(client.client_info.name if client else "", headers.get("mcp-session-id", ""))

    def offered_to(caller: Caller) -> list[Tool[Any]]:
        if caller.is_worker or not engine.settings.read_or_last_good().access.tasks:
            return []
        return [
            tool
            for name, tools in TOOLSETS.items()
            if name in (caller.toolsets or TOOLSETS)
            for tool in tools
        ]

    async def list_tools(context: Context, _: object) -> mcp_types.ListToolsResult:
        listings = [tool.listing for tool in offered_to(identify(context))]
        return mcp_types.ListToolsResult.model_validate({"tools": listings})

    async def call_tool(
        context: Context, request: mcp_types.CallToolRequestParams
    ) -> mcp_types.CallToolResult:
        tool = _TOOLS.get(request.name)
        if tool is None:
            raise MCPError(mcp_types.INVALID_PARAMS, f"There is no tool named {request.name!r}.")
        steps = itertools.count(1)

        async def report_progress(message: str) -> None:
            await context.session.report_progress(next(steps), message=message)

        try:
            caller = identify(context)
            if caller.is_worker:
                raise WorkerRefusedError
            if tool not in offered_to(caller):
                raise DeputizeError(
                    f"{tool.name} is switched off.", "See [access] in config.toml, and the bridge's --tools."
                )
            reply = await _run(tool, Call(engine, caller, report_progress), request.arguments or {})
        except DeputizeError as error:
            return mcp_types.CallToolResult(content=[mcp_types.TextContent(text=str(error))], is_error=True)
        data = reply.data.to_json()
        # The output schema requires these, so there a None stands as null instead of being left out.
        data = dict.fromkeys(tool.listing["outputSchema"]["required"]) | data
        return mcp_types.CallToolResult(
            content=[mcp_types.TextContent(text=reply.prose)], structured_content=data
        )

    return Server(
        "deputize",
        version=__version__,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: _TOOLS[name].listing["inputSchema"] if name in _TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _run(tool: Tool[Any], call: Call, arguments: dict[str, Any]) -> Reply:
    try:
        # Some models send null for each parameter that they mean to leave out.
        given = tool.parameters.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        raise DeputizeError(f"{describe_invalid(error)}.", "Correct the call and try again.") from None
    return await tool.handle(call, given)

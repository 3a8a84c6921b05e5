"""`/mcp`: the tools, served to both protocol eras by the SDK."""

import itertools
from functools import cache
from typing import Any

import mcp_types
from mcp import MCPError
from mcp.server.context import CallNext, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request

from deputize import __version__
from deputize.errors import DeputizeError, WorkerRefusedError
from deputize.server import mcp_tasks
from deputize.server.announcer import Announcer
from deputize.server.asking import Host, InputRequiredError, Json
from deputize.server.callers import Caller, Callers
from deputize.server.guard import worker_of
from deputize.server.tools import BY_NAME, TOOLSETS, schedule, worker
from deputize.server.tools.base import Call, Reply, Tool, as_error, as_result, parse
from deputize.storage.database import explained
from deputize.system.access import allowed_sets
from deputize.system.endpoint import TICKET_HEADER
from deputize.system.settings import Access
from deputize.tasks.service import TaskService
from deputize.terminals.manager import Terminals

INSTRUCTIONS = (
    "Deputize hands work to other coding agents on this machine. Delegate when the user names another agent, "
    "or when a job is self-contained, long, or can run alongside yours; not small edits. A worker sees only "
    "your brief. For one job, call delegate_request with an absolute workingDirectory, then task_watch; or "
    "delegate_task with a plan and a scope. For several, call delegate_batch with isolation worktree: give "
    "entries a key, chain them with dependsOn, name the tests in verify, and add a reviewOf entry on another "
    "agent. task_message steers or follows up on any task. task_apply lands the last task with all that it "
    "builds on, as edits, a commit or a branch. Each reply's `next` says what to do. Check a result before "
    "you rely on it."
)
CAPABILITIES = {"tools": {"listChanged": True}}
CAPABILITIES_BY_VERSION: dict[str, Json] = {
    mcp_tasks.LEGACY_VERSION: {"tasks": mcp_tasks.LEGACY_CAPABILITY},
    **{version: {"extensions": {mcp_tasks.EXTENSION: {}}} for version in MODERN_PROTOCOL_VERSIONS},
}

_BY_A_WORKER = {tool.name: tool for tool in worker.TOOLS}

Context = ServerRequestContext[Any, Request]


class _Handlers:
    def __init__(
        self, service: TaskService, terminals: Terminals, callers: Callers, announcer: Announcer
    ) -> None:
        self._announcer = announcer
        self._terminals = terminals
        self._service = service
        self._waits_to_rejoin: dict[str, int] = {}
        self._callers = callers

    async def list_tools(self, context: Context, _: object) -> mcp_types.ListToolsResult:
        caller = self._identify(context)
        if (
            not caller.bridge
            and context.request
            and (session_id := context.request.headers.get("mcp-session-id"))
        ):
            self._announcer.add(session_id, context.session)
        listings = [tool.listing for tool in self._offered_to(caller).values()]
        return mcp_types.ListToolsResult.model_validate({"tools": listings})

    async def call_tool(
        self, context: Context, request: mcp_types.CallToolRequestParams
    ) -> mcp_types.CallToolResult | mcp_types.InputRequiredResult:
        tool = BY_NAME.get(request.name)
        if tool is None:
            raise MCPError(mcp_types.INVALID_PARAMS, f"There is no tool named {request.name!r}.")
        try:
            result = as_result(await self._call(context, tool, waits=True), tool)
        except InputRequiredError as needed:
            return needed.result
        except DeputizeError as error:
            result = as_error(error)
        return mcp_types.CallToolResult.model_validate(result)

    async def add_tasks(self, context: Context, call_next: CallNext) -> Any:
        """What this returns in place of the SDK's answer is sent unchecked."""
        params, is_modern = context.params or {}, context.protocol_version in MODERN_PROTOCOL_VERSIONS
        if context.method == "initialize":
            greeting: Any = await call_next(context)
            greeting["capabilities"] |= CAPABILITIES | CAPABILITIES_BY_VERSION.get(
                greeting["protocolVersion"], {}
            )
            return greeting
        kind = mcp_tasks.Extension if is_modern else mcp_tasks.Legacy
        if context.method.startswith("tasks/"):
            answer = await kind(self._service, self._identify(context)).answer(context.method, params)
            return answer or await call_next(context)
        tool = BY_NAME.get(str(params.get("name"))) if context.method == "tools/call" else None
        wants_a_handle = mcp_tasks.is_declared(params) if is_modern else params.get("task") is not None
        if tool is None or tool.conclude is None or not wants_a_handle:
            return await call_next(context)
        try:
            reply = await self._call(context, tool, waits=False)
            if reply.entries:
                with explained(self._service.home.database):
                    handle = self._service.handles.create(tool.name, list(reply.entries), reply.group_id)
                return kind(self._service, self._identify(context)).created(handle)
            result = as_result(reply, tool)
        except InputRequiredError as needed:
            return needed.result.model_dump(mode="json", by_alias=True, exclude_none=True)
        except DeputizeError as error:
            result = as_error(error)
        if is_modern:
            return result | {"resultType": "complete"}
        raise MCPError(mcp_types.INVALID_PARAMS, result["content"][0]["text"])  # It was promised a task.

    async def _call(self, context: Context, tool: Tool[Any], *, waits: bool) -> Reply:
        caller, steps = self._identify(context), itertools.count(1)

        async def report_progress(message: str) -> None:
            await context.session.report_progress(next(steps), message=message)

        if tool.name not in _BY_A_WORKER and tool is not worker.HOOK:  # Those refuse anyone who has no run.
            if caller.task_id:
                raise WorkerRefusedError
            if tool.name not in self._offered_to(caller):
                if tool in schedule.TOOLS and not caller.terminal:
                    raise DeputizeError(
                        f"{tool.name} is only for agents started in one of Deputize's terminals."
                    )
                raise DeputizeError(
                    f"{tool.name} is switched off.", "See [access] in config.toml, and the bridge's --tools."
                )
        given = parse(tool.parameters, (context.params or {}).get("arguments") or {})
        with explained(self._service.home.database):
            return await tool.handle(
                Call(
                    self._service,
                    self._terminals,
                    caller,
                    Host(context),
                    report_progress,
                    self._waits_to_rejoin,
                    waits,
                ),
                given,
            )

    def _identify(self, context: Context) -> Caller:
        assert context.request is not None
        headers, task_id = context.request.headers, worker_of(context.request)
        if task_id:
            return Caller(f"worker:{task_id}", task_id=task_id)
        if ticket := headers.get(TICKET_HEADER):
            return self._callers.by_ticket(ticket)
        client = context.session.client_params
        return self._callers.direct(
            client.client_info.name if client else "", headers.get("mcp-session-id", "")
        )

    def _offered_to(self, caller: Caller) -> dict[str, Tool[Any]]:
        access = self._service.settings.read_or_last_good().access
        sets = frozenset(TOOLSETS.keys() & (caller.toolsets or TOOLSETS))
        return (
            _BY_A_WORKER if caller.task_id else _tools_of(sets, access, in_our_terminal=bool(caller.terminal))
        )


@cache
def _tools_of(wanted: frozenset[str], access: Access, *, in_our_terminal: bool) -> dict[str, Tool[Any]]:
    chosen = allowed_sets(wanted - {"worker"}, dict(access), in_our_terminal=in_our_terminal)
    return {tool.name: tool for name in TOOLSETS if name in chosen for tool in TOOLSETS[name]}


def mcp_server(
    service: TaskService, terminals: Terminals, callers: Callers, announcer: Announcer
) -> Server[Any]:
    handlers = _Handlers(service, terminals, callers, announcer)
    server: Server[Any] = Server(
        "deputize",
        version=__version__,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda _: None,  # No parameter travels in a header, so there is none to check.
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_subscriptions_listen=announcer.listen,
    )
    server.extensions[mcp_tasks.EXTENSION] = {}
    # This replaces the SDK's tracing, which costs time on every call and which nothing here collects.
    server.middleware[:] = [lambda ctx, call_next: handlers.add_tasks(ctx, call_next)]
    return server

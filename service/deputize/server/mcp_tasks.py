"""MCP Tasks in both dialects: 2025-11-25's, and the extension of 2026-07-28. The SDK has neither."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import mcp_types
from mcp import MCPError

from deputize.errors import DeputizeError
from deputize.server import forms
from deputize.server.asking import Json
from deputize.server.callers import Caller
from deputize.server.tools import BY_NAME
from deputize.server.tools.base import as_result
from deputize.server.tools.next_steps import tools_to_call
from deputize.storage.handles import Handle
from deputize.tasks.model import Status
from deputize.tasks.queries import Outcome
from deputize.tasks.service import TaskService
from deputize.tasks.watch import outcome_of

EXTENSION = "io.modelcontextprotocol/tasks"
LEGACY_VERSION = "2025-11-25"
LEGACY_CAPABILITY: Json = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
_RELATED = "io.modelcontextprotocol/related-task"
_EXTENSION_NOT_DECLARED = -32021
_POLL_MS = 1000
_PAGE = 100
_WAKE_SECONDS = 30


def status_of(handle: Handle) -> str:
    if (outcome := outcome_of(handle.tasks)) is not Outcome.TERMINAL:
        return "input_required" if outcome else "working"
    statuses = {task.status for task in handle.tasks}
    return statuses.pop() if len(statuses) == 1 else Status.COMPLETED  # A batch's result tells each one's.


class Dialect:
    """What both share."""

    def __init__(self, service: TaskService, caller: Caller) -> None:
        self.service = service
        self.caller = caller

    def find(self, params: Mapping[str, Any]) -> Handle:
        name = params.get("taskId")
        handle = (
            self.service.handles.find(name) if isinstance(name, str) and not self.caller.task_id else None
        )
        if handle is None or not all(
            self.service.coordinators.task_for(self.caller.coordinator, task.task_id) for task in handle.tasks
        ):
            raise MCPError(mcp_types.INVALID_PARAMS, f"There is no task {name!r} of yours.")
        return handle

    def summarise(self, handle: Handle) -> Json:
        latest = max(handle.tasks, key=lambda task: (task.needs_attention, task.updated_at))
        doing = latest.last_progress_summary or ""
        return {
            "taskId": handle.id,
            "status": status_of(handle),
            "statusMessage": f"Task {latest.task_id} is {latest.status}. {doing}".strip(),
            "createdAt": handle.origin.created_at,
            "lastUpdatedAt": max(handle.origin.created_at, *(task.updated_at for task in handle.tasks)),
        }

    def conclude(self, handle: Handle) -> Json:
        tool = BY_NAME[handle.origin.tool]
        assert tool.conclude is not None
        result = as_result(tool.conclude(self.service, handle), tool)
        if waiting := next((task for task in handle.tasks if task.needs_attention), None):
            result["structuredContent"]["nextAction"] = {
                "taskId": waiting.task_id,
                "tools": tools_to_call(waiting),
            }
        return result | ({"isError": True} if status_of(handle) == Status.FAILED else {})

    async def cancel(self, handle: Handle) -> None:
        if handle.origin.is_closed:
            return
        if handle.origin.group_id:
            await self.service.cancel_group(handle.origin.group_id)
        elif not handle.tasks[0].is_settled:
            await self.service.cancel(handle.tasks[0].task_id)


class Legacy(Dialect):
    def created(self, handle: Handle) -> Json:
        return {"task": self.summarise(handle), "_meta": {_RELATED: {"taskId": handle.id}}}

    def summarise(self, handle: Handle) -> Json:
        return super().summarise(handle) | {"ttl": None, "pollInterval": _POLL_MS}

    async def answer(self, method: str, params: Mapping[str, Any]) -> Json | None:
        match method:
            case "tasks/get":
                return self.summarise(self.find(params))
            case "tasks/result":
                return await self._result(params)
            case "tasks/list":
                return self._list(str(params.get("cursor") or 0))
            case "tasks/cancel":
                handle = self.find(params)
                if all(task.status.is_terminal for task in handle.tasks):
                    raise MCPError(mcp_types.INVALID_PARAMS, "That task has already ended.")
                await self.cancel(handle)
                return self.summarise(self.find(params))
        return None

    async def _result(self, params: Mapping[str, Any]) -> Json:
        while status_of(handle := self.find(params)) == "working":
            await self.service.watches.change(
                None if handle.origin.group_id else handle.tasks[0].task_id, _WAKE_SECONDS
            )
        return self.conclude(handle) | {"_meta": {_RELATED: {"taskId": handle.id}}}

    def _list(self, cursor: str) -> Json:
        if not cursor.isdecimal() or len(cursor) > 9:
            raise MCPError(mcp_types.INVALID_PARAMS, "That cursor is not one that a list returned.")
        names = self.service.handles.names_of(self.caller.coordinator, int(cursor), _PAGE + 1)
        tasks = [self.summarise(self.find({"taskId": name})) for name in names[:_PAGE]]
        return {"tasks": tasks, **({"nextCursor": str(int(cursor) + _PAGE)} if len(names) > _PAGE else {})}


class Extension(Dialect):
    def created(self, handle: Handle) -> Json:
        # Whatever has happened already, its result only comes with `tasks/get`.
        return self.summarise(handle) | {"resultType": "task", "status": "working"}

    def summarise(self, handle: Handle) -> Json:
        return super().summarise(handle) | {"ttlMs": None, "pollIntervalMs": _POLL_MS}

    async def answer(self, method: str, params: Mapping[str, Any]) -> Json | None:
        if method not in ("tasks/get", "tasks/update", "tasks/cancel"):
            return None
        if not is_declared(params):
            needed: Json = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
            raise MCPError(_EXTENSION_NOT_DECLARED, f"Declare the extension {EXTENSION}.", needed)
        handle = self.find(params)
        if method == "tasks/update":
            self._update(handle, params.get("inputResponses"))
        elif method == "tasks/cancel":
            await self.cancel(handle)
        return {"resultType": "complete", **(self._details(handle) if method == "tasks/get" else {})}

    def _details(self, handle: Handle) -> Json:
        details = self.summarise(handle)
        if details["status"] == "input_required":
            if self._asks_a_person and not handle.origin.is_closed:
                open_forms = filter(None, map(forms.form_for, handle.tasks))
                asked = {key: {"method": "elicitation/create", "params": form} for key, form in open_forms}
                return details | {"inputRequests": asked}
            # Only a task's end wakes the host's model. A form would go to the user, and leave it asleep.
            self.service.handles.close(handle)
        elif details["status"] not in (Status.COMPLETED, Status.FAILED):  # Here, only a protocol error fails.
            return details
        return details | {
            "status": Status.COMPLETED,
            "result": self.conclude(handle) | {"resultType": "complete"},
        }

    @property
    def _asks_a_person(self) -> bool:
        return self.service.settings.read_or_last_good().approver == "person"

    def _update(self, handle: Handle, replies: object) -> None:
        """Act on the replies to forms, and pass over those that are no longer open."""
        if not isinstance(replies, dict):
            raise MCPError(mcp_types.INVALID_PARAMS, "inputResponses must be an object.")
        for task in handle.tasks:
            if (form := forms.form_for(task)) and isinstance(reply := replies.get(form.key), dict):
                with suppress(DeputizeError):  # Such as an empty answer. The request stays open.
                    forms.apply_form(self.service, task, reply, self.caller)


def is_declared(params: Mapping[str, Any]) -> bool:
    match params:
        case {"_meta": {"io.modelcontextprotocol/clientCapabilities": {"extensions": dict(extensions)}}}:
            return EXTENSION in extensions
    return False

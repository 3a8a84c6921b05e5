"""The `schedule` set, for agents that run in one of our terminals: start a task once, later."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import psutil
from pydantic import Field

from deputize.errors import DeputizeError
from deputize.hosts.table import host_called
from deputize.records import Record, local_time
from deputize.server.tools.base import ACTS, ERASES, READS, Call, Parameters, Reply, Report, Tool
from deputize.server.tools.views import View, show
from deputize.system.directories import check_directory
from deputize.tasks.admission import check_prompt
from deputize.tasks.model import BlockedReason, NewTask, Status, Task
from deputize.tasks.queries import TaskQuery
from deputize.tasks.when import read_time

_LISTED = 100


class Scheduled(Report):
    id: str
    task_id: str
    status: str
    """Its task's, or `missed`."""
    due_at: str
    agent: str
    message: str


def _scheduled(task: Task) -> Scheduled:
    own = {
        "id": task.task_id,
        "status": "missed" if task.blocked_reason is BlockedReason.MISSED else task.status,
        "dueLocally": local_time(task.due_at or ""),
        "agent": task.target_agent,
        "message": task.summary,
        "cwd": task.cwd,
    }
    return Scheduled.model_validate(show(task, View.GLANCE) | own)


def _directory(call: Call) -> str:
    """Give the folder that the host works in, which need not be where its terminal began."""
    assert call.caller.terminal is not None
    with suppress(psutil.Error):
        if not call.caller.terminal.host and call.caller.bridge and (bridge := call.caller.bridge.find()):
            return check_directory(bridge.cwd())
    return check_directory(call.caller.terminal.working_directory)


def _agent(call: Call) -> str | None:
    """Give the agent that matches the host. None, for an unknown host, picks the default agent."""
    assert call.caller.terminal is not None
    named = host_called(call.caller.client)
    host = named.id if named else call.caller.terminal.host
    return "claude" if host == "claude-code" else host


class Create(Parameters):
    time_text: str = Field(description="As in: in 10 minutes, tomorrow 09:00, 10分钟后.")
    message: str = Field(description="The whole brief. It starts a fresh conversation.")


async def scheduled_create(call: Call, given: Create) -> Reply:
    check_prompt(given.message, "message")
    due, caller = read_time(given.time_text, datetime.now(UTC)), call.caller
    new = NewTask(agent=_agent(call), prompt=given.message, directory=_directory(call), parallel=True)
    task = call.service.scheduled.add(new, due, caller.coordinator, caller.environment)
    return Reply(_scheduled(task), "Tell the user that Deputize must be on at that time.")


class Timetable(Record):
    tasks: list[Scheduled]


async def scheduled_list(call: Call, given: Parameters) -> Reply:
    rows = call.service.reader.page(TaskQuery(cwd=_directory(call), scheduled=True, limit=_LISTED)).tasks
    found = (_scheduled(call.service.reader.require(row.task_id)) for row in rows)
    tasks = sorted(found, key=lambda each: each.due_at)
    step = "Call scheduled_cancel to drop one." if tasks else "Call scheduled_create to schedule a task here."
    return Reply(Timetable(tasks=tasks), step)


class Which(Parameters):
    id: str


async def scheduled_cancel(call: Call, given: Which) -> Reply:
    task = call.service.reader.task(given.id)
    if task is None or not task.due_at or task.cwd != _directory(call):
        raise DeputizeError(f"id: nothing is scheduled here as {given.id!r}.", "Call scheduled_list.")
    has_begun = task.status not in (Status.PENDING, Status.CANCELLED)
    if has_begun and task.blocked_reason is not BlockedReason.MISSED:
        raise DeputizeError(
            f"{given.id} has already begun; it is {task.status}.", "task_cancel stops a task."
        )
    return Reply(_scheduled(await call.service.cancel(given.id)), "Nothing more.")


TOOLS: list[Tool[Any]] = [
    Tool(
        "scheduled_create",
        "Start a task once, later, with your agent and directory.",
        Create,
        Scheduled,
        ACTS,
        scheduled_create,
    ),
    Tool("scheduled_list", "This directory's scheduled tasks.", Parameters, Timetable, READS, scheduled_list),
    Tool(
        "scheduled_cancel",
        "Drop a scheduled task.",
        Which,
        Scheduled,
        ERASES,
        scheduled_cancel,
    ),
]

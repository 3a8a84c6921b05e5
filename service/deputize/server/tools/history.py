"""The tools of the `delegate` set that only look: one planned task, or a directory's."""

from typing import Any

from pydantic import Field

from deputize.agents.registry import PI, PI_DEFAULT_MODEL
from deputize.policy.rights import Role
from deputize.records import Record
from deputize.server.tools.base import READS, Call, Parameters, Reply, Report, Tool
from deputize.server.tools.delegate import PublicStatus, report, status_of, task_here
from deputize.server.tools.places import find_directory
from deputize.server.tools.views import Json, View, show
from deputize.tasks.model import AT_WORK, Status, Task
from deputize.tasks.queries import TaskQuery
from deputize.tasks.service import TaskService

_HISTORY_SEARCHED = 500


class Which(Parameters):
    task_id: str
    cwd: str | None = None
    include_last_result: bool = True


class Summary(Report):
    found: bool = True
    task_id: str
    subagent_type: Role | None = None
    status: str | None = None
    summary: str | None = None
    cwd: str | None = None
    model: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    last_result: Json | None = None


def _summarise(service: TaskService, task: Task, last_result: Record | None = None) -> Summary:
    own = service.settings.read_or_last_good().agents.get(task.target_agent)
    model = service.reader.options(task.task_id).model or (own and own.model)
    usual = PI_DEFAULT_MODEL if task.target_agent == PI.id else task.target_agent
    facts = task.model_dump(include={"task_id", "summary", "cwd", "created_at", "updated_at"})
    facts |= {
        "subagentType": Role.named(task.role),
        "status": status_of(task),
        "model": task.model or model or usual,
    }
    details = {"lastResult": last_result.to_json()} if last_result else show(task, View.GLANCE)
    return Summary.model_validate(details | facts)


async def delegate_status(call: Call, given: Which) -> Reply:
    await call.service.watches.files_written(given.task_id)
    task = await task_here(call, given.task_id, given.cwd)
    if task is None:
        note = f"There is no task {given.task_id!r} in that directory."
        return Reply(
            Summary(found=False, task_id=given.task_id), "Call delegate_history to list them.", [note]
        )
    last = report(call.service, task := await call.service.changes.up_to_date(task))
    if given.include_last_result and task.status not in AT_WORK:
        call.waits_to_rejoin.pop(task.task_id, None)
    return Reply(_summarise(call.service, task, last.data if given.include_last_result else None), last.next)


class Filter(Parameters):
    cwd: str | None = None
    limit: int = Field(10, ge=1, le=50)
    subagent_type: Role | None = None
    status: PublicStatus | None = None


class History(Record):
    cwd: str
    tasks: list[Summary]


async def delegate_history(call: Call, given: Filter) -> Reply:
    cwd = str((await find_directory(call, given.cwd))[0])
    rows = [
        row
        for row in call.service.reader.page(TaskQuery(cwd=cwd, limit=_HISTORY_SEARCHED)).tasks
        if not row.stage
        and row.status is not Status.PENDING
        and given.subagent_type in (None, Role.named(row.role))
        and given.status in (None, status_of(row))
    ]
    tasks = [
        _summarise(call.service, call.service.reader.require(row.task_id)) for row in rows[: given.limit]
    ]
    step = "Call delegate_status to see one, or delegate_task with its taskId to resume it."
    older = len(rows) - len(tasks)
    return Reply(
        History(cwd=cwd, tasks=tasks),
        step if tasks else "Call delegate_task to start one.",
        [f"At least {older} more are left out. Raise limit, or filter them."] if older else [],
    )


TOOLS: list[Tool[Any]] = [
    Tool(
        "delegate_status", "A planned task's state and last result.", Which, Summary, READS, delegate_status
    ),
    Tool("delegate_history", "A directory's tasks, newest first.", Filter, History, READS, delegate_history),
]

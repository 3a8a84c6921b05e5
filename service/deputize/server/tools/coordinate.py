"""The `coordinate` set: hand over a task, follow it, stop it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from deputize.api.records import AgentList
from deputize.errors import DeputizeError
from deputize.policy.rights import Rights
from deputize.records import Record
from deputize.server.tools.base import Call, Parameters, Reply, Tool
from deputize.server.tools.prose import describe, fit, next_step, one_line
from deputize.tasks.model import News, NewTask, Outcome, Status, Task, TaskPage, TaskQuery, Watch
from deputize.tasks.watch import wait_for_news

_DEFAULT_WATCH_SECONDS = 60
_UNKNOWN = "There is no task {!r} of yours.\nNext: call task_list for your tasks' ids."


class Delegate(Parameters):
    target_agent: str = Field(min_length=1, description="An id from agent_list, e.g. claude or opencode.")
    task: str = Field(description="The whole brief. The worker sees nothing of your conversation.")
    working_directory: str | None = Field(
        None, description="Absolute path. Required unless a workspace is set."
    )
    role: str | None = Field(
        None, max_length=200, description="A label. reviewer and scout get no edit tools."
    )
    group_id: str | None = Field(None, max_length=200)
    parallel: bool = Field(
        False,
        description="true: a fresh conversation, run alongside others. false: continues, and queues behind, "
        "your tasks with the same agent, directory and role.",
    )


class Receipt(Record):
    task_id: str
    status: Status


async def delegate_request(call: Call, given: Delegate) -> Reply:
    directory = given.working_directory
    if not directory and call.caller.workspace:
        directory = str(call.engine.settings.read().workspace_directory(call.caller.workspace))
    if not directory:
        raise DeputizeError("workingDirectory is required.", "Give the absolute path of the project.")
    new = NewTask(
        agent=given.target_agent,
        prompt=given.task,
        directory=directory,
        role=given.role or None,
        group_id=given.group_id or None,
        parallel=given.parallel,
    )
    task = call.engine.submit(new, call.caller.coordinator, call.caller.environment)
    rights = Rights.of(task.role, Path(task.cwd)).describe()
    prose = f"{describe(task)}\n- Directory: {task.cwd}\n- Rights: {rights}\n{next_step(task)}"
    return Reply(prose, Receipt(task_id=task.task_id, status=task.status))


class OneTask(Parameters):
    task_id: str


class Get(OneTask):
    include_prompt: bool = False
    result_offset: int = Field(0, ge=0, description="Where to go on reading a result that was cut.")


class Found(Record):
    task: Task | None


async def task_get(call: Call, given: Get) -> Reply:
    task = call.engine.task_for(call.caller.coordinator, given.task_id, with_prompt=given.include_prompt)
    if task is None:
        return Reply(_UNKNOWN.format(given.task_id), Found(task=None))
    task = fit(task, given.result_offset)
    return Reply(f"{describe(task)}\n{next_step(task)}", Found(task=task))


class List(Parameters):
    status: Status | None = None
    stuck: bool | None = Field(None, description="Running, but silent for 5 minutes.")
    sort: Literal["updatedAt", "createdAt"] = "updatedAt"
    order: Literal["asc", "desc"] = "desc"
    limit: int = Field(20, ge=1, le=100)
    cursor: str | None = None


async def task_list(call: Call, given: List) -> Reply:
    page = call.engine.page(TaskQuery(coordinator=call.caller.coordinator, **dict(given)))
    if not page.tasks:
        return Reply("You have no such tasks.\nNext: delegate_request starts one.", page)
    more = f", or task_list with cursor={page.next_cursor} for more" if page.next_cursor else ""
    return Reply(
        "\n".join([*map(one_line, page.tasks), f"Next: task_get or task_watch with an id{more}."]), page
    )


class WatchTask(Watch, OneTask):
    timeout_ms: int | None = Field(
        None, ge=0, le=1_200_000, description="Leave out to stay within your call limit."
    )
    poll_interval_ms: int | None = Field(None, description="Ignored.")


async def task_watch(call: Call, given: WatchTask) -> Reply:
    if call.engine.task_for(call.caller.coordinator, given.task_id) is None:
        nothing = News(status=Outcome.NOT_FOUND, task=None, events=[], next_after_seq=given.after_seq)
        return Reply(_UNKNOWN.format(given.task_id), nothing)

    async def still_waiting(task: Task) -> None:
        await call.report_progress(task.last_progress_summary or f"The task is {task.status}.")

    default = min(_DEFAULT_WATCH_SECONDS, call.caller.max_wait)
    seconds = default if given.timeout_ms is None else given.timeout_ms / 1000
    news = await wait_for_news(call.engine, given.task_id, given, seconds, still_waiting)
    assert news.task is not None
    task = fit(news.task)
    return Reply(
        f"{describe(task)}\n{next_step(task, news.next_after_seq)}", news.model_copy(update={"task": task})
    )


async def task_cancel(call: Call, given: OneTask) -> Reply:
    before = call.engine.task_for(call.caller.coordinator, given.task_id)
    if before is None:
        raise DeputizeError(f"taskId: {_UNKNOWN.format(given.task_id)}")
    task = await call.engine.cancel(given.task_id)
    state = (
        f"was already {task.status}; nothing changed" if before.status.is_terminal else f"is {task.status}"
    )
    return Reply(
        f"Task {task.task_id} {state}.\n{next_step(task)}", Receipt(task_id=task.task_id, status=task.status)
    )


async def agent_list(call: Call, given: Parameters) -> Reply:
    agents = call.engine.agents(call.caller.environment)
    lines = [
        f"- {agent.id}: ready, {agent.running} of {agent.slots} slots in use, {agent.queued} queued. "
        + agent.gating_note
        if agent.ready
        else f"- {agent.id}: not ready. {agent.problem}"
        for agent in agents
    ]
    return Reply(
        "\n".join([*lines, "Next: delegate_request with a ready agent's id."]), AgentList(agents=agents)
    )


_READS = {"readOnlyHint": True, "openWorldHint": False}

TOOLS: list[Tool[Any]] = [
    Tool(
        "delegate_request",
        "Hand a task to another coding agent. Returns its id at once; task_watch gives the result.",
        Delegate,
        Receipt,
        {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True},
        delegate_request,
    ),
    Tool("task_get", "A task's status and result now, without waiting.", Get, Found, _READS, task_get),
    Tool("task_list", "Your tasks, as short rows.", List, TaskPage, _READS, task_list),
    Tool(
        "task_watch",
        "Wait until a task ends or needs attention, and get its result. On timeout the task goes on: "
        "call again with afterSeq set to nextAfterSeq.",
        WatchTask,
        News,
        _READS,
        task_watch,
    ),
    Tool(
        "task_cancel",
        "Stop a task and all its processes. Edits it has made stay.",
        OneTask,
        Receipt,
        {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True, "openWorldHint": False},
        task_cancel,
    ),
    Tool(
        "agent_list",
        "Which agents can take tasks, their load and gating.",
        Parameters,
        AgentList,
        _READS,
        agent_list,
    ),
]

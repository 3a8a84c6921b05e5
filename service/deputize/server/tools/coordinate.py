"""The `coordinate` set: follow a task, settle what it awaits, stop it. `starting.py` has the rest."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from deputize.api.records import AgentList
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import ACTS, ERASES, READS, Call, OneTask, Parameters, Reply, Tool
from deputize.server.tools.prose import fit, fit_all, next_step, one_line, tell, tell_of_group
from deputize.server.tools.starting import LONGEST_WAIT_MS, Receipt, receipt
from deputize.server.tools.waiting import wait
from deputize.tasks import decisions
from deputize.tasks.engine import Engine
from deputize.tasks.handles import Handle
from deputize.tasks.model import Status, Task, TaskRow
from deputize.tasks.queries import News, Outcome, TaskPage, TaskQuery, Watch

_DEFAULT_WATCH_SECONDS = 60
_EARLIER_SEEN, _EARLIER_ENDED = 100, 3
_UNKNOWN = "There is no task or group {!r} of yours.\nNext: call task_list for your tasks' ids."


class TaskOrGroup(Parameters):
    task_id: str | None = None
    group_id: str | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.task_id) == bool(self.group_id):
            raise ValueError("give either taskId or groupId")
        return self

    def is_visible_to(self, call: Call) -> bool:
        coordinators = call.engine.coordinators
        look_up = coordinators.task_for if self.task_id else coordinators.group_for
        return look_up(call.caller.coordinator, self.id) is not None

    @property
    def id(self) -> str:
        return self.task_id or self.group_id or ""


def _own_task(call: Call, task_id: str) -> Task:
    task = call.engine.coordinators.task_for(call.caller.coordinator, task_id)
    if task is None:
        raise DeputizeError(f"taskId: {_UNKNOWN.format(task_id)}")
    return task


class Get(OneTask):
    include_prompt: bool = False
    result_offset: int = Field(0, ge=0, description="Where to go on reading a cut result.")


class Found(Record):
    task: Task | None


async def task_get(call: Call, given: Get) -> Reply:
    task = call.engine.coordinators.task_for(call.caller.coordinator, given.task_id)
    if task is None:
        return Reply(_UNKNOWN.format(given.task_id), Found(task=None))
    if given.include_prompt or task.status is Status.NEEDS_CONFIRMATION:
        task = call.engine.store.require(task.task_id, with_prompt=True)
    task = fit(task, given.result_offset)
    return Reply(tell(task), Found(task=task))


class List(Parameters):
    status: Status | None = None
    stuck: bool | None = None
    sort: Literal["updatedAt", "createdAt"] = "updatedAt"
    order: Literal["asc", "desc"] = "desc"
    workspace_id: str | None = Field(None, description="List that board instead.")
    limit: int = Field(20, ge=1, le=100)
    cursor: str | None = None


class Listing(TaskPage):
    earlier: list[TaskRow] | None = None


async def task_list(call: Call, given: List) -> Reply:
    if given.workspace_id is not None:
        call.engine.settings.read().workspace_directory(given.workspace_id)
    owner = None if given.workspace_id else call.caller.coordinator
    page = call.engine.store.page(TaskQuery(coordinator=owner, **dict(given)))
    earlier = [] if given.cursor or given.workspace_id else _left_by_earlier_sessions(call, given)
    lines = list(map(one_line, page.tasks)) or ["There are no such tasks."]
    if earlier:
        lines += ["Left by earlier sessions of this host; naming one takes it over:"]
        lines += [f"{one_line(task)} (in {task.cwd})" for task in earlier]
    more = f", or task_list with cursor={page.next_cursor} for more" if page.next_cursor else ""
    step = (
        f"task_get or task_watch with an id{more}" if page.tasks or earlier else "delegate_request starts one"
    )
    return Reply("\n".join([*lines, f"Next: {step}."]), Listing(**dict(page), earlier=earlier or None))


def _left_by_earlier_sessions(call: Call, given: List) -> list[TaskRow]:
    """The unfinished ones, and the last few that ended."""
    client, colon, _ = call.caller.coordinator.rpartition(":")
    if not colon:
        return []
    live = call.engine.coordinators.live()
    recent = call.engine.store.page(
        TaskQuery(status=given.status, stuck=given.stuck, limit=_EARLIER_SEEN)
    ).tasks
    left = [
        task
        for task in recent
        if not task.workspace_id
        and task.coordinator.startswith(client + colon)
        and task.coordinator not in (*live, call.caller.coordinator)
    ]
    ended = [task for task in left if task.is_settled][:_EARLIER_ENDED]
    return [task for task in left if not task.is_settled or task in ended][: given.limit]


class WatchTask(Watch, TaskOrGroup):
    timeout_ms: int | None = Field(
        None, ge=0, le=LONGEST_WAIT_MS, description="Leave out to stay within your call limit."
    )
    poll_interval_ms: int | None = Field(None, description="Ignored.")


async def task_watch(call: Call, given: WatchTask) -> Reply:
    if not given.is_visible_to(call):
        nothing = News(status=Outcome.NOT_FOUND, task=None, events=[], next_after_seq=given.after_seq)
        return Reply(_UNKNOWN.format(given.id), nothing)
    default = min(_DEFAULT_WATCH_SECONDS, call.caller.max_wait)
    seconds = default if given.timeout_ms is None else given.timeout_ms / 1000
    news = await wait(call, given.id, given, seconds, is_group=not given.task_id)
    tasks = [news.task] if news.task else [call.engine.store.require(row.task_id) for row in news.tasks or []]
    return _tell_news(news, given.group_id, tasks)


def _tell_news(news: News, group_id: str | None, tasks: list[Task]) -> Reply:
    tasks, entries = fit_all(tasks), [(task.task_id, None) for task in tasks]
    if group_id:
        return Reply(tell_of_group(group_id, tasks), news, entries, group_id)
    return Reply(tell(tasks[0], news.next_after_seq), news.model_copy(update={"task": tasks[0]}), entries)


def _conclude_watch(engine: Engine, handle: Handle) -> Reply:
    group_id, rows = handle.origin.group_id, [TaskRow(**dict(task)) for task in handle.tasks]
    last = engine.store.last_position() if group_id else engine.store.last_seq(rows[0].task_id)
    news = News(
        status=Outcome.TERMINAL, task=None, tasks=rows if group_id else None, events=[], next_after_seq=last
    )
    return _tell_news(news, group_id, handle.tasks)


class Approve(OneTask):
    request_id: str | None = None
    approve: bool = True
    reason: str | None = Field(None, max_length=2000)


async def task_approve(call: Call, given: Approve) -> Reply:
    task = _own_task(call, given.task_id)
    task = decisions.approve(
        call.engine,
        task,
        yes=given.approve,
        by_a_person=False,
        request_id=given.request_id,
        reason=given.reason,
    )
    return _confirm(task, "Approved" if given.approve else "Refused")


class Answer(OneTask):
    answer: str
    question_id: str | None = None


async def coordinator_answer_question(call: Call, given: Answer) -> Reply:
    task = _own_task(call, given.task_id)
    return _confirm(
        decisions.answer(call.engine, task, given.answer, call.caller.environment, given.question_id),
        "Answered",
    )


class Decide(OneTask):
    decision: Literal["accept", "discard"]
    review_id: str | None = None


async def coordinator_review_contested_result(call: Call, given: Decide) -> Reply:
    task, accept = _own_task(call, given.task_id), given.decision == "accept"
    task = decisions.review(call.engine, task, accept=accept, review_id=given.review_id)
    return _confirm(task, "Accepted" if accept else "Discarded")


def _confirm(task: Task, done: str) -> Reply:
    return Reply(f"{done}. Task {task.task_id} is {task.status}.\n{next_step(task)}", receipt(task))


class Cancelled(Record):
    task_id: str | None = None
    status: str | None = None
    group_id: str | None = None
    tasks: list[Receipt] | None = None


async def task_cancel(call: Call, given: TaskOrGroup) -> Reply:
    if not given.is_visible_to(call):
        raise DeputizeError(f"{'taskId' if given.task_id else 'groupId'}: {_UNKNOWN.format(given.id)}")
    if given.group_id:
        rows = await call.engine.cancel_group(given.group_id)
        lines = [
            f"Group {given.id} has stopped.",
            *map(one_line, rows),
            "Next: check for edits already made.",
        ]
        return Reply(
            "\n".join(lines), Cancelled(group_id=given.id, tasks=[Receipt(**dict(row)) for row in rows])
        )
    before, task = call.engine.store.status(given.id), await call.engine.cancel(given.id)
    state = f"was already {task.status}; nothing changed" if before.is_terminal else f"is {task.status}"
    return Reply(
        f"Task {task.task_id} {state}.\n{next_step(task)}",
        Cancelled(task_id=task.task_id, status=task.status),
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


TOOLS: list[Tool[Any]] = [
    Tool("task_get", "A task's status and result now, without waiting.", Get, Found, READS, task_get),
    Tool("task_list", "Your tasks, and those that an earlier session left.", List, Listing, READS, task_list),
    Tool(
        "task_watch",
        "Wait until a task or group ends or needs attention, and get its result. On timeout it goes on: "
        "call again with afterSeq set to nextAfterSeq.",
        WatchTask,
        News,
        READS,
        task_watch,
        _conclude_watch,
    ),
    Tool(
        "task_approve", "Allow or refuse what a task is waiting to do.", Approve, Receipt, ACTS, task_approve
    ),
    Tool(
        "task_cancel",
        "Stop a task or group, and all its processes. Edits it has made stay.",
        TaskOrGroup,
        Cancelled,
        ACTS | {"idempotentHint": True, "openWorldHint": False},
        task_cancel,
    ),
    Tool(
        "coordinator_answer_question",
        "Answer a worker's question, or resume a blocked task.",
        Answer,
        Receipt,
        ACTS,
        coordinator_answer_question,
    ),
    Tool(
        "coordinator_review_contested_result",
        "Accept a contested result, or discard it.",
        Decide,
        Receipt,
        ERASES,
        coordinator_review_contested_result,
    ),
    Tool(
        "agent_list",
        "Which agents can take tasks, their load and gating.",
        Parameters,
        AgentList,
        READS,
        agent_list,
    ),
]

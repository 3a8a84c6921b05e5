"""The `coordinate` set: follow a task, settle what it awaits, stop it. `starting.py` has the rest."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from deputize.api.records import AgentList
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import ACTS, ERASES, READS, Call, OneTask, Parameters, Reply, Report, Tool
from deputize.server.tools.next_steps import next_for_group, next_step
from deputize.server.tools.starting import LONGEST_WAIT_MS, Receipt, receipt
from deputize.server.tools.views import Json, Room, View, show, show_all, total_usage
from deputize.server.tools.waiting import wait
from deputize.storage.handles import Handle
from deputize.tasks.choices import GivenBudget, Images
from deputize.tasks.model import DELIVERIES, Delivery, Event, Status, Task, TaskRow
from deputize.tasks.queries import News, Outcome, TaskQuery, Watch
from deputize.tasks.service import TaskService
from deputize.tasks.watch import outcome_of

_DEFAULT_WATCH_SECONDS = 60
_EARLIER_SEEN, _EARLIER_ENDED = 100, 3
_UNKNOWN = "There is no task or group {!r} of yours."
_LOOK_IT_UP = "Call task_list for your tasks' ids."


class TaskOrGroup(Parameters):
    task_id: str | None = None
    group_id: str | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.task_id) == bool(self.group_id):
            raise ValueError("give either taskId or groupId")
        return self

    def is_visible_to(self, call: Call) -> bool:
        coordinators = call.service.coordinators
        look_up = coordinators.task_for if self.task_id else coordinators.group_for
        return look_up(call.caller.coordinator, self.id) is not None

    @property
    def id(self) -> str:
        return self.task_id or self.group_id or ""


def _own_task(call: Call, task_id: str) -> Task:
    task = call.service.coordinators.task_for(call.caller.coordinator, task_id)
    if task is None:
        raise DeputizeError(f"taskId: {_UNKNOWN.format(task_id)}", _LOOK_IT_UP)
    return task


class Get(OneTask):
    include_prompt: bool = False
    result_offset: int = Field(0, ge=0, description="Where to go on reading a cut result.")
    list_offset: int | None = Field(None, ge=0, description="Likewise for cut lists.")


class Found(Record):
    task: Json | None


async def task_get(call: Call, given: Get) -> Reply:
    task = call.service.coordinators.task_for(call.caller.coordinator, given.task_id)
    if task is None:
        return Reply(Found(task=None), _LOOK_IT_UP, [_UNKNOWN.format(given.task_id)])
    if given.include_prompt or task.status is Status.NEEDS_CONFIRMATION:
        task = call.service.reader.require(task.task_id, with_prompt=True)
    task = await call.service.changes.up_to_date(task)
    room = Room(text_offset=given.result_offset, list_offset=given.list_offset)
    return Reply(Found(task=show(task, room=room)), next_step(task, call.settings))


class List(Parameters):
    status: Status | None = None
    stuck: bool | None = None
    sort: Literal["updatedAt", "createdAt"] = "updatedAt"
    order: Literal["asc", "desc"] = "desc"
    workspace_id: str | None = Field(None, description="List that board instead.")
    limit: int = Field(20, ge=1, le=100)
    cursor: str | None = None


class Listing(Record):
    tasks: list[Json]
    next_cursor: str | None = None
    earlier: list[Json] | None = None


async def task_list(call: Call, given: List) -> Reply:
    if given.workspace_id is not None:
        call.service.settings.read().workspace_directory(given.workspace_id)
    owner = None if given.workspace_id else call.caller.coordinator
    page = call.service.reader.page(TaskQuery(coordinator=owner, **dict(given)))
    earlier = [] if given.cursor or given.workspace_id else _left_by_earlier_sessions(call, given)
    tasks = [call.service.reader.require(row.task_id) for row in (*page.tasks, *earlier)]
    rows, own = _as_rows(tasks, View.GLANCE), len(page.tasks)
    more = f", or task_list with cursor={page.next_cursor} for more" if page.next_cursor else ""
    return Reply(
        Listing(tasks=rows[:own], next_cursor=page.next_cursor, earlier=rows[own:] or None),
        f"Call task_get or task_watch with an id{more}."
        if tasks
        else "Call delegate_request to start a task.",
        ["`earlier` were left by earlier sessions of this host. Naming one takes it over."]
        if earlier
        else [],
    )


def _as_rows(tasks: list[Task], view: View) -> list[Json]:
    """Return each task's row, which says whose and where it is, with that view of it."""
    return [
        TaskRow(**dict(task)).to_json() | shown
        for task, shown in zip(tasks, show_all(tasks, view), strict=True)
    ]


def _left_by_earlier_sessions(call: Call, given: List) -> list[TaskRow]:
    """The unfinished ones, and the last few that ended."""
    client, colon, _ = call.caller.coordinator.rpartition(":")
    if not colon:
        return []
    live = call.service.coordinators.live()
    recent = call.service.reader.page(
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


class WatchTask(TaskOrGroup):
    after_seq: int = Field(0, ge=0, lt=2**31)
    mode: Literal["next_event", "until_attention_or_terminal"] = "until_attention_or_terminal"
    include_progress: bool | None = Field(None, description="Default: only with next_event.")
    timeout_ms: int | None = Field(
        None, ge=0, le=LONGEST_WAIT_MS, description="Leave out to stay within your call limit."
    )
    poll_interval_ms: int | None = Field(None, description="Ignored.")

    @property
    def watch(self) -> Watch:
        with_progress = self.mode == "next_event" if self.include_progress is None else self.include_progress
        return Watch(after_seq=self.after_seq, mode=self.mode, include_progress=with_progress)


class Watched(Record):
    status: Outcome
    task: Json | None
    events: list[Event]
    next_after_seq: int
    tasks: list[Json] | None = None
    usage: Json | None = None


async def task_watch(call: Call, given: WatchTask) -> Reply:
    if not given.is_visible_to(call):
        nothing = Watched(status=Outcome.NOT_FOUND, task=None, events=[], next_after_seq=given.after_seq)
        return Reply(nothing, _LOOK_IT_UP, [_UNKNOWN.format(given.id)])
    default = min(_DEFAULT_WATCH_SECONDS, call.caller.max_wait)
    seconds = default if given.timeout_ms is None else given.timeout_ms / 1000
    news = await wait(call, given.id, given.watch, seconds, is_group=not given.task_id)
    tasks = (
        [await call.service.changes.up_to_date(news.task)]
        if news.task
        else [call.service.reader.require(row.task_id) for row in news.tasks or []]
    )
    return _tell_news(call.service, news, given.group_id, tasks)


def _tell_news(service: TaskService, news: News, group_id: str | None, tasks: list[Task]) -> Reply:
    settings, seq = service.settings.read_or_last_good(), news.next_after_seq
    watched = Watched(
        status=news.status,
        task=None if group_id else show(tasks[0]),
        tasks=_as_rows(tasks, View.RESULT) if group_id else None,
        usage=total_usage(tasks) if group_id else None,
        events=news.events,
        next_after_seq=seq,
    )
    step = next_for_group(group_id, tasks, settings, seq) if group_id else next_step(tasks[0], settings, seq)
    notes = [] if news.is_complete else [f"More events may follow afterSeq={seq}."]
    return Reply(watched, step, notes, [(task.task_id, None) for task in tasks], group_id)


def _conclude_watch(service: TaskService, handle: Handle) -> Reply:
    group_id = handle.origin.group_id
    last = service.reader.last_position() if group_id else service.reader.last_seq(handle.tasks[0].task_id)
    news = News(
        status=outcome_of(handle.tasks) or Outcome.TERMINAL, task=None, events=[], next_after_seq=last
    )
    return _tell_news(service, news, group_id, handle.tasks)


class Approve(OneTask):
    request_id: str | None = None
    approve: bool = True
    reason: str | None = Field(None, max_length=2000)
    remember: bool = Field(False, description="Never ask about this command again in this task.")


async def task_approve(call: Call, given: Approve) -> Reply:
    task = _own_task(call, given.task_id)
    task = call.service.approve(
        task,
        yes=given.approve,
        by_a_person=False,
        request_id=given.request_id,
        reason=given.reason,
        remember=given.remember,
    )
    return _confirm(call, task, "It is approved." if given.approve else "It is refused.")


class Tell(OneTask):
    text: str
    images: Images = None
    budget: GivenBudget = None


class Told(Receipt):
    delivery: Delivery


async def task_message(call: Call, given: Tell) -> Reply:
    task_id = _own_task(call, given.task_id).task_id
    delivery = await call.service.messages.send(
        task_id, given.text, call.caller.environment, given.images or (), given.budget
    )
    task = call.service.reader.require(task_id)
    told = Told.model_validate(show(task, View.GLANCE) | {"delivery": delivery})
    return Reply(told, next_step(task, call.settings), [DELIVERIES[delivery]])


class Answer(OneTask):
    answer: str
    question_id: str | None = None


async def coordinator_answer_question(call: Call, given: Answer) -> Reply:
    task = _own_task(call, given.task_id)
    task = call.service.answer(task, given.answer, call.caller.environment, given.question_id)
    return _confirm(call, task, "The answer starts its next run.")


class Decide(OneTask):
    decision: Literal["accept", "discard"]
    review_id: str | None = None


async def coordinator_review_contested_result(call: Call, given: Decide) -> Reply:
    task, accept = _own_task(call, given.task_id), given.decision == "accept"
    task = call.service.review(task, accept=accept, review_id=given.review_id)
    discarded = "The result is discarded. Its edits stay until task_undo takes them out."
    return _confirm(call, task, "The result is accepted." if accept else discarded)


def _confirm(call: Call, task: Task, done: str) -> Reply:
    return Reply(receipt(task), next_step(task, call.settings), [done])


class Cancelled(Report):
    task_id: str | None = None
    status: str | None = None
    group_id: str | None = None
    tasks: list[Json] | None = None


async def task_cancel(call: Call, given: TaskOrGroup) -> Reply:
    if not given.is_visible_to(call):
        field = "taskId" if given.task_id else "groupId"
        raise DeputizeError(f"{field}: {_UNKNOWN.format(given.id)}", _LOOK_IT_UP)
    if given.group_id:
        tasks = [
            call.service.reader.require(row.task_id) for row in await call.service.cancel_group(given.id)
        ]
        for task in tasks:
            call.service.waker.told(task.task_id)
        return Reply(
            Cancelled(group_id=given.id, tasks=show_all(tasks, View.GLANCE)),
            "Edits already made stay: task_diff shows a task's, and task_undo takes them out.",
        )
    before, task = call.service.reader.status(given.id), await call.service.cancel(given.id)
    call.service.waker.told(task.task_id)
    notes = [f"It was already {task.status}; nothing changed."] if before.is_terminal else []
    return Reply(Cancelled.model_validate(show(task, View.GLANCE)), next_step(task, call.settings), notes)


class ListAgents(Parameters):
    agent: str | None = Field(None, description="Only this one, with its models")


async def agent_list(call: Call, given: ListAgents) -> Reply:
    agents = await call.service.agents_with_accounts(call.caller.environment, given.agent)
    return Reply(AgentList(agents=agents), "Call delegate_request with a ready agent's id.")


TOOLS: list[Tool[Any]] = [
    Tool("task_get", "A task's status and result now, without waiting.", Get, Found, READS, task_get),
    Tool("task_list", "Your tasks, and those that an earlier session left.", List, Listing, READS, task_list),
    Tool(
        "task_watch",
        "Wait until a task or group ends or needs attention, and get its result. On timeout it goes on: "
        "call again with afterSeq set to nextAfterSeq.",
        WatchTask,
        Watched,
        READS,
        task_watch,
        _conclude_watch,
    ),
    Tool(
        "task_message",
        "Steer a running worker, or follow up on any paused or ended task in its own conversation.",
        Tell,
        Told,
        ACTS,
        task_message,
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
        "Which agents can take tasks, their load, gating, sign-in and quota.",
        ListAgents,
        AgentList,
        READS,
        agent_list,
    ),
]

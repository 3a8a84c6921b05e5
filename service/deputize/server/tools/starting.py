"""The tools of the `coordinate` set that start tasks."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from deputize.errors import DeputizeError
from deputize.hosts.table import host_called
from deputize.limits import MAX_BATCH_TASKS, MAX_SAFEGUARDS
from deputize.records import Record, new_id
from deputize.server.tools.base import ACTS, Call, Parameters, Reply, Report, Tool, bare_schema, parse
from deputize.server.tools.next_steps import next_for_group, next_step
from deputize.server.tools.views import Json, View, show, show_all, total_usage
from deputize.server.tools.waiting import wait
from deputize.storage.handles import Entry, Handle
from deputize.tasks.choices import Choices, Images
from deputize.tasks.model import Group, NewTask, Status, Task
from deputize.tasks.options import Chat
from deputize.tasks.queries import Watch
from deputize.tasks.service import TaskService

LONGEST_WAIT_MS = 1_200_000


class Options(Choices, Parameters):
    """The choices, with what a model must be told of them, and those that only a coordinator has."""

    isolation: Literal["none", "worktree"] = Field(
        "none", description="worktree: in a copy, until task_apply."
    )
    verify: tuple[str, ...] = Field(
        (), max_length=MAX_SAFEGUARDS, description="Commands that Deputize runs afterwards."
    )
    fallback_agents: tuple[str, ...] = Field(
        (), max_length=MAX_SAFEGUARDS, description="If it is rate-limited or unavailable."
    )
    review_of: str | None = None
    notify: bool | None = None

    def check_visible(self, call: Call) -> None:
        for field, names in (("dependsOn", self.depends_on or ()), ("reviewOf", [self.review_of])):
            for name in filter(None, names):
                if call.service.coordinators.task_for(call.caller.coordinator, name) is None:
                    cause = f"{field}: there is no task {name!r} of yours."
                    raise DeputizeError(cause, "Give a task's id, or in a batch an entry's key.")

    def chat(self, call: Call) -> Chat | None:
        return call.service.waker.chat_of(call.caller.bridge, call.host.thread) if self.notify else None


class Delegate(Options):
    target_agent: str = Field(min_length=1, description="An id from agent_list, e.g. codex.")
    task: str = Field(description="The whole brief. The worker sees nothing of your conversation.")
    working_directory: str | None = Field(
        None, description="Absolute path. Required unless a workspace is set."
    )
    role: str | None = Field(None, max_length=200, description="A label. reviewer and scout are read-only.")
    group_id: str | None = Field(None, max_length=200)
    parallel: bool = Field(
        False,
        description="true: a fresh conversation, run alongside others. false: continues, and queues behind, "
        "your tasks with the same agent, directory and role.",
    )
    images: Images = Field(None, description="Paths.")
    allowed_paths: tuple[str, ...] | None = Field(None, description="All that it may write.")
    depends_on: tuple[str, ...] | None = Field(
        None,
        max_length=MAX_BATCH_TASKS,
        description="Task ids. It waits for them, and gets their results and their worktrees' work.",
    )
    review_of: str | None = Field(None, description="A task id. A read-only run on that task's result.")
    notify: bool | None = Field(None, description="Wake this chat when it ends or needs attention.")


class BatchEntry(Delegate):
    key: str | None = Field(None, min_length=1, max_length=200)


class Receipt(Report):
    task_id: str
    status: str
    """A `Status`. Its values are left out of the schema, which hosts pay for."""


def receipt(task: Task, **more: str) -> Receipt:
    return Receipt.model_validate(show(task, View.GLANCE) | more)


def _submit(call: Call, given: Delegate, group_id: str | None = None, *, races: bool = False) -> Task:
    directory = given.working_directory
    if not directory and call.caller.workspace:
        directory = str(call.service.settings.read().workspace_directory(call.caller.workspace))
    if not directory and not given.review_of:
        raise DeputizeError("workingDirectory is required.", "Give the absolute path of the project.")
    if races and not given.verify:
        raise DeputizeError("verify is required with pick=first_verified.", "Name the checks that decide.")
    given.check_visible(call)
    new = NewTask(
        agent=given.target_agent,
        prompt=given.task,
        directory=directory or "",
        role=given.role or None,
        group_id=group_id or given.group_id or None,
        parallel=given.parallel,
        isolation="worktree" if races else given.isolation,
        races=races,
        depends_on=given.depends_on or (),
        review_of=given.review_of or None,
        options=given.run_options(model=call.caller.model_for(given.target_agent), notify=given.chat(call)),
    )
    return call.service.submit(new, call.caller.coordinator, call.caller.environment)


def notes_on_waking(call: Call, given: Options) -> list[str]:
    if not given.notify or given.chat(call):
        return []
    host = host_called(call.caller.client)
    way = f" `deputize attach {host.id} --notify` gives it one." if host and host.plugins else ""
    return [f"notify has no effect, since this host has no way to be woken. Use task_watch.{way}"]


async def delegate_request(call: Call, given: Delegate) -> Reply:
    await call.service.check_model(given.target_agent, given.model, call.caller.environment)
    task = _submit(call, given)
    options = call.service.reader.options(task.task_id)
    rights = options.rights(task.task_id, task.cwd, task.role, call.settings).describe()
    accepted, step = receipt(task, cwd=task.cwd, rights=rights), next_step(task, call.settings)
    if options.notify and task.status in (Status.QUEUED, Status.RUNNING):
        step = "Go on with other work or end your turn: you are woken when it ends or needs attention."
    return Reply(accepted, step, notes_on_waking(call, given), entries=[(task.task_id, None)])


def _conclude_request(service: TaskService, handle: Handle) -> Reply:
    task = handle.tasks[0]
    return Reply(Receipt.model_validate(show(task)), next_step(task, service.settings.read_or_last_good()))


class Batch(Parameters):
    # Each is checked on its own, so that a bad one stops no other.
    tasks: list[Annotated[Any, WithJsonSchema(bare_schema(BatchEntry, but={"groupId"}))]] = Field(
        min_length=1, description="As for delegate_request. dependsOn and reviewOf also take an entry's key."
    )
    title: str | None = Field(None, max_length=200)
    pick: Literal["all", "first_verified"] = Field(
        "all", description="first_verified: race in worktrees; the first whose verify passes wins."
    )
    timeout_ms: int | None = Field(None, ge=0, le=LONGEST_WAIT_MS)


class BatchResult(Record):
    group_id: str | None = None
    tasks: list[Json]
    winner: str | None = None
    usage: Json | None = None


async def delegate_batch(call: Call, given: Batch) -> Reply:
    if len(given.tasks) > MAX_BATCH_TASKS:
        raise DeputizeError(f"tasks is over the limit of {MAX_BATCH_TASKS} in a batch.", "Split it.")
    group_id, entries = call.caller.batches.get(call.host.state) or await _submit_all(call, given)
    ids = [task_id for task_id, _ in entries if task_id]
    if ids:
        seconds = call.caller.max_wait if given.timeout_ms is None else given.timeout_ms / 1000
        watched = group_id or ids[0]
        call.caller.batches[watched] = group_id, entries  # The host may be asked something, and call again.
        await wait(call, watched, Watch(), seconds, is_group=bool(group_id))
        del call.caller.batches[watched]
    return _tell_of_batch(call.service, group_id, entries, list(map(call.service.reader.require, ids)))


async def _submit_all(call: Call, given: Batch) -> tuple[str | None, list[Entry]]:
    group_id = new_id() if len(given.tasks) > 1 else None
    wanted, ids, errors = dict[int, BatchEntry](), dict[int, str](), dict[int, str]()
    keys = [each.get("key") if isinstance(each, dict) else None for each in given.tasks]
    for index, each in enumerate(given.tasks):
        try:
            entry = parse(BatchEntry, each)
            if entry.key and keys.count(entry.key) > 1:
                raise DeputizeError(f"key: more than one entry is named {entry.key!r}.")
            await call.service.check_model(entry.target_agent, entry.model, call.caller.environment)
            wanted[index] = entry
        except DeputizeError as error:
            errors[index] = str(error)

    def task_named(name: str) -> str:
        if name in keys and keys.index(name) not in ids:
            raise DeputizeError(f"It waits for the entry {name!r}, which was not started.")
        return ids[keys.index(name)] if name in keys else name

    follows = {
        index: [
            keys.index(name) for name in (*(entry.depends_on or ()), entry.review_of) if name and name in keys
        ]
        for index, entry in wanted.items()
    }
    order, in_a_cycle = _in_order(follows)
    errors |= dict.fromkeys(in_a_cycle, "dependsOn makes a cycle. No task can wait for itself.")
    for index in (each for each in order if each not in errors):
        entry = wanted[index]
        try:
            named = {
                "depends_on": tuple(map(task_named, entry.depends_on or ())),
                "review_of": entry.review_of and task_named(entry.review_of),
            }
            races = given.pick == "first_verified"
            ids[index] = _submit(call, entry.model_copy(update=named), group_id, races=races).task_id
        except DeputizeError as error:
            errors[index] = str(error)
    entries = [(ids.get(index), errors.get(index)) for index in range(len(given.tasks))]
    if group_id is None or call.service.reader.group(group_id) is None:
        return None, entries
    call.service.coordinators.put_group(
        Group(group_id=group_id, title=given.title, coordinator=call.caller.coordinator)
    )
    return group_id, entries


def _in_order(follows: dict[int, list[int]]) -> tuple[list[int], set[int]]:
    """Put each entry after those that it waits for, and otherwise as given. Also give those in cycles."""
    in_a_cycle = set[int]()
    while True:
        sorter = TopologicalSorter(
            {index: before for index, before in follows.items() if index not in in_a_cycle}
        )
        try:
            sorter.prepare()
        except CycleError as error:
            in_a_cycle.update(error.args[1])
            continue
        order = list[int]()
        while ready := sorted(sorter.get_ready()):
            order += ready
            sorter.done(*ready)
        return order, in_a_cycle


def _tell_of_batch(
    service: TaskService, group_id: str | None, entries: list[Entry], tasks: list[Task]
) -> Reply:
    by_id = {shown["taskId"]: shown for shown in show_all(tasks, View.RESULT)}
    rows = [
        {"index": index, **(by_id[task_id] if task_id else {"error": error})}
        for index, (task_id, error) in enumerate(entries)
    ]
    winner = next((task.task_id for task in tasks if task.race == "won"), None)
    result = BatchResult(
        group_id=group_id, tasks=rows, winner=winner, usage=total_usage(tasks) if group_id else None
    )
    if not tasks:
        return Reply(result, "No entry was started: correct them, and call again.")
    refused = len(entries) - len(tasks)
    notes = [f"Not started: {refused} of the entries. Correct those, and send them alone."] if refused else []
    step = next_for_group(group_id, tasks, service.settings.read_or_last_good())
    return Reply(result, step, notes, entries, group_id)


def _conclude_batch(service: TaskService, handle: Handle) -> Reply:
    return _tell_of_batch(service, handle.origin.group_id, list(handle.origin.entries), handle.tasks)


TOOLS: list[Tool[Any]] = [
    Tool(
        "delegate_request",
        "Hand a task to another coding agent. Returns its id at once; task_watch gives the result.",
        Delegate,
        Receipt,
        ACTS,
        delegate_request,
        _conclude_request,
    ),
    Tool(
        "delegate_batch",
        "Hand over several tasks, and wait until all end or one needs attention.",
        Batch,
        BatchResult,
        ACTS,
        delegate_batch,
        _conclude_batch,
    ),
]

"""The tools of the `coordinate` set that start tasks."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from deputize.errors import DeputizeError
from deputize.limits import MAX_BATCH_TASKS, MAX_SAFEGUARDS
from deputize.records import Record, new_id
from deputize.server.tools.base import ACTS, Call, Parameters, Reply, Report, Tool, parse
from deputize.server.tools.next_steps import next_for_group, next_step
from deputize.server.tools.views import Json, View, show, show_all
from deputize.server.tools.waiting import wait
from deputize.storage.handles import Entry, Handle
from deputize.tasks.model import Group, NewTask, Task
from deputize.tasks.options import RunOptions
from deputize.tasks.queries import Watch
from deputize.tasks.service import TaskService

LONGEST_WAIT_MS = 1_200_000


class Safeguards(Parameters):
    isolation: Literal["none", "worktree"] = Field(
        "none", description="worktree: in a copy, until task_apply."
    )
    verify: tuple[str, ...] = Field(
        (), max_length=MAX_SAFEGUARDS, description="Commands that Deputize runs afterwards."
    )
    fallback_agents: tuple[str, ...] = Field(
        (), max_length=MAX_SAFEGUARDS, description="If it is rate-limited or unavailable."
    )


class Delegate(Safeguards):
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
    if not directory:
        raise DeputizeError("workingDirectory is required.", "Give the absolute path of the project.")
    if races and not given.verify:
        raise DeputizeError("verify is required with pick=first_verified.", "Name the checks that decide.")
    model = call.caller.model_for(given.target_agent)
    new = NewTask(
        agent=given.target_agent,
        prompt=given.task,
        directory=directory,
        role=given.role or None,
        group_id=group_id or given.group_id or None,
        parallel=given.parallel,
        isolation="worktree" if races else given.isolation,
        races=races,
        options=RunOptions(model=model, verify=given.verify, fallback_agents=given.fallback_agents),
    )
    return call.service.submit(new, call.caller.coordinator, call.caller.environment)


async def delegate_request(call: Call, given: Delegate) -> Reply:
    task = _submit(call, given)
    rights = RunOptions().rights(task.task_id, task.cwd, task.role, call.settings).describe()
    accepted = receipt(task, cwd=task.cwd, rights=rights)
    return Reply(accepted, next_step(task, call.settings), entries=[(task.task_id, None)])


def _conclude_request(service: TaskService, handle: Handle) -> Reply:
    task = handle.tasks[0]
    return Reply(Receipt.model_validate(show(task)), next_step(task, service.settings.read_or_last_good()))


_ENTRY = {
    "type": "object",
    "properties": {
        **{
            name: {"type": "string"}
            for name in ("targetAgent", "task", "workingDirectory", "role", "isolation")
        },
        **{name: {"type": "array", "items": {"type": "string"}} for name in ("verify", "fallbackAgents")},
        "parallel": {"type": "boolean"},
    },
}


class Batch(Parameters):
    # Each is checked on its own, so that a bad one stops no other.
    tasks: list[Annotated[Any, WithJsonSchema(_ENTRY)]] = Field(
        min_length=1, description="As for delegate_request."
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


async def delegate_batch(call: Call, given: Batch) -> Reply:
    if len(given.tasks) > MAX_BATCH_TASKS:
        raise DeputizeError(f"tasks is over the limit of {MAX_BATCH_TASKS} in a batch.", "Split it.")
    group_id, entries = call.caller.batches.get(call.host.state) or _submit_all(call, given)
    ids = [task_id for task_id, _ in entries if task_id]
    if ids:
        seconds = call.caller.max_wait if given.timeout_ms is None else given.timeout_ms / 1000
        watched = group_id or ids[0]
        call.caller.batches[watched] = group_id, entries  # The host may be asked something, and call again.
        await wait(call, watched, Watch(), seconds, is_group=bool(group_id))
        del call.caller.batches[watched]
    return _tell_of_batch(call.service, group_id, entries, list(map(call.service.reader.require, ids)))


def _submit_all(call: Call, given: Batch) -> tuple[str | None, list[Entry]]:
    group_id = new_id() if len(given.tasks) > 1 else None
    entries: list[Entry] = []
    for entry in given.tasks:
        try:
            task = _submit(call, parse(Delegate, entry), group_id, races=given.pick == "first_verified")
            entries.append((task.task_id, None))
        except DeputizeError as error:
            entries.append((None, str(error)))
    if group_id is None or call.service.reader.group(group_id) is None:
        return None, entries
    call.service.coordinators.put_group(
        Group(group_id=group_id, title=given.title, coordinator=call.caller.coordinator)
    )
    return group_id, entries


def _tell_of_batch(
    service: TaskService, group_id: str | None, entries: list[Entry], tasks: list[Task]
) -> Reply:
    by_id = {shown["taskId"]: shown for shown in show_all(tasks, View.RESULT)}
    rows = [
        {"index": index, **(by_id[task_id] if task_id else {"error": error})}
        for index, (task_id, error) in enumerate(entries)
    ]
    winner = next((task.task_id for task in tasks if task.race == "won"), None)
    result = BatchResult(group_id=group_id, tasks=rows, winner=winner)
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

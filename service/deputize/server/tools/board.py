"""The `board` set: a workspace's tasks, from draft to verified. Every coordinator sees the same board."""

from typing import Any

from pydantic import Field

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import (
    ACTS,
    ERASES,
    READS,
    RECORDS,
    Call,
    OneTask,
    Parameters,
    Reply,
    Report,
    Tool,
)
from deputize.server.tools.next_steps import next_step
from deputize.server.tools.views import View, show
from deputize.tasks.cards import CardEdit, SignOff
from deputize.tasks.choices import Choices
from deputize.tasks.model import Status, Task
from deputize.tasks.queries import Watch


class Workspace(Record):
    id: str
    name: str
    project_path: str
    terminal_ids: list[str]


class Workspaces(Record):
    workspaces: list[Workspace]


async def workspace_list(call: Call, given: Parameters) -> Reply:
    settings = call.service.settings.read()
    found = [
        Workspace(
            id=name,
            name=name,
            project_path=str(settings.workspace_directory(name)),
            terminal_ids=[
                each.terminal_id for each in call.terminals.list(name) if settings.access.terminals
            ],
        )
        for name in settings.workspaces
    ]
    none = "There are no workspaces: ask the user to run `deputize workspace add NAME DIR`."
    return Reply(Workspaces(workspaces=found), "Give one's id as workspaceId." if found else none)


class Placed(Report):
    task_id: str
    status: str
    stage: str


def _placed(call: Call, task: Task, *notes: str) -> Reply:
    return Reply(Placed.model_validate(show(task, View.GLANCE)), next_step(task, call.settings), notes)


def _on_a_board(call: Call, given: OneTask) -> Task:
    task = call.service.reader.task(given.task_id)
    if task is None or task.stage is None:
        raise DeputizeError(
            f"taskId: there is no task {given.task_id!r} on a board.", "Call task_list with a workspaceId."
        )
    return task


class _OneWorkspace(Parameters):
    workspace_id: str


class Create(CardEdit, _OneWorkspace):
    title: str = Field(pattern=r"\S", max_length=200)
    agent_type: str = Field(min_length=1, description="An id from agent_list.")


async def task_create(call: Call, given: Create) -> Reply:
    await call.service.check_model(given.agent_type, given.model, call.caller.environment)
    task = call.service.board.create(
        given.workspace_id, given, call.caller.coordinator, call.caller.environment
    )
    return _placed(call, task)


class Update(CardEdit, OneTask):
    pass


async def task_update(call: Call, given: Update) -> Reply:
    return _placed(call, call.service.board.update(_on_a_board(call, given), given))


class Deleted(Record):
    task_id: str


async def task_delete(call: Call, given: OneTask) -> Reply:
    call.service.board.delete(_on_a_board(call, given))
    return Reply(Deleted(task_id=given.task_id), "Nothing more.", ["It is deleted. Edits it made stay."])


async def task_execute(call: Call, given: OneTask) -> Reply:
    task = call.service.board.execute(_on_a_board(call, given), call.caller.environment)
    return _placed(call, await _once_started(call, task))


async def _once_started(call: Call, task: Task) -> Task:
    async def still_waiting(_: object) -> None:
        await call.report_progress("Waiting for one of the agent's slots.")

    if task.status is Status.QUEUED:
        watch = Watch(
            after_seq=call.service.reader.last_seq(task.task_id), mode="next_event", include_progress=False
        )
        await call.service.watches.news(task.task_id, watch, call.caller.max_wait, still_waiting)
    return call.service.reader.require(task.task_id)


async def task_stop(call: Call, given: OneTask) -> Reply:
    return _placed(call, await call.service.board.stop(_on_a_board(call, given)), "Nothing of it is running.")


class Resume(OneTask):
    feedback: str | None = None


async def task_resume(call: Call, given: Resume) -> Reply:
    task = call.service.board.resume(_on_a_board(call, given), given.feedback, call.caller.environment)
    return _placed(call, await _once_started(call, task))


async def task_complete(call: Call, given: OneTask) -> Reply:
    return _placed(call, call.service.board.complete(_on_a_board(call, given)))


class Verify(OneTask):
    note: str | None = Field(None, max_length=8000)
    passed: bool = True


async def task_verify(call: Call, given: Verify) -> Reply:
    task = call.service.board.sign_off(
        _on_a_board(call, given), SignOff(passed=given.passed, note=given.note)
    )
    if given.passed:
        return _placed(call, task)
    step = f"Call task_resume with taskId={task.task_id} and feedback, to send it back."
    return _placed(call, task, "It did not pass.")._replace(next=step)


WORKSPACE_LIST: Tool[Any] = Tool(
    "workspace_list", "The user's named directories.", Parameters, Workspaces, READS, workspace_list
)
TOOLS: list[Tool[Any]] = [
    WORKSPACE_LIST,
    Tool("task_create", "Add a draft to a workspace's board.", Create, Placed, RECORDS, task_create),
    Tool(
        "task_update",
        "Edit a board task, in any field of task_create.",
        Update,
        Placed,
        ERASES,
        task_update,
        unlisted=Choices.model_json_schema()["properties"],
    ),
    Tool("task_delete", "Delete a board task.", OneTask, Deleted, ERASES, task_delete),
    Tool("task_execute", "Start a draft; task_watch follows it.", OneTask, Placed, ACTS, task_execute),
    Tool("task_stop", "Stop a board task, resumably.", OneTask, Placed, ERASES, task_stop),
    Tool("task_resume", "Send a board task back to its worker.", Resume, Placed, ACTS, task_resume),
    Tool("task_complete", "Mark a stopped board task as done.", OneTask, Placed, RECORDS, task_complete),
    Tool("task_verify", "Record your check of a completed board task.", Verify, Placed, RECORDS, task_verify),
]

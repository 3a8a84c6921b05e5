"""Tasks and groups, whoever started them."""

import asyncio

from pydantic import Field
from starlette.requests import Request

from deputize.api.records import (
    WATCH_SECONDS,
    Apply,
    Clean,
    Command,
    Decision,
    Delegation,
    Delivered,
    NewGroup,
    Text,
    Undo,
    Words,
)
from deputize.errors import DeputizeError
from deputize.records import Record, new_id
from deputize.runs.handoff import read_handoff
from deputize.server.routes.base import Routes, Service
from deputize.tasks.model import PERSON, Group
from deputize.tasks.queries import TaskPage, TaskQuery, Watch


async def list_tasks(service: Service, request: Request) -> Record:
    return service.tasks.reader.page(TaskQuery.model_validate(dict(request.query_params)))


async def delegate(service: Service, request: Request) -> Record:
    given = await service.command(request, Delegation)
    if given.task.group_id:
        _require_group(service, given.task.group_id)
    await service.tasks.check_model(given.task.agent, given.task.options.model, given.environment)
    return service.tasks.submit(given.task, PERSON, given.environment)


async def read(service: Service, request: Request) -> Record:
    tasks = service.tasks
    task = await tasks.changes.up_to_date(tasks.reader.require(request.path_params["id"], with_prompt=True))
    briefs = tuple(run.prompt for run in tasks.reader.runs(task.task_id) if not run.is_answer)
    return tasks.changes.with_every_run(task).model_copy(update={"briefs": briefs})


class _Page(Record):
    after_seq: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(200, ge=1, le=1000)


async def transcript(service: Service, request: Request) -> Record:
    page = _Page.model_validate(dict(request.query_params))
    return service.tasks.reader.transcript(service.task(request).task_id, page.after_seq, page.limit)


async def news(service: Service, request: Request) -> Record:
    tasks, watch = service.tasks, Watch.model_validate(dict(request.query_params))
    task_id = (await tasks.changes.up_to_date(service.task(request))).task_id
    if tasks.reader.last_seq(task_id) <= watch.after_seq and "patient" in request.query_params:
        await tasks.watches.change(task_id, WATCH_SECONDS)  # Even while it needs attention.
    found = await tasks.watches.news(task_id, watch, WATCH_SECONDS)
    return found.model_copy(update={"task": found.task and tasks.changes.with_every_run(found.task)})


async def cancel(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return await service.tasks.cancel(request.path_params["id"])


async def approve(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return service.tasks.approve(
        service.task(request),
        yes=given.yes,
        by_a_person=service.is_from_a_person(given),
        request_id=given.request_id,
        reason=given.text,
        remember=given.remember,
    )


async def answer(service: Service, request: Request) -> Record:
    """Answer a question, or send a paused or ended task back to its worker."""
    given, task = await service.command(request, Decision), service.task(request)
    if given.request_id:
        return service.tasks.answer(task, given.text or "", given.environment, given.request_id)
    return service.tasks.follow_up(task, given.text or "", given.environment)


async def message(service: Service, request: Request) -> Record:
    given, task_id = await service.command(request, Words), service.task(request).task_id
    delivery = await service.tasks.messages.send(
        task_id, given.text, given.environment, given.images, given.budget
    )
    return Delivered(delivery=delivery, task=service.task(request))


async def wait_for_limit(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return service.tasks.messages.wait_for_the_limit(service.task(request))


async def open_by_hand(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return await service.tasks.by_hand(service.task(request))


async def review(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return service.tasks.review(service.task(request), accept=given.yes, review_id=given.request_id)


async def diff(service: Service, request: Request) -> Record:
    return Text(text=await service.tasks.changes.diff(service.task(request)))


async def apply(service: Service, request: Request) -> Record:
    given = await service.command(request, Apply)
    return await service.tasks.changes.apply(
        service.task(request), force=given.force, paths=given.paths, commit=given.commit, branch=given.branch
    )


async def undo(service: Service, request: Request) -> Record:
    given = await service.command(request, Undo)
    return await service.tasks.changes.undo(service.task(request), also_unattributed=given.also_unattributed)


async def redo(service: Service, request: Request) -> Record:
    given = await service.command(request, Command)
    return service.tasks.redo(service.task(request), given.environment)


async def handoff(service: Service, request: Request) -> Record:
    await service.tasks.watches.files_written((task := service.task(request)).task_id)
    return Text(text=await asyncio.to_thread(read_handoff, task.cwd, task.task_id))


async def clean(service: Service, request: Request) -> Record:
    given = await service.command(request, Clean)
    return await service.tasks.upkeep.clean(is_asked_for=True, dry_run=given.dry_run)


async def new_group(service: Service, request: Request) -> Record:
    given = await service.command(request, NewGroup)
    service.tasks.coordinators.put_group(
        group := Group(group_id=new_id(), title=given.title, coordinator=PERSON)
    )
    return group


async def cancel_group(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return TaskPage(
        tasks=await service.tasks.cancel_group(_require_group(service, request.path_params["id"]))
    )


def _require_group(service: Service, group_id: str) -> str:
    if service.tasks.reader.group(group_id) is None:
        raise DeputizeError(f"There is no group {group_id!r}.", "`deputize group new` makes one.")
    return group_id


ROUTES: Routes = [
    ("GET", "/tasks", list_tasks),
    ("POST", "/tasks", delegate),
    ("GET", "/tasks/{id}", read),
    ("GET", "/tasks/{id}/news", news),
    ("GET", "/tasks/{id}/transcript", transcript),
    ("POST", "/tasks/{id}/cancel", cancel),
    ("POST", "/tasks/{id}/approve", approve),
    ("POST", "/tasks/{id}/answer", answer),
    ("POST", "/tasks/{id}/message", message),
    ("POST", "/tasks/{id}/wait-for-limit", wait_for_limit),
    ("POST", "/tasks/{id}/open", open_by_hand),
    ("POST", "/tasks/{id}/review", review),
    ("GET", "/tasks/{id}/diff", diff),
    ("POST", "/tasks/{id}/apply", apply),
    ("POST", "/tasks/{id}/undo", undo),
    ("POST", "/tasks/{id}/redo", redo),
    ("GET", "/tasks/{id}/handoff", handoff),
    ("POST", "/clean", clean),
    ("POST", "/groups", new_group),
    ("POST", "/groups/{id}/cancel", cancel_group),
]

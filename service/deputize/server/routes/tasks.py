"""Tasks and groups, whoever started them."""

import asyncio

from starlette.requests import Request

from deputize.api.records import WATCH_SECONDS, Command, Decision, Delegation, NewGroup, Text, Undo
from deputize.errors import DeputizeError
from deputize.records import Record, new_id
from deputize.server.routes.base import Routes, Service
from deputize.tasks import board, changes, decisions
from deputize.tasks.model import PERSON, Group
from deputize.tasks.queries import TaskPage, TaskQuery, Watch
from deputize.tasks.session_files import read_handoff
from deputize.tasks.watch import wait_for_news


async def list_tasks(service: Service, request: Request) -> Record:
    return service.engine.store.page(TaskQuery.model_validate(dict(request.query_params)))


async def delegate(service: Service, request: Request) -> Record:
    given = await service.command(request, Delegation)
    if given.task.group_id:
        _require_group(service, given.task.group_id)
    return service.engine.submit(given.task, PERSON, given.environment)


async def read(service: Service, request: Request) -> Record:
    task = service.engine.store.require(request.path_params["id"], with_prompt=True)
    return changes.with_every_run(service.engine, task)


async def news(service: Service, request: Request) -> Record:
    engine, watch = service.engine, Watch.model_validate(dict(request.query_params))
    task_id = service.task(request).task_id
    if engine.store.last_seq(task_id) <= watch.after_seq and "patient" in request.query_params:
        await engine.ledger.changed(task_id, WATCH_SECONDS)  # Even while it needs attention.
    found = await wait_for_news(engine, task_id, watch, WATCH_SECONDS)
    return found.model_copy(update={"task": found.task and changes.with_every_run(engine, found.task)})


async def cancel(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return await service.engine.cancel(request.path_params["id"])


async def approve(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return decisions.approve(
        service.engine,
        service.task(request),
        yes=given.yes,
        by_a_person=service.is_from_a_person(given),
        request_id=given.request_id,
        reason=given.text,
    )


async def answer(service: Service, request: Request) -> Record:
    """Here a task that has ended can also be sent back to its worker."""
    given, task = await service.command(request, Decision), service.task(request)
    if task.stage and not given.request_id:
        return board.resume(service.engine, task, given.text, given.environment)
    if task.status.is_terminal and not given.request_id:
        return decisions.instruct(service.engine, task, given.text or "", given.environment)
    return decisions.answer(service.engine, task, given.text or "", given.environment, given.request_id)


async def review(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return decisions.review(
        service.engine, service.task(request), accept=given.yes, review_id=given.request_id
    )


async def diff(service: Service, request: Request) -> Record:
    return Text(text=await changes.diff(service.engine, service.task(request)))


async def apply(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return await changes.apply(service.engine, service.task(request))


async def undo(service: Service, request: Request) -> Record:
    given = await service.command(request, Undo)
    return await changes.undo(
        service.engine, service.task(request), also_unattributed=given.also_unattributed
    )


async def redo(service: Service, request: Request) -> Record:
    given = await service.command(request, Command)
    return changes.redo(service.engine, service.task(request), given.environment)


async def handoff(service: Service, request: Request) -> Record:
    task = service.task(request)
    return Text(text=await asyncio.to_thread(read_handoff, task.cwd, task.task_id))


async def new_group(service: Service, request: Request) -> Record:
    given = await service.command(request, NewGroup)
    service.engine.ledger.put_group(group := Group(group_id=new_id(), title=given.title, coordinator=PERSON))
    return group


async def cancel_group(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return TaskPage(
        tasks=await service.engine.cancel_group(_require_group(service, request.path_params["id"]))
    )


def _require_group(service: Service, group_id: str) -> str:
    if service.engine.store.group(group_id) is None:
        raise DeputizeError(f"There is no group {group_id!r}.", "`deputize group new` makes one.")
    return group_id


ROUTES: Routes = [
    ("GET", "/tasks", list_tasks),
    ("POST", "/tasks", delegate),
    ("GET", "/tasks/{id}", read),
    ("GET", "/tasks/{id}/news", news),
    ("POST", "/tasks/{id}/cancel", cancel),
    ("POST", "/tasks/{id}/approve", approve),
    ("POST", "/tasks/{id}/answer", answer),
    ("POST", "/tasks/{id}/review", review),
    ("GET", "/tasks/{id}/diff", diff),
    ("POST", "/tasks/{id}/apply", apply),
    ("POST", "/tasks/{id}/undo", undo),
    ("POST", "/tasks/{id}/redo", redo),
    ("GET", "/tasks/{id}/handoff", handoff),
    ("POST", "/groups", new_group),
    ("POST", "/groups/{id}/cancel", cancel_group),
]

"""The board, for the window."""

from starlette.requests import Request

from deputize.api.records import CardCommand, Command, Decision
from deputize.records import Record
from deputize.server.routes.base import Routes, Service
from deputize.tasks.cards import SignOff
from deputize.tasks.model import PERSON


async def create(service: Service, request: Request) -> Record:
    given = await service.command(request, CardCommand)
    return service.tasks.board.create(given.workspace_id, given.card, PERSON, given.environment)


async def update(service: Service, request: Request) -> Record:
    given = await service.command(request, CardCommand)
    return service.tasks.board.update(service.task(request), given.card)


async def delete(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    service.tasks.board.delete(task := service.task(request))
    return task


async def execute(service: Service, request: Request) -> Record:
    given = await service.command(request, Command)
    return service.tasks.board.execute(service.task(request), given.environment)


async def stop(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return await service.tasks.board.stop(service.task(request))


async def resume(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return service.tasks.board.resume(service.task(request), given.text, given.environment)


async def complete(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    return service.tasks.board.complete(service.task(request))


async def verify(service: Service, request: Request) -> Record:
    given = await service.command(request, Decision)
    return service.tasks.board.sign_off(service.task(request), SignOff(passed=given.yes, note=given.text))


ROUTES: Routes = [
    ("POST", "/board", create),
    *(
        ("POST", f"/board/{{id}}/{step.__name__}", step)
        for step in (update, delete, execute, stop, resume, complete, verify)
    ),
]

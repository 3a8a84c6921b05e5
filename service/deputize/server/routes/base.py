"""What every file of routes has to work with."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import NamedTuple, TypeVar

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from deputize.api.records import Command
from deputize.errors import DeputizeError, WorkerRefusedError
from deputize.records import Record
from deputize.server.callers import Callers
from deputize.server.guard import problem
from deputize.storage.database import explained
from deputize.system.endpoint import Endpoint
from deputize.system.keys import mask_keys
from deputize.system.settings import describe_invalid
from deputize.tasks.model import Task
from deputize.tasks.service import TaskService
from deputize.terminals.manager import Terminals

C = TypeVar("C", bound=Command)


class Service(NamedTuple):
    tasks: TaskService
    terminals: Terminals
    callers: Callers
    endpoint: Endpoint
    stop: Callable[[], None]

    async def command(self, request: Request, kind: type[C]) -> C:
        """The request's body, unless a worker sent it."""
        command = kind.model_validate_json(await request.body())
        mask_keys.learn(command.environment)
        if self.tasks.task_of_worker(command.pid, command.source_handle):
            raise WorkerRefusedError
        return command

    def is_from_a_person(self, command: Command) -> bool:
        """Tell whether a command comes from outside our terminals, into which an agent can type."""
        return self.terminals.containing(command.pid, command.terminal) is None

    def task(self, request: Request) -> Task:
        return self.tasks.reader.require(request.path_params["id"])


Handler = Callable[[Service, Request], Awaitable[Record | Response]]
Routes = list[tuple[str, str, Handler]]
"""The verb, the path below `/api`, and the handler of each."""


def as_endpoint(service: Service, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            with explained(service.tasks.home.database):
                answer = await handler(service, request)
        except ValidationError as error:
            return problem(HTTPStatus.BAD_REQUEST, f"{describe_invalid(error)}.")
        except DeputizeError as error:
            status = HTTPStatus.FORBIDDEN if isinstance(error, WorkerRefusedError) else HTTPStatus.BAD_REQUEST
            return problem(status, mask_keys(error.cause), mask_keys(error.remedy))
        except ClientDisconnect:
            return problem(HTTPStatus.BAD_REQUEST, "The request was dropped.")
        if isinstance(answer, Response):
            return answer
        return Response(mask_keys(answer.model_dump_json()), media_type="application/json")

    return respond

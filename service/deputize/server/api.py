"""The routes of `/api`: a snapshot, commands, and an event stream that resumes from a sequence number."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus
from typing import TypeVar

from pydantic import Field, ValidationError
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from deputize import __version__
from deputize.api.records import (
    WATCH_SECONDS,
    AgentList,
    Command,
    Delegation,
    Introduction,
    ServiceInfo,
    Snapshot,
    Ticket,
    Update,
)
from deputize.errors import DeputizeError, WorkerRefusedError
from deputize.records import Record
from deputize.server.callers import Callers
from deputize.server.guard import problem
from deputize.system.endpoint import Endpoint
from deputize.system.settings import describe_invalid
from deputize.tasks.coordinators import PERSON
from deputize.tasks.engine import Engine
from deputize.tasks.model import EventType, Status, TaskQuery, Watch
from deputize.tasks.watch import wait_for_news

C = TypeVar("C", bound=Command)
Handler = Callable[[Request], Awaitable[Record | Response]]

_SNAPSHOT_TASKS = 500
_CHANGES_PER_UPDATE = 200


class _Resume(Record):
    after: int = Field(0, ge=0, lt=2**63)


class Api:
    def __init__(
        self, engine: Engine, callers: Callers, endpoint: Endpoint, stop: Callable[[], None]
    ) -> None:
        self._engine = engine
        self._callers = callers
        self._endpoint = endpoint
        self._stop = stop

    def routes(self) -> list[Route]:
        table: list[tuple[str, str, Handler]] = [
            ("GET", "/service", self._info),
            ("POST", "/service/stop", self._stop_service),
            ("GET", "/snapshot", self._snapshot),
            ("GET", "/events", self._events),
            ("POST", "/agents", self._agents),
            ("POST", "/bridges", self._admit_bridge),
            ("GET", "/tasks", self._list),
            ("POST", "/tasks", self._delegate),
            ("GET", "/tasks/{id}", self._task),
            ("GET", "/tasks/{id}/news", self._news),
            ("POST", "/tasks/{id}/cancel", self._cancel),
        ]
        return [Route(f"/api{path}", _as_json(handler), methods=[verb]) for verb, path, handler in table]

    async def _info(self, request: Request) -> Record:
        return ServiceInfo(
            pid=os.getpid(),
            port=self._endpoint.port,
            version=__version__,
            token_in_keyring=self._endpoint.token_place.in_keyring,
            running_tasks=len(self._engine.workers()),
            queued_tasks=len(self._engine.store.claims(Status.QUEUED)),
        )

    async def _stop_service(self, request: Request) -> Record:
        await self._command_of_a_person(request, Command)
        self._stop()
        return await self._info(request)

    async def _snapshot(self, request: Request) -> Record:
        return Snapshot(
            seq=self._engine.store.last_position(),
            tasks=self._engine.store.unfinished_and_latest(_SNAPSHOT_TASKS),
            agents=self._engine.agents({}),
            workers=self._engine.workers(),
        )

    async def _events(self, request: Request) -> Response:
        after = _Resume.model_validate(dict(request.query_params)).after
        return StreamingResponse(self._updates(after), media_type="application/x-ndjson")

    async def _updates(self, seq: int) -> AsyncIterator[str]:
        engine = self._engine
        while True:
            if engine.store.last_position() <= seq:
                if engine.is_closed and not engine.workers():
                    return
                await engine.ledger.changed(None, WATCH_SECONDS)
            changes = engine.store.changes(seq, _CHANGES_PER_UPDATE)
            seq = changes[-1].seq if changes else seq
            only_progress = bool(changes) and all(
                change.event.type is EventType.PROGRESS for change in changes
            )
            agents = None if only_progress else engine.agents({})
            update = Update(seq=seq, changes=changes, agents=agents, workers=engine.workers())
            yield update.model_dump_json(exclude_none=True) + "\n"

    async def _agents(self, request: Request) -> Record:
        """A POST, because what is installed depends on the caller's PATH."""
        self._engine.settings.read()
        return AgentList(
            agents=self._engine.agents(Command.model_validate_json(await request.body()).environment)
        )

    async def _admit_bridge(self, request: Request) -> Record:
        return Ticket(ticket=self._callers.admit(Introduction.model_validate_json(await request.body())))

    async def _list(self, request: Request) -> Record:
        return self._engine.page(TaskQuery.model_validate(dict(request.query_params)))

    async def _delegate(self, request: Request) -> Record:
        delegation = await self._command_of_a_person(request, Delegation)
        return self._engine.submit(delegation.task, PERSON, delegation.environment)

    async def _task(self, request: Request) -> Record:
        return self._engine.store.require(request.path_params["id"], with_prompt=True)

    async def _news(self, request: Request) -> Record:
        watch = Watch.model_validate(dict(request.query_params))
        return await wait_for_news(self._engine, request.path_params["id"], watch, WATCH_SECONDS)

    async def _cancel(self, request: Request) -> Record:
        await self._command_of_a_person(request, Command)
        return await self._engine.cancel(request.path_params["id"])

    async def _command_of_a_person(self, request: Request, kind: type[C]) -> C:
        command = kind.model_validate_json(await request.body())
        if self._engine.is_worker(command.pid, command.source_handle):
            raise WorkerRefusedError
        return command


def _as_json(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            answer = await handler(request)
        except ValidationError as error:
            return problem(HTTPStatus.BAD_REQUEST, f"{describe_invalid(error)}.")
        except DeputizeError as error:
            status = HTTPStatus.FORBIDDEN if isinstance(error, WorkerRefusedError) else HTTPStatus.BAD_REQUEST
            return problem(status, error.cause, error.remedy)
        if isinstance(answer, Response):
            return answer
        return Response(answer.model_dump_json(), media_type="application/json")

    return respond

"""The routes of `/api`: a snapshot, commands, and an event stream that resumes from a sequence number."""

import asyncio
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
    Decision,
    Delegation,
    Introduction,
    NewGroup,
    Overview,
    ServiceInfo,
    Snapshot,
    Text,
    Ticket,
    Update,
)
from deputize.errors import DeputizeError, WorkerRefusedError
from deputize.records import Record
from deputize.server.callers import Callers
from deputize.server.guard import problem, worker_of
from deputize.system.endpoint import Endpoint
from deputize.system.settings import describe_invalid
from deputize.tasks import decisions
from deputize.tasks.coordinators import PERSON
from deputize.tasks.engine import Engine
from deputize.tasks.evidence import diff_of
from deputize.tasks.ledger import new_id
from deputize.tasks.model import EventType, Group, Status, Task, TaskPage, TaskQuery, Watch
from deputize.tasks.session_files import read_handoff
from deputize.tasks.watch import wait_for_news

C = TypeVar("C", bound=Command)
Handler = Callable[[Request], Awaitable[Record | Response]]

_SNAPSHOT_TASKS = 500
_USAGE_DAYS = 30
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
            ("POST", "/tasks/{id}/approve", self._approve),
            ("POST", "/tasks/{id}/answer", self._answer),
            ("POST", "/tasks/{id}/review", self._review),
            ("GET", "/tasks/{id}/diff", self._diff),
            ("GET", "/tasks/{id}/handoff", self._handoff),
            ("GET", "/overview", self._overview),
            ("POST", "/groups", self._new_group),
            ("POST", "/groups/{id}/cancel", self._cancel_group),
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
        bridge = Introduction.model_validate_json(await request.body())
        return Ticket(ticket=self._callers.admit(bridge, worker_of(request)))

    async def _list(self, request: Request) -> Record:
        return self._engine.store.page(TaskQuery.model_validate(dict(request.query_params)))

    async def _delegate(self, request: Request) -> Record:
        delegation = await self._command_of_a_person(request, Delegation)
        if delegation.task.group_id:
            self._require_group(delegation.task.group_id)
        return self._engine.submit(delegation.task, PERSON, delegation.environment)

    async def _task(self, request: Request) -> Record:
        return self._engine.store.require(request.path_params["id"], with_prompt=True)

    async def _news(self, request: Request) -> Record:
        watch = Watch.model_validate(dict(request.query_params))
        task_id = self._named(request).task_id
        if self._engine.store.last_seq(task_id) <= watch.after_seq and "patient" in request.query_params:
            await self._engine.ledger.changed(task_id, WATCH_SECONDS)  # Even while it needs attention.
        return await wait_for_news(self._engine, task_id, watch, WATCH_SECONDS)

    async def _cancel(self, request: Request) -> Record:
        await self._command_of_a_person(request, Command)
        return await self._engine.cancel(request.path_params["id"])

    async def _approve(self, request: Request) -> Record:
        given = await self._command_of_a_person(request, Decision)
        return decisions.approve(
            self._engine,
            self._named(request),
            yes=given.yes,
            by_a_person=True,
            request_id=given.request_id,
            reason=given.text,
        )

    async def _answer(self, request: Request) -> Record:
        """A person may also send a task that has ended back to its worker."""
        given, task = await self._command_of_a_person(request, Decision), self._named(request)
        if task.status.is_terminal and not given.request_id:
            return decisions.instruct(self._engine, task, given.text or "", given.environment)
        return decisions.answer(self._engine, task, given.text or "", given.environment, given.request_id)

    async def _review(self, request: Request) -> Record:
        given = await self._command_of_a_person(request, Decision)
        return decisions.review(
            self._engine, self._named(request), accept=given.yes, review_id=given.request_id
        )

    async def _diff(self, request: Request) -> Record:
        runs = self._engine.store.runs(self._named(request).task_id)
        evidence = [run.evidence for run in runs if run.evidence]
        return Text(text=await asyncio.to_thread(diff_of, self._engine.snapshots, evidence))

    async def _handoff(self, request: Request) -> Record:
        task = self._named(request)
        return Text(text=await asyncio.to_thread(read_handoff, task.cwd, task.task_id))

    async def _overview(self, request: Request) -> Record:
        store = self._engine.store
        return Overview(
            coordinators=self._engine.coordinators.live(),
            groups=store.latest_groups(_SNAPSHOT_TASKS),
            usage=store.usage_by_day(_USAGE_DAYS),
        )

    async def _new_group(self, request: Request) -> Record:
        given = await self._command_of_a_person(request, NewGroup)
        self._engine.ledger.put_group(
            group := Group(group_id=new_id(), title=given.title, coordinator=PERSON)
        )
        return group

    async def _cancel_group(self, request: Request) -> Record:
        await self._command_of_a_person(request, Command)
        return TaskPage(tasks=await self._engine.cancel_group(self._require_group(request.path_params["id"])))

    def _named(self, request: Request) -> Task:
        return self._engine.store.require(request.path_params["id"])

    def _require_group(self, group_id: str) -> str:
        if self._engine.store.group(group_id) is None:
            raise DeputizeError(f"There is no group {group_id!r}.", "`deputize group new` makes one.")
        return group_id

    async def _command_of_a_person(self, request: Request, kind: type[C]) -> C:
        command = kind.model_validate_json(await request.body())
        if self._engine.task_of_worker(command.pid, command.source_handle):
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

"""The service as a whole: a snapshot, and an event stream that resumes from a sequence number."""

import asyncio
import os
from collections.abc import AsyncIterator

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from deputize import __version__
from deputize.api.records import (
    WATCH_SECONDS,
    AgentList,
    Command,
    Introduction,
    Overview,
    ServiceInfo,
    Snapshot,
    Ticket,
    Update,
)
from deputize.launch.sandbox import sandbox_state
from deputize.records import Record
from deputize.server.guard import worker_of
from deputize.server.routes.base import Routes, Service
from deputize.tasks.model import EventType, Status
from deputize.tasks.service import TaskService

_SNAPSHOT_TASKS = 500
_USAGE_DAYS = 30
_CHANGES_PER_UPDATE = 200


async def info(service: Service, request: Request) -> Record:
    sandbox = await asyncio.to_thread(sandbox_state, service.tasks.settings.read_or_last_good())
    return ServiceInfo(
        pid=os.getpid(),
        port=service.endpoint.port,
        version=__version__,
        token_in_keyring=service.endpoint.token_place.in_keyring,
        running_tasks=len(service.tasks.workers()),
        queued_tasks=len(service.tasks.reader.claims(Status.QUEUED)),
        sandbox=sandbox.name,
        sandbox_problem=sandbox.problem.cause if sandbox.problem else None,
        sandbox_remedy=sandbox.problem.remedy if sandbox.problem else None,
        damaged_database=next(map(str, reversed(service.tasks.home.damaged_databases)), None),
    )


async def stop(service: Service, request: Request) -> Record:
    await service.command(request, Command)
    service.stop()
    return await info(service, request)


async def snapshot(service: Service, request: Request) -> Record:
    tasks = service.tasks
    return Snapshot(
        seq=tasks.reader.last_position(),
        tasks=tasks.reader.unfinished_and_latest(_SNAPSHOT_TASKS),
        agents=tasks.agents({}),
        workers=tasks.workers(),
    )


class _Resume(Record):
    after: int = Field(0, ge=0, lt=2**63)


async def events(service: Service, request: Request) -> Response:
    after = _Resume.model_validate(dict(request.query_params)).after
    return StreamingResponse(_updates(service.tasks, after), media_type="application/x-ndjson")


async def _updates(tasks: TaskService, seq: int) -> AsyncIterator[str]:
    told: tuple[str, ...] = ()
    while True:
        if tasks.reader.last_position() <= seq and tasks.watches.removed == told:
            if tasks.watches.is_closed and not tasks.workers():
                return
            await tasks.watches.change(None, WATCH_SECONDS)
        changes = tasks.reader.changes(seq, _CHANGES_PER_UPDATE)
        seq = changes[-1].seq if changes else seq
        only_progress = bool(changes) and all(change.event.type is EventType.PROGRESS for change in changes)
        agents = None if only_progress else tasks.agents({})
        removed, told = () if tasks.watches.removed == told else tasks.watches.removed, tasks.watches.removed
        update = Update(seq=seq, changes=changes, agents=agents, removed=removed, workers=tasks.workers())
        yield update.model_dump_json(exclude_none=True) + "\n"


async def agents(service: Service, request: Request) -> Record:
    """List the agents. This is a POST, because what is installed depends on the caller's PATH."""
    service.tasks.settings.read()
    return AgentList(
        agents=service.tasks.agents(Command.model_validate_json(await request.body()).environment)
    )


async def admit_bridge(service: Service, request: Request) -> Record:
    bridge = Introduction.model_validate_json(await request.body())
    return Ticket(ticket=service.callers.admit(bridge, worker_of(request)))


async def overview(service: Service, request: Request) -> Record:
    store = service.tasks.reader
    return Overview(
        coordinators=service.tasks.coordinators.live(),
        groups=store.latest_groups(_SNAPSHOT_TASKS),
        usage=store.usage_by_day(_USAGE_DAYS),
    )


ROUTES: Routes = [
    ("GET", "/service", info),
    ("POST", "/service/stop", stop),
    ("GET", "/snapshot", snapshot),
    ("GET", "/events", events),
    ("POST", "/agents", agents),
    ("POST", "/bridges", admit_bridge),
    ("GET", "/overview", overview),
]

"""Terminals, for the window. Looking is a POST too, since who looks decides whether they may."""

from pathlib import Path
from typing import TypeVar

from starlette.requests import Request

from deputize.agents.registry import find_agent
from deputize.api.records import WATCH_SECONDS, Command
from deputize.api.terminals import Keys, Look, NewTerminal, Size, TerminalList
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.routes.base import Routes, Service
from deputize.system.launch import own_command
from deputize.tasks.model import PERSON
from deputize.terminals.manager import Errand

C = TypeVar("C", bound=Command)


async def _allowed(service: Service, request: Request, kind: type[C]) -> C:
    command = await service.command(request, kind)
    is_on = service.tasks.settings.read_or_last_good().access.terminals
    if not is_on and not service.is_from_a_person(command):
        raise DeputizeError(
            "Terminals are switched off for agents, and what runs in one of them counts as an agent.",
            "See [access] in config.toml.",
        )
    return command


async def list_all(service: Service, request: Request) -> Record:
    given = await _allowed(service, request, Look)
    version = await service.terminals.until_changed(given.after, WATCH_SECONDS)
    return TerminalList(version=version, terminals=service.terminals.list())


async def open_one(service: Service, request: Request) -> Record:
    given = await _allowed(service, request, NewTerminal)
    if given.task_id or given.sign_in:
        return await _open_an_errand(service, given)
    inside = service.terminals.containing(given.pid, given.terminal)
    opener = f"terminal {inside.terminal_id}" if inside else PERSON
    return await service.terminals.open(given.workspace_id, opener, given.environment, host=given.host)


async def _open_an_errand(service: Service, given: NewTerminal) -> Record:
    if not service.is_from_a_person(given):
        raise DeputizeError("Only a person can open a terminal outside a workspace.", "Name a workspace.")
    if given.sign_in:
        agent = find_agent(given.sign_in, service.tasks.settings.read_or_last_good())
        login = [*own_command(), *service.tasks.home.arguments, "agents", "login", agent.id]
        name, errand = agent.title, Errand(str(Path.home()), login)
    else:
        task = service.tasks.reader.require(given.task_id or "")
        name, errand = task.summary, Errand(task.worktree or task.cwd)
    return await service.terminals.open("", PERSON, given.environment, name=name, errand=errand)


async def frame(service: Service, request: Request) -> Record:
    given = await _allowed(service, request, Look)
    terminal = service.terminals.require(request.path_params["id"])
    if not service.is_from_a_person(given):
        raise DeputizeError(
            "A screen is shown only to a person, as no key in it is masked.", "Use terminal_read."
        )
    return await terminal.frame(given.after, given.top, WATCH_SECONDS)


async def keys(service: Service, request: Request) -> Record:
    given = await _allowed(service, request, Keys)
    (terminal := service.terminals.require(request.path_params["id"])).press(given.text)
    return terminal.info


async def size(service: Service, request: Request) -> Record:
    given = await _allowed(service, request, Size)
    (terminal := service.terminals.require(request.path_params["id"])).resize(given.columns, given.rows)
    return terminal.info


async def close(service: Service, request: Request) -> Record:
    await _allowed(service, request, Command)
    return await service.terminals.close(request.path_params["id"])


ROUTES: Routes = [
    ("POST", "/terminals", open_one),
    ("POST", "/terminals/list", list_all),
    *(("POST", f"/terminals/{{id}}/{step.__name__}", step) for step in (frame, keys, size, close)),
]

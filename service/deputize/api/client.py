"""A typed client of `/api`. It fails only with `DeputizeError`."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx2

from deputize.agents.records import AgentState
from deputize.api.records import (
    WATCH_SECONDS,
    AgentList,
    Apply,
    CardCommand,
    Clean,
    Command,
    Decision,
    Delegation,
    Delivered,
    NewGroup,
    Overview,
    Problem,
    ServiceInfo,
    Snapshot,
    Text,
    Undo,
    Update,
    Words,
)
from deputize.errors import DeputizeError, ServiceOffError, UnknownTaskError, WorkerRefusedError
from deputize.records import Record
from deputize.system.endpoint import find_live
from deputize.system.home import Home
from deputize.system.token import read_token
from deputize.system.variables import origin
from deputize.tasks.cards import CardEdit
from deputize.tasks.model import Group, NewTask, Task
from deputize.tasks.options import Budget
from deputize.tasks.queries import Cleaning, Conversation, News, TaskPage, TaskQuery, TranscriptPage

R = TypeVar("R", bound=Record)

_TIMEOUT = httpx2.Timeout(2 * WATCH_SECONDS)
_PATIENT = httpx2.Timeout(3600)
"""For moving the files of a large repository."""


@asynccontextmanager
async def connect(home: Home) -> AsyncIterator["Client"]:
    """Raises `ServiceOffError` unless the recorded service is the live one."""
    endpoint = await asyncio.to_thread(find_live, home)
    if endpoint is None:
        raise ServiceOffError
    token = await asyncio.to_thread(read_token, home, endpoint.token_place)

    async def authorize(request: httpx2.Request) -> None:
        # Whatever holds a dead service's port is not sent the token.
        if not endpoint.process.is_alive():
            raise ServiceOffError
        request.headers["Authorization"] = f"Bearer {token}"

    async with httpx2.AsyncClient(
        base_url=f"{endpoint.url}/api",
        event_hooks={"request": [authorize]},
        timeout=_TIMEOUT,
        limits=httpx2.Limits(max_keepalive_connections=0),  # The service drops idle connections.
        trust_env=False,  # No proxy has any business with loopback.
        verify=False,  # There is no TLS, so spare loading the certificates.
    ) as http:
        yield Client(http)


class Client:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http

    async def info(self) -> ServiceInfo:
        return await self._get(ServiceInfo, "/service")

    async def stop(self) -> ServiceInfo:
        return await self.post(ServiceInfo, "/service/stop", Command(**origin()))

    async def snapshot(self) -> Snapshot:
        return await self._get(Snapshot, "/snapshot")

    async def agents(self) -> list[AgentState]:
        return (await self.post(AgentList, "/agents", Command(**origin()))).agents

    async def delegate(self, task: NewTask) -> Task:
        return await self.post(Task, "/tasks", Delegation(task=task, **origin()))

    async def tasks(self, query: TaskQuery) -> TaskPage:
        return await self._get(TaskPage, "/tasks", **query.to_json())

    async def task(self, task_id: str) -> Task:
        """With its prompt, and its result whole."""
        return await self._get(Task, _task_path(task_id))

    async def cancel(self, task_id: str) -> Task:
        return await self.post(Task, f"{_task_path(task_id)}/cancel", Command(**origin()))

    async def decide(
        self,
        task_id: str,
        what: Literal["approve", "answer", "review"],
        *,
        yes: bool = True,
        text: str | None = None,
        request_id: str | None = None,
        remember: bool = False,
    ) -> Task:
        decision = Decision(yes=yes, text=text, request_id=request_id, remember=remember, **origin())
        return await self.post(Task, f"{_task_path(task_id)}/{what}", decision)

    async def message(
        self, task_id: str, text: str, images: Sequence[str] = (), budget: Budget | None = None
    ) -> Delivered:
        words = Words(text=text, images=tuple(images), budget=budget, **origin())
        return await self.post(Delivered, f"{_task_path(task_id)}/message", words)

    async def wait_for_limit(self, task_id: str) -> Task:
        """Have a task that a rate limit has failed go on when the limit ends."""
        return await self.post(Task, f"{_task_path(task_id)}/wait-for-limit", Command(**origin()))

    async def conversation(self, task_id: str) -> Conversation:
        """Get its folder ready for a person to go on by hand."""
        return await self.post(Conversation, f"{_task_path(task_id)}/open", Command(**origin()), _PATIENT)

    async def create_card(self, workspace_id: str, card: CardEdit) -> Task:
        return await self.post(Task, "/board", CardCommand(workspace_id=workspace_id, card=card, **origin()))

    async def edit_card(self, task_id: str, card: CardEdit) -> Task:
        return await self.post(
            Task, f"{_task_path(task_id, 'board')}/update", CardCommand(card=card, **origin())
        )

    async def move_card(
        self,
        task_id: str,
        step: Literal["delete", "execute", "stop", "resume", "complete", "verify"],
        *,
        passed: bool = True,
        text: str | None = None,
    ) -> Task:
        """`text` is the feedback, or the note of a verification."""
        return await self.post(
            Task, f"{_task_path(task_id, 'board')}/{step}", Decision(yes=passed, text=text, **origin())
        )

    async def diff(self, task_id: str) -> str:
        return (await self._get(Text, f"{_task_path(task_id)}/diff")).text

    async def apply(
        self,
        task_id: str,
        *,
        force: bool = False,
        paths: Sequence[str] = (),
        commit: str | None = None,
        branch: str | None = None,
    ) -> Task:
        """It has happened unless the task has conflicts. The same goes for `undo`."""
        given = Apply(force=force, paths=tuple(paths), commit=commit, branch=branch, **origin())
        return await self.post(Task, f"{_task_path(task_id)}/apply", given, _PATIENT)

    async def undo(self, task_id: str, *, also_unattributed: bool = False) -> Task:
        return await self.post(
            Task,
            f"{_task_path(task_id)}/undo",
            Undo(also_unattributed=also_unattributed, **origin()),
            _PATIENT,
        )

    async def redo(self, task_id: str) -> Task:
        """Send a conflict back to the worker."""
        return await self.post(Task, f"{_task_path(task_id)}/redo", Command(**origin()))

    async def transcript(self, task_id: str, after_seq: int = 0) -> TranscriptPage:
        return await self._get(TranscriptPage, f"{_task_path(task_id)}/transcript", afterSeq=after_seq)

    async def clean(self, *, dry_run: bool) -> Cleaning:
        return await self.post(Cleaning, "/clean", Clean(dry_run=dry_run, **origin()), _PATIENT)

    async def handoff(self, task_id: str) -> str:
        return (await self._get(Text, f"{_task_path(task_id)}/handoff")).text

    async def overview(self) -> Overview:
        return await self._get(Overview, "/overview")

    async def new_group(self, title: str | None) -> Group:
        return await self.post(Group, "/groups", NewGroup(title=title, **origin()))

    async def cancel_group(self, group_id: str) -> TaskPage:
        return await self.post(TaskPage, f"/groups/{quote(group_id, safe='')}/cancel", Command(**origin()))

    async def news(self, task_id: str, after_seq: int, *, patient: bool = False) -> News:
        """Waits for an event after `after_seq`. Unless `patient`, only while the task is at work."""
        query = {"afterSeq": after_seq, "mode": "next_event", **({"patient": 1} if patient else {})}
        return await self._get(News, f"{_task_path(task_id)}/news", **query)

    async def updates(self, after: int) -> AsyncIterator[Update]:
        """Ends when the service stops."""
        with _transport_errors():
            async with self._http.stream("GET", "/events", params={"after": after}) as response:
                await _raise_if_refused(response)
                # Not `aiter_lines`, which also splits at separators that JSON leaves unescaped.
                unread = b""
                async for chunk in response.aiter_bytes():
                    *lines, unread = (unread + chunk).split(b"\n")
                    for line in lines:
                        yield Update.model_validate_json(line)

    async def _get(self, kind: type[R], path: str, **query: Any) -> R:
        return await self._call(kind, self._http.build_request("GET", path, params=query))

    async def post(self, kind: type[R], path: str, body: Record, timeout: httpx2.Timeout = _TIMEOUT) -> R:
        return await self._call(
            kind, self._http.build_request("POST", path, json=body.to_json(), timeout=timeout)
        )

    async def _call(self, kind: type[R], request: httpx2.Request) -> R:
        with _transport_errors():
            response = await self._http.send(request)
        await _raise_if_refused(response)
        return kind.model_validate_json(response.content)


def _task_path(task_id: str, under: str = "tasks") -> str:
    if not task_id.isalnum():
        raise UnknownTaskError(task_id)
    return f"/{under}/{task_id}"


@contextmanager
def _transport_errors() -> Iterator[None]:
    try:
        yield
    except httpx2.TimeoutException as error:
        raise DeputizeError("The Deputize service does not answer.", "Run `deputize restart`.") from error
    except httpx2.TransportError as error:
        raise ServiceOffError from error


async def _raise_if_refused(response: httpx2.Response) -> None:
    if response.status_code == httpx2.codes.FORBIDDEN:
        raise WorkerRefusedError
    if not response.is_success:
        try:
            problem = Problem.model_validate_json(await response.aread())
        except ValueError:
            raise DeputizeError(
                f"The service answered HTTP {response.status_code}: {response.text[:200]}"
            ) from None
        raise DeputizeError(problem.cause, problem.remedy)

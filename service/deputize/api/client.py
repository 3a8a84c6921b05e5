"""A typed client of `/api`. It fails only with `DeputizeError`."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, Literal, TypeVar
from urllib.parse import quote, urlencode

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
from deputize.api.transport import Reply, request
from deputize.errors import DeputizeError, ServiceOffError, UnknownTaskError, WorkerRefusedError
from deputize.records import Record
from deputize.system.endpoint import Endpoint, find_live
from deputize.system.home import Home
from deputize.system.token import read_token
from deputize.system.variables import origin
from deputize.tasks.cards import CardEdit
from deputize.tasks.model import Group, NewTask, Task
from deputize.tasks.options import Budget
from deputize.tasks.queries import Cleaning, Conversation, News, TaskPage, TaskQuery, TranscriptPage

R = TypeVar("R", bound=Record)

_TIMEOUT = 2 * WATCH_SECONDS
_PATIENT = 3600
"""For moving the files of a large repository."""


@asynccontextmanager
async def connect(home: Home) -> AsyncIterator["Client"]:
    """Raises `ServiceOffError` unless the recorded service is the live one."""
    endpoint = await asyncio.to_thread(find_live, home)
    if endpoint is None:
        raise ServiceOffError
    yield Client(endpoint, await asyncio.to_thread(read_token, home, endpoint.token_place))


class Client:
    def __init__(self, endpoint: Endpoint, token: str) -> None:
        self._endpoint, self._token = endpoint, token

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

    async def updates(self, after: int) -> AsyncGenerator[Update, None]:
        """Ends when the service stops."""
        async with request(
            self._endpoint, self._token, f"/api/events?after={after}", None, _TIMEOUT
        ) as reply:
            await _raise_if_refused(reply)
            unread = b""
            while chunk := await reply.chunk():
                *lines, unread = (unread + chunk).split(b"\n")
                for line in lines:
                    yield Update.model_validate_json(line)

    async def _get(self, kind: type[R], path: str, **query: Any) -> R:
        return await self._call(kind, f"{path}?{urlencode(query, doseq=True)}", None, _TIMEOUT)

    async def post(self, kind: type[R], path: str, body: Record, timeout: float = _TIMEOUT) -> R:
        return await self._call(kind, path, json.dumps(body.to_json()).encode(), timeout)

    async def _call(self, kind: type[R], path: str, body: bytes | None, timeout: float) -> R:
        async with request(self._endpoint, self._token, f"/api{path}", body, timeout) as reply:
            await _raise_if_refused(reply)
            return kind.model_validate_json(await reply.body())


def _task_path(task_id: str, under: str = "tasks") -> str:
    if not (task_id.isascii() and task_id.isalnum()):
        raise UnknownTaskError(task_id)
    return f"/{under}/{task_id}"


async def _raise_if_refused(reply: Reply) -> None:
    if (status := await reply.status()) == HTTPStatus.FORBIDDEN:
        raise WorkerRefusedError
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        body = await reply.body()
        try:
            problem = Problem.model_validate_json(body)
        except ValueError:
            text = body.decode(errors="replace")
            raise DeputizeError(f"The service answered HTTP {status}: {text[:200]}") from None
        raise DeputizeError(problem.cause, problem.remedy)

"""The routes of `/api` by which a person reads a task's work: what travels over them, and their client."""

from collections.abc import Sequence
from urllib.parse import quote

from pydantic import Field

from deputize.api.client import Client
from deputize.api.records import Text
from deputize.records import Record
from deputize.tasks.model import Task
from deputize.tasks.options import RunOptions
from deputize.tasks.queries import TaskPage
from deputize.tasks.run_records import TranscriptItem


class Place(Record):
    """Where in a transcript to read. With neither, it is the end."""

    after_seq: int | None = Field(None, ge=0, lt=2**31)
    before_seq: int | None = Field(None, ge=1, lt=2**31)


class Reading(Record):
    """A task as it is now, with a page of its transcript."""

    task: Task
    options: RunOptions
    items: list[TranscriptItem]
    has_more: bool
    """Whether further items lie in the direction that was read."""
    approval_ends_at: str | None = None
    """When the open approval is refused for want of an answer."""
    allowing_rule: str | None = None
    """The `command` of a policy rule that would allow what the open approval asks about."""


class Paths(Record):
    paths: Sequence[str] = ()


class ReadingClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def conversation(self, task_id: str, place: Place) -> Reading:
        return await self._client.post(Reading, f"/tasks/{quote(task_id, safe='')}/conversation", place)

    async def diff(self, task_id: str, paths: Sequence[str]) -> str:
        route = f"/tasks/{quote(task_id, safe='')}/diff"
        return (await self._client.post(Text, route, Paths(paths=paths))).text

    async def unapplied(self) -> TaskPage:
        """List the finished tasks whose work waits for a person to apply it."""
        return await self._client.post(TaskPage, "/unapplied", Record())

"""The `worker` set: what a worker may do about its own task."""

from typing import Any

from pydantic import Field

from deputize.agents.briefing import FLAGGED, QUESTION_RAISED
from deputize.agents.events import Asked, Flagged
from deputize.records import Record
from deputize.server.tools.base import RECORDS, Call, Parameters, Reply, Tool, Verbatim


class Noted(Record):
    task_id: str


def _tell(call: Call, event: Asked | Flagged, task_id: str | None = None) -> Noted:
    own = call.caller.task_id if task_id in (None, call.caller.task_id) else None
    call.service.hear_from_worker(own, event)
    return Noted(task_id=own or "")


class Raise(Parameters):
    question: str = Field(pattern=r"\S")
    why_blocked: str | None = None
    what_is_needed: str | None = None
    task_id: str | None = None


async def worker_raise_question(call: Call, given: Raise) -> Reply:
    asked = Asked(given.question, given.why_blocked, given.what_is_needed)
    return Reply(_tell(call, asked, given.task_id), QUESTION_RAISED)


class Flag(Parameters):
    reason: str = Field(pattern=r"\S")


async def worker_flag_result(call: Call, given: Flag) -> Reply:
    return Reply(_tell(call, Flagged(given.reason)), FLAGGED)


class Hooked(Parameters):
    id: str
    name: str
    input: Any = None
    output: Any = None
    """It is given once the tool has run."""


async def worker_hook(call: Call, given: Hooked) -> Reply:
    return Reply(Verbatim(text=await call.service.answer_hook(call.caller.task_id, dict(given))), "")


TOOLS: list[Tool[Any]] = [
    Tool(
        "worker_raise_question",
        "Ask the coordinator something that you cannot go on without, then end your turn.",
        Raise,
        Noted,
        RECORDS,
        worker_raise_question,
    ),
    Tool("worker_flag_result", "Have your result held for review.", Flag, Noted, RECORDS, worker_flag_result),
]
HOOK = Tool(
    "worker_hook",
    "For the agent's own hook, not its model, so it is not listed.",
    Hooked,
    Record,
    RECORDS,
    worker_hook,
)

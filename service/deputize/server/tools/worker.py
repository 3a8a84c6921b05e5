"""The `worker` set: what a worker may do about its own task."""

from typing import Any

from pydantic import Field

from deputize.agents.briefing import FLAGGED, QUESTION_RAISED
from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.server.tools.base import RECORDS, Call, Parameters, Reply, Tool, Verbatim
from deputize.tasks.run import Run


class Noted(Record):
    task_id: str


def _own_run(call: Call, task_id: str | None = None) -> Run:
    run = call.engine.runs.get(call.caller.task_id or "")
    if run is None or not run.is_working or task_id not in (None, run.task_id):
        raise DeputizeError("This is only for a worker, about the task that it is running now.")
    return run


class Raise(Parameters):
    question: str = Field(pattern=r"\S")
    why_blocked: str | None = None
    what_is_needed: str | None = None
    task_id: str | None = None


async def worker_raise_question(call: Call, given: Raise) -> Reply:
    run = _own_run(call, given.task_id)
    run.raise_question(given.question, given.why_blocked, given.what_is_needed)
    return Reply(Noted(task_id=run.task_id), QUESTION_RAISED)


class Flag(Parameters):
    reason: str = Field(pattern=r"\S")


async def worker_flag_result(call: Call, given: Flag) -> Reply:
    run = _own_run(call)
    run.flag_result(given.reason)
    return Reply(Noted(task_id=run.task_id), FLAGGED)


class Hooked(Parameters):
    id: str
    name: str
    input: Any = None


async def worker_hook(call: Call, given: Hooked) -> Reply:
    session = _own_run(call).session
    return Reply(Verbatim(text=await session.answer_hook(dict(given)) if session else "{}"), "")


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

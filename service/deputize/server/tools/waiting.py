"""A call that waits. An approval that comes up meanwhile goes to the host first, where it can answer."""

import asyncio
import time
from collections.abc import Sequence

from deputize.server import forms
from deputize.server.tools.base import Call
from deputize.tasks.model import Task, TaskRow
from deputize.tasks.queries import News, Watch


async def wait(call: Call, watched: str, watch: Watch, seconds: float, *, is_group: bool = False) -> News:
    async def still_waiting(tasks: Sequence[TaskRow]) -> None:
        done = f"{sum(task.is_settled for task in tasks)} of {len(tasks)} tasks have ended."
        await call.report_progress(
            done if is_group else tasks[0].last_progress_summary or f"The task is {tasks[0].status}."
        )

    call.host.state = watched
    deadline = time.monotonic() + (seconds if call.waits else 0)
    while True:
        left = deadline - time.monotonic()
        news = await call.service.watches.news(watched, watch, left, still_waiting, is_group=is_group)
        rows = [news.task] if news.task else news.tasks or []
        paused = (call.service.reader.require(row.task_id) for row in rows if row.needs_attention)
        task = next((each for each in paused if _host_can_decide(call, each)), None)
        if task is None or time.monotonic() >= deadline:
            for row in (row for row in rows if row.is_settled or row.needs_attention):
                call.service.waker.told(row.task_id)
            return news
        await _consult_the_host(call, task, deadline - time.monotonic())


def _host_can_decide(call: Call, task: Task) -> bool:
    if task.open_approval is None or task.open_approval.request_id in call.caller.consulted:
        return False
    if call.settings.approver == "person":
        return call.host.can("elicitation") and not call.caller.terminal  # An agent can type there.
    return task.open_approval.kind == "command" and call.host.can("sampling")


async def _consult_the_host(call: Call, task: Task, seconds: float) -> None:
    service, form = call.service, forms.form_for(task)
    assert form is not None
    asks_a_person = call.settings.approver == "person"
    question = (
        ("elicitation/create", form.params)
        if asks_a_person
        else ("sampling/createMessage", forms.sampling_for(service, task))
    )

    def is_open() -> bool:
        return service.reader.require(task.task_id).open_approval == task.open_approval

    async def until_settled_elsewhere() -> None:
        while is_open():
            await service.watches.change(task.task_id, 8)
            await call.report_progress("Waiting for an approval.")

    asking = asyncio.ensure_future(call.host.ask(form.key, *question, seconds))
    racers = [asking, asyncio.ensure_future(until_settled_elsewhere())]
    try:
        done, _ = await asyncio.wait(racers, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for racer in racers:
            racer.cancel()
    reply = asking.result() if asking in done else None
    call.caller.consulted.add(form.key)
    if reply and is_open():
        if asks_a_person:
            forms.apply_form(service, task, reply, call.caller)
        else:
            forms.apply_sampling(service, task, reply)

"""Settling what a task awaits. A coordinator or a person may, and the first answer wins."""

from deputize.errors import DeputizeError
from deputize.tasks.admission import check_prompt
from deputize.tasks.engine import Engine
from deputize.tasks.model import NewTask, Status, Task
from deputize.tasks.outfitter import Environment


def approve(
    engine: Engine,
    task: Task,
    *,
    yes: bool,
    by_a_person: bool,
    request_id: str | None = None,
    reason: str | None = None,
) -> Task:
    approval = task.open_approval
    if approval is None:
        raise _not_awaited(task, "has no open approval")
    _check_current("requestId", request_id, approval.request_id)
    if yes and not by_a_person and engine.settings.read().approver == "person":
        raise DeputizeError(
            "Only a person may approve here (the approver setting).",
            f"Ask the user to, in the window or with `deputize tasks approve {task.task_id}`.",
        )
    refusal = None if yes else f"It was not approved. {reason or ''}".strip()
    if approval.kind == "command":
        engine.runs[task.task_id].gate.settle(refusal)
    else:
        engine.ledger.move(task.task_id, Status.QUEUED if yes else Status.CANCELLED, refusal)
        engine.start_what_can()
    return engine.store.require(task.task_id)


def answer(
    engine: Engine, task: Task, text: str, callers: Environment, question_id: str | None = None
) -> Task:
    if task.status not in (Status.WAITING_FOR_HUMAN, Status.BLOCKED) and not task.can_be_redone:
        raise _not_awaited(task, "awaits no answer")
    _check_current("questionId", question_id, task.open_question.question_id if task.open_question else None)
    return instruct(engine, task, text, callers)


def instruct(engine: Engine, task: Task, text: str, callers: Environment) -> Task:
    """A further run, on the terms of the last."""
    check_prompt(text, "answer")
    terms = engine.store.terms(task.task_id)
    new = NewTask(agent=task.target_agent, prompt=text, directory=task.cwd, role=task.role, terms=terms)
    return engine.resume(task.task_id, new, callers, is_answer=True)


def review(engine: Engine, task: Task, *, accept: bool, review_id: str | None = None) -> Task:
    if task.review_pending is None:
        raise _not_awaited(task, "has no result awaiting review")
    _check_current("reviewId", review_id, task.review_pending.review_id)
    engine.ledger.close_review(task.task_id, accept=accept)
    return engine.store.require(task.task_id)


def _not_awaited(task: Task, lack: str) -> DeputizeError:
    """Say what the task is doing instead, and what can be done with it."""
    match task.status:
        case _ if task.review_pending:
            remedy = "Its result is contested: accept or discard it."
        case _ if task.open_approval:
            remedy = f"It awaits approval of `{task.open_approval.command}`: approve or refuse that."
        case Status.WAITING_FOR_HUMAN:
            remedy = "It has asked a question: answer that, or cancel it."
        case Status.BLOCKED:
            remedy = "Answer it with instructions to resume it, or cancel it."
        case Status.PENDING:
            remedy = "It has not been started."
        case Status.QUEUED | Status.RUNNING:
            remedy = "Nothing was sent to it. Watch it until it ends or needs attention, or cancel it."
        case _:
            remedy = (
                "It has ended. To go on in its conversation, call delegate_task with its taskId, "
                f"or run `deputize tasks answer {task.task_id}`."
            )
    return DeputizeError(f"Task {task.task_id} {lack}; it is {task.status}.", remedy)


def _check_current(field: str, given: str | None, current: str | None) -> None:
    if given and given != current:
        raise DeputizeError(f"{field} is stale: that request is no longer open.", "Read the task again.")

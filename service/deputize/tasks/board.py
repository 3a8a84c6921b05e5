"""A workspace's board: ordinary tasks that start as drafts and end by being verified."""

from deputize.agents.registry import find_agent
from deputize.errors import DeputizeError
from deputize.tasks import decisions
from deputize.tasks.admission import check_prompt
from deputize.tasks.engine import Engine
from deputize.tasks.model import (
    AT_WORK,
    BlockedReason,
    Card,
    CardEdit,
    Ending,
    NewTask,
    Stage,
    Status,
    Task,
    Verification,
)
from deputize.tasks.outfitter import Environment
from deputize.tasks.terms import Terms

_STOPPED = Ending(Status.BLOCKED, "It was stopped, and can be resumed.", BlockedReason.STOPPED)


def create(
    engine: Engine, workspace_id: str, given: CardEdit, coordinator: str, callers: Environment
) -> Task:
    """Its agent need not be installed until it is executed."""
    if not given.title or not given.agent_type:
        raise DeputizeError("title and agentType are required.")
    card = _edited(Card(title=given.title), given)
    directory = engine.settings.read().directory_in(workspace_id, given.working_directory)
    new = _first_run(card, find_agent(given.agent_type, engine.settings.read()).id, directory)
    return engine.draft(
        new,
        coordinator,
        callers,
        workspace_id=workspace_id,
        stage=Stage.TODO,
        priority=given.priority or "medium",
        card=card,
        summary=card.title,
    )


def update(engine: Engine, task: Task, given: CardEdit) -> Task:
    """Once a task has begun, its worker hears of a new description when it is next resumed."""
    card = _edited(_card_of(task), given)
    agent = find_agent(given.agent_type, engine.settings.read()).id if given.agent_type else task.target_agent
    directory = task.cwd
    if given.working_directory is not None:
        directory = engine.settings.read().directory_in(task.workspace_id or "", given.working_directory)
    is_draft, new = task.stage is Stage.TODO, _first_run(card, agent, directory)
    if not is_draft and (agent, directory) != (task.target_agent, task.cwd):
        raise DeputizeError(
            "agentType and workingDirectory cannot change once a task has begun.", "Create another task."
        )
    engine.ledger.revise(
        task.task_id,
        new if is_draft else None,
        card=card,
        summary=card.title,
        priority=given.priority or task.priority,
    )
    return engine.store.require(task.task_id)


def delete(engine: Engine, task: Task) -> None:
    _card_of(task)
    _check_at_rest(engine, task)
    engine.ledger.delete([task.task_id])


def execute(engine: Engine, task: Task, callers: Environment) -> Task:
    card = _card_of(task)
    if task.stage is not Stage.TODO:
        raise DeputizeError(
            f"Task {task.task_id} has already been executed; it is {task.status}.",
            "Wait for it." if task.status in AT_WORK else "Resume it instead.",
        )
    return engine.release(task.task_id, _first_run(card, task.target_agent, task.cwd), callers)


async def stop(engine: Engine, task: Task) -> Task:
    _check_begun(task)
    return await engine.halt(task.task_id, _STOPPED)


def resume(engine: Engine, task: Task, feedback: str | None, callers: Environment) -> Task:
    """In its own conversation. With no feedback, the note of a failed verification serves."""
    _check_begun(task)
    if task.status in AT_WORK:
        raise DeputizeError(f"Task {task.task_id} is still {task.status}.", "Wait for it, or stop it first.")
    rejection = task.verification.note if task.verification and not task.verification.passed else None
    text = (feedback or "").strip() or rejection
    if not text and (task.open_question or task.status is Status.COMPLETED):
        needed = "the answer to its question" if task.open_question else "what should be different"
        raise DeputizeError("feedback is required here.", f"Give {needed}.")
    text = text or "Go on with the task from where you stopped."
    check_prompt(text, "feedback")
    new = _first_run(_card_of(task), task.target_agent, task.cwd)
    told = engine.store.prompt(task.task_id)
    if told == new.prompt or told.startswith(f"{new.prompt}\n\n# Feedback\n"):
        new = new.model_copy(update={"prompt": text})
        return engine.resume(task.task_id, new, callers, is_answer=True)
    new = new.model_copy(update={"prompt": f"{new.prompt}\n\n# Feedback\n\n{text}"})
    return engine.resume(task.task_id, new, callers, is_answer=False)


def complete(engine: Engine, task: Task) -> Task:
    _check_begun(task)
    _check_at_rest(engine, task)
    if task.status is not Status.COMPLETED:
        engine.ledger.mark_done(task.task_id)
    return engine.store.require(task.task_id)


def verify(engine: Engine, task: Task, verification: Verification) -> Task:
    """Passing a contested result accepts it."""
    _card_of(task)
    if task.status is not Status.COMPLETED:
        raise DeputizeError(
            f"Only a completed task can be verified, and {task.task_id} is {task.status}.",
            "Wait for it to finish, or stop it and mark it as complete.",
        )
    if task.review_pending and verification.passed:
        decisions.review(engine, task, accept=True)
    engine.ledger.verify(task.task_id, verification)
    return engine.store.require(task.task_id)


def _card_of(task: Task) -> Card:
    if task.card is None:
        raise DeputizeError(
            f"Task {task.task_id} is not on a board.", "List a workspace's tasks for their ids."
        )
    return task.card


def _check_begun(task: Task) -> None:
    _card_of(task)
    if task.stage is Stage.TODO:
        raise DeputizeError(f"Task {task.task_id} is a draft.", "Execute it first.")


def _check_at_rest(engine: Engine, task: Task) -> None:
    if task.status is Status.WAITING_FOR_HUMAN or not engine.is_at_rest(task.task_id):
        raise DeputizeError(f"Task {task.task_id} is {task.status}.", "Stop it first.")


def _edited(card: Card, given: CardEdit) -> Card:
    changes = given.model_dump(include=set(Card.model_fields), exclude_none=True, by_alias=False)
    return card.model_copy(update=changes)


def _first_run(card: Card, agent: str, directory: str) -> NewTask:
    criteria = card.acceptance_criteria.strip() and f"# Acceptance criteria\n\n{card.acceptance_criteria}"
    brief = "\n\n".join(filter(None, [card.title, card.description.strip(), criteria]))
    check_prompt(brief, "description")
    return NewTask(
        agent=agent,
        prompt=brief,
        directory=directory,
        parallel=True,
        terms=Terms(model=card.model_name or None),
    )

"""A workspace's board: ordinary tasks that start as drafts and end by being signed off."""

from collections.abc import Sequence
from typing import Literal

from deputize.agents.registry import find_agent
from deputize.errors import DeputizeError
from deputize.runs.environment import Environment
from deputize.system.settings import SettingsFile
from deputize.tasks.admission import Admission, check_prompt
from deputize.tasks.cards import Card, CardEdit, SignOff, Stage
from deputize.tasks.dependencies import ancestors
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import AT_WORK, BlockedReason, Landing, NewTask, Status, Task
from deputize.tasks.options import Budget, RunOptions
from deputize.tasks.queue import Queue
from deputize.tasks.run_records import Ending

_STOPPED = Ending(Status.BLOCKED, "It was stopped, and can be resumed.", BlockedReason.STOPPED)


class Board:
    def __init__(
        self, lifecycle: Lifecycle, queue: Queue, admission: Admission, settings: SettingsFile
    ) -> None:
        self._lifecycle, self._reader, self._queue = lifecycle, lifecycle.reader, queue
        self._admission, self._settings = admission, settings

    def create(self, workspace_id: str, given: CardEdit, coordinator: str, caller_env: Environment) -> Task:
        """Add a draft. Its agent need not be installed until it is executed."""
        if not given.title or not given.agent_type:
            raise DeputizeError("title and agentType are required.")
        card, settings = _edited(Card(title=given.title), given), self._settings.read()
        directory = settings.directory_in(workspace_id, given.working_directory)
        agent = find_agent(given.agent_type, settings).id
        card = self._with_its_images_kept(card, directory)
        return self._admission.draft(
            self._as_task(card, agent, directory),
            coordinator,
            caller_env,
            workspace_id=workspace_id,
            stage=Stage.TODO,
            priority=given.priority or "medium",
            card=card,
            summary=card.title,
        )

    def update(self, task: Task, given: CardEdit) -> Task:
        """Edit a card. Once its task has begun, the worker hears of that when it is next resumed."""
        card, settings = _edited(_card_of(task), given), self._settings.read()
        agent = find_agent(given.agent_type, settings).id if given.agent_type else task.target_agent
        _brief(card)  # Refuses one that is too long.
        directory, is_draft = task.cwd, task.stage is Stage.TODO
        if given.working_directory is not None:
            directory = settings.directory_in(task.workspace_id or "", given.working_directory)
        if not is_draft and (agent, directory) != (task.target_agent, task.cwd):
            raise DeputizeError(
                "agentType and workingDirectory cannot change once a task has begun.", "Create another task."
            )
        card = self._with_its_images_kept(card, directory)
        new = self._as_task(card, agent, directory) if is_draft else None
        if new and any(each.task_id == task.task_id for each in ancestors(new.depends_on, self._reader)):
            raise DeputizeError("dependsOn would make a cycle.", "No task can wait for itself.")
        isolation: Literal["worktree"] | None = "worktree" if card.isolation == "worktree" else None
        if not is_draft and (isolation, card.depends_on or None) != (task.isolation, task.depends_on):
            raise DeputizeError(
                "isolation and dependsOn cannot change once a task has begun.", "Create another task."
            )
        is_reworded = not {"title", "description", "acceptance_criteria"}.isdisjoint(
            dict(set(card) - set(_card_of(task)))
        )
        self._lifecycle.revise(
            task.task_id,
            new.first_run if new else None,
            isolation=isolation,
            depends_on=card.depends_on or None,
            target_agent=agent,
            cwd=directory,
            card=card,
            card_edited=is_reworded or self._reader.is_card_edited(task.task_id),
            summary=card.title,
            priority=given.priority or task.priority,
        )
        return self._reader.require(task.task_id)

    def delete(self, task: Task) -> None:
        _card_of(task)
        self._check_at_rest(task)
        if task.landing is Landing.UNAPPLIED and task.changed_files:
            raise DeputizeError(f"Task {task.task_id} has unapplied work.", "Apply or discard that first.")
        with self._lifecycle.writer.transaction(None):
            self._lifecycle.writer.delete([task.task_id])
        self._queue.start_what_can()  # Those that waited for it are blocked.

    def execute(self, task: Task, caller_env: Environment) -> Task:
        card = _card_of(task)
        if task.stage is not Stage.TODO:
            raise DeputizeError(
                f"Task {task.task_id} has already been executed; it is {task.status}.",
                "Wait for it." if task.status in AT_WORK else "Resume it instead.",
            )
        return self._admission.send(task, _brief(card), caller_env, is_brief=True, options=_options(card))

    async def stop(self, task: Task) -> Task:
        _check_begun(task)
        return await self._queue.stop(task.task_id, _STOPPED)

    def resume(
        self,
        task: Task,
        feedback: str | None,
        caller_env: Environment,
        images: Sequence[str] = (),
        budget: Budget | None = None,
    ) -> Task:
        """Send a task back to its worker. With no feedback, the note of a failed sign-off serves."""
        card = _check_begun(task)
        if task.status in AT_WORK:
            raise DeputizeError(
                f"Task {task.task_id} is still {task.status}.", "Wait for it, or stop it first."
            )
        rejection = task.verification.note if task.verification and not task.verification.passed else None
        text = (feedback or "").strip() or rejection
        if not text and (task.open_question or task.status is Status.COMPLETED):
            needed = "the answer to its question" if task.open_question else "what should be different"
            raise DeputizeError("feedback is required here.", f"Give {needed}.")
        check_prompt(text := text or "Go on with the task from where you stopped.", "feedback")
        if is_edited := self._reader.is_card_edited(task.task_id):
            text = f"{_brief(card)}\n\n# Feedback\n\n{text}"
        options = _options(card).with_budget(budget).model_copy(update={"images": tuple(images)})
        task = self._admission.send(task, text, caller_env, is_brief=is_edited, options=options)
        if budget:  # Or the next resume would go back to the card's.
            self._lifecycle.revise(
                task.task_id, None, card=card.model_copy(update={"budget": options.budget})
            )
        return task

    def complete(self, task: Task) -> Task:
        _check_begun(task)
        self._check_at_rest(task)
        if task.status is not Status.COMPLETED:
            self._lifecycle.mark_done(task.task_id)
        return self._queue.after_a_move(task.task_id)

    def sign_off(self, task: Task, sign_off: SignOff) -> Task:
        """Record a judgement of the result. Passing a contested one accepts it."""
        _card_of(task)
        if task.status is not Status.COMPLETED:
            raise DeputizeError(
                f"Only a completed task can be verified, and {task.task_id} is {task.status}.",
                "Wait for it to finish, or stop it and mark it as complete.",
            )
        if task.review_pending and sign_off.passed:
            self._lifecycle.close_review(task.task_id, accept=True)
        self._lifecycle.sign_off(task.task_id, sign_off)
        return self._queue.after_a_move(task.task_id)

    def _as_task(self, card: Card, agent: str, directory: str) -> NewTask:
        options = self._admission.checked_options(
            _options(card), find_agent(agent, self._settings.read()), directory
        )
        new = NewTask(
            agent=agent,
            prompt=_brief(card),
            directory=directory,
            parallel=True,
            isolation=card.isolation or "none",
            depends_on=card.depends_on or (),
            options=options,
        )
        return self._admission.after_its_dependencies(new)

    def _with_its_images_kept(self, card: Card, directory: str) -> Card:
        return card.model_copy(
            update={"images": self._admission.kept_images(card.images or (), directory) or None}
        )

    def _check_at_rest(self, task: Task) -> None:
        if task.status is Status.WAITING_FOR_HUMAN or not self._queue.is_at_rest(task.task_id):
            raise DeputizeError(f"Task {task.task_id} is {task.status}.", "Stop it first.")


def _card_of(task: Task) -> Card:
    if task.card is None:
        raise DeputizeError(
            f"Task {task.task_id} is not on a board.", "List a workspace's tasks for their ids."
        )
    return task.card


def _check_begun(task: Task) -> Card:
    if task.stage is Stage.TODO:
        raise DeputizeError(f"Task {task.task_id} is a draft.", "Execute it first.")
    return _card_of(task)


def _edited(card: Card, given: CardEdit) -> Card:
    changes = {name: value for name, value in given if name in Card.model_fields and value is not None}
    if "model" in changes:  # A card keeps its model under Termexo's name for it.
        changes["model_name"] = changes.pop("model")
    if given.effort == "":
        changes["effort"] = None
    return card.model_copy(update=changes)


def _brief(card: Card) -> str:
    criteria = card.acceptance_criteria.strip() and f"# Acceptance criteria\n\n{card.acceptance_criteria}"
    brief = "\n\n".join(filter(None, [card.title, card.description.strip(), criteria]))
    check_prompt(brief, "description")
    return brief


def _options(card: Card) -> RunOptions:
    return card.run_options(model=card.model_name or None)

"""Sending words to any task's worker. A message is never lost, and never given twice."""

from collections.abc import Sequence

from deputize.agents.registry import find_agent
from deputize.errors import DeputizeError
from deputize.limits import MAX_WAITING_MESSAGES
from deputize.runs.environment import Environment
from deputize.system.settings import SettingsFile
from deputize.tasks.admission import Admission, check_prompt
from deputize.tasks.board import Board
from deputize.tasks.cards import Stage
from deputize.tasks.decide import wait_for_the_limit
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import AT_WORK, BlockedReason, Delivery, Status, Task
from deputize.tasks.options import Budget
from deputize.tasks.queue import Queue


class Messages:
    def __init__(
        self, lifecycle: Lifecycle, queue: Queue, admission: Admission, board: Board, settings: SettingsFile
    ) -> None:
        self._lifecycle, self._reader, self._queue = lifecycle, lifecycle.reader, queue
        self._admission, self._board, self._settings = admission, board, settings

    async def send(
        self,
        task_id: str,
        text: str,
        caller_env: Environment,
        images: Sequence[str] = (),
        budget: Budget | None = None,
    ) -> Delivery:
        """Steer the live turn, or keep it for the run that is due, or else start a run with it."""
        task = self._reader.require(task_id)
        check_prompt(text, "text")
        is_due = task.status is Status.PENDING or task.blocked_reason is BlockedReason.DEPENDENCY_FAILED
        if task.stage is Stage.TODO or not (task.status in AT_WORK or is_due):
            self.resume(task, text, caller_env, images, budget)
            return "resumed"
        if len(task.waiting_messages or ()) >= MAX_WAITING_MESSAGES:
            cause = f"{MAX_WAITING_MESSAGES} messages already wait for task {task_id}, which is the limit."
            raise DeputizeError(cause, "Wait until its worker has had them.")
        options = self._reader.options(task_id).with_budget(budget)
        if budget:
            self._admission.checked_options(
                options, find_agent(task.target_agent, self._settings.read()), task.cwd
            )
        kept = self._admission.kept_images(images, task.cwd)
        message = self._lifecycle.add_message(task, text, kept, options)
        live = self._queue.live.get(task_id)
        if not live or live.run.spec.number != message.run:
            return "queued"
        if budget and live.run.is_working:
            live.run.allowance.start(options)
        return "steered" if await live.run.steer(message) else "queued"

    def resume(
        self,
        task: Task,
        text: str,
        caller_env: Environment,
        images: Sequence[str] = (),
        budget: Budget | None = None,
    ) -> Task:
        """Start the next run of a task that is not at work."""
        if task.stage:
            return self._board.resume(task, text, caller_env, images, budget)
        options = self._reader.options(task.task_id).with_budget(budget)
        return self._admission.send(
            task, text, caller_env, options=options.model_copy(update={"images": tuple(images)})
        )

    def wait_for_the_limit(self, task: Task) -> Task:
        """Queue a task that a rate limit has failed, until that limit ends."""
        *earlier, last = self._reader.runs(task.task_id)
        patient = last.model_copy(
            update={"options": last.options.model_copy(update={"on_rate_limit": "wait"})}
        )
        if not (step := task.rate_limited and wait_for_the_limit(task, [*earlier, patient])):
            raise DeputizeError(f"Task {task.task_id} has no rate limit to wait for.", "Send it a message.")
        self._lifecycle.run_again(task.task_id, step)
        return self._queue.after_a_move(task.task_id)

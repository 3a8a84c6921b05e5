"""The one way in to tasks, for tools and routes alike."""

import asyncio
import difflib
import hmac
import sqlite3
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from deputize.agents.accounts import with_accounts
from deputize.agents.agent import Agent
from deputize.agents.events import Asked, Flagged
from deputize.agents.records import AgentState
from deputize.agents.registry import all_agents, find_agent, state_of
from deputize.checkout.checkouts import Checkouts
from deputize.errors import DeputizeError
from deputize.runs.environment import Environment, key_for
from deputize.runs.runner import Run
from deputize.storage.handles import Handles
from deputize.storage.reader import Reader
from deputize.storage.reserve import Reserve
from deputize.storage.writer import Writer
from deputize.system.home import Home
from deputize.system.keys import PROVIDERS, mask_keys
from deputize.system.processes import nearest_root
from deputize.system.settings import SettingsFile
from deputize.tasks.admission import Admission
from deputize.tasks.board import Board
from deputize.tasks.changes import Changes
from deputize.tasks.coordinators import Coordinators
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.messages import Messages
from deputize.tasks.model import BlockedReason, Group, NewTask, Status, Task, TaskAction, TaskRow
from deputize.tasks.options import RunOptions
from deputize.tasks.queries import Conversation, LiveWorker
from deputize.tasks.queue import Queue
from deputize.tasks.run_records import Ending
from deputize.tasks.scheduled import Scheduled
from deputize.tasks.upkeep import Upkeep
from deputize.tasks.waker import Waker
from deputize.tasks.watch import Watches

_REDO = "Your changes conflict with edits that the user has made since. Redo them on the current tree."


class TaskService:
    """The facade. Its public attributes are its parts: `reader` for lookups, and one for each subject."""

    def __init__(self, database: sqlite3.Connection, home: Home, environment: Environment) -> None:
        mask_keys.learn(environment)
        self.home, self.settings, self.reader = home, SettingsFile(home), Reader(database)
        self._writer = Writer(database)
        lifecycle = self._lifecycle = Lifecycle(self.reader, self._writer)
        checkouts = self._checkouts = Checkouts(home.checkpoints_dir, home.worktrees_dir, environment)
        queue = self._queue = Queue(lifecycle, checkouts, home, self.settings, environment)
        admission = self._admission = Admission(lifecycle, queue, checkouts, home, self.settings, environment)
        self.coordinators, self.handles = (
            Coordinators(self.reader, self._writer),
            Handles(database, self._writer),
        )
        self.changes = Changes(lifecycle, queue, checkouts, self.settings)
        self.board = Board(lifecycle, queue, admission, self.settings)
        self.messages = Messages(lifecycle, queue, admission, self.board, self.settings)
        self.waker = Waker(self.reader, home)
        lifecycle.on_move = self.waker.notice
        self.scheduled = Scheduled(lifecycle, queue, admission)
        self.upkeep = Upkeep(lifecycle, queue, self.changes, checkouts, home, self.settings)
        self._known_models: list[tuple[Agent, str]] = []
        self.watches = Watches(self.reader, self._writer, queue)

    async def open(self) -> None:
        """Bring older data up to date, account for what a crash cut off, and start what was queued."""
        self.home.create()
        self._writer.keep_in(Reserve(self.home.database))
        self.upkeep.clear_scratch()
        if any(self.home.data_dir.glob("task-snapshots/*")) or any(self.home.worktrees_dir.glob("*.records")):
            from deputize.upgrade import first_release  # Most homes never need it.

            await self._checkouts.threads.run(first_release.migrate, self.home, self._checkouts)
        await self.changes.recover()
        await self._queue.open()

    async def close(self) -> None:
        await self._queue.close()
        await self.waker.close()
        await self._checkouts.threads.run_alone(self._checkouts.store.close)

    # Starting work

    def default_agent(self, caller_env: Environment, preferred: str | None = None) -> str:
        return self._admission.default_agent(caller_env, preferred)

    async def check_model(self, name: str | None, model: str | None, caller_env: Environment) -> None:
        """Refuse a model that the agent surely does not have."""
        if not model:
            return
        agent = find_agent(name or self.default_agent(caller_env), self.settings.read())
        if not agent.lists_all_its_models or (agent, model) in self._known_models:
            return
        (state,) = await self.agents_with_accounts(caller_env, agent.id)
        wanted = model.partition(":")[0].lower()  # Pi takes a part of a name, and an effort after a colon.
        if state.models and not any(wanted in each.lower() for each in state.models):
            nearest = difflib.get_close_matches(model, state.models, 5, 0)
            raise DeputizeError(
                f"model: {agent.title} has no model {model!r}.",
                f"Choose another, such as {', '.join(nearest)}; `agent_list` with `agent` gives all.",
            )
        self._known_models.append((agent, model))

    def submit(self, new: NewTask, coordinator: str, caller_env: Environment) -> Task:
        """Accept a task, which is committed when this returns. If it raises, nothing was created."""
        new = self._admission.checked(new, caller_env)
        self._admission.check_room()
        if new.group_id and self.coordinators.group_for(coordinator, new.group_id) is None:
            if self.reader.group(new.group_id):
                raise DeputizeError("groupId names another coordinator's group.", "Choose another.")
            self.coordinators.put_group(Group(group_id=new.group_id, coordinator=coordinator))
        return self._admission.submit(new, coordinator, caller_env)

    def assign(self, task: Task, brief: str, options: RunOptions, role: str, caller_env: Environment) -> Task:
        """Give a task a new brief, with new options, in its own conversation."""
        role = "reviewer" if task.review_of else role  # What a review writes would be thrown away.
        return self._admission.send(task, brief, caller_env, is_brief=True, options=options, role=role)

    # Settling what a task awaits. A coordinator or a person may, and the first answer wins.

    def answer(self, task: Task, text: str, caller_env: Environment, question_id: str | None = None) -> Task:
        if TaskAction.ANSWER not in task.actions and TaskAction.REDO not in task.actions:
            raise _not_awaited(task, "awaits no answer")
        _check_current(
            "questionId", question_id, task.open_question.question_id if task.open_question else None
        )
        return self._admission.send(task, text, caller_env)

    def follow_up(self, task: Task, text: str, caller_env: Environment) -> Task:
        """Send any task that is not at work back to its worker."""
        if not (task.stage or task.status.is_terminal):
            return self.answer(task, text, caller_env)
        return self.messages.resume(task, text, caller_env)

    def redo(self, task: Task, caller_env: Environment) -> Task:
        if TaskAction.REDO not in task.actions:
            raise DeputizeError(
                f"Task {task.task_id} has no conflict that its worker could resolve.", "Apply it first."
            )
        return self._admission.send(task, _REDO, caller_env)

    def approve(
        self,
        task: Task,
        *,
        yes: bool,
        by_a_person: bool,
        request_id: str | None = None,
        reason: str | None = None,
        remember: bool = False,
    ) -> Task:
        if (approval := task.open_approval) is None:
            raise _not_awaited(task, "has no open approval")
        _check_current("requestId", request_id, approval.request_id)
        if yes and not by_a_person and self.settings.read().approver == "person":
            raise DeputizeError(
                "Only a person may approve here (the approver setting).",
                f"Ask the user to, in the window or with `deputize tasks approve {task.task_id}`.",
            )
        refusal = None if yes else f"It was not approved. {reason or ''}".strip()
        if approval.kind == "command":
            self._queue.live[task.task_id].run.gate.settle(refusal, remember=remember)
            return self.reader.require(task.task_id)
        self._lifecycle.move(task.task_id, Status.QUEUED if yes else Status.CANCELLED, refusal)
        return self._queue.after_a_move(task.task_id)

    def approve_if_covered(self, task: Task, options: RunOptions, *, with_its_level: bool) -> None:
        """Approve the command that a task awaits, if these options would have let it run unasked."""
        if (live := self._queue.live.get(task.task_id)) and (
            settings := self.settings.read()
        ).approver == "anyone":
            level = options.level if with_its_level else live.run.spec.options.level
            rights = options.model_copy(update={"level": level}).rights(
                task.task_id, task.cwd, task.role, settings
            )
            live.run.gate.settle_if_covered_by(rights)

    def review(self, task: Task, *, accept: bool, review_id: str | None = None) -> Task:
        if task.review_pending is None:
            raise _not_awaited(task, "has no result awaiting review")
        _check_current("reviewId", review_id, task.review_pending.review_id)
        self._lifecycle.close_review(task.task_id, accept=accept)
        return self._queue.after_a_move(task.task_id)

    async def by_hand(self, task: Task) -> Conversation:
        """Say where a person can go on with a task's conversation. A worktree that has gone is made again."""
        run = next((run for run in reversed(self.reader.runs(task.task_id)) if run.conversation), None)
        if run is None or not run.conversation:
            raise DeputizeError(f"Task {task.task_id} has no conversation yet.", "Wait until it has run.")
        folder = await self.changes.holding(task, partial(self.changes.folder_for_a_person, task))
        return Conversation(
            agent=run.agent, conversation=run.conversation, folder=folder, model=run.options.model
        )

    async def cancel(self, task_id: str) -> Task:
        return await self._queue.stop(task_id, Ending(Status.CANCELLED))

    async def cancel_group(self, group_id: str) -> list[TaskRow]:
        # Those with no process first, or they would start in the others' slots.
        members = sorted(self.reader.members(group_id), key=lambda task: task.task_id in self._queue.live)
        await asyncio.gather(*(self.cancel(task.task_id) for task in members))
        return self.reader.members(group_id)

    def supply_keys(self, coordinator: str, caller_env: Environment) -> None:
        """Let a bridge's key serve its own tasks, and those that a departed bridge left."""
        for claim in self.reader.claims(Status.BLOCKED) if caller_env.keys() & PROVIDERS.values() else ():
            task = self.reader.require(claim.task_id)
            is_theirs = task.coordinator != coordinator and self.coordinators.is_live(task.coordinator)
            if task.blocked_reason is BlockedReason.KEY_NEEDED and not is_theirs:
                self._queue.caller_envs[task.task_id] = caller_env
                self._lifecycle.move(task.task_id, Status.QUEUED)
        self._queue.start_what_can()

    def settings_changed(self) -> None:
        self._queue.start_what_can()

    # Agents and workers

    def agents(self, caller_env: Environment) -> list[AgentState]:
        settings = self.settings.read_or_last_good()
        running = Counter(worker.agent for worker in self.workers())
        queued = Counter(claim.agent for claim in self.reader.claims(Status.QUEUED))
        return [
            state_of(
                agent,
                self._admission.environment_of(agent, caller_env),
                settings,
                running[agent.id],
                queued[agent.id],
            )
            for agent in all_agents(settings).values()
        ]

    async def agents_with_accounts(self, caller_env: Environment, named: str | None) -> list[AgentState]:
        """Also asks the agents about their sign-in and quota, and the one named about its models."""

        async def environment_of(agent: Agent) -> Environment:
            key = await key_for(agent, self.home, caller_env)
            return {**self._admission.environment_of(agent, caller_env), **key}

        settings = self.settings.read_or_last_good()
        return await with_accounts(self.agents(caller_env), named, self.home, settings, environment_of)

    def workers(self) -> list[LiveWorker]:
        return [
            LiveWorker(task_id=claim.task_id, agent=claim.agent, pid=run.pid)
            for run, claim, _ in self._queue.live.values()
        ]

    def task_with(self, credential: str) -> str | None:
        """Find the task whose worker was given this credential."""
        live = self._queue.live.get(credential.partition(".")[0])
        return (
            live.run.task_id
            if live and hmac.compare_digest(credential.encode(), live.run.credential.encode())
            else None
        )

    def task_of_worker(self, pid: int, source_handle: str | None) -> str | None:
        """Find a process's task by descent, as hosts strip variables, or by handle, for a daemon."""
        roots = {run.pid: run.task_id for run, *_ in self._queue.live.values() if run.pid}
        named = self.reader.task((source_handle or "").partition(".")[0])
        return nearest_root(pid, roots) or (named.task_id if named else None)

    def hear_from_worker(self, task_id: str | None, event: Asked | Flagged) -> None:
        self._working(task_id).emit(event)

    async def answer_hook(self, task_id: str | None, call: Mapping[str, Any]) -> str:
        session = self._working(task_id).session
        return await session.answer_hook(call) if session else "{}"

    def _working(self, task_id: str | None) -> Run:
        if not (live := self._queue.live.get(task_id or "")) or not live.run.is_working:
            raise DeputizeError("This is only for a worker, about the task that it is running now.")
        return live.run


def _check_current(field: str, given: str | None, current: str | None) -> None:
    if given and given != current:
        raise DeputizeError(f"{field} is stale: that request is no longer open.", "Read the task again.")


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
            remedy = "Nothing was sent to it. Watch it, or steer it with task_message or `tasks message`."
        case _:
            remedy = (
                "It has ended. To go on in its conversation, call task_message, "
                f"or run `deputize tasks message {task.task_id}`."
            )
    return DeputizeError(f"Task {task.task_id} {lack}; it is {task.status}.", remedy)

"""Accepting work: what a new task or a further run must satisfy, and putting it in the queue."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from deputize.agents.agent import Agent
from deputize.agents.images import keep_image
from deputize.agents.registry import MOCK, all_agents, find_agent
from deputize.checkout.checkouts import Checkouts
from deputize.errors import DeputizeError, ServiceOffError
from deputize.limits import MAX_PROMPT_BYTES, MAX_UNFINISHED_TASKS, MIB
from deputize.policy.rights import Role
from deputize.records import new_id
from deputize.runs.checks import validate_checks
from deputize.runs.environment import Environment, environment_of, has_only_the_callers_key
from deputize.storage.writer import TaskUpdate
from deputize.system.directories import check_directory, inside
from deputize.system.home import Home
from deputize.system.settings import SettingsFile
from deputize.system.variables import TOOLCHAIN_VARIABLES
from deputize.tasks import dependencies
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import Approval, Landing, NewRun, NewTask, Status, Task
from deputize.tasks.options import Budget, RunOptions
from deputize.tasks.queue import Queue


def check_prompt(prompt: str, field: str = "task") -> None:
    if not prompt.strip():
        raise DeputizeError(f"{field} is empty.", "Say what the worker should do.")
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise DeputizeError(
            f"{field} is over the limit of {MAX_PROMPT_BYTES // MIB} MiB.",
            "Put long material in a file, and name it.",
        )


class Admission:
    def __init__(
        self,
        lifecycle: Lifecycle,
        queue: Queue,
        checkouts: Checkouts,
        home: Home,
        settings: SettingsFile,
        service_env: Environment,
    ) -> None:
        self._lifecycle, self._reader, self._queue, self._checkouts = (
            lifecycle,
            lifecycle.reader,
            queue,
            checkouts,
        )
        self._home, self._settings, self._service_env = home, settings, service_env

    def environment_of(self, agent: Agent, caller_env: Environment) -> Environment:
        return environment_of(
            agent, self._home, self._settings.read_or_last_good(), self._service_env, caller_env
        )

    def default_agent(self, caller_env: Environment, preferred: str | None = None) -> str:
        """Choose for a task that names none: the setting, else `preferred`, else the first installed."""
        settings = self._settings.read()
        if chosen := settings.default_agent or preferred:
            return chosen
        for agent in all_agents(settings).values():
            if agent.id != MOCK.id and not agent.problem(self.environment_of(agent, caller_env)):
                return agent.id
        raise DeputizeError("No agent is installed.", "`deputize agents` says how to install one.")

    def checked(self, new: NewTask, caller_env: Environment) -> NewTask:
        """Return the task with its directory resolved and its agents chosen. It changes nothing."""
        check_prompt(new.prompt, "prompt" if new.options.plan else "task")
        new = self.after_its_dependencies(new)
        directory, is_isolated = check_directory(new.directory), new.isolation == "worktree"
        run = replace(new.first_run, agent=new.agent or self.default_agent(caller_env))
        run = self._checked_run(run, directory, new.role, caller_env, is_isolated=is_isolated)
        parallel = new.parallel or is_isolated  # A conversation belongs to its directory.
        return new.model_copy(
            update={"directory": directory, "agent": run.agent, "parallel": parallel, "options": run.options}
        )

    def after_its_dependencies(self, new: NewTask) -> NewTask:
        """Check what it waits for. A review takes its directory and its role from that."""
        named = (*new.depends_on, *filter(None, [new.review_of]))
        earlier = {each.task_id: each for each in dependencies.ancestors(named, self._reader)}
        if unknown := [name for name in named if name not in earlier]:
            field = "reviewOf" if unknown == [new.review_of] else "dependsOn"
            raise DeputizeError(f"{field}: there is no task {unknown[0]!r}.", "Give a task's id.")
        if new.review_of:
            directory, isolation = earlier[new.review_of].cwd, "worktree"
            try:
                self._checkouts.locate("", Path(directory))
            except DeputizeError:  # Then the work is in place, and can be read there.
                isolation = "none"
            new = new.model_copy(
                update={"directory": directory, "isolation": isolation, "role": "reviewer", "parallel": True}
            )
        if not new.directory:
            raise DeputizeError("task.directory is required.", "Give the absolute path of the project.")
        if new.isolation != "worktree":
            dependencies.check_in_place(earlier.values())
        elif sources := [each for each in dependencies.with_work(earlier.values()) if each.isolation]:
            origin = self._checkouts.locate("", Path(check_directory(new.directory))).origin
            for source in sources:
                if source.landing is not Landing.APPLIED and not Path(source.cwd).is_relative_to(origin):
                    raise DeputizeError(
                        f"dependsOn: the work of task {source.task_id} is for another repository.",
                        "Apply that task first.",
                    )
        return new.model_copy(update={"depends_on": tuple(dict.fromkeys(new.depends_on))})

    def submit(self, new: NewTask, coordinator: str, caller_env: Environment) -> Task:
        """Queue a task that has been `checked`."""
        task_id = self._lifecycle.create(
            new, coordinator, self._confirmation_for(new.first_run, new.directory)
        )
        self._queue.caller_envs[task_id] = caller_env
        self._queue.start_what_can()
        return self._reader.require(task_id)

    def draft(self, new: NewTask, owner: str, caller_env: Environment, **columns: Unpack[TaskUpdate]) -> Task:
        """Create a task that stays pending until it is `sent` to its worker."""
        self.check_room()
        task_id = self._lifecycle.create_pending(new, owner, **columns)
        self._queue.caller_envs[task_id] = caller_env
        return self._reader.require(task_id)

    def send(
        self,
        task: Task,
        text: str,
        caller_env: Environment,
        *,
        is_brief: bool = False,
        options: RunOptions | None = None,
        role: str | None = None,
    ) -> Task:
        """Give a task another run, in its own conversation. This is the one way to send a task back.

        The text is an answer, on the options of the last run, unless it is a new brief that replaces the old.
        """
        task_id, last = task.task_id, self._reader.runs(task.task_id)[-1]
        caller_env, role = {**self._queue.caller_envs.get(task_id, {}), **caller_env}, role or task.role
        check_prompt(text, "prompt" if is_brief else "answer")
        options = options or (last.options if task.status is Status.PENDING else last.followed_by("").options)
        run = NewRun(task.target_agent, text, options, is_answer=not is_brief)
        budget = options.budget_on(find_agent(run.agent, self._settings.read()), self._settings.read())
        if budget and (overrun := budget.overrun(task.usage, task.worked_seconds or 0)):
            remedy = (
                "Give it a larger one: `budget` in task_message, or the --max options of `tasks message`."
            )
            raise DeputizeError(f"Task {task_id} was sent nothing. {overrun}", remedy)
        run = self._checked_run(
            run, check_directory(task.cwd), role, caller_env, is_isolated=bool(task.isolation)
        )
        is_confirmed = not is_brief and last.started_at is not None
        self._lifecycle.queue_run(
            task_id, run, None if is_confirmed else self._confirmation_for(run, task.cwd), role
        )
        self._queue.caller_envs[task_id] = caller_env
        return self._queue.after_a_move(task_id)

    def check_room(self) -> None:
        if self._reader.count_unfinished() >= MAX_UNFINISHED_TASKS:
            cause = f"The limit of {MAX_UNFINISHED_TASKS:,} unfinished tasks is reached."
            raise DeputizeError(cause, "Wait for some, or cancel some.")

    def _checked_run(
        self, run: NewRun, directory: str, role: str | None, caller_env: Environment, *, is_isolated: bool
    ) -> NewRun:
        if self._queue.is_closed:
            raise ServiceOffError
        # What is done in a task's worktree becomes that task's work, and is kept.
        is_lost = self._home.clears(directory) and not self._checkouts.worktree_holding(Path(directory))
        if is_lost and not Role.named(role).is_read_only:
            raise DeputizeError(
                f"{directory} is a folder that Deputize clears, so work done there would be lost.",
                "Choose your project's folder.",
            )
        settings, options = self._settings.read(), run.options
        caller_env = {**options.toolchain, **caller_env}
        toolchain = {name: caller_env[name] for name in TOOLCHAIN_VARIABLES if name in caller_env}
        agent = find_agent(run.agent, settings)
        others = [
            find_agent(name, settings) for name in dict.fromkeys(options.fallback_agents) if name != agent.id
        ]
        if all(each.problem(self.environment_of(each, caller_env)) for each in others):
            try:
                agent.command_line(self.environment_of(agent, caller_env))
            except DeputizeError as error:
                nor = "".join(f" Nor was {each.title}." for each in others)
                raise DeputizeError(error.cause + nor, error.remedy) from None
        options = self.checked_options(options, agent, directory, others)
        original = self._checkouts.locate("", Path(directory)).origin if is_isolated else None
        validate_checks(options.verify, options.rights("", directory, role, settings), original)
        needs_key = options.needs_callers_key or has_only_the_callers_key(
            agent, self._home, self.environment_of(agent, {}), caller_env
        )
        settled = {
            "toolchain": toolchain,
            "needs_callers_key": needs_key,
            "fallback_agents": tuple(each.id for each in others),
        }
        return replace(run, agent=agent.id, options=options.model_copy(update=settled))

    def checked_options(
        self, options: RunOptions, agent: Agent, directory: str, fallbacks: Sequence[Agent] = ()
    ) -> RunOptions:
        """Refuse what the agents cannot do, resolve the scope, and keep the images."""
        agent.check_effort(options.effort)
        budget = options.budget or Budget()
        for each in (agent, *fallbacks):
            if budget.usd and not each.tells_its_cost:
                remedy = f"Give {'tokens or ' * each.tells_its_tokens}minutes instead."
                raise DeputizeError(f"budget.usd: {each.title} does not tell what it costs.", remedy)
            if budget.tokens and not each.tells_its_tokens:
                raise DeputizeError(f"budget.tokens: {each.title} does not tell its usage.", "Give minutes.")
        scope = inside(Path(directory), options.allowed_paths, "allowedPaths")
        return options.model_copy(
            update={"allowed_paths": scope, "images": self.kept_images(options.images, directory)}
        )

    def kept_images(self, paths: Sequence[str], directory: str) -> tuple[str, ...]:
        return tuple(str(keep_image(Path(directory, path), self._home.images_dir)) for path in paths)

    def _confirmation_for(self, run: NewRun, directory: str) -> Approval | None:
        settings = self._settings.read_or_last_good()
        if settings.approver == "person" and run.options.widening:
            reason = f"Only a person may allow, without further asking: {run.options.widening}"
        elif settings.confirm_tasks:
            reason = "Each task needs confirmation (confirm_tasks)."
        else:
            return None
        return Approval(
            request_id=new_id(), command=f"Start {run.agent} in {directory}", reason=reason, kind="task"
        )

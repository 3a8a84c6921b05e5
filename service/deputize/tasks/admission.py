"""What a task must satisfy to be accepted, and whether its start must be confirmed. It changes nothing."""

from pathlib import Path

from deputize.agents.agent import Agent
from deputize.agents.registry import MOCK, all_agents, find_agent
from deputize.errors import DeputizeError
from deputize.limits import MAX_PROMPT_BYTES, MAX_UNFINISHED_TASKS, MIB
from deputize.policy.rights import Role
from deputize.records import new_id
from deputize.repos.worktrees import Worktrees
from deputize.system.directories import check_directory
from deputize.system.home import Home
from deputize.system.settings import Settings, SettingsFile
from deputize.tasks.model import Approval, NewTask
from deputize.tasks.outfitter import Environment, Outfitter
from deputize.tasks.store import Store
from deputize.tasks.verifying import check_commands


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
        self, home: Home, store: Store, settings: SettingsFile, worktrees: Worktrees, outfitter: Outfitter
    ) -> None:
        self._home, self._store, self._settings = home, store, settings
        self._worktrees, self._outfitter = worktrees, outfitter

    def check_room(self) -> None:
        if self._store.count_unfinished() >= MAX_UNFINISHED_TASKS:
            cause = f"The limit of {MAX_UNFINISHED_TASKS:,} unfinished tasks is reached."
            raise DeputizeError(cause, "Wait for some, or cancel some.")

    def checked(self, new: NewTask, callers: Environment) -> NewTask:
        """With its directory resolved, and its agents chosen."""
        check_prompt(new.prompt, "prompt" if new.terms.plan else "task")
        directory, settings = check_directory(new.directory), self._settings.read()
        if self._home.clears(directory) and not Role.named(new.role).is_read_only:
            raise DeputizeError(
                f"{directory} is a folder that Deputize clears, so work done there would be lost.",
                "Choose your project's folder. To go on in a task's worktree, resume that task.",
            )
        named = new.agent or settings.default_agent
        agent = find_agent(named, settings) if named else self._first_ready_agent(settings, callers)
        others = [
            find_agent(name, settings)
            for name in dict.fromkeys(new.terms.fallback_agents)
            if name != agent.id
        ]
        if all(each.problem(self._outfitter.environment_of(each, callers)) for each in others):
            try:
                agent.command_line(self._outfitter.environment_of(agent, callers))
            except DeputizeError as error:
                nor = "".join(f" Nor was {each.title}." for each in others)
                raise DeputizeError(error.cause + nor, error.remedy) from None
        original = self._worktrees.locate("", Path(directory)).origin if new.isolation == "worktree" else None
        check_commands(new.terms.verify, new.terms.rights("", directory, new.role, settings), original)
        needs_key = new.terms.needs_callers_key or self._outfitter.has_only_the_callers_key(agent, callers)
        terms = new.terms.model_copy(
            update={"needs_callers_key": needs_key, "fallback_agents": tuple(each.id for each in others)}
        )
        parallel = new.parallel or new.isolation == "worktree"  # A conversation belongs to its directory.
        return new.model_copy(
            update={"directory": directory, "agent": agent.id, "parallel": parallel, "terms": terms}
        )

    def confirmation_for(self, new: NewTask) -> Approval | None:
        settings = self._settings.read_or_last_good()
        if settings.approver == "person" and new.terms.widening:
            reason = f"Only a person may allow, without further asking: {new.terms.widening}"
        elif settings.confirm_tasks:
            reason = "Each task needs confirmation (confirm_tasks)."
        else:
            return None
        return Approval(
            request_id=new_id(), command=f"Start {new.agent} in {new.directory}", reason=reason, kind="task"
        )

    def _first_ready_agent(self, settings: Settings, callers: Environment) -> Agent:
        for agent in all_agents(settings).values():
            if agent.id != MOCK.id and not agent.problem(self._outfitter.environment_of(agent, callers)):
                return agent
        raise DeputizeError("No agent is installed.", "`deputize agents` says how to install one.")

"""The `delegate` set: planned tasks. It is scoped by directory, so a new chat can resume any task there."""

from typing import Any, Literal

from pydantic import Field

from deputize.agents.registry import CLAUDE_ON_DEEPSEEK, MOCK, PI
from deputize.errors import DeputizeError
from deputize.policy.rights import Level, Role
from deputize.runs.handoff import handoff_of
from deputize.server.tools.base import ACTS, Call, Parameters, Reply, Report, Tool
from deputize.server.tools.next_steps import next_step
from deputize.server.tools.places import find_directory
from deputize.server.tools.starting import Options, notes_on_waking
from deputize.server.tools.views import Json, Room, View, cut_lists, show
from deputize.server.tools.waiting import wait
from deputize.system.directories import inside
from deputize.tasks.model import AT_WORK, BlockedReason, NewTask, Status, Task, TaskRow
from deputize.tasks.options import Plan, RunOptions
from deputize.tasks.queries import Watch
from deputize.tasks.service import TaskService
from deputize.text import shorten

PublicStatus = Literal["completed", "failed", "cancelled", "blocked", "running"]
_SUMMARY_LENGTH = 2000
_KEPT_IF_OMITTED = {
    "allowed_paths",
    "context_files",
    "max_turns",
    "verify",
    "fallback_agents",
    "model",
    "effort",
    "budget",
    "on_rate_limit",
    "notify",
}
"""What a resumed task keeps of its last run. Pre-approvals widen it, so they hold for one run."""


class Planned(Options):
    subagent_type: Role = Field(description="repo-scout and reviewer-helper are read-only.")
    description: str = Field(pattern=r"\S", max_length=2000, description="A short title.")
    prompt: str = Field(description="The whole brief.")
    cwd: str | None = Field(None, description="Absolute. Default: the host's only root.")
    agent: str | None = None
    allowed_paths: tuple[str, ...] = Field(
        (), description="What it may write, inside cwd. Default: all of cwd."
    )
    context_files: list[str] = Field([], description="To read and not change.")
    approved_commands: tuple[str, ...] = Field((), description="Exact commands that need no asking.")
    execution_plan: list[str] = Field([])
    acceptance_criteria: list[str] = Field([])
    bash_policy: Level = Level.BALANCED
    task_id: str | None = Field(
        None, description="Resumes that task, or rejoins its wait. Omitted limits stay."
    )
    max_turns: int = Field(100, ge=1, le=1000)
    run_verification: bool = True
    fallback_policy: str | None = Field(None, description="Ignored.")

    @property
    def fingerprint(self) -> int:
        """A number that is the same for a call that only goes on waiting."""
        return hash(self.prompt)


class Result(Report):
    task_id: str
    subagent_type: Role
    status: PublicStatus
    summary: str
    changed_files: list[str] = Field([])
    artifact_files: list[str] = Field([])
    unattributed_files: list[str] = Field([])
    tests: list[Json] = Field([])
    checks: list[Json] | None = None
    attempts: list[Json] | None = None
    landing: str | None = None
    handoff_file: str | None = None
    evidence_files: list[str] = Field([])
    refused: list[Json] = Field([])
    result_text: str | None = None
    blocked_reason: str | None = None
    open_approval: Json | None = None
    open_question: Json | None = None
    review_pending: Json | None = None


def status_of(task: TaskRow) -> PublicStatus:
    if task.needs_attention:
        return "blocked"
    ended: dict[Status, PublicStatus] = {
        Status.COMPLETED: "completed",
        Status.FAILED: "failed",
        Status.CANCELLED: "cancelled",
    }
    return ended.get(task.status, "running")


def report(service: TaskService, task: Task) -> Reply:
    role, shown = Role.named(task.role), show(task, View.RESULT)
    short = show(task, View.RESULT, Room(_SUMMARY_LENGTH))
    said = "It was cancelled." if task.status is Status.CANCELLED else shown.pop("lastProgressSummary", None)
    if not role.is_read_only:  # Its handoff has the details.
        shown.pop("resultText", None)
    handoff, evidence = handoff_of(task.cwd, task.task_id)
    listed = cut_lists({"evidenceFiles": evidence}, "beside these, in the task's handoff folder")
    own = {
        "subagentType": role,
        "status": status_of(task),
        "summary": short.get("error") or short.get("resultText") or said or f"It is {task.status}.",
        "handoffFile": handoff,
        "evidenceFiles": listed["evidenceFiles"],
        "omitted": shown.get("omitted", {}) | listed.get("omitted", {}) or None,
    }
    step = next_for_planned(service, task)
    return Reply(Result.model_validate(shown | own), step, entries=[(task.task_id, None)])


def next_for_planned(service: TaskService, task: Task) -> str:
    settings, again = (
        service.settings.read_or_last_good(),
        f"Call delegate_task again with taskId={task.task_id}",
    )
    if status_of(task) == "running":
        return f"{again} and the same arguments, to go on waiting."
    if task.open_approval and task.open_approval.kind == "command" and settings.approver == "anyone":
        return f"{again} and the command in approvedCommands, or refuse it with task_approve."
    is_stuck = task.blocked_reason in (BlockedReason.OVER_BUDGET, BlockedReason.DEPENDENCY_FAILED)
    if task.status in (Status.BLOCKED, Status.WAITING_FOR_HUMAN, Status.FAILED) and not is_stuck:
        return f"{again} and your answer as the prompt; its limits stay, but repeat any pre-approvals."
    return next_step(task, settings)


def _default_agent(call: Call) -> str:
    """Picks the agent that the caller's variables name. Otherwise the usual rule holds, and prefers Pi."""
    variables = call.caller.environment
    if variables.get("DEEPSEEK_DELEGATE_MOCK", "").lower() in ("1", "true", "yes"):
        return MOCK.id
    runner = {"claude": CLAUDE_ON_DEEPSEEK.id, "pi": PI.id}.get(
        variables.get("DEEPSEEK_DELEGATE_RUNNER", "").lower()
    )
    return runner or call.service.default_agent(variables, PI.id)


async def task_here(call: Call, task_id: str, cwd: str | None) -> Task | None:
    task = call.service.reader.task(task_id)
    if task and (task.stage or task.status is Status.PENDING):
        return None  # Those have tools of their own.
    return task if task and str((await find_directory(call, cwd or task.cwd))[0]) == task.cwd else None


async def delegate_task(call: Call, given: Planned) -> Reply:
    task_id, notes = (call.host.state, []) if call.host.state else await _begin(call, given)
    if task_id is None:
        summary = f"There is no task {given.task_id!r} in that directory."
        unknown = Result(
            task_id=given.task_id or "",
            subagent_type=given.subagent_type,
            status="blocked",
            summary=summary,
            blocked_reason="unknown_task",
        )
        return Reply(unknown, "Call delegate_history to list them, or leave taskId out to start afresh.")
    call.waits_to_rejoin.setdefault(task_id, given.fingerprint)
    news = await wait(call, task_id, Watch(), call.caller.max_wait)
    assert news.task is not None
    if news.task.status not in AT_WORK or not call.waits:
        call.waits_to_rejoin.pop(task_id, None)
    return report(call.service, news.task)._replace(notes=notes)


async def _begin(call: Call, given: Planned) -> tuple[str | None, list[str]]:
    """Start, resume or rejoin the task. Return its id, if there is one, and notes for the reply."""
    service, caller = call.service, call.caller
    known = await task_here(call, given.task_id, given.cwd) if given.task_id else None
    if given.task_id and known is None:
        return None, []
    if known and given.agent not in (None, *(run.agent for run in service.reader.runs(known.task_id))):
        raise DeputizeError(
            f"agent: that task's conversation is with {known.target_agent}.", "Leave agent or taskId out."
        )
    if known and "isolation" in given.model_fields_set and given.isolation != (known.isolation or "none"):
        raise DeputizeError("isolation cannot change within a task.", "Leave isolation or taskId out.")
    agent = known.target_agent if known else given.agent or _default_agent(call)
    await service.check_model(agent, given.model, caller.environment)
    if not known:
        given.check_visible(call)
    about = known or service.reader.task(given.review_of or "")
    cwd, root = await find_directory(call, about.cwd if about else given.cwd)
    options = given.run_options(
        level=given.bash_policy,
        root=str(root),
        context_files=inside(root, given.context_files, "contextFiles"),
        notify=given.chat(call),
        model=caller.model_for(agent),
        plan=Plan(
            description=given.description,
            steps=tuple(given.execution_plan),
            acceptance_criteria=tuple(given.acceptance_criteria),
            run_verification=given.run_verification,
        ),
    )
    if known is None:
        new = NewTask(
            agent=agent,
            prompt=given.prompt,
            directory=str(cwd),
            role=given.subagent_type,
            parallel=True,
            isolation=given.isolation,
            depends_on=given.depends_on or (),
            review_of=given.review_of or None,
            options=options,
        )
        return service.submit(new, caller.coordinator, caller.environment).task_id, notes_on_waking(
            call, given
        )
    options = _with_earlier_limits(service, known, options, given.model_fields_set)
    is_repeat = call.waits_to_rejoin.get(known.task_id) == given.fingerprint
    # It may have ended between two calls of one wait, and then the caller has yet to hear how.
    if is_repeat or service.reader.status(known.task_id) in AT_WORK:
        # Calling again with the awaited command among the approved ones is this set's way to approve it.
        service.approve_if_covered(known, options, with_its_level="bash_policy" in given.model_fields_set)
        unheard = "It was still at work, so the worker was given neither this call's prompt nor its limits."
        return known.task_id, [] if is_repeat else [unheard]
    call.waits_to_rejoin.pop(known.task_id, None)
    service.assign(known, given.prompt, options, given.subagent_type, caller.environment)
    service.coordinators.hand_over(known.task_id, caller.coordinator)
    return known.task_id, []


def _with_earlier_limits(
    service: TaskService, task: Task, options: RunOptions, named: set[str]
) -> RunOptions:
    """Keep each limit that the call does not name. After a `trusted` run, the level before it holds."""
    earlier = [run.options for run in reversed(service.reader.runs(task.task_id))]
    kept = {name: value for name, value in earlier[0] if value and name in _KEPT_IF_OMITTED - named}
    if "bash_policy" not in named:
        kept["level"] = next(
            (each.level for each in earlier if each.level is not Level.TRUSTED), options.level
        )
    if "budget" in named:
        kept["budget"] = earlier[0].with_budget(options.budget).budget
    return options.model_copy(update=kept)


class Execute(Parameters):
    task: str
    plan: str | list[str] | None = Field(None)
    cwd: str | None = None
    allowed_files: list[str] = Field([])
    max_turns: int = Field(100, ge=1, le=1000)
    run_verification: bool = True
    task_id: str | None = None
    conversation_mode: str | None = Field(None, description="Ignored.")
    conversation_key: str | None = Field(None, description="Ignored.")


async def delegate_execute(call: Call, given: Execute) -> Reply:
    if not given.task.strip():
        raise DeputizeError("task is empty.", "Say what the worker should do.")
    scope: Json = {"allowed_paths": given.allowed_files} if "allowed_files" in given.model_fields_set else {}
    planned = Planned(
        subagent_type=Role.IMPLEMENTER,
        description=shorten(given.task, 80),
        prompt=given.task,
        execution_plan=[given.plan] if isinstance(given.plan, str) else given.plan or [],
        **given.model_dump(include={"cwd", "max_turns", "run_verification", "task_id"}, exclude_unset=True),
        **scope,
    )
    return await delegate_task(call, planned)


TOOLS: list[Tool[Any]] = [
    Tool(
        "delegate_task",
        "Have another agent carry out your plan within a scope, or scout or review, and wait for a short "
        "result with the files it changed and the checks it ran.",
        Planned,
        Result,
        ACTS,
        delegate_task,
        lambda service, handle: report(service, handle.tasks[0]),
    ),
    Tool("delegate_execute", "delegate_task as an implementer.", Execute, Result, ACTS, delegate_execute),
]

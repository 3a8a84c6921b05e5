"""A run, from top to bottom: prepare the checkout, prompt the agent, checkpoint, run the checks, report."""

import asyncio
import logging
import secrets
import tempfile
from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from pathlib import Path

from deputize.agents import events
from deputize.agents.briefing import read_markers
from deputize.agents.drivers import open_session
from deputize.agents.errors import FloodError, GateError, TurnLimitError, UnavailableError
from deputize.agents.session import Assignment, Session
from deputize.checkout.checkouts import Checkouts
from deputize.errors import BugError, DeputizeError
from deputize.launch.launcher import Launcher, PlainLauncher
from deputize.limits import MAX_STEPS
from deputize.records import as_text
from deputize.runs import handoff, prompt
from deputize.runs.checks import run_checks, run_command
from deputize.runs.environment import (
    Environment,
    environment_of,
    for_the_agent,
    hidden_from_commands,
    key_for,
    without_secrets,
)
from deputize.runs.events import Doubted, Emit, RunEvent, Silence, masked
from deputize.runs.gate import UNAVAILABLE, Gate
from deputize.runs.limits import Allowance, StallTimer
from deputize.runs.mailbox import Mailbox
from deputize.runs.spec import Outcome, RunSpec
from deputize.runs.workplace import Workplace
from deputize.system.keys import KEY_VARIABLES, mask_keys
from deputize.system.launch import own_command
from deputize.system.redaction import Redactor, Secret
from deputize.system.variables import SOURCE_HANDLE_VARIABLE
from deputize.tasks.model import BlockedReason, Check, Message, Status
from deputize.tasks.run_records import Ending

log = logging.getLogger(__name__)

CRASHED = Ending(Status.BLOCKED, "The service ended abruptly while this ran.", BlockedReason.INTERRUPTED)


class Run:
    """Stores nothing and decides nothing about its task: it emits events, and returns an outcome."""

    def __init__(self, spec: RunSpec, checkouts: Checkouts, subscriber: Emit) -> None:
        self.spec, self.task_id = spec, spec.task.task_id
        self.credential = f"{self.task_id}.{secrets.token_hex(16)}"
        """Good for this run's worker tools, and nothing else."""
        self.pid: int | None = None
        """Whatever descends from this process has only a worker's rights."""
        self.session: Session | None = None
        self.redact = Redactor({})
        self._checkouts, self._subscriber = checkouts, subscriber
        self._plain = PlainLauncher(lambda pid: setattr(self, "pid", pid))
        self._timer, self._workplace = (
            StallTimer(spec.settings, self.emit),
            Workplace(spec, checkouts, self.emit),
        )
        self.gate = Gate(spec, self._workplace, self._timer, self.emit, self._give_up)
        self.allowance = Allowance(spec, self.emit, self.stop)
        self._mailbox = Mailbox(spec.task.waiting_messages or (), self.emit)
        self._environment: Environment = {}
        self._working: asyncio.Future[str] | None = None
        self.stopped: Ending | None = None
        self._checks: list[Check] = []
        self._gave_up: UnavailableError | None = None
        self._has_asked, self._reports = False, 0

    async def execute(self) -> Outcome:
        """Return once no process of the run's is left, however it ends."""
        self.allowance.start()
        working = self._working = asyncio.ensure_future(self._work())
        if self.stopped:
            working.cancel()
        await self._timer.watch(working, self.stop)
        self.gate.takes_approvals = False
        self.allowance.close()
        error = None if working.cancelled() else working.exception()
        if working.cancelled() or error:
            ending = self.stopped or self._ending_of(error or DeputizeError("It was cut off."))
        else:
            ending = Ending(Status.COMPLETED, self.redact(working.result()))
        try:
            await self._workplace.finish()
        except Exception as failure:  # Even a bug here must not leave the task shown as running.
            ending = self._ending_of(failure)
        has_failed_a_check = any(check.status == "failed" for check in self._checks)
        goes_on = self._has_asked or has_failed_a_check or bool(self._mailbox.waiting)
        await self._workplace.clear_up(is_paused=goes_on or ending.status is Status.BLOCKED)
        outcome = Outcome(ending, checks=self._checks)
        if why := self._gave_up:
            outcome = replace(
                outcome, gave_up=why.why, resets_at=as_text(why.resets_at) if why.resets_at else None
            )
        return self._workplace.with_changes(outcome)

    async def recover(self) -> Outcome:
        """Stand in for `execute` of a run that a crash cut off."""
        await self._workplace.recover()
        return self._workplace.with_changes(Outcome(CRASHED))

    async def _work(self) -> str:
        spec = self.spec
        self._environment = await self._worker_environment()
        with self._timer.paused():
            await self._workplace.sandbox.choose()
            values = asyncio.ensure_future(
                asyncio.to_thread(self._workplace.sandbox.find_secrets, self.redact.learn)
            )
            note = await self._workplace.prepare(partial(self._set_up, values))
            self.redact.learn(await values)
        answer = await self._converse(note)
        await self._workplace.finish()
        if spec.options.verify and not self._has_asked and not self._mailbox.waiting:
            with self._timer.paused():
                self._checks = await run_checks(
                    spec, self.gate, self._workplace, self._run_command, self.emit
                )
        return answer

    async def _converse(self, note: str) -> str:
        spec = self.spec
        brief = (
            await asyncio.to_thread(handoff.brief_of, spec) if spec.options.plan else handoff.brief_of(spec)
        )
        diff = await self._workplace.diff_under_review()
        sandbox, everything = self._workplace.sandbox, await self._in_the_checkout()
        environment = sandbox.shell.added_to(
            for_the_agent(spec.agent, everything, spec.settings), spec.agent.driver
        )
        with tempfile.TemporaryDirectory(dir=spec.home.runs_dir, ignore_cleanup_errors=True) as scratch:
            whole = prompt.compose(spec, brief, self._mailbox.waiting).text
            launcher = await sandbox.launcher(self._plain, environment, whole, Path(scratch))
            # Also those that it is not given, as some agents' shells load the user's profile again.
            hidden = hidden_from_commands(spec.agent, everything, spec.settings) + sandbox.for_the_agent_alone
            assignment = Assignment(
                conversation=spec.conversation,
                rights=spec.rights,
                max_turns=spec.options.max_turns,
                environment=environment,
                hidden=hidden,
                output_filter=sandbox.shell.filter,
                launcher=launcher,
                tool_server=[*own_command(), *spec.home.arguments, "mcp-stdio", "--tools", "worker"],
                mask=sandbox.masking.mask,
                is_masked=sandbox.masking.covers,
                scratch=Path(scratch),
                state=spec.home.agent_state_dir,
                has_a_fallback=bool(spec.options.fallback_agents) or spec.options.on_rate_limit == "wait",
                needs_saved_prompts=prompt.may_repeat(spec),
                is_in_doubt=prompt.is_in_doubt(spec),
            )
            try:
                async with open_session(spec.agent, assignment, self.gate, self.emit) as self.session:
                    sandbox.keep_from_commands(hidden, environment)
                    answer = await self._prompt(self.session, brief, diff, note)
                    await self.gate.turn_ended()
            finally:
                if spec.worktree and spec.rights.session:
                    await self._checkouts.threads.run(handoff.fetch_handoff, spec.rights.session, spec.task)
        markers = read_markers(answer)
        if "FLAG" in markers:
            self.emit(events.Flagged(markers["FLAG"]))
        if "QUESTION" in markers:
            self.emit(events.Asked(markers["QUESTION"]))
        return answer

    async def _prompt(self, session: Session, brief: str, diff: str, note: str) -> str:
        """Tell the agent all that its conversation lacks, and return its answer."""
        spec, is_resumed = self.spec, session.is_resumed
        must_look = is_resumed and session.assignment.needs_saved_prompts
        saved = await asyncio.to_thread(session.saved_prompts) if must_look else ""
        messages = self._mailbox.take_all()
        context = [self.redact(prompt.on_earlier_work(spec, diff, is_resumed=is_resumed)), note]
        whole = prompt.compose(spec, brief, messages, context, is_resumed=is_resumed, saved=saved)
        text = whole.marked if session.conversation else whole.text
        return await session.prompt(text, whole.images, partial(self._mailbox.heard, messages))

    @property
    def is_working(self) -> bool:
        return self.stopped is None and not (self._working and self._working.done())

    async def steer(self, message: Message) -> bool:
        """Tell whether the live turn has taken it. If not, this run or the next brings it in its prompt."""
        return await self._mailbox.steer(message, self.session if self.is_working else None)

    def stop(self, ending: Ending) -> None:
        """End the run early. The first reason counts."""
        if self.stopped is None:
            self.stopped, self.gate.takes_approvals = ending, False
            if self._working:
                self._working.cancel()

    def emit(self, event: RunEvent) -> None:
        """Mask an event and pass it on. All of a worker's text comes through here."""
        if not isinstance(event, Silence) and self.stopped is None:
            self._timer.reset()
        match event:
            case events.Alive():
                return
            case events.Unpriced():
                self.allowance.price_is_unknown()
                return
            case events.Asked():
                if self._has_asked:  # Only one question can be open, so a second waits for the next turn.
                    return
                self._has_asked, self.gate.takes_approvals = True, False
                self.gate.settle(UNAVAILABLE)
            case events.Spoke() | events.Notice():
                self._reports += 1
                if self._reports > MAX_STEPS:
                    self._give_up(FloodError(f"more than {MAX_STEPS:,} reports"))
        self._subscriber(masked(event, self.redact))
        if isinstance(event, events.Used):
            self.allowance.spend(event.usage)

    async def _worker_environment(self) -> Environment:
        spec = self.spec
        environment = {
            **environment_of(spec.agent, spec.home, spec.settings, spec.service_env, spec.caller_env),
            **await key_for(spec.agent, spec.home, spec.caller_env),
            **self._workplace.temporary.variables,
            SOURCE_HANDLE_VARIABLE: self.credential,
        }
        mask_keys.learn(environment)
        self.redact = Redactor({**spec.caller_env, **environment, "OUR_TOKEN": self.credential})
        return environment

    async def _in_the_checkout(self) -> Environment:
        checkouts, cwd = self._checkouts, self.spec.rights.cwd
        if not cwd.is_relative_to(checkouts.worktrees):
            return self._environment
        return await checkouts.threads.run(checkouts.environment_for, cwd, self._environment)

    async def _set_up(self, secret_values: Awaitable[set[Secret]], command: str) -> Check:
        """Run the user's own set-up command, which may need their login to a registry."""
        self.redact.learn(await secret_values)
        environment = (await self._in_the_checkout()).items()
        return await self._run(
            command, self._plain, {name: value for name, value in environment if name not in KEY_VARIABLES}
        )

    async def _run_command(self, command: str) -> Check:
        environment = without_secrets(await self._in_the_checkout(), self.spec.settings)
        launcher = await self._workplace.sandbox.launcher(self._plain, environment, command)
        return await self._run(command, launcher, environment)

    async def _run(self, command: str, launcher: Launcher, environment: Environment) -> Check:
        check = await run_command(self.spec, launcher, environment, command)
        output = await asyncio.to_thread(self._workplace.sandbox.masking.mask_a_check, check.output)
        return check.model_copy(update={"output": self.redact(output)})

    def _give_up(self, error: DeputizeError) -> None:
        self.stop(self._ending_of(error))

    def _ending_of(self, error: BaseException) -> Ending:
        if isinstance(error, TurnLimitError):
            return Ending(Status.BLOCKED, str(error), BlockedReason.MAX_TURNS)
        if isinstance(error, GateError):  # An open question would otherwise hide it.
            self.emit(Doubted(error.cause))
        if isinstance(error, UnavailableError):
            self._gave_up = error
        if not isinstance(error, DeputizeError):
            log.error("Task %s hit a bug", self.task_id, exc_info=error)
            error = BugError(error)
        stopped = self._workplace.sandbox.explain(str(error))
        return Ending(Status.FAILED, self.redact(f"{error}\n{stopped}" if stopped else str(error)))

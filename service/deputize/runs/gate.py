"""Stands between a worker and its actions: judges each, gets approvals, and has checkpoints taken."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import replace

from deputize.agents.errors import FloodError, GateError, TurnLimitError
from deputize.agents.records import Gating
from deputize.checkout.protocol import Effect
from deputize.errors import DeputizeError
from deputize.limits import MAX_STEPS
from deputize.policy.actions import Action, Kind, judge
from deputize.policy.rights import Judgement, Rights, Verdict
from deputize.runs import events
from deputize.runs.limits import StallTimer
from deputize.runs.spec import RunSpec
from deputize.runs.workplace import Workplace
from deputize.system.redaction import mask_likely_secrets

UNAVAILABLE = "interactive command approval is unavailable"
_ALWAYS_ASKED = {Gating.FULL: {Kind.COMMAND, Kind.WRITE}, Gating.PARTIAL: {Kind.WRITE}, Gating.AUDITED: set()}
"""One of these that comes unasked shows that the gate does not hold."""
_SAME_ROUND_SECONDS = 2.0
"""Calls that a model makes together begin within this. A later one shows that it has stopped waiting."""
_CUT_OFF = "It was still running when the worker ended its turn, and was stopped."
_HIDES_ITS_EXIT_CODE = re.compile(r"[|;\n]|&\s*$|(^|\s)!\s")


class Gate:
    """Implements the session's `Gatekeeper`."""

    def __init__(
        self,
        spec: RunSpec,
        workplace: Workplace,
        timer: StallTimer,
        emit: events.Emit,
        give_up: Callable[[DeputizeError], None],
    ) -> None:
        self.takes_approvals = True
        self._spec, self._agent, self._rights = (
            spec,
            spec.agent,
            replace(spec.rights, footprint=workplace.footprint),
        )
        self._workplace, self._timer, self._emit, self._give_up = workplace, timer, emit, give_up
        self._turns = 0
        self._seen: set[str] = set()
        self._refused: set[str] = set()
        self._running: dict[str, Judgement] = {}
        self._commands: dict[str, tuple[Action, float]] = {}
        """Those that are running, and since when."""
        self._unasked_since: dict[str, float] = {}
        self._idle_since = time.time()
        self._one_at_a_time = asyncio.Lock()
        self._asked: tuple[Action, str, asyncio.Future[str | None]] | None = None
        """The open request, its digest, and its answer."""
        self._remembered = {digest for run in spec.runs for digest in run.evidence.remembered}

    async def permit(self, action: Action) -> str | None:
        if not self._count(action):
            return str(TurnLimitError())
        if action.id not in self._running:
            for command, since in list(self._commands.values()):
                if time.monotonic() - since > _SAME_ROUND_SECONDS:
                    await self.left_running(command)
        judgement = await asyncio.to_thread(judge, action, self._rights)
        sandbox, is_a_command = self._workplace.sandbox, action.kind is Kind.COMMAND
        if judgement.verdict is not Verdict.DENY and (
            reason := await sandbox.objection_to_reading(judgement, is_a_command=is_a_command)
        ):
            judgement = judgement._replace(verdict=Verdict.DENY, reason=reason)
        earlier = self._running.get(action.id)
        was_permitted = earlier is not None and judgement.verdict in (Verdict.ALLOW, earlier.verdict)
        objection = None if was_permitted else await self._objection(action, judgement)
        effect = self._effect(action, judgement)
        if not objection and (loss := await self._workplace.begin(action.id, effect, anyway=was_permitted)):
            judgement = judgement._replace(verdict=Verdict.ASK, reason=loss)
            if not (objection := await self._objection(action, judgement)):
                await self._workplace.begin(action.id, effect, anyway=True)
        self._unasked_since.pop(action.id, None)
        if objection:
            self._refused.add(action.id)
            self._commands.pop(action.id, None)
            if self._running.pop(action.id, None):
                self._workplace.sandbox.finished(action.id, action.text, None, "")
                await self._workplace.end(action.id)
        else:
            self._running[action.id] = judgement
            if action.kind is Kind.COMMAND:
                self._commands[action.id] = action, time.monotonic()
            self._workplace.footprint.made.update(judgement.makes)
            await self._workplace.sandbox.began(action.id, judgement)
        if objection or not was_permitted:
            self._report(action, judgement, objection)
        self._timer.reset()
        return objection

    async def permit_check(self, action: Action) -> str | None:
        """Judge a check that the service runs, which is none of the worker's turns or tests."""
        judgement = await asyncio.to_thread(judge, action, self._rights)
        self._report(action, judgement, objection := await self._objection(action, judgement))
        return objection

    def began(self, action: Action) -> None:
        if action.id not in self._running and action.id not in self._refused:
            self._unasked_since.setdefault(action.id, time.time())

    async def left_running(self, action: Action) -> None:
        await self._workplace.leave_running(action.id)

    async def turn_ended(self) -> None:
        """Report the commands that the worker did not wait for, so that no test of its vanishes."""
        commands = [command for command, _ in self._commands.values()]
        for command in commands:
            await self.left_running(command)
        for command in commands:
            await self.finished(command, None, _CUT_OFF, surely_ran=True)

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        self._commands.pop(action.id, None)
        self._workplace.sandbox.finished(action.id, action.text, exit_code, output)
        since = self._unasked_since.pop(action.id, None)
        may_have_run = surely_ran or (since is not None and self._agent.gating is Gating.AUDITED)
        if action.id not in self._running and action.id not in self._refused and may_have_run:
            await self._audit(action, since or self._idle_since)
        if judgement := self._running.pop(action.id, None):
            await self._workplace.end(action.id)
            if output:
                output = await asyncio.to_thread(self._workplace.sandbox.masking.mask, action.id, output)
            is_unknown = exit_code is None or _HIDES_ITS_EXIT_CODE.search(action.text.strip())
            finished = events.ActionFinished(
                action.id, mask_likely_secrets(action.text), exit_code, output, None
            )
            if judgement.is_check:
                finished = replace(
                    finished, test="unknown" if is_unknown else "failed" if exit_code else "passed"
                )
            self._emit(finished)
        self._idle_since = time.time()

    def turn_began(self) -> bool:
        self._turns += 1
        return self._spec.options.max_turns is None or self._turns <= self._spec.options.max_turns

    def settle(self, objection: str | None, *, remember: bool = False) -> None:
        """Answer the open approval, if there is one."""
        if self._asked:
            self._emit(events.ApprovalSettled(objection))
            (_, digest, answer), self._asked = self._asked, None
            if remember and not objection:
                self._remembered.add(digest)
                self._emit(events.Remembered(digest))
            if not answer.done():
                answer.set_result(objection)

    def settle_if_covered_by(self, rights: Rights) -> None:
        """Approve the open request if these rights' approvals allow it. The role and the scope stay."""
        widened = replace(
            self._rights,
            level=rights.level,
            approved_commands=rights.approved_commands,
            approved_prefixes=rights.approved_prefixes,
        )
        if self._asked and judge(self._asked[0], widened).verdict is Verdict.ALLOW:
            self.settle(None)

    def _count(self, action: Action) -> bool:
        """Count an action against the limits. Where turns are not told, a round of calls is one."""
        is_new_round = action.id not in self._seen and not self._running and not self._asked
        self._seen.add(action.id)
        if len(self._seen) > MAX_STEPS:
            self._give_up(FloodError(f"more than {MAX_STEPS:,} tool calls"))
            return False
        if is_new_round and not self._agent.counts_its_turns and not self.turn_began():
            self._give_up(TurnLimitError())
            return False
        return True

    async def _objection(self, action: Action, judgement: Judgement) -> str | None:
        if judgement.verdict is not Verdict.ASK:
            return judgement.reason if judgement.verdict is Verdict.DENY else None
        # With its reason, since the same command can come to need asking for another.
        digest = hashlib.sha256(ascii((action.text, judgement.reason)).encode()).hexdigest()
        async with self._one_at_a_time:
            if digest in self._remembered:
                return None
            if not self.takes_approvals:
                return UNAVAILABLE
            answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
            # Not cut short or masked by guesswork: whoever approves must see all that would run.
            self._emit(events.ApprovalNeeded(action.text, judgement.reason))
            self._asked = action, digest, answer
            with self._timer.paused():
                await asyncio.wait([answer], timeout=self._spec.settings.approval_timeout_seconds)
            if not answer.done() and self.takes_approvals:
                self.settle(UNAVAILABLE)
            return answer.result() if answer.done() else UNAVAILABLE

    async def _audit(self, action: Action, since: float) -> None:
        """Account for an action that ran without asking."""
        judgement = self._running[action.id] = judge(action, self._rights)
        self._count(action)
        shown = self._shown(action)
        self._emit(events.ActionJudged(action.id, action.kind, shown, "unasked", judgement.reason))
        if action.kind is not Kind.OTHER:  # Such a tool mostly plans, so it claims no change.
            effect = replace(self._effect(action, judgement), began_at=since)
            await self._workplace.begin(action.id, effect, anyway=True)
        if action.kind in _ALWAYS_ASKED[self._agent.gating]:
            self._give_up(GateError(self._agent.title, f"it ran `{shown}` without asking"))
        elif judgement.verdict is Verdict.DENY and action.kind is not Kind.OTHER:
            self._emit(events.Doubted(f"Done without asking: `{shown}`. {judgement.reason}"))

    def _effect(self, action: Action, judgement: Judgement) -> Effect:
        if self._rights.role.is_read_only:
            return Effect(is_check=judgement.is_check)
        named = [self._rights.cwd / path for path in action.paths if action.kind is Kind.WRITE]
        # An agent may write through a link, or replace it.
        edited = {form for path in named for form in (path.resolve(), path.parent.resolve() / path.name)}
        return Effect(
            (*judgement.writes, *edited), judgement.generates, judgement.is_check, judgement.installs
        )

    def _shown(self, action: Action) -> str:
        """Name a tool's files as the user would, from the task's folder. A command stays as it ran."""
        text = action.text
        if action.kind is not Kind.COMMAND:
            text = text.replace(f" {self._rights.cwd}{os.sep}", " ")
            if worktree := self._spec.worktree:
                text = text.replace(f" {worktree.top}{os.sep}", f" {worktree.origin}{os.sep}")
        return mask_likely_secrets(text)

    def _report(self, action: Action, judgement: Judgement, objection: str | None) -> None:
        verdict: events.Verdict = "approved" if judgement.verdict is Verdict.ASK else "allowed"
        shown, reason = self._shown(action), objection or judgement.reason
        self._emit(
            events.ActionJudged(action.id, action.kind, shown, "refused" if objection else verdict, reason)
        )

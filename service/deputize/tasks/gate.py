"""Stands between one run's worker and its actions: judges each, gets approvals, and notes what it saw."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from deputize.agents.agent import Agent
from deputize.agents.errors import FloodError, GateError, TurnLimitError
from deputize.agents.records import Gating, Refusal
from deputize.errors import DeputizeError
from deputize.limits import MAX_STEPS
from deputize.policy.actions import Action, Kind, judge
from deputize.policy.rights import Judgement, Rights, Verdict
from deputize.records import new_id
from deputize.repos.blame import Activity
from deputize.system.redaction import mask_likely_secrets
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import Approval, CheckRun, Status
from deputize.text import shorten

UNAVAILABLE = "interactive command approval is unavailable"
_ALWAYS_ASKED = {Gating.FULL: {Kind.COMMAND, Kind.WRITE}, Gating.PARTIAL: {Kind.WRITE}, Gating.AUDITED: set()}
"""One of these that comes unasked shows that the gate does not hold."""
_CHECK_LENGTH = 240
_HIDES_ITS_EXIT_CODE = re.compile(r"[|;\n]|&\s*$|(^|\s)!\s")


class _Running(NamedTuple):
    judgement: Judgement
    since: float


class Gate:
    def __init__(
        self,
        task_id: str,
        ledger: Ledger,
        agent: Agent,
        rights: Rights,
        max_turns: int | None,
        approval_seconds: float,
        redact: Callable[[str], str],
        halt: Callable[[DeputizeError], None],
    ) -> None:
        self.activity = Activity()
        self.breaches: list[str] = []
        """What it did unasked, and the policy forbids."""
        self.checks: list[str] = []
        self.takes_approvals = True
        self.on_action: Callable[[], None] = lambda: None
        self._task_id, self._ledger, self._agent, self._rights = task_id, ledger, agent, rights
        self._max_turns, self._approval_seconds = max_turns, approval_seconds
        self._redact, self._halt = redact, halt
        self._turns = 0
        self._seen: set[str] = set()
        self._refused: set[str] = set()
        self._running: dict[str, _Running] = {}
        self._unasked_since: dict[str, float] = {}
        self._idle_since = time.time()
        self._one_at_a_time = asyncio.Lock()
        self._asked: tuple[Action, asyncio.Future[str | None]] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._asked is not None

    async def permit(self, action: Action, *, is_ours: bool = False) -> str | None:
        """A check that the service runs is judged alike, but is none of the worker's turns or tests."""
        if not is_ours and not self._count(action):
            return str(TurnLimitError())
        judgement = await asyncio.to_thread(judge, action, self._rights)
        earlier = self._running.get(action.id)
        was_permitted = earlier is not None and judgement.verdict in (
            Verdict.ALLOW,
            earlier.judgement.verdict,
        )
        objection = judgement.reason if judgement.verdict is Verdict.DENY else None
        if judgement.verdict is Verdict.ASK and not was_permitted:
            objection = await self._get_approval(action, judgement.reason)
        self._unasked_since.pop(action.id, None)
        if objection:
            self._refused.add(action.id)
            self._running.pop(action.id, None)
            refusal = Refusal(command=self._shown(action.text), reason=self._redact(objection))
            self._ledger.note_refusal(self._task_id, refusal)
            return objection
        if not was_permitted:
            self._report(action, "approved" if judgement.verdict is Verdict.ASK else "allowed")
        self._let_run(action, judgement, time.time())
        return None

    def began(self, action: Action) -> None:
        if action.id not in self._running and action.id not in self._refused:
            self._unasked_since.setdefault(action.id, time.time())

    async def finished(self, action: Action, exit_code: int | None, output: str, *, surely_ran: bool) -> None:
        since = self._unasked_since.pop(action.id, None)
        may_have_run = surely_ran or (since is not None and self._agent.gating is Gating.AUDITED)
        if action.id not in self._running and action.id not in self._refused and may_have_run:
            self._audit(action, since or self._idle_since)
        self._idle_since = time.time()
        if running := self._running.pop(action.id, None):
            self._close(running)
            if running.judgement.is_check:
                is_unknown = exit_code is None or _HIDES_ITS_EXIT_CODE.search(action.text.strip())
                status = "unknown" if is_unknown else "failed" if exit_code else "passed"
                check = CheckRun.model_validate(
                    {"command": shorten(self._shown(action.text), _CHECK_LENGTH), "status": status}
                )
                self.checks.append(check.command)
                self._ledger.note_check(self._task_id, check)
            self.on_action()

    def ours_finished(self, action: Action) -> None:
        self._close(self._running.pop(action.id))
        self.on_action()

    def turn_began(self) -> bool:
        self._turns += 1
        return self._max_turns is None or self._turns <= self._max_turns

    def account_for_what_still_runs(self) -> bool:
        for running in self._running.values():
            self._close(running)
        return bool(self._running)

    def settle(self, objection: str | None) -> None:
        """Answer the open approval, if there is one."""
        if self._asked:
            (_, answer), self._asked = self._asked, None
            self._ledger.move(self._task_id, Status.RUNNING, objection)
            if not answer.done():
                answer.set_result(objection)

    def settle_if_covered_by(self, rights: Rights) -> None:
        """Only its approvals count: the run keeps the role and scope that it started with."""
        approvals = {
            "approved_commands": rights.approved_commands,
            "approved_prefixes": rights.approved_prefixes,
        }
        widened = replace(self._rights, level=rights.level, **approvals)  # type: ignore[arg-type]
        if self._asked and judge(self._asked[0], widened).verdict is Verdict.ALLOW:
            self.settle(None)

    def _count(self, action: Action) -> bool:
        """Where an agent does not tell its turns, each round of tool calls is one."""
        is_new_round = action.id not in self._seen and not self._running and not self._asked
        self._seen.add(action.id)
        if len(self._seen) > MAX_STEPS:
            self._halt(FloodError(f"more than {MAX_STEPS:,} tool calls"))
            return False
        if is_new_round and not self._agent.counts_its_turns and not self.turn_began():
            self._halt(TurnLimitError())
            return False
        return True

    async def _get_approval(self, action: Action, reason: str) -> str | None:
        async with self._one_at_a_time:
            if not self.takes_approvals:
                return UNAVAILABLE
            answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
            # Not cut short or masked by guesswork: whoever approves must see all that would run.
            approval = Approval(
                request_id=new_id(), command=self._redact(action.text), reason=self._redact(reason)
            )
            self._ledger.open_approval(self._task_id, approval)
            self._asked = action, answer
            await asyncio.wait([answer], timeout=self._approval_seconds)
            if not answer.done() and self.takes_approvals:
                self.settle(UNAVAILABLE)
            return answer.result() if answer.done() else UNAVAILABLE

    def _audit(self, action: Action, since: float) -> None:
        judgement = judge(action, self._rights)
        self._count(action)
        self._report(action, "unasked")
        self._let_run(action, judgement, since)
        if action.kind in _ALWAYS_ASKED[self._agent.gating]:
            self._halt(GateError(self._agent.title, f"it ran `{self._shown(action.text)}` without asking"))
        elif judgement.verdict is Verdict.DENY and action.kind is not Kind.OTHER:
            self.breaches.append(f"Done without asking: `{self._shown(action.text)}`. {judgement.reason}")

    def _let_run(self, action: Action, judgement: Judgement, since: float) -> None:
        self._running[action.id] = _Running(judgement, since)
        edited = [(self._rights.cwd / path).resolve() for path in action.paths if action.kind is Kind.WRITE]
        for path in (*judgement.writes, *edited):
            self.activity.wrote(path, since)
        self.on_action()

    def _close(self, running: _Running) -> None:
        if running.judgement.writes_unseen:
            self.activity.ran(running.since, time.time())

    def _report(self, action: Action, verdict: str) -> None:
        text = f"$ {action.text}" if action.kind is Kind.COMMAND else action.text
        self._ledger.note_progress(self._task_id, self._shown(text), verdict)

    def _shown(self, text: str) -> str:
        return mask_likely_secrets(self._redact(text))

"""One live run: a worker at work, and the record of how that ended."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from deputize.agents import events
from deputize.agents.agent import Agent
from deputize.agents.briefing import read_markers
from deputize.agents.errors import FloodError, GateError, TurnLimitError, UnavailableError
from deputize.agents.records import Refusal
from deputize.agents.session import Session
from deputize.errors import BugError, DeputizeError
from deputize.launch.launcher import Launcher, PlainLauncher
from deputize.limits import MAX_STEPS
from deputize.policy.rights import Rights
from deputize.records import new_id
from deputize.repos.blame import Activity
from deputize.repos.snapshots import Snapshots
from deputize.repos.worktrees import Worktree, Worktrees
from deputize.system.redaction import Redactor
from deputize.system.settings import Settings
from deputize.tasks.database import STORAGE_RETRY_SECONDS, StorageError
from deputize.tasks.evidence import Evidence, audit, audit_worktree, doubts_about
from deputize.tasks.gate import UNAVAILABLE, Gate
from deputize.tasks.ledger import Ledger
from deputize.tasks.model import BlockedReason, Ending, Question, Review, Status
from deputize.tasks.scheduler import Claim
from deputize.tasks.sequels import sequel_to
from deputize.tasks.store import Store, StoredRun

log = logging.getLogger(__name__)

_LONGEST_TICK_SECONDS = 5.0
_LONGEST_QUESTION = 8000
_PROMPT_SAVES, _SAVE_SECONDS = 1000, 0.5


class Job(NamedTuple):
    """All that is settled before a run starts."""

    claim: Claim
    stored: StoredRun
    agent: Agent
    rights: Rights
    settings: Settings
    worktree: Worktree | None


class Run:
    """Takes its session's events, so all of a worker's text passes the masking here."""

    def __init__(
        self,
        job: Job,
        store: Store,
        ledger: Ledger,
        snapshots: Snapshots,
        worktrees: Worktrees,
        work: Callable[["Run"], Awaitable[str]],
    ) -> None:
        self.job = job
        self.task_id = job.claim.task_id
        self.credential = f"{self.task_id}.{secrets.token_hex(16)}"
        """Good for this run's worker tools, and nothing else."""
        self.pid: int | None = None
        self.session: Session | None = None
        self.launcher: Launcher = PlainLauncher(self.adopt)
        self.neighbours: list[Activity] = []
        """What the runs that overlap this one do."""
        self.redact = Redactor({})
        self.gate = Gate(
            self.task_id,
            ledger,
            job.agent,
            job.rights,
            job.stored.terms.max_turns,
            job.settings.approval_timeout_seconds,
            lambda text: self.redact(text),
            self.give_up,
        )
        self.gate.on_action = self._save_activity
        self._store, self._ledger, self._snapshots = store, ledger, snapshots
        self._worktrees = worktrees
        self.is_abandoned = False
        """Set when the service stops: if the end cannot be recorded now, the next start does it."""
        self._is_waiting_for_us = False
        self._evidence = Evidence()
        self._flags: list[str] = []
        self._has_asked = False
        self._silence = 0.0
        self._reports = self._saves = 0
        self._next_save = 0.0
        self._halted: Ending | None = None
        self._work = asyncio.ensure_future(work(self))
        self.ended = asyncio.create_task(self._see_it_through())

    @property
    def is_working(self) -> bool:
        return not self._work.done() and self._halted is None

    @contextmanager
    def waiting_for_us(self) -> Iterator[None]:
        """Silence is then not the worker's."""
        earlier, self._is_waiting_for_us = self._is_waiting_for_us, True
        try:
            yield
        finally:
            self._is_waiting_for_us = earlier

    def adopt(self, pid: int) -> None:
        """Whatever descends from that process has only this worker's rights."""
        self.pid = pid

    def hear(self, answer: str) -> bool:
        """Whether the worker holds its work to be done, and has asked nothing."""
        markers = read_markers(self.redact(answer))
        if "FLAG" in markers:
            self.flag_result(markers["FLAG"])
        if "QUESTION" in markers:
            self.raise_question(markers["QUESTION"], None, None)
        return not self._has_asked

    def hide_secrets_of(self, environment: Mapping[str, str]) -> None:
        self.redact = Redactor({**environment, "OUR_TOKEN": self.credential})

    async def take_baseline(self) -> None:
        try:
            before = await asyncio.to_thread(self._snapshots.take, self.job.rights.cwd, self.job.rights.root)
        except DeputizeError as error:
            self.progressed(f"Its changes will not be tracked: {error}")
        else:
            self._evidence = Evidence(before=before)
            self._save_activity()

    async def stop(self, ending: Ending) -> None:
        """Returns once the worker's tree is gone and the end is recorded."""
        self.halt(ending)
        await asyncio.wait([self.ended])

    def halt(self, ending: Ending) -> None:
        if self._halted is None:
            self._halted, self.gate.takes_approvals = ending, False
            self._work.cancel()

    async def _see_it_through(self) -> None:
        await self._watch_for_stalls()
        self.gate.takes_approvals = False
        ending = self._ending()
        for attempt in itertools.count():
            try:
                await self._audit()
                self._record(ending)
                break
            except StorageError as error:
                if self.is_abandoned:
                    raise
                if attempt == 0:
                    log.warning("The end of task %s waits to be recorded: %s", self.task_id, error.cause)
                await asyncio.sleep(STORAGE_RETRY_SECONDS)

    def _record(self, ending: Ending) -> None:
        runs, task = self._store.runs(self.task_id), self._store.require(self.task_id)
        if task.race == "lost" and self._halted:  # It finished a moment too late.
            ending = self._halted
        rights, review = self.job.rights, None
        doubts = doubts_about(task, [run.evidence for run in runs if run.evidence], rights)
        if doubts and ending.status is Status.COMPLETED:
            review = Review(review_id=new_id(), reason=self.redact(" ".join(doubts)))
        sequel = sequel_to(task, runs, ending, may_edit=not rights.role.is_read_only)
        self._ledger.end_run(self.task_id, self.job.stored.number, ending, review, sequel)

    async def _watch_for_stalls(self) -> None:
        """Silence is counted in ticks, so a laptop's sleep adds one at most."""
        settings = self.job.settings
        tick = min(
            _LONGEST_TICK_SECONDS, settings.stuck_after_seconds / 4, settings.stop_silent_after_seconds / 4
        )
        while not (await asyncio.wait([self._work], timeout=tick))[0]:
            if self.gate.is_waiting:
                continue
            if self.gate.account_for_what_still_runs():
                self._ledger.note_evidence(self.task_id, self.job.stored.number, self._evidence_so_far())
            if self._is_waiting_for_us:
                continue
            self._silence += tick
            silence = f"The worker has been silent for {self._silence:.0f} s"
            if self._silence >= settings.stop_silent_after_seconds:
                self.halt(Ending(Status.BLOCKED, f"{silence}, so it was stopped.", BlockedReason.STALLED))
            elif self._silence - tick < settings.stuck_after_seconds <= self._silence:
                self._ledger.note_stuck(self.task_id, f"{silence}.", stuck=True)

    def _ending(self) -> Ending:
        if self._work.cancelled():
            return self._halted or Ending(Status.BLOCKED, "It was cut off.", BlockedReason.INTERRUPTED)
        if error := self._work.exception():
            return self._halted or self._ending_of(error)
        return Ending(Status.COMPLETED, self.redact(self._work.result()))

    def _ending_of(self, error: BaseException) -> Ending:
        if isinstance(error, TurnLimitError):
            return Ending(Status.BLOCKED, str(error), BlockedReason.MAX_TURNS)
        if isinstance(error, GateError):  # An open question would otherwise hide it.
            self._flags.append(error.cause)
        if isinstance(error, UnavailableError):
            self._evidence = self._evidence.model_copy(update={"gave_up": error.why})
        if not isinstance(error, DeputizeError):
            log.error("Task %s hit a bug", self.task_id, exc_info=error)
            error = BugError(error)
        return Ending(Status.FAILED, self.redact(str(error)))

    async def _audit(self) -> None:
        await self.look_at_the_files()
        evidence, work = self._evidence_so_far(), None
        if self.job.worktree and evidence.after:
            with self._noting_a_failure():
                evidence, work = await asyncio.to_thread(
                    audit_worktree, self._worktrees, self.task_id, evidence, self.job.rights.cwd
                )
        self._ledger.note_audit(self.task_id, self.job.stored.number, evidence, work)

    async def look_at_the_files(self) -> None:
        """Only the first look counts: what changes after it is not the worker's."""
        self.gate.account_for_what_still_runs()
        job = self.job
        with self._noting_a_failure():
            self._evidence = await asyncio.to_thread(
                audit,
                self._snapshots,
                self._evidence_so_far(),
                job.rights,
                job.agent.gating,
                self.neighbours,
                is_alone=bool(job.worktree),
            )

    @contextmanager
    def _noting_a_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Even a bug here must not leave the task shown as running.
            self.progressed(f"Its changes could not be listed: {self._ending_of(error).text}")

    def _evidence_so_far(self) -> Evidence:
        doubts = (*self._flags, *self.gate.breaches)
        return self._evidence.model_copy(
            update={
                "activity": self.gate.activity.to_json(),
                "doubts": doubts,
                "checks": tuple(self.gate.checks),
            }
        )

    def _save_activity(self) -> None:
        self.active()
        if not self._work.done() and time.monotonic() >= self._next_save:
            self._ledger.note_evidence(self.task_id, self.job.stored.number, self._evidence_so_far())
            self._saves += 1
            if self._saves > _PROMPT_SAVES:  # The record is long by now, and is written whole each time.
                self._next_save = time.monotonic() + _SAVE_SECONDS

    def emit(self, event: events.Event) -> None:
        match event:
            case events.ProcessStarted():
                self.progressed(f"Started {self.job.claim.agent}.")
            case events.ConversationOpened(conversation):
                self._ledger.note_conversation(self.task_id, self.job.stored.number, conversation)
            case events.Alive():
                self.active()
            case events.Notice(text) | events.Spoke(text):
                self.progressed(text)
            case events.Used(usage):
                self._ledger.note_usage(self.task_id, usage)
            case events.Asked(question, why_blocked, what_is_needed):
                self.raise_question(question, why_blocked, what_is_needed)
            case events.Flagged(reason):
                self.flag_result(reason)
            case events.Refused(refusal):
                masked = Refusal(command=self.redact(refusal.command), reason=self.redact(refusal.reason))
                self._ledger.note_refusal(self.task_id, masked)

    def active(self) -> None:
        if self._silence >= self.job.settings.stuck_after_seconds and not self._halted:
            self._ledger.note_stuck(self.task_id, "The worker is active again.", stuck=False)
        self._silence = 0

    def give_up(self, error: DeputizeError) -> None:
        self.halt(self._ending_of(error))

    def progressed(self, summary: str) -> None:
        self.active()
        self._reports += 1
        if self._reports > MAX_STEPS:
            self.give_up(FloodError(f"more than {MAX_STEPS:,} reports"))
        self._ledger.note_progress(self.task_id, self.redact(summary))

    def raise_question(self, question: str, why_blocked: str | None, what_is_needed: str | None) -> None:
        """A second question in one turn waits for the next: only one can be open."""
        if not self._has_asked:
            self._has_asked, self.gate.takes_approvals = True, False
            self.gate.settle(UNAVAILABLE)
            text, why, what = (
                self.redact(each or "")[:_LONGEST_QUESTION]
                for each in (question, why_blocked, what_is_needed)
            )
            self._ledger.open_question(
                self.task_id,
                Question(
                    question_id=new_id(), question=text, why_blocked=why or None, what_is_needed=what or None
                ),
            )

    def flag_result(self, reason: str) -> None:
        self._flags.append(f"The worker flagged it: {self.redact(reason)[:_LONGEST_QUESTION]}")
        self._save_activity()

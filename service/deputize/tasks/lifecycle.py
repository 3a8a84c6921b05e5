"""The moves of a task from one status to the next. Each is one commit, with its events."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Unpack

from deputize.checkout.records import Conflict, Landing
from deputize.checkout.work import Summary
from deputize.records import new_id, now
from deputize.runs.spec import Outcome
from deputize.runs.transcript import Transcriber
from deputize.storage.reader import Reader
from deputize.storage.writer import SUMMARY_LENGTH, TaskUpdate, Writer
from deputize.system.keys import mask_keys
from deputize.tasks.cards import SignOff, Stage
from deputize.tasks.decide import End, RunAgain, Wait, attempts_of, decide
from deputize.tasks.model import (
    TRANSITIONS,
    Approval,
    BlockedReason,
    Claim,
    EventType,
    Message,
    NewRun,
    NewTask,
    Question,
    Review,
    Status,
    Task,
    WaitingFor,
)
from deputize.tasks.options import RunOptions
from deputize.tasks.run_records import Ending, Evidence
from deputize.text import name_some, shorten

_TITLE_LENGTH = 120


class Lifecycle:
    def __init__(self, reader: Reader, writer: Writer) -> None:
        self.reader, self.writer = reader, writer
        self.on_move: Callable[[str], None] = lambda task_id: None
        """Is told of each change of status, before it is committed."""

    def create(self, new: NewTask, coordinator: str, approval: Approval | None = None) -> str:
        status = Status.NEEDS_CONFIRMATION if approval else Status.QUEUED
        with self.writer.transaction(task_id := new_id()):
            self._insert(task_id, status, new, coordinator)
            self._add_run(task_id, new.first_run)
            if approval:
                self._open(task_id, approval.reason, open_approval=approval)
        return task_id

    def create_pending(self, new: NewTask, owner: str, **columns: Unpack[TaskUpdate]) -> str:
        with self.writer.transaction(task_id := new_id()):
            self._insert(task_id, Status.PENDING, new, owner)
            self.writer.add_run(task_id, new.first_run)
            self.writer.update(task_id, **columns)
        return task_id

    def revise(self, task_id: str, first_run: NewRun | None, **columns: Unpack[TaskUpdate]) -> None:
        """Edit a card. `first_run` takes the place of one that has not begun."""
        with self.writer.transaction(task_id):
            if first_run:
                self.writer.delete_runs(task_id)
                self.writer.add_run(task_id, first_run)
            self.writer.update(task_id, **columns)
            self.writer.add_event(task_id, EventType.PROGRESS, summary="It was edited.")

    def queue_run(self, task_id: str, run: NewRun, approval: Approval | None, role: str | None) -> None:
        """Give a task its next run. That of a task that has not begun takes the place of its draft."""
        with self.writer.transaction(task_id):
            if (task := self.reader.require(task_id)).status is Status.PENDING or task.stage is Stage.TODO:
                self.writer.delete_runs(task_id)
            self._add_run(task_id, run)
            self._move(task_id, Status.NEEDS_CONFIRMATION if approval else Status.QUEUED)
            if approval:
                self._open(task_id, approval.reason, open_approval=approval)
            self.writer.update(
                task_id, role=role, result_text=None, error=None, last_progress_summary=None, checks=()
            )
            if not run.is_answer:  # After an answer, the lists still include the earlier runs.
                self.writer.update(task_id, changed_files=(), artifact_files=(), unattributed_files=())
                self.writer.update(task_id, tests=(), refused=(), tracking_gaps=None, card_edited=False)

    def add_message(self, task: Task, text: str, images: Sequence[str], options: RunOptions) -> Message:
        """Keep a message until the worker takes it up. `options` become those of its latest run."""
        number = len(self.reader.runs(task.task_id))
        message = Message(message_id=new_id(), text=text, images=tuple(images), run=number)
        with self.writer.transaction(task.task_id):
            self.writer.update(task.task_id, waiting_messages=[*(task.waiting_messages or ()), message])
            self.writer.update_run(task.task_id, number, options=options)
            self.writer.add_item(task.task_id, Transcriber(number).of_message(message))
            self.progress(task.task_id, "It was sent a message.")
        return message

    def run_again(self, task_id: str, step: RunAgain) -> None:
        with self.writer.transaction(task_id):
            self._run_again(task_id, step)

    def show_hold_ups(self, hold_ups: Mapping[Claim, WaitingFor]) -> None:
        with self.writer.transaction(None, durable=False, can_wait=True):
            for claim, reason in hold_ups.items():
                self.writer.update(claim.task_id, waiting_for=reason)
                if claim.waiting_for:  # The first reason is read with the event that queued it.
                    self.progress(claim.task_id, f"It now waits for: {reason.replace('_', ' ')}.")

    def start_run(self, task_id: str, number: int) -> None:
        with self.writer.transaction(task_id):
            self._move(task_id, Status.RUNNING)
            self.writer.update_run(task_id, number, started_at=now())
            self.writer.update(task_id, checks=())

    def end_run(
        self,
        task_id: str,
        number: int,
        outcome: Outcome,
        evidence: Evidence | None = None,
        files: Summary | None = None,
    ) -> None:
        """Record what a run did, and take the step that `decide` chooses."""
        with self.writer.transaction(task_id, can_wait=True):
            self._record(task_id, number, outcome, evidence or Evidence(), files)
            task, runs = self.reader.require(task_id), self.reader.runs(task_id)
            self.writer.update(
                task_id, worked_seconds=sum(run.seconds for run in runs), attempts=attempts_of(runs)
            )
            match decide(task, runs, number, outcome.ending, outcome.stopped):
                case Wait(note):
                    self.progress(task_id, note)
                case RunAgain() as step:
                    self._run_again(task_id, step)
                case End(ending, contested_because):
                    self._end(task_id, ending)
                    if ending.status is Status.FAILED and outcome.gave_up == "rate_limited":
                        self.writer.update(task_id, rate_limited=True)
                    if contested_because:
                        review = Review(review_id=new_id(), reason=contested_because)
                        self._open(task_id, review.reason, review_pending=review)

    def end(self, task_id: str, ending: Ending) -> None:
        """End or block a task that has no run under way."""
        with self.writer.transaction(task_id, can_wait=True):
            self._end(task_id, ending)

    def move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        with self.writer.transaction(task_id, can_wait=True):
            self._move(task_id, status, summary)

    def open_approval(self, task_id: str, approval: Approval) -> None:
        with self.writer.transaction(task_id, can_wait=True):
            self._move(task_id, Status.NEEDS_CONFIRMATION)
            self._open(task_id, approval.reason, open_approval=approval)

    def open_question(self, task_id: str, question: Question) -> None:
        with self.writer.transaction(task_id, can_wait=True):
            self._move(task_id, Status.WAITING_FOR_HUMAN)
            self._open(task_id, question.question, open_question=question)
            self.writer.leave_lane(
                task_id
            )  # A paused task keeps its conversation, so its lane starts another.

    def close_review(self, task_id: str, *, accept: bool) -> None:
        with self.writer.transaction(task_id):
            # What is discarded in a worktree is still there to be applied, so its scope stays in doubt.
            keeps_outside = not accept and self.reader.require(task_id).isolation
            for run in (runs := self.reader.runs(task_id)):
                seen = run.evidence
                settled = {
                    "doubts": (),
                    "checks": (),
                    "outside": seen.outside if keeps_outside else (),
                    "accepted": (*seen.accepted, *(seen.standing or () if accept else ())),
                    "was_discarded": not accept and run is runs[-1],
                }
                self.writer.update_run(task_id, run.number, evidence=seen.model_copy(update=settled))
            if accept:
                self.writer.update(task_id, review_pending=None)
                self.writer.add_event(
                    task_id, EventType.STATUS_CHANGED, Status.COMPLETED, "The result was accepted."
                )
            else:
                self.writer.update(task_id, result_text=None)
                text = "The result was discarded. Its edits are still there."
                self._end(task_id, Ending(Status.BLOCKED, text, BlockedReason.DISCARDED))

    def sign_off(self, task_id: str, sign_off: SignOff) -> None:
        outcome = "It was verified." if sign_off.passed else "It did not pass verification."
        with self.writer.transaction(task_id):
            self.writer.update(
                task_id, stage=Stage.VERIFIED if sign_off.passed else Stage.COMPLETED, verification=sign_off
            )
            self.progress(task_id, f"{outcome} {sign_off.note or ''}")

    def mark_done(self, task_id: str) -> None:
        with self.writer.transaction(task_id):
            self._move(task_id, Status.COMPLETED, "It was marked as done.")
            self.writer.update(task_id, error=None, result_text="It was marked as done by hand.")

    def end_race(self, winner: str | None, losers: Sequence[str], at_rest: Sequence[str]) -> None:
        """Cancel the losers that are at rest. The others end once their workers have gone."""
        with self.writer.transaction(None, can_wait=True):
            if winner:
                self.writer.update(winner, race="won")
                self.progress(winner, "It is the first whose checks passed.")
            for task_id in losers:
                self.writer.update(task_id, race="lost")
                self.progress(
                    task_id, f"Task {winner} won the race." if winner else "No entry's checks passed."
                )
                if task_id in at_rest and not self.reader.require(task_id).is_settled:
                    self._move(task_id, Status.CANCELLED)

    def end_operation(
        self, task_id: str, files: Summary, done: str | None, conflicts: Sequence[Conflict] = ()
    ) -> None:
        """Show where the work stands after an apply, undo or discard. `done` names it, if it took effect."""
        with self.writer.transaction(task_id, can_wait=True):
            self.writer.update(task_id, landing_after=None)
            self.show_files(task_id, files)
            if done:
                self.writer.update(task_id, conflicts=())
                self.progress(task_id, f"Its changes were {done}.")
                if (task := self.reader.require(task_id)).review_pending and done != Landing.APPLIED:
                    self._move(task_id, Status.CANCELLED, "There is nothing left to review.")
                elif task.stage is Stage.VERIFIED:
                    self.writer.update(task_id, stage=Stage.COMPLETED, verification=None)
            elif conflicts:
                self.writer.update(task_id, conflicts=conflicts)
                self.progress(
                    task_id, f"Nothing was changed. In conflict: {name_some([c.path for c in conflicts])}."
                )

    def show_landing(self, task_id: str, files: Summary) -> None:
        """Show where the work stands, after something other than its own apply or undo has moved it."""
        with self.writer.transaction(task_id, can_wait=True):
            has_moved = self.reader.require(task_id).landing is not files.landing
            self.show_files(task_id, files)
            if has_moved:
                self.progress(task_id, f"Its changes are now {files.landing}.")

    def mark_branch(self, task_ids: Sequence[str], branch: str) -> None:
        with self.writer.transaction(None, can_wait=True):
            for task_id in task_ids:
                self.writer.update(task_id, branch=branch)
                self.progress(task_id, f"Its work is on the branch {branch}.")

    def noting(self, task_id: str) -> AbstractContextManager[None]:
        """Open a transaction for mere progress, which is not synced."""
        return self.writer.transaction(task_id, durable=False, can_wait=True)

    def progress(self, task_id: str, text: str, verdict: str | None = None) -> None:
        """Add a line of progress, inside a transaction."""
        self.writer.update(task_id, last_progress_summary=shorten(mask_keys(text), SUMMARY_LENGTH))
        self.writer.add_event(task_id, EventType.PROGRESS, summary=text, verdict=verdict)

    def show_files(self, task_id: str, files: Summary) -> None:
        """Copy the checkout's summary into the task, inside a transaction."""
        task = self.reader.require(task_id)
        checks = [
            check.model_copy(update={"stale": check.command in files.stale_checks or None})
            for check in task.checks
        ]
        self.writer.update(task_id, landing=files.landing, checks=checks)
        if task.isolation and not task.review_of:
            self.writer.update(
                task_id, worktree=files.worktree, changed_files=files.changed, artifact_files=files.artifacts
            )

    def _record(
        self, task_id: str, number: int, outcome: Outcome, evidence: Evidence, files: Summary | None
    ) -> None:
        task, found = (
            self.reader.require(task_id),
            {"gave_up": outcome.gave_up, "resets_at": outcome.resets_at, "outside": tuple(outcome.outside)},
        )
        if changes := outcome.changes:
            found |= {
                "changed": tuple(changes.changed),
                "unattributed": tuple(changes.unattributed),
                "standing": tuple(changes.doubts),
            }
            self.writer.update(
                task_id,
                changed_files=sorted({*task.changed_files, *changes.changed}),
                artifact_files=sorted({*task.artifact_files, *changes.artifacts}),
                unattributed_files=sorted({*task.unattributed_files, *changes.unattributed}),
                tracking_gaps=list(dict.fromkeys([*(task.tracking_gaps or ()), *changes.gaps])) or None,
            )
            if changes.changed:  # There is something to undo again.
                self.writer.update(task_id, conflicts=())
        self.writer.update(task_id, checks=outcome.checks)
        if files:
            self.show_files(task_id, files)
        evidence = evidence.model_copy(update=found)
        self.writer.update_run(
            task_id,
            number,
            ended_at=outcome.ended_at or now(),
            outcome=outcome.ending.status,
            evidence=evidence,
        )
        self.writer.add_item(task_id, Transcriber(number).of_ending(outcome.ending))

    def _insert(self, task_id: str, status: Status, new: NewTask, coordinator: str) -> None:
        self.writer.insert(
            task_id,
            status=status,
            target_agent=new.first_run.agent,
            role=new.role,
            cwd=new.directory,
            group_id=new.group_id,
            coordinator=coordinator,
            isolation="worktree" if new.isolation == "worktree" else None,
            depends_on=new.depends_on or None,
            review_of=new.review_of,
            race="running" if new.races else None,
            lane=None if new.parallel else json.dumps([coordinator, new.directory, new.agent, new.role]),
            summary=shorten(
                mask_keys(new.options.plan.description if new.options.plan else new.prompt), _TITLE_LENGTH
            ),
        )
        self.writer.add_event(task_id, EventType.CREATED, status)

    def _add_run(self, task_id: str, run: NewRun) -> None:
        number = self.writer.add_run(task_id, run)
        if run.prompt:
            self.writer.add_item(task_id, Transcriber(number).of_prompt(run))
        self.writer.update(task_id, target_agent=run.agent, model=run.options.model, branch=None)
        if run.options.budget:
            self.writer.update(task_id, budget=run.options.budget)

    def _run_again(self, task_id: str, step: RunAgain) -> None:
        self._add_run(task_id, step.run)
        self._move(task_id, Status.QUEUED, step.summary)
        self.writer.update(
            task_id, last_progress_summary=step.summary, resumes_at=step.not_before, error=None
        )

    def _end(self, task_id: str, ending: Ending) -> None:
        error = ending.text if ending.status is Status.FAILED else None
        self._move(task_id, ending.status, error)
        if ending.reason:
            self._open(
                task_id, ending.text or "", blocked_reason=ending.reason, last_progress_summary=ending.text
            )
            self.writer.leave_lane(task_id)
        else:
            self.writer.update(task_id, result_text=None if error else ending.text, error=error)

    def _open(self, task_id: str, why: str, **request: Unpack[TaskUpdate]) -> None:
        self.writer.update(task_id, **request)
        self.writer.add_event(task_id, EventType.ATTENTION_REQUIRED, self.reader.status(task_id), why)

    def _move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        """Change the status, and close whatever was open under the old one."""
        task = self.reader.require(task_id)
        if status not in TRANSITIONS[task.status]:
            raise ValueError(f"task {task_id} cannot go from {task.status} to {status}")
        if task.is_settled:
            self.writer.keep_for_handles(task)
        if task.stage and not (task.stage is Stage.TODO and status is Status.CANCELLED):
            stage = Stage.COMPLETED if status is Status.COMPLETED else Stage.EXECUTING
            self.writer.update(task_id, stage=stage, verification=None)
        self.writer.update(
            task_id,
            status=status,
            open_question=None,
            open_approval=None,
            review_pending=None,
            blocked_reason=None,
            stuck=None,
            waiting_for=None,
            resumes_at=None,
            rate_limited=None,
        )
        self.on_move(task_id)
        self.writer.add_event(task_id, EventType.STATUS_CHANGED, status, summary)

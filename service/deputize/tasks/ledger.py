"""The one place a task changes."""

import json
import sqlite3
from collections.abc import Sequence

from deputize.agents.records import Refusal, Usage
from deputize.records import new_id, now
from deputize.repos.diffs import by_file
from deputize.repos.records import Conflict
from deputize.system.keys import mask_keys
from deputize.tasks.evidence import Evidence
from deputize.tasks.journal import PROGRESS_LENGTH, Journal
from deputize.tasks.model import (
    PERSON,
    Approval,
    BlockedReason,
    Check,
    CheckRun,
    Ending,
    EventType,
    Group,
    Landing,
    NewTask,
    Question,
    Review,
    Stage,
    Status,
    Verification,
)
from deputize.tasks.sequels import Sequel, attempts_of
from deputize.text import name_some, shorten

_SUMMARY_LENGTH = 120
_REMOVALS_KEPT = 100
_REFUSALS_KEPT = 50
_CHECKS_KEPT = 50
_ONE_RUN = "task_id = ?1 AND number = ?2"
_OF_ONE_BRIEF = ("changed_files", "artifact_files", "unattributed_files", "tests", "refused")
"""An answer carries these on, and a new brief starts them afresh."""


class Ledger(Journal):
    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self.removed: tuple[str, ...] = ()
        """The latest tasks to be deleted, which leave no event to say so."""

    def create(self, new: NewTask, coordinator: str, approval: Approval | None = None) -> str:
        status = Status.NEEDS_CONFIRMATION if approval else Status.QUEUED
        with self._changing(task_id := new_id()):
            self._insert(task_id, status, new, coordinator)
            if approval:
                self._open(task_id, approval.reason, open_approval=approval)
        return task_id

    def create_pending(self, new: NewTask, coordinator: str, **columns: object) -> str:
        with self._changing(task_id := new_id()):
            self._insert(task_id, Status.PENDING, new, coordinator)
            self._set(task_id, **columns)
        return task_id

    def revise(self, task_id: str, first_run: NewTask | None, **columns: object) -> None:
        """`first_run` takes the place of one that has not begun."""
        with self._changing(task_id):
            if first_run:
                self._replace_first_run(task_id, first_run)
            self._set(task_id, **columns)
            self._append(task_id, EventType.PROGRESS, summary="It was edited.")

    def release(self, task_id: str, first_run: NewTask, approval: Approval | None) -> None:
        """Let a task start that has not begun."""
        with self._changing(task_id):
            self._replace_first_run(task_id, first_run)
            self._queue(task_id, approval)

    def verify(self, task_id: str, verification: Verification) -> None:
        outcome = "It was verified." if verification.passed else "It did not pass verification."
        with self._changing(task_id):
            stage = Stage.VERIFIED if verification.passed else Stage.COMPLETED
            self._set(task_id, stage=stage, verification=verification)
            self._progress(task_id, f"{outcome} {verification.note or ''}")

    def mark_done(self, task_id: str) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.COMPLETED, "It was marked as done.")
            self._set(task_id, error=None, result_text="It was marked as done by hand.")

    def delete(self, task_ids: Sequence[str]) -> None:
        with self._changing(None):
            sql = "DELETE FROM handles WHERE handle IN (SELECT handle FROM handles WHERE task_id = ?)"
            self._database.executemany(sql, [[each] for each in task_ids])  # A batch's is of no use in part.
            self._database.executemany("DELETE FROM tasks WHERE task_id = ?", [[each] for each in task_ids])
            self.removed = (*self.removed, *task_ids)[-_REMOVALS_KEPT:]

    def delete_leftovers(self) -> None:
        """A person's group may be empty because it is new."""
        with self._changing(None):
            self._database.execute(
                "DELETE FROM groups WHERE coordinator != ? AND group_id NOT IN "
                "(SELECT group_id FROM tasks WHERE group_id IS NOT NULL)",
                [PERSON],
            )
            self._database.execute(
                "DELETE FROM lanes WHERE lane NOT IN (SELECT lane FROM tasks WHERE lane IS NOT NULL)"
            )

    def put_group(self, group: Group) -> None:
        with self._changing(None):
            self._write(
                "REPLACE INTO groups VALUES (?, ?, ?)", group.group_id, group.title, group.coordinator
            )

    def add_run(self, task_id: str, new: NewTask, approval: Approval | None, *, is_answer: bool) -> None:
        with self._changing(task_id):
            self._insert_run(task_id, new, is_answer=is_answer)
            self._queue(task_id, approval)
            outdated = [
                "result_text",
                "error",
                "last_progress_summary",
                "checks",
                *(() if is_answer else _OF_ONE_BRIEF),
            ]
            self._set(task_id, role=new.role, **dict.fromkeys(outdated))

    def start(self, task_id: str, number: int) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.RUNNING)
            self._database.execute(
                f"UPDATE runs SET started_at = ?3 WHERE {_ONE_RUN}", [task_id, number, now()]
            )

    def move(self, task_id: str, status: Status, summary: str | None = None) -> None:
        with self._changing(task_id):
            self._move(task_id, status, summary)

    def end_run(
        self,
        task_id: str,
        number: int,
        ending: Ending,
        review: Review | None = None,
        sequel: Sequel | None = None,
    ) -> None:
        """A worker that has asked a question leaves its task waiting, or queued if it has its answer."""
        with self._changing(task_id):
            self._database.execute(
                f"UPDATE runs SET ended_at = ?3, outcome = ?4 WHERE {_ONE_RUN}",
                [task_id, number, now(), ending.status],
            )
            runs = self._store.runs(task_id)
            self._set(task_id, worked_seconds=sum(run.seconds for run in runs), attempts=attempts_of(runs))
            is_latest = runs[-1].number == number
            has_asked = not is_latest or self._store.status(task_id) is Status.WAITING_FOR_HUMAN
            if (
                has_asked
                and ending.status is not Status.CANCELLED
                and ending.reason is not BlockedReason.STOPPED
            ):
                is_clean = ending.status is Status.COMPLETED
                self._progress(
                    task_id,
                    "The worker has ended its turn." if is_clean else f"Its turn broke off. {ending.text}",
                )
            elif sequel:
                self._insert_run(task_id, sequel.run, is_answer=True, cause=sequel.cause)
                self._move(task_id, Status.QUEUED, sequel.summary)
                self._set(task_id, target_agent=sequel.run.agent, last_progress_summary=sequel.summary)
            elif ending.reason:
                self._block(task_id, ending.reason, ending.text or "")
            else:
                error = ending.text if ending.status is Status.FAILED else None
                self._move(task_id, ending.status, error)
                self._set(task_id, result_text=None if error else ending.text, error=error)
                if review:
                    self._open(task_id, review.reason, review_pending=review)

    def block(self, task_id: str, reason: BlockedReason, explanation: str) -> None:
        with self._changing(task_id):
            self._block(task_id, reason, explanation)

    def open_approval(self, task_id: str, approval: Approval) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.NEEDS_CONFIRMATION)
            self._open(task_id, approval.reason, open_approval=approval)

    def open_question(self, task_id: str, question: Question) -> None:
        with self._changing(task_id):
            self._move(task_id, Status.WAITING_FOR_HUMAN)
            self._open(task_id, question.question, open_question=question)
            self._leave_the_lane(task_id)

    def close_review(self, task_id: str, *, accept: bool) -> None:
        with self._changing(task_id):
            # What is discarded in a worktree is still there to be applied, so its scope stays in doubt.
            settled = "$.outside" if accept or not self._store.require(task_id).isolation else "$.doubts"
            rest = "json_remove(evidence, '$.doubts', '$.checks', ?)"
            self._write(f"UPDATE runs SET evidence = {rest} WHERE task_id = ?", settled, task_id)
            if accept:
                self._set(task_id, review_pending=None)
                self._append(task_id, EventType.STATUS_CHANGED, Status.COMPLETED, "The result was accepted.")
            else:
                self._set(task_id, result_text=None)
                self._block(
                    task_id, BlockedReason.DISCARDED, "The result was discarded. Its edits are still there."
                )

    def decide_race(self, winner: str | None, losers: Sequence[str], at_rest: Sequence[str]) -> None:
        """Those at rest are cancelled here, and the others once their workers have gone."""
        with self._changing(None):
            if winner:
                self._set(winner, race="won")
                self._progress(winner, "It is the first whose checks passed.")
            for task_id in losers:
                self._set(task_id, race="lost")
                self._progress(
                    task_id, f"Task {winner} won the race." if winner else "No entry's checks passed."
                )
                if task_id in at_rest and not self._store.require(task_id).is_settled:
                    self._move(task_id, Status.CANCELLED)

    def begin_landing(self, task_id: str, after: str) -> None:
        with self._changing(None):
            self._set(task_id, landing_after=after)

    def end_landing(self, task_id: str, landing: Landing | None, conflicts: Sequence[Conflict] = ()) -> None:
        """With no `landing`, no file has changed."""
        with self._changing(task_id):
            self._set(task_id, landing_after=None)
            if landing:
                self._set(task_id, landing=landing, conflicts=None)
                self._progress(task_id, f"Its changes were {landing}.")
                if (task := self._store.require(task_id)).review_pending and landing is not Landing.APPLIED:
                    self._move(task_id, Status.CANCELLED, "There is nothing left to review.")
                elif task.stage is Stage.VERIFIED:
                    self._set(task_id, stage=Stage.COMPLETED, verification=None)
            elif conflicts:
                self._set(task_id, conflicts=conflicts)
                self._progress(
                    task_id, f"Nothing was changed. In conflict: {name_some([c.path for c in conflicts])}."
                )

    def note_worktree(self, task_id: str, path: str | None) -> None:
        with self._changing(None):
            self._set(task_id, worktree=path)

    def note_work(self, task_id: str, **columns: object) -> None:
        with self._changing(task_id, durable=False, is_dispensable=False):
            self._set(task_id, **columns)

    def note_audit(self, task_id: str, number: int, evidence: Evidence, work: Sequence[str] | None) -> None:
        """`work` is what its worktree holds, if it has one."""
        self.note_evidence(task_id, number, evidence)
        if work is not None:
            applied = (path for path, _ in by_file(self._store.applied_diff(task_id)))
            landing = Landing.UNAPPLIED if work else self._store.require(task_id).landing
            self.note_work(task_id, landing=landing, changed_files=sorted({*work, *applied}))
        elif evidence.changed and not self._store.require(task_id).isolation:
            self.note_work(task_id, landing=None, conflicts=None)  # There is something to undo again.

    def note_verified(self, task_id: str, checks: Sequence[Check]) -> None:
        with self._changing(task_id, durable=False, is_dispensable=False):
            self._set(task_id, checks=checks)

    def request_cancel(self, task_id: str) -> None:
        with self._changing(task_id, durable=False):  # A worker can be stopped even on a full disk.
            self._append(task_id, EventType.CANCEL_REQUESTED)

    def hand_over(self, task_id: str, coordinator: str) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, coordinator=coordinator)

    def note_progress(self, task_id: str, text: str, verdict: str | None = None) -> None:
        with self._changing(task_id, durable=False):
            self._progress(task_id, text, verdict)

    def note_stuck(self, task_id: str, text: str, *, stuck: bool) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, stuck=stuck or None)
            self._progress(task_id, text)

    def note_refusal(self, task_id: str, refusal: Refusal) -> None:
        command, reason = (shorten(text, PROGRESS_LENGTH) for text in (refusal.command, refusal.reason))
        refused = [*self._store.require(task_id).refused, Refusal(command=command, reason=reason)]
        with self._changing(task_id, durable=False):
            self._set(task_id, refused=refused[-_REFUSALS_KEPT:])
            self._progress(task_id, f"Refused {command}: {reason}", "refused")

    def note_check(self, task_id: str, check: CheckRun) -> None:
        """Only the latest outcome of a command counts."""
        others = [each for each in self._store.require(task_id).tests if each.command != check.command]
        with self._changing(task_id, durable=False):
            self._set(task_id, tests=[*others, check][-_CHECKS_KEPT:])

    def note_usage(self, task_id: str, usage: Usage) -> None:
        with self._changing(task_id, durable=False):
            self._set(task_id, usage=usage.plus(self._store.require(task_id).usage))

    def note_evidence(self, task_id: str, number: int, evidence: Evidence) -> None:
        with self._changing(task_id, durable=False, is_dispensable=evidence.after is None):
            sql = f"UPDATE runs SET evidence = ?3 WHERE {_ONE_RUN}"
            self._write(sql, task_id, number, evidence.model_dump_json())
            if evidence.after:
                task = self._store.require(task_id)
                self._set(
                    task_id,
                    changed_files=sorted({*task.changed_files, *evidence.changed}),
                    artifact_files=sorted({*task.artifact_files, *evidence.artifacts}),
                    unattributed_files=sorted({*task.unattributed_files, *evidence.unattributed}),
                )

    def note_conversation(self, task_id: str, number: int, conversation: str) -> None:
        with self._changing(task_id, durable=False):
            self._database.execute(
                f"UPDATE runs SET conversation = ?3 WHERE {_ONE_RUN}", [task_id, number, conversation]
            )
            if number == 1:  # Later runs go on with the task's own, which its lane has left.
                sql = "REPLACE INTO lanes SELECT lane, ? FROM tasks WHERE task_id = ? AND lane IS NOT NULL"
                self._database.execute(sql, [conversation, task_id])

    def _insert(self, task_id: str, status: Status, new: NewTask, coordinator: str) -> None:
        row = {
            "task_id": task_id,
            "status": status,
            "target_agent": new.agent,
            "role": new.role,
            "cwd": new.directory,
            "group_id": new.group_id,
            "coordinator": coordinator,
            "isolation": new.isolation if new.isolation == "worktree" else None,
            "race": "running" if new.races else None,
            "lane": None if new.parallel else json.dumps([coordinator, new.directory, new.agent, new.role]),
            "summary": shorten(
                mask_keys(new.terms.plan.description if new.terms.plan else new.prompt), _SUMMARY_LENGTH
            ),
            **dict.fromkeys(("created_at", "updated_at"), now()),
        }
        self._write(
            f"INSERT INTO tasks ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )
        self._insert_run(task_id, new, is_answer=False)
        self._append(task_id, EventType.CREATED, status)

    def _replace_first_run(self, task_id: str, new: NewTask) -> None:
        self._database.execute("DELETE FROM runs WHERE task_id = ?", [task_id])
        self._insert_run(task_id, new, is_answer=False)
        self._set(task_id, target_agent=new.agent, cwd=new.directory)

    def _queue(self, task_id: str, approval: Approval | None) -> None:
        self._move(task_id, Status.NEEDS_CONFIRMATION if approval else Status.QUEUED)
        if approval:
            self._open(task_id, approval.reason, open_approval=approval)

    def _insert_run(self, task_id: str, new: NewTask, *, is_answer: bool, cause: str | None = None) -> None:
        self._write(
            "INSERT INTO runs (task_id, number, prompt, terms, is_answer, agent, cause) "
            "SELECT ?1, count(*) + 1, ?2, ?3, ?4, ?5, ?6 FROM runs WHERE task_id = ?1",
            *(task_id, new.prompt, new.terms.model_dump_json(), is_answer, new.agent, cause),
        )

    def _open(self, task_id: str, summary: str, **request: object) -> None:
        self._set(task_id, **request)
        self._append(task_id, EventType.ATTENTION_REQUIRED, self._store.status(task_id), summary)

    def _block(self, task_id: str, reason: BlockedReason, explanation: str) -> None:
        self._move(task_id, Status.BLOCKED)
        self._open(task_id, explanation, blocked_reason=reason, last_progress_summary=explanation)
        self._leave_the_lane(task_id)

    def _leave_the_lane(self, task_id: str) -> None:
        """A paused task keeps its conversation, so its lane must start another."""
        sql = "DELETE FROM lanes WHERE conversation IN (SELECT conversation FROM runs WHERE task_id = ?)"
        self._database.execute(sql, [task_id])

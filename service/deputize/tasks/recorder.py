"""The subscriber to one run's events, which turns them into the task's progress, fields and transcript."""

from collections.abc import Collection

from deputize.agents import events as session
from deputize.agents.records import Refusal
from deputize.checkout.records import Landing
from deputize.policy.actions import Kind
from deputize.records import new_id
from deputize.runs import events
from deputize.runs.transcript import Transcriber
from deputize.storage.writer import SUMMARY_LENGTH
from deputize.tasks.lifecycle import Lifecycle
from deputize.tasks.model import Approval, CheckRun, Question, Status
from deputize.tasks.run_records import StoredRun
from deputize.text import shorten

_ENTRIES_KEPT = 50
"""Of a task's refusals, and of the tests that its worker ran."""
_LONGEST_QUESTION = 8000


class Recorder:
    def __init__(self, lifecycle: Lifecycle, task_id: str, run: StoredRun) -> None:
        self._lifecycle, self._reader, self._writer = lifecycle, lifecycle.reader, lifecycle.writer
        self._task_id, self._run = task_id, run
        self._transcriber = Transcriber(run.number)
        self.evidence = run.evidence

    def __call__(self, event: events.RunEvent) -> None:
        task_id = self._task_id
        match event:
            case events.ApprovalNeeded(command, reason):
                self._lifecycle.open_approval(
                    task_id, Approval(request_id=new_id(), command=command, reason=reason)
                )
            case events.ApprovalSettled(objection):
                self._lifecycle.move(task_id, Status.RUNNING, objection)
            case events.Heard(messages):
                self._take_delivery(messages)
            case session.Asked():
                text, why, what = ((each or "")[:_LONGEST_QUESTION] for each in vars(event).values())
                question = Question(
                    question_id=new_id(), question=text, why_blocked=why or None, what_is_needed=what or None
                )
                self._lifecycle.open_question(task_id, question)
        with self._lifecycle.noting(task_id):
            self._note(event)
            if item := self._transcriber.of_event(event):
                self._writer.add_item(task_id, item)

    def _note(self, event: events.RunEvent) -> None:
        task_id, progress, update = self._task_id, self._lifecycle.progress, self._writer.update
        match event:
            case session.ProcessStarted():
                progress(task_id, f"Started {self._run.agent}.")
            case session.ConversationOpened(conversation):
                self.evidence = self.evidence.model_copy(update={"is_unheard": True})
                self._writer.update_run(
                    task_id, self._run.number, conversation=conversation, evidence=self.evidence
                )
                if self._run.number == 1:  # Later runs go on with the task's own, which its lane has left.
                    self._writer.join_lane(task_id, conversation)
            case session.ModelChosen(model):
                update(task_id, model=model)
            case events.SandboxChosen(state):
                update(task_id, sandbox=state)
            case session.Notice(text) | session.Spoke(text):
                progress(task_id, text)
            case session.Used(usage):
                update(task_id, usage=usage.plus(self._reader.require(task_id).usage))
            case session.Flagged(reason):
                self._add_evidence("doubts", f"The worker flagged it: {reason[:_LONGEST_QUESTION]}")
            case events.Remembered(digest):
                self._add_evidence("remembered", digest)
            case events.BudgetSet(budget):
                update(task_id, budget=budget)
            case events.Doubted(reason):
                self._add_evidence("doubts", reason)
            case session.Refused(Refusal(command=text, reason=reason)) | events.ActionJudged(
                _, _, text, "refused", reason
            ):
                refusal = Refusal(
                    command=shorten(text, SUMMARY_LENGTH), reason=shorten(reason, SUMMARY_LENGTH)
                )
                update(task_id, refused=[*self._reader.require(task_id).refused, refusal][-_ENTRIES_KEPT:])
                progress(task_id, f"Refused {refusal.command}: {refusal.reason}", "refused")
            case events.ActionJudged(_, kind, text, verdict):
                progress(task_id, f"$ {text}" if kind is Kind.COMMAND else text, verdict)
            case events.ActionFinished(text=text, test=status) if status:
                test = CheckRun(command=shorten(text, SUMMARY_LENGTH), status=status)
                self._add_evidence("checks", test.command)
                others = [
                    each for each in self._reader.require(task_id).tests if each.command != test.command
                ]
                update(
                    task_id, tests=[*others, test][-_ENTRIES_KEPT:]
                )  # Only a command's latest outcome counts.
            case events.CheckRan(check):
                progress(task_id, f"The check {check.status}: {check.command}")
            case events.Silence(text, is_stuck):
                update(task_id, stuck=is_stuck or None)
                progress(task_id, text)
            case events.WorktreeReady(path) if not self._reader.require(task_id).review_of:
                landing = self._reader.require(task_id).landing or Landing.UNAPPLIED
                update(task_id, worktree=path, landing=landing, conflicts=())

    def _take_delivery(self, message_ids: Collection[str]) -> None:
        waiting = self._reader.require(self._task_id).waiting_messages or ()
        heard = (*self.evidence.messages, *(each for each in waiting if each.message_id in message_ids))
        self.evidence = self.evidence.model_copy(update={"is_unheard": False, "messages": heard})
        with self._writer.transaction(self._task_id, durable=bool(message_ids), can_wait=True):
            left = [each for each in waiting if each not in heard]
            self._writer.update(self._task_id, waiting_messages=left or None)
            self._writer.update_run(self._task_id, self._run.number, evidence=self.evidence)

    def _add_evidence(self, field: str, value: str) -> None:
        if value not in (known := getattr(self.evidence, field)):
            self.evidence = self.evidence.model_copy(update={field: (*known, value)})
            self._writer.update_run(self._task_id, self._run.number, evidence=self.evidence)

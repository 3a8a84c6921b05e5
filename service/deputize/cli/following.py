"""Following a task in a terminal."""

import sys

import typer

from deputize.api.client import Client
from deputize.cli.calls import ask
from deputize.cli.output import hears_yes, note, say
from deputize.errors import DeputizeError
from deputize.records import local_time
from deputize.system.home import Home
from deputize.tasks.model import BlockedReason, Event, Landing, Status, Task

STYLES = {Status.RUNNING: "cyan", Status.COMPLETED: "green", Status.FAILED: "red"} | {
    status: "yellow" for status in Status if status.needs_attention
}
_INTERRUPTED_EXIT_CODE = 130


def what_it_awaits(task: Task) -> str | None:
    approve, answer = (
        f"`deputize tasks approve {task.task_id}",
        f'`deputize tasks message {task.task_id} "…"`',
    )
    if approval := task.open_approval:
        return f"{approval.command}\n{approval.reason}\n{approve}` allows it, and with --refuse refuses it."
    if review := task.review_pending:
        return f"{review.reason}\n{approve}` accepts the result, and with --refuse discards it."
    if question := task.open_question:
        return f"{question.question}\n{answer} answers."
    if task.blocked_reason is BlockedReason.DEPENDENCY_FAILED:
        return f"{task.last_progress_summary}\nIt goes on by itself once that is put right."
    if task.blocked_reason is BlockedReason.OVER_BUDGET:
        return f"{task.last_progress_summary}\n{answer} with a larger --max option resumes it."
    return f"{task.last_progress_summary}\n{answer} resumes it." if task.status is Status.BLOCKED else None


def follow_to_the_end(home: Home, task_id: str) -> None:
    """Print a task's progress and result, and exit 1 unless it completes uncontested."""
    try:
        task, seq = ask(home, lambda client: _follow(client, task_id, 0))
        while task.open_approval:  # Its worker is waiting, so this waits too.
            _offer_to_approve(home, task)
            task, seq = ask(home, lambda client: _follow(client, task_id, seq))  # noqa: B023
    except KeyboardInterrupt:
        note(f"\nThe task goes on. `deputize tasks cancel {task_id}` stops it.")
        raise typer.Exit(_INTERRUPTED_EXIT_CODE) from None
    if task.result_text is not None:
        say(task.result_text)
    for gap in task.tracking_gaps or ():
        note(gap, "yellow")
    if task.landing is Landing.UNAPPLIED and task.changed_files and not task.branch:
        note(
            f"Its work is in a worktree. `deputize tasks diff {task_id}` shows it, and `apply` brings it in."
        )
    if task.status is not Status.COMPLETED or task.review_pending:
        state = "failed" if task.error else f"is {'contested' if task.review_pending else task.status}"
        raise DeputizeError(f"Task {task_id} {state}.", task.error or what_it_awaits(task) or "")


def _offer_to_approve(home: Home, task: Task) -> None:
    approval = task.open_approval
    assert approval is not None
    if not sys.stdin.isatty():
        note(what_it_awaits(task), "yellow")
        return
    note(f"{approval.command}\n{approval.reason}\nAllow it? [y/N]", "yellow")
    yes = hears_yes()
    try:
        ask(
            home,
            lambda client: client.decide(task.task_id, "approve", yes=yes, request_id=approval.request_id),
        )
    except DeputizeError as error:
        note(error.cause)


async def _follow(client: Client, task_id: str, seq: int) -> tuple[Task, int]:
    """Print events until the task has news, and has ended or needs attention."""
    has_news = False
    while True:
        news = await client.news(task_id, seq, patient=not has_news)
        has_news = has_news or bool(news.events)
        for event in news.events:
            _show_event(event)
        seq = news.next_after_seq
        if (
            news.task
            and has_news
            and news.is_complete
            and (news.task.is_settled or news.task.needs_attention)
        ):
            return news.task, seq


def _show_event(event: Event) -> None:
    is_sent_on = event.status is Status.QUEUED and event.summary
    text = event.summary if is_sent_on else event.status or event.summary or "cancel requested"
    if event.type != "attention_required":  # Its status change is shown, and what it awaits follows.
        note(
            f"{local_time(event.at, '%H:%M:%S')}  {text}",
            STYLES.get(event.status, "") if event.status else "dim",
        )

"""`tasks`."""

from typing import Annotated

import typer

from deputize.api.client import Client
from deputize.cli import changes, steering, transcript
from deputize.cli.calls import TaskId, ask
from deputize.cli.following import STYLES, follow_to_the_end, what_it_awaits
from deputize.cli.output import JsonFlag, note, plain, print_json, print_table, say
from deputize.records import local_time
from deputize.tasks.model import Status
from deputize.tasks.queries import TaskQuery

app = typer.Typer(help="List and follow tasks, and settle what they await.", no_args_is_help=True)


@app.command("list")
def list_tasks(
    context: typer.Context,
    status: Annotated[Status | None, typer.Option(help="Only tasks with this status.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=500)] = 50,
    cursor: Annotated[str | None, typer.Option(help="Where an earlier list ended.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List every coordinator's tasks, newest first."""
    query = TaskQuery(status=status, sort="createdAt", limit=limit, cursor=cursor)
    page = ask(context.obj, lambda client: client.tasks(query))
    if as_json:
        print_json([task.to_json() for task in page.tasks])
    elif page.tasks:
        rows = (
            (
                t.task_id,
                plain(t.status + (" (contested)" if t.review_pending else ""), STYLES.get(t.status, "")),
                t.target_agent,
                local_time(t.created_at),
                t.summary,
            )
            for t in page.tasks
        )
        print_table(["ID", "STATUS", "AGENT", "CREATED", "TASK"], rows)
    else:
        say(
            f"No {status} tasks."
            if status
            else 'No tasks yet. `deputize run --agent mock "hello"` tries the link.'
        )
    if page.next_cursor:
        note(f"For older tasks, add --cursor {page.next_cursor}", "dim")


@app.command()
def show(context: typer.Context, task_id: TaskId, as_json: JsonFlag = False) -> None:
    """Show a task, with its briefs and its whole result."""
    task = ask(context.obj, lambda client: client.task(task_id))
    if as_json:
        print_json(task.to_json())
        return
    facts = {
        "Task": task.task_id,
        "Status": f"{task.status} ({task.blocked_reason})" if task.blocked_reason else task.status,
        "Agent": task.target_agent,
        "Model": task.model,
        "Role": task.role,
        "Directory": task.cwd,
        "From": task.coordinator,
        "Group": task.group_id,
        "After": ", ".join(task.depends_on or ()),
        "Reviews": task.review_of,
        "Waits for": task.waiting_for and task.waiting_for.replace("_", " "),
        "Race": task.race,
        "Stage": task.stage,
        "Due": task.due_at and local_time(task.due_at),
        "Worktree": task.worktree,
        "Changes": task.landing,
        "Branch": task.branch,
        "Created": local_time(task.created_at),
        "Latest": None if task.status.is_terminal else task.last_progress_summary,
        "Tokens": task.usage and f"{task.usage.input_tokens} in, {task.usage.output_tokens} out",
        "Cost": task.usage and task.usage.cost_usd and f"${task.usage.cost_usd:.4f}",
        "Budget": task.budget and ", ".join(f"{most:g} {unit}" for unit, most in task.budget if most),
    }
    for label, value in facts.items():
        if value:
            say(f"{label + ':':<11}{value}")
    refused = "\n".join(f"{refusal.command}: {refusal.reason}" for refusal in task.refused)
    sections = {
        **{
            f"Brief {number}" if number > 1 else "Prompt": each
            for number, each in enumerate(task.briefs or (), 1)
        },
        "Changed": "\n".join(task.changed_files),
        "Changed meanwhile, not by the worker": "\n".join(task.unattributed_files),
        "Not tracked": "\n".join(task.tracking_gaps or ()),
        "Who did what": "\n".join(
            f"{each.agent} ({each.gave_up or task.status}): {', '.join(each.changed_files) or 'nothing'}"
            for each in task.attempts
        ),
        "Checks the worker ran": "\n".join(f"{check.status}: {check.command}" for check in task.tests),
        "Checks Deputize ran": "\n".join(
            f"{check.status}{' (stale)' if check.stale else ''}: {check.command}"
            + ("" if check.status == "passed" else f"\n{check.output}")
            for check in task.checks
        ),
        "Conflicts": "\n".join(f"{each.path}: {each.reason}" for each in task.conflicts),
        "Refused": refused,
        "Messages that it has yet to get": "\n".join(each.text for each in task.waiting_messages or ()),
        "Result": task.result_text,
        "Error": task.error,
        "Needs you": what_it_awaits(task),
    }
    for heading, text in sections.items():
        if text:
            say(f"\n{heading}", "bold")
            say(text)


@app.command()
def watch(context: typer.Context, task_id: TaskId) -> None:
    """Show a task's progress until it ends, then its result."""
    follow_to_the_end(context.obj, task_id)


@app.command()
def cancel(context: typer.Context, task_id: TaskId) -> None:
    """Stop a task and all its processes."""
    task = ask(context.obj, lambda client: client.cancel(task_id))
    say(
        f"Task {task.task_id} is cancelled."
        if task.status is Status.CANCELLED
        else f"It had already {task.status}."
    )


@app.command()
def approve(
    context: typer.Context,
    task_id: TaskId,
    refuse: Annotated[bool, typer.Option("--refuse", help="Refuse it, or discard the result.")] = False,
    reason: Annotated[str | None, typer.Option(help="Why, for the worker.")] = None,
    remember: Annotated[
        bool, typer.Option("--remember", help="Never ask about it again in this task.")
    ] = False,
    request: Annotated[
        str | None, typer.Option(metavar="ID", help="Only if this request is the open one.")
    ] = None,
) -> None:
    """Allow what a task is waiting to do, or accept its contested result."""

    async def decide(client: Client) -> str:
        task = await client.task(task_id)
        approval, review = task.open_approval, task.review_pending
        seen = approval.request_id if approval else review.review_id if review else None
        await client.decide(
            task_id,
            "review" if review else "approve",
            yes=not refuse,
            text=reason,
            request_id=request or seen,
            remember=remember,
        )
        return approval.command if approval else "its result"

    say(f"{'Refused' if refuse else 'Approved'}: {ask(context.obj, decide)}")


@app.command()
def answer(context: typer.Context, task_id: TaskId, text: str) -> None:
    """Answer a task's question, or send a blocked or ended task back to its worker with instructions."""
    text.encode()  # Raises for bytes that are not UTF-8.
    task = ask(context.obj, lambda client: client.decide(task_id, "answer", text=text))
    say(f"Task {task_id} is {task.status}. `deputize tasks watch {task_id}` follows it.")


app.command("open")(steering.open_by_hand)
for command in (steering.message, transcript.log, changes.diff, changes.apply, changes.undo):
    app.command()(command)

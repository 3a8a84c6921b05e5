"""`run` and `tasks`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deputize.api.client import Client
from deputize.cli.calls import ask
from deputize.cli.output import JsonFlag, note, plain, print_json, print_table, say
from deputize.errors import DeputizeError
from deputize.limits import MAX_PROMPT_BYTES
from deputize.records import local_time
from deputize.system.home import Home
from deputize.tasks.model import Event, NewTask, Outcome, Status, Task, TaskQuery

app = typer.Typer(help="List, follow and cancel tasks.", no_args_is_help=True)

TaskId = Annotated[str, typer.Argument(metavar="ID")]

_INTERRUPTED_EXIT_CODE = 130
_STYLES = {Status.RUNNING: "cyan", Status.COMPLETED: "green", Status.FAILED: "red", Status.BLOCKED: "yellow"}


def run(
    context: typer.Context,
    task: Annotated[str, typer.Argument(help="What to do, or - to read it from standard input.")],
    agent: Annotated[
        str | None, typer.Option(help="Default: default_agent, else the first installed.")
    ] = None,
    directory: Annotated[
        Path, typer.Option("--dir", exists=True, file_okay=False, resolve_path=True, help="Where to work.")
    ] = Path(),
) -> None:
    """Delegate a task, show its progress, and print its result."""
    try:
        prompt = _read_prompt() if task == "-" else task.encode().decode()
    except UnicodeError:
        raise DeputizeError("The task is not UTF-8 text.", "Convert it to UTF-8.") from None
    for name in (agent or "", str(directory)):
        name.encode()  # Raises for bytes that are not UTF-8, which JSON cannot carry.
    # Parallel: each run is a conversation of its own, and waits for no other terminal's.
    new = NewTask(agent=agent, prompt=prompt, directory=str(directory), parallel=True)
    created = ask(context.obj, lambda client: client.delegate(new))
    note(f"Task {created.task_id} on {created.target_agent}, in {created.cwd}", "bold")
    _follow_to_the_end(context.obj, created.task_id)


def _read_prompt() -> str:
    given = sys.stdin.buffer.read(2 * MAX_PROMPT_BYTES)
    # What was cut is past the limit anyway, and the service says so.
    return given.decode("utf-8-sig", "strict" if len(given) < 2 * MAX_PROMPT_BYTES else "ignore")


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
                plain(t.status, _STYLES.get(t.status, "")),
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
    """Show a task, with its prompt and its whole result."""
    task = ask(context.obj, lambda client: client.task(task_id))
    if as_json:
        print_json(task.to_json())
        return
    facts = {
        "Task": task.task_id,
        "Status": f"{task.status} ({task.blocked_reason})" if task.blocked_reason else task.status,
        "Agent": task.target_agent,
        "Role": task.role,
        "Directory": task.cwd,
        "From": task.coordinator,
        "Created": local_time(task.created_at),
        "Latest": None if task.status.is_terminal else task.last_progress_summary,
        "Tokens": task.usage and f"{task.usage.input_tokens} in, {task.usage.output_tokens} out",
    }
    for label, value in facts.items():
        if value:
            say(f"{label + ':':<11}{value}")
    refused = "\n".join(f"{refusal.command}: {refusal.reason}" for refusal in task.refused)
    sections = {"Prompt": task.prompt, "Refused": refused, "Result": task.result_text, "Error": task.error}
    for heading, text in sections.items():
        if text:
            say(f"\n{heading}", "bold")
            say(text)


@app.command()
def watch(context: typer.Context, task_id: TaskId) -> None:
    """Show a task's progress until it ends, then its result."""
    _follow_to_the_end(context.obj, task_id)


@app.command()
def cancel(context: typer.Context, task_id: TaskId) -> None:
    """Stop a task and all its processes."""
    task = ask(context.obj, lambda client: client.cancel(task_id))
    say(
        f"Task {task.task_id} is cancelled."
        if task.status is Status.CANCELLED
        else f"It had already {task.status}."
    )


def _follow_to_the_end(home: Home, task_id: str) -> None:
    try:
        task = ask(home, lambda client: _follow(client, task_id))
    except KeyboardInterrupt:
        note(f"\nThe task goes on. `deputize tasks cancel {task_id}` stops it.")
        raise typer.Exit(_INTERRUPTED_EXIT_CODE) from None
    if task.status is not Status.COMPLETED:
        why = task.error or (task.last_progress_summary if task.status is Status.BLOCKED else None)
        raise DeputizeError(f"Task {task_id} {'failed' if task.error else f'is {task.status}'}.", why or "")
    say(task.result_text or "")


async def _follow(client: Client, task_id: str) -> Task:
    seq = 0
    while True:
        news = await client.news(task_id, seq)
        for event in news.events:
            _show_event(event)
        seq = news.next_after_seq
        if news.task and news.status in (Outcome.TERMINAL, Outcome.ATTENTION_REQUIRED) and news.is_complete:
            return news.task


def _show_event(event: Event) -> None:
    text = event.status or event.summary or "cancel requested"
    if event.type != "attention_required":  # Its status change is shown, and its reason ends the command.
        note(
            f"{local_time(event.at, '%H:%M:%S')}  {text}",
            _STYLES.get(event.status, "") if event.status else "dim",
        )

"""`tasks log`."""

import textwrap

import typer

from deputize.api.client import Client
from deputize.cli.calls import TaskId, ask
from deputize.cli.output import JsonFlag, print_json, say
from deputize.records import local_time
from deputize.tasks.run_records import TranscriptItem

_HEADINGS = {
    "brief": ("Brief", "bold cyan"),
    "answer": ("Answer", "bold cyan"),
    "instruction": ("Deputize to the worker", "bold cyan"),
    "message": ("Worker", "bold"),
    "question": ("Question", "bold yellow"),
    "result": ("Result", "bold green"),
    "error": ("Error", "bold red"),
}


def log(context: typer.Context, task_id: TaskId, as_json: JsonFlag = False) -> None:
    """Show a task's whole conversation: every brief, message, action, output and result."""

    async def read(client: Client) -> list[TranscriptItem]:
        items = (page := await client.transcript(task_id)).items
        while page.next_after_seq:
            items += (page := await client.transcript(task_id, page.next_after_seq)).items
        return items

    items = ask(context.obj, read)
    if as_json:
        print_json([item.to_json() for item in items])
        return
    if not items:
        say("It has not been started.")
    for item in items:
        _show(item)


def _show(item: TranscriptItem) -> None:
    at, body = local_time(item.at, "%H:%M:%S"), ""
    if item.kind in _HEADINGS:
        heading, style = _HEADINGS[item.kind]
        run = f" (run {item.run})" if item.kind != "message" else ""
        say(f"{at}  {heading}{run}", style)
        body = item.text
    elif item.kind in ("command", "action"):
        verdict = "" if item.verdict == "allowed" else f"  [{item.verdict}] {item.reason or ''}"
        say(
            f"{at}  {'$ ' * (item.kind == 'command')}{item.text}{verdict}",
            "red" if item.verdict == "refused" else "",
        )
    elif item.kind == "check":
        say(f"{at}  The check {item.verdict}: {item.reason}", "green" if item.verdict == "passed" else "red")
        body = item.text
    elif item.kind == "output":
        body = item.text.rstrip() + (f"\n(exit code {item.exit_code})" if item.exit_code else "")
    else:
        say(f"{at}  {item.text}", "dim")
    if body.strip():
        say(textwrap.indent(body.strip("\n"), " " * 10), "dim" if item.kind in ("output", "check") else "")

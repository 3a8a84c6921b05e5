"""`tasks diff`, `tasks apply`, `tasks undo` and `clean`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.filesize import decimal

from deputize.checkout.records import Operation
from deputize.cli.calls import TaskId, ask
from deputize.cli.following import follow_to_the_end
from deputize.cli.output import note, print_diff, say
from deputize.errors import DeputizeError
from deputize.tasks.model import Task, TaskAction

_FILES_LISTED = 100


def diff(context: typer.Context, task_id: TaskId) -> None:
    """Show what a task changed."""
    text = ask(context.obj, lambda client: client.diff(task_id))
    gaps = ask(context.obj, lambda client: client.task(task_id)).tracking_gaps or ()
    print_diff(text or ("No change was seen." if gaps else "It has changed nothing."))
    for gap in gaps:
        note(gap, "yellow")


def apply(
    context: typer.Context,
    task_id: TaskId,
    redo: Annotated[bool, typer.Option("--redo", help="Send any conflict back to the worker.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is unchecked, stale or discarded.")
    ] = False,
    path: Annotated[list[str] | None, typer.Option(metavar="P", help="Only this file or folder.")] = None,
    commit: Annotated[str | None, typer.Option(metavar="MESSAGE", help="Also commit the work alone.")] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Instead, commit it to a new branch.")
    ] = None,
) -> None:
    """Bring a worktree's changes into its directory or onto a branch: all or nothing. Or reverse an undo."""

    def land() -> Task:
        return ask(
            context.obj,
            lambda client: client.apply(task_id, force=force, paths=path or (), commit=commit, branch=branch),
        )

    task = land()
    if TaskAction.REDO in task.actions and redo:
        ask(context.obj, lambda client: client.redo(task_id))
        follow_to_the_end(context.obj, task_id)
        task = land()
    remedy = "With --redo, the worker redoes its work on the current tree."
    done = _done(task, remedy if TaskAction.REDO in task.actions else "")
    where = f"the new branch {branch}" if branch else task.cwd
    _list(
        f"Committed to {where}, as {done.commit[:12]}:" if done.commit else f"Applied to {where}:", done.files
    )
    _list("Left out, as git ignores them or a check wrote them:", done.not_applied)
    for each in task.apply_notes:
        note(each, "yellow")
    if done.is_partial:
        say(f"The rest is still unapplied. `deputize tasks undo {task_id}` discards that.")
    elif done.files and not done.commit:
        say(f"`deputize tasks undo {task_id}` takes it out again.")


def undo(
    context: typer.Context,
    task_id: TaskId,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also undo what changed meanwhile and is not known to be the worker's."),
    ] = False,
) -> None:
    """Take a task's changes out and keep later edits: all or nothing. Unapplied work is discarded."""
    task = ask(context.obj, lambda client: client.undo(task_id, also_unattributed=everything))
    done = _done(task, f"`deputize tasks diff {task_id}` shows what to take out by hand.")
    say(
        f"Its changes are {'discarded' if done.is_discard else 'undone'}."
        if done.files or done.is_discard
        else "Nothing was left to undo."
    )
    _list("Files:", [path for path in done.files if path not in done.uncertain])
    _list(
        "Also these, which changed while a script of the worker's ran, and may have held edits of yours:",
        done.uncertain,
    )
    _list(f"Left alone{'' if everything else ', unless you add --all'}:", done.left_alone)
    for gap in task.tracking_gaps or ():
        note(gap, "yellow")
    say(f"`deputize tasks apply {task_id}` reverses this.")


def clean(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Free the disk space of idle worktrees and old checkpoints. Unapplied work is never taken."""
    cleaning = ask(context.obj, lambda client: client.clean(dry_run=dry_run))
    for heading, rows in (("Would free" if dry_run else "Freed", cleaning.freed), ("Kept", cleaning.kept)):
        if rows:
            say(f"{heading} {decimal(sum(each.size for each in rows))}:", "bold")
            say("\n".join(f"{decimal(each.size):>12}  {each.what}" for each in rows))
    if not cleaning.freed:
        say("There is nothing to free.")
    if cleaning.was_busy:
        note("Tasks are running, so the checkpoints were left as they are. Run this again afterwards.")


def _done(task: Task, remedy: str) -> Operation:
    done = task.operation or Operation()
    if done.conflicts:
        files = "".join(f"\n  {each.path}: {each.reason}" for each in done.conflicts)
        raise DeputizeError(f"Nothing was changed. In conflict:{files}\n{remedy}")
    return done


def _list(heading: str, paths: Sequence[str]) -> None:
    if paths:
        rest = [f"and {len(paths) - _FILES_LISTED} more"] if len(paths) > _FILES_LISTED else []
        say("\n  ".join([heading, *paths[:_FILES_LISTED], *rest]))

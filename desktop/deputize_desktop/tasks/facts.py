"""What is known of a task besides its conversation: a line under its title, and the Details tab."""

from collections.abc import Iterator, Mapping

from deputize.api.reading import Reading
from deputize.tasks.model import PERSON, Status, Task, TaskRow
from deputize.tasks.options import Budget
from deputize.text import shorten
from deputize_desktop.service_text import explained, localised
from deputize_desktop.tasks.report import checked_lines, describe_agents, describe_usage, finding_lines
from deputize_desktop.ui.text_view import Line, Span, line, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import (
    dollars,
    due_time,
    duration,
    facts,
    project_of,
    short_count,
    short_path,
    translate,
)


def summary_of(task: Task) -> str:
    limits = _describe_budget(task.budget)
    budget = limits and translate("Details", "budget {0}").format(limits)
    exposed = translate("Details", "no sandbox") if task.sandbox in ("off", "unavailable") else None
    return facts(
        describe_agents(task), task.model, project_of(task), describe_usage(task.usage), budget, exposed
    )


def cautions_on(task: Task, known: Mapping[str, TaskRow]) -> str:
    """Say why it waits, and where its safeguards did not reach."""
    awaited = [known[each] for each in task.follows if each in known]
    names = ", ".join(
        f"“{shorten(each.summary, 40)}”"
        for each in awaited
        if each.status is not Status.COMPLETED or each.review_pending
    )
    reasons = {
        "slot": translate("Details", "It waits because {0} is running as many tasks as it may.").format(
            task.target_agent
        ),
        "lane": translate("Details", "It waits for an earlier task in the same conversation."),
        "dependencies": translate("Details", "It waits for {0}.").format(names or ", ".join(task.follows)),
        "rate_limit": translate("Details", "It waits for a rate limit, and goes on at {0}.").format(
            due_time(task.resumes_at) if task.resumes_at else "…"
        ),
    }
    waiting = len(task.waiting_messages or ())
    held = waiting and translate("Details", "Messages that the worker has yet to read: {0}").format(waiting)
    lines = reasons.get(task.waiting_for or ""), held, *map(localised, task.tracking_gaps or ())
    return "\n".join(each for each in lines if each)


def _describe_budget(budget: Budget | None) -> str:
    usd, tokens, minutes = (budget.usd, budget.tokens, budget.minutes) if budget else (None, None, None)
    parts = (
        usd and dollars(usd),
        tokens and translate("Details", "{0} tokens").format(short_count(tokens)),
        minutes and translate("Details", "{0} min").format(f"{minutes:g}"),
    )
    return ", ".join(part for part in parts if part)


def detail_lines(
    reading: Reading, group: str | None, handoff: str, sandbox_remedy: str | None
) -> Iterator[Line]:
    task = reading.task
    sandboxes = {
        "on": translate("Details", "On"),
        "off": translate("Details", "Off, by your choice"),
        "unavailable": translate("Details", "Not available on this computer"),
    }
    rows = {
        translate("Details", "Agent"): facts(describe_agents(task), task.role),
        translate("Details", "Model"): facts(task.model, reading.options.effort),
        translate("Details", "Used"): describe_usage(task.usage),
        translate("Details", "Budget"): _describe_budget(task.budget),
        translate("Details", "Sandbox"): facts(
            sandboxes.get(task.sandbox or ""),
            explained(sandbox_remedy) if task.sandbox == "unavailable" else None,
        ),
        translate("Details", "Time at work"): task.worked_seconds and duration(task.worked_seconds),
        translate("Details", "Delegated by"): (
            translate("Details", "You") if task.coordinator == PERSON else task.coordinator
        ),
        translate("Details", "Created"): due_time(task.created_at),
        translate("Details", "Folder"): short_path(task.cwd),
        translate("Details", "Worktree"): task.worktree and short_path(task.worktree),
        translate("Details", "Branch"): task.branch,
        translate("Details", "Group"): group,
        translate("Details", "Id"): task.task_id,
    }
    yield from (line(Span(f"{name}\t", Tone.QUIET), value) for name, value in rows.items() if value)
    for heading, lines in (
        (translate("Details", "Checked by Deputize"), list(checked_lines(task))),
        (translate("Details", "Handoff"), list(lines_of(handoff.strip())) if handoff else []),
    ):
        if lines:
            yield from (Line(), line(Span(heading, bold=True)), *lines)
    yield from finding_lines(task)

"""What is known of a task besides its conversation: a line under its title, and the Details tab."""

from collections.abc import Iterator

from deputize.api.reading import Reading
from deputize.tasks.model import PERSON, Task
from deputize_desktop.service_text import localised
from deputize_desktop.tasks.report import checked_lines, describe_agents, describe_usage, finding_lines
from deputize_desktop.ui.text_view import Line, Span, line, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import due_time, duration, facts, project_of, short_path, translate


def summary_of(task: Task) -> str:
    return facts(describe_agents(task), task.model, project_of(task), describe_usage(task))


def cautions_on(task: Task) -> str:
    """Say why it waits, and where its safeguards did not reach."""
    return "\n".join(map(localised, task.tracking_gaps or ()))


def detail_lines(reading: Reading, group: str | None, handoff: str) -> Iterator[Line]:
    task = reading.task
    rows = {
        translate("Details", "Agent"): facts(describe_agents(task), task.role),
        translate("Details", "Model"): task.model,
        translate("Details", "Used"): describe_usage(task),
        translate("Details", "Time at work"): task.worked_seconds and duration(task.worked_seconds),
        translate("Details", "Delegated by"): (
            translate("Details", "You") if task.coordinator == PERSON else task.coordinator
        ),
        translate("Details", "Created"): due_time(task.created_at),
        translate("Details", "Folder"): short_path(task.cwd),
        translate("Details", "Worktree"): task.worktree and short_path(task.worktree),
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

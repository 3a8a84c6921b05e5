"""A task's activity and outcome, as lines of text."""

from collections.abc import Iterator

from deputize.records import local_time
from deputize.tasks.model import Event, EventType, Task
from deputize_desktop.ui.text_view import Line, Span, line, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import MARKS, dollars, facts, look_of, short_count, translate


def activity_line(event: Event) -> Line:
    time, summary = Span(local_time(event.at, "%H:%M:%S  "), Tone.QUIET, mono=True), event.summary or ""
    if event.type is EventType.CANCEL_REQUESTED:
        return line(time, Span(translate("Activity", "Cancel requested"), bold=True))
    if event.type is EventType.ATTENTION_REQUIRED:
        return line(time, Span(summary, Tone.AMBER))
    if event.status:
        look = look_of(event.status)
        return line(time, Span(look.text, look.tone, bold=True), f"  {summary}".rstrip())
    if event.verdict is None:
        return line(time, summary)
    verdict, tone = {
        "allowed": (translate("Activity", "allowed"), Tone.GREEN),
        "approved": (translate("Activity", "approved"), Tone.BLUE),
        "refused": (translate("Activity", "refused"), Tone.RED),
        "unasked": (translate("Activity", "not asked"), Tone.AMBER),
    }[event.verdict]
    return line(time, summary, Span(f"  · {verdict}", tone))


def result_lines(task: Task) -> Iterator[Line]:
    if task.error:
        yield from lines_of(task.error.strip(), Tone.RED)
    elif task.result_text:
        yield from lines_of(task.result_text.strip())
    elif task.status.is_terminal:
        yield line(Span(translate("Result", "The worker gave no answer."), Tone.QUIET))
    else:
        yield line(Span(translate("Result", "The answer appears here when the worker is done."), Tone.QUIET))
    outcomes = {
        "passed": (MARKS[True], translate("Result", "passed")),
        "failed": (MARKS[False], translate("Result", "failed")),
        "unknown": (MARKS[None], translate("Result", "outcome unknown")),
    }
    tests = [
        line(
            outcomes[t.status][0], Span(t.command, mono=True), Span(f"  {outcomes[t.status][1]}", Tone.QUIET)
        )
        for t in task.tests
    ]
    refused = [line(Span(r.command, mono=True), Span(f"  {r.reason}", Tone.QUIET)) for r in task.refused]
    for heading, lines in (
        (translate("Result", "Tests"), tests),
        (translate("Result", "Changed files"), _paths(task.changed_files)),
        (translate("Result", "Changed meanwhile, perhaps by someone else"), _paths(task.unattributed_files)),
        (translate("Result", "Refused"), refused),
    ):
        if lines:
            yield from (Line(), line(Span(heading, bold=True)), *lines)


def describe_usage(task: Task) -> str:
    if (usage := task.usage) is None:
        return ""
    counts = short_count(usage.input_tokens or 0), short_count(usage.output_tokens or 0)
    tokens = translate("Result", "{0} tokens in, {1} out").format(*counts)
    cost = None if usage.cost_usd is None else dollars(usage.cost_usd)
    return facts(tokens if usage.input_tokens or usage.output_tokens else None, cost)


def _paths(paths: tuple[str, ...]) -> list[Line]:
    return [line(Span(path, mono=True)) for path in paths]

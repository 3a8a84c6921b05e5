"""A task's outcome, as lines of text."""

from collections.abc import Iterator

from deputize.agents.records import Usage
from deputize.tasks.model import Attempt, Task
from deputize_desktop.service_text import explained, localised
from deputize_desktop.ui.glyphs import Glyph, Look
from deputize_desktop.ui.text_view import Line, Span, line, lines_of
from deputize_desktop.ui.theme import Tone
from deputize_desktop.wording import MARKS, dollars, duration, facts, short_count, translate


def result_lines(task: Task) -> Iterator[Line]:
    if task.error:
        yield from lines_of(explained(task.error.strip()), Tone.RED)
    elif task.result_text:
        yield from lines_of(task.result_text.strip())
    elif task.status.is_terminal:
        yield line(Span(translate("Result", "The worker gave no answer."), Tone.QUIET))
    else:
        yield line(Span(translate("Result", "The answer appears here when the worker is done."), Tone.QUIET))
    yield from finding_lines(task)


def finding_lines(task: Task) -> Iterator[Line]:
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
    refused = [
        line(Span(r.command, mono=True), Span(f"  {localised(r.reason)}", Tone.QUIET)) for r in task.refused
    ]
    conflicts = [
        line(Span(c.path, mono=True), Span(f"  {explained(c.reason)}", Tone.QUIET)) for c in task.conflicts
    ]
    for heading, lines in (
        (translate("Result", "Verification"), list(_verification_lines(task))),
        (translate("Result", "Conflicts"), conflicts),
        (translate("Result", "Who did what"), [each for a in task.attempts for each in _attempt_lines(a)]),
        (translate("Result", "Tests that the worker ran"), tests),
        (translate("Result", "Changed files"), _paths(task.changed_files)),
        (translate("Result", "Changed meanwhile, perhaps by someone else"), _paths(task.unattributed_files)),
        (translate("Result", "Refused"), refused),
    ):
        if lines:
            yield from (Line(), line(Span(heading, bold=True)), *lines)


def checked_lines(task: Task) -> Iterator[Line]:
    """What the service saw when it ran the task's checks. None of it comes from the worker."""
    for number, check in enumerate(task.checks):
        if number:
            yield Line()
        code = (
            None if check.exit_code is None else translate("Result", "exit code {0}").format(check.exit_code)
        )
        is_refused = check.status == "refused"
        outcome = (
            translate("Result", "not allowed to run") if is_refused else facts(code, duration(check.seconds))
        )
        mark = MARKS[None if is_refused else check.status == "passed"]
        yield line(mark, Span(check.command, bold=True, mono=True), Span(f"  {outcome}", Tone.QUIET))
        if check.output.strip():
            yield from lines_of(check.output.rstrip(), Tone.QUIET, mono=True)


def look_of_checks(task: Task) -> Look | None:
    if not task.checks:
        return None
    if any(check.stale for check in task.checks):
        return Look(Glyph.ATTENTION, translate("Result", "out of date"), Tone.AMBER)
    passed = sum(check.status == "passed" for check in task.checks)
    text = translate("Result", "{0} of {1} passed").format(passed, len(task.checks))
    return (
        Look(Glyph.SHIELD, text, Tone.GREEN)
        if passed == len(task.checks)
        else Look(Glyph.FAILED, text, Tone.RED)
    )


def describe_agents(task: Task) -> str:
    return " → ".join(attempt.agent for attempt in task.attempts) or task.target_agent


def describe_usage(usage: Usage | None) -> str:
    if usage is None:
        return ""
    counts = short_count(usage.input_tokens or 0), short_count(usage.output_tokens or 0)
    tokens = translate("Result", "{0} tokens in, {1} out").format(*counts)
    cost = None if usage.cost_usd is None else dollars(usage.cost_usd)
    return facts(tokens if usage.input_tokens or usage.output_tokens else None, cost)


def _verification_lines(task: Task) -> Iterator[Line]:
    if verification := task.verification:
        passed, failed = translate("Result", "passed"), translate("Result", "failed")
        yield line(MARKS[verification.passed], passed if verification.passed else failed)
        if verification.note:
            yield from lines_of(verification.note)


def _attempt_lines(attempt: Attempt) -> Iterator[Line]:
    reasons = {
        "rate_limited": translate("Result", "was rate-limited"),
        "signed_out": translate("Result", "was signed out"),
        "missing": translate("Result", "is not installed"),
    }
    why = attempt.gave_up and reasons.get(attempt.gave_up, attempt.gave_up)
    nothing = None if attempt.changed_files else translate("Result", "changed no file")
    yield line(attempt.agent, Span(f"  {facts(why, nothing)}".rstrip(), Tone.QUIET))
    yield from (line(Span(f"  {path}", mono=True)) for path in attempt.changed_files)


def _paths(paths: tuple[str, ...]) -> list[Line]:
    return [line(Span(path, mono=True)) for path in paths]

"""What a run says to its agent: whatever that conversation has yet to hear."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from deputize.runs.spec import RunSpec
from deputize.tasks.model import Message, Task
from deputize.tasks.run_records import StoredRun
from deputize.text import name_some

_RESULT_CHARACTERS, _DIFF_CHARACTERS = 12_000, 60_000
_FILES_NAMED = 50
_LATER = "An answer or instruction that came since: "


class Prompt(NamedTuple):
    text: str
    images: Sequence[Path]
    marks: str
    """Sent after the text, they show later whether it has reached the agent's own record."""

    @classmethod
    def of(cls, name: str, text: str, images: Sequence[str]) -> "Prompt":
        return cls(text, [*map(Path, images)], f"[deputize:{name}]")

    @classmethod
    def of_message(cls, message: Message) -> "Prompt":
        return cls.of(message.message_id, message.text, message.images)

    @property
    def marked(self) -> str:
        return f"{self.text}\n\n{self.marks}" if self.marks else self.text


def may_repeat(spec: RunSpec) -> bool:
    """Tell whether an earlier run may have sent some of this one's prompt, and got no confirmation."""
    if len(spec.runs) == 1:
        return False
    previous, current = spec.runs[-2:]
    return bool(spec.task.waiting_messages) or not previous.was_heard or previous.agent != current.agent


def is_in_doubt(spec: RunSpec) -> bool:
    opened = [run for run in spec.runs if run.conversation and run.conversation == spec.conversation]
    return bool(opened) and not opened[-1].was_heard


def compose(
    spec: RunSpec,
    brief: str,
    messages: Sequence[Message],
    context: Sequence[str] = (),
    *,
    is_resumed: bool = False,
    saved: str = "",
) -> Prompt:
    """Join the brief, the answers since and the messages, less those whose marks are in `saved`.

    `context` is on the tasks that it waited for.
    """
    runs = spec.runs
    first = next(run for run in reversed(runs) if not run.is_answer).number
    heard = max((run.number for run in runs if run.was_heard and run.agent == runs[-1].agent), default=0)
    start = max(first, heard + 1) if is_resumed else first
    parts: list[Prompt] = []
    for run in runs[start - 1 :]:
        parts += [Prompt.of_message(each) for each in messages if _precedes(each, run, start)]
        if not (run.cause in ("fallback", "limit") and run is not runs[-1]):
            words = brief if run.number == first else run.prompt
            parts.append(Prompt.of(f"{spec.task.task_id}-{run.number}", words, run.options.images))
        parts += map(Prompt.of_message, run.evidence.messages)
    parts += [Prompt.of_message(each) for each in messages if each.run >= runs[-1].number]
    parts = [part for part in parts if part.text and part.marks not in saved]
    opening, *rest = [part.text for part in parts] or ["Carry on from where you stopped."]
    return Prompt(
        "\n\n".join(filter(None, [opening, *(_LATER + text for text in rest), *context])),
        [image for part in parts for image in part.images],
        " ".join(part.marks for part in parts),
    )


def _precedes(message: Message, run: StoredRun, start: int) -> bool:
    """Place a message that no run has brought yet after the run during which it was sent."""
    return run.number == max(message.run + 1, start) and message.run < run.number


def on_earlier_work(spec: RunSpec, diff: str, *, is_resumed: bool) -> str:
    """Tell of the tasks that it waited for, but not of what it has heard before."""
    heard = (run for run in spec.runs if is_resumed and run.was_heard and run.agent == spec.agent.id)
    since = max((run.started_at or "" for run in heard), default="")
    reports = [
        _report(each)
        for each in spec.earlier
        if each.task_id != spec.task.review_of and each.updated_at > since
    ]
    parts = ["# The tasks that this one builds on", "Their work is in your folder.", *reports] * bool(reports)
    if author := next((each for each in spec.earlier if each.task_id == spec.task.review_of), None):
        checks = [f"{check.status}: {check.command}" for check in author.checks]
        parts += [
            "# The work under review",
            "Your folder holds it. Change nothing, run what tests you need, and give your findings "
            "in your last message, each with its file and line.",
            f"## Its brief\n\n{_cut(author.prompt or '', _RESULT_CHARACTERS)}",
            _report(author),
            *([f"Its checks: {'; '.join(checks)}"] if checks else []),
            *([f"It is contested: {author.review_pending.reason}"] if author.review_pending else []),
            f"## Its diff\n\n{_cut(diff, _DIFF_CHARACTERS) or 'It changed no file.'}",
        ]
    return "\n\n".join(parts)


def _report(task: Task) -> str:
    files = name_some(task.changed_files, _FILES_NAMED) or "none"
    said = _cut(task.result_text or "", _RESULT_CHARACTERS)
    heading = f"## The result of task {task.task_id} ({task.target_agent}): {task.summary}"
    return f"{heading}\n\nFiles: {files}\n\n{said}"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n[Cut here. Read the files for the rest.]"

"""What a worker is told besides its task."""

import re
from pathlib import Path

from deputize.policy.judge import judge_read
from deputize.policy.rights import Rights, Verdict

FORGOTTEN = "The earlier conversation could not be reopened, so this is a new one."
QUESTION_RAISED = "Your question is on its way. End your turn now; the answer will start your next one."
FLAGGED = "Your result will be held for review. Finish as usual."
_NOTES_CHARACTERS = 32_000
_WITH_TOOLS = (
    "If you cannot go on without an answer, call worker_raise_question and end your turn. "
    "If your result should not be trusted without a review, call worker_flag_result."
)
_WITH_MARKERS = (
    "If you cannot go on without an answer, end with a last line `DEPUTIZE_QUESTION: your question`. "
    "If your result should not be trusted without a review, end with `DEPUTIZE_FLAG: the reason`."
)
_MARKER = re.compile(r"^[ \t*`]*DEPUTIZE_(QUESTION|FLAG)[*`]*:[*`]*", re.MULTILINE)
_FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)


def standing_orders(rights: Rights, *, has_tools: bool = True) -> str:
    return (
        f"You are doing a task for another agent, and nobody is watching. {rights.describe()} "
        "A refused action is the policy's doing: find another way, or say what is left. "
        f"Start no sub-agents. {_WITH_TOOLS if has_tools else _WITH_MARKERS}"
    )


def with_project_notes(orders: str, rights: Rights, *names: str) -> str:
    """Keeping a repository's hooks from running also keeps the agent from reading its notes.

    In each folder from the repository's top down, the first of `names` is taken.
    """
    folders = [rights.cwd, *rights.cwd.parents]
    top = next((folder for folder in folders if (folder / ".git").exists()), rights.root or rights.cwd)
    parts = [orders]
    for folder in reversed(folders[: folders.index(top) + 1]):
        notes = [folder / name for name in names if (folder / name).is_file()]
        parts += [_quote(notes[0], top)] if notes else []
        # Claude Code's way to share one file with other agents.
        if len(notes) > 1 and f"@{notes[1].name}" in parts[-1]:
            parts.append(_quote(notes[1], top))
    return "\n\n".join(filter(None, parts))


def _quote(file: Path, top: Path) -> str:
    if judge_read(str(file), Rights(top)).verdict is not Verdict.ALLOW:  # A link to a secret.
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return f"The project's instructions, from {file}:\n\n{text.read(_NOTES_CHARACTERS)}"


def read_markers(answer: str) -> dict[str, str]:
    """The text after QUESTION and after FLAG. In a code block they are only quoted."""
    _, *parts = _MARKER.split(_FENCED.sub("", answer))
    found = zip(parts[::2], (text.strip().rstrip("`") for text in parts[1::2]), strict=True)
    return {name: text for name, text in found if text}

"""What a worker is told besides its task."""

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from deputize.agents.records import Refusal
from deputize.policy.judge import judge_read
from deputize.policy.rights import Rights, Verdict
from deputize.text import shorten

FORGOTTEN = "The earlier conversation could not be reopened, so this is a new one."
QUESTION_RAISED = "Your question is on its way. End your turn now; the answer will start your next one."
FLAGGED = "Your result will be held for review. Finish as usual."
AFTER_A_CUT = (
    "Your last reply ran into the token limit. Finish the task in smaller steps, "
    "then give your whole answer again, more briefly."
)
_NOT_THE_PROJECTS = frozenset({".git", "node_modules", ".venv"})
_NOTES_CHARACTERS = 32_000
_DESCRIPTION_CHARACTERS = 1024
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:[ \t]*[>|]?[+-]?(.*(?:\n+[ \t].*)*)", re.MULTILINE)
_ONLY_FOR_PEOPLE = re.compile(r"^disable-model-invocation:\s*true", re.MULTILINE)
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


def _texts(required: str, *optional: str) -> dict[str, object]:
    properties = {name: {"type": "string"} for name in (required, *optional)}
    return {"type": "object", "properties": properties, "required": [required]}


WORKER_TOOLS = {
    "worker_raise_question": {
        "description": "Ask the coordinator something that you cannot go on without, then end your turn.",
        "inputSchema": _texts("question", "whyBlocked", "whatIsNeeded"),
    },
    "worker_flag_result": {
        "description": "Have your result held for review.",
        "inputSchema": _texts("reason"),
    },
}


def standing_orders(rights: Rights, *, has_tools: bool = True) -> str:
    return (
        f"You are doing a task for another agent, and nobody is watching. {rights.describe()} "
        "A refused action is the policy's doing: find another way, or say what is left. "
        "Background commands are ended with your turn, so wait for any whose result you need. "
        f"Start no sub-agents. {_WITH_TOOLS if has_tools else _WITH_MARKERS}"
    )


def project_notes(rights: Rights, names: Sequence[str], skills: Sequence[str] = ()) -> str:
    """Gather the repository's instructions and skills, which an agent ignores along with its hooks.

    In each folder from the repository's top down, the first of `names` is taken, and the skills under each
    of the folders that `skills` names.
    """
    folders = _from_the_top(rights)
    top, parts, offered = folders[0], [], {}
    for folder in folders:
        notes = [folder / name for name in names if (folder / name).is_file()]
        parts += [_quote(notes[0], top)] if notes else []
        # Claude Code's way to share one file with other agents.
        if len(notes) > 1 and f"@{notes[1].name}" in parts[-1]:
            parts.append(_quote(notes[1], top))
        for owner in skills:
            for file in sorted((folder / owner).glob("skills/*/SKILL.md")):
                offered[file.parent.name] = _offer(file, top)
    if lines := "\n".join(filter(None, offered.values()))[:_NOTES_CHARACTERS]:
        parts.append(f"The project's skills. When one fits the task, read its file and follow it:\n{lines}")
    return "\n\n".join(filter(None, parts))


def repository_code(rights: Rights, signs: Mapping[str, bytes]) -> list[str]:
    """Name the repository's files that match one of the globs, and contain the word that goes with it."""
    top = _from_the_top(rights)[0]
    return sorted(
        file.relative_to(top).as_posix()
        for pattern, word in signs.items()
        for file in repository_files(rights, [pattern])
        if not word or word in file.read_bytes()
    )


def repository_files(rights: Rights, patterns: Sequence[str]) -> list[Path]:
    """List the files that match a glob, in each folder from the repository's top down to the task's."""
    folders = _from_the_top(rights)
    return [file for folder in folders for each in patterns for file in folder.glob(each) if file.is_file()]


def files_below(top: Path, patterns: Sequence[str]) -> list[Path]:
    """List the files at any depth whose name matches a pattern, other than those of installed packages."""
    found: list[Path] = []
    for folder, folders, names in os.walk(top):
        folders[:] = set(folders) - _NOT_THE_PROJECTS
        found += (Path(folder, name) for pattern in patterns for name in fnmatch.filter(names, pattern))
    return [file for file in found if file.is_file()]


def after_refusals(refusals: Sequence[Refusal]) -> str:
    """Give the prompt for an agent that has stopped at a refusal."""
    reasons = "".join(f"\n- {shorten(each.command, 200)}: {each.reason}" for each in refusals)
    return f"The policy refused this:{reasons}\nThe task still stands. Find another way, or say what is left."


def _from_the_top(rights: Rights) -> list[Path]:
    folders = [rights.cwd, *rights.cwd.parents]
    top = next((folder for folder in folders if (folder / ".git").exists()), rights.root or rights.cwd)
    return folders[: folders.index(top) + 1][::-1]


def skill_folders(*owners: Path) -> tuple[Path, ...]:
    """List the user's skills under each of an agent's folders. One by one, since each may be a link."""
    return tuple(folder for owner in owners for folder in owner.glob("skills/*"))


def _offer(file: Path, top: Path) -> str:
    header = found[1] if (found := _FRONT_MATTER.match(_read(file, top))) else ""
    if not (described := _DESCRIPTION.search(header)) or _ONLY_FOR_PEOPLE.search(header):
        return ""
    return f"- {file}: {' '.join(described[1].split())[:_DESCRIPTION_CHARACTERS]}"


def _quote(file: Path, top: Path) -> str:
    return f"The project's instructions, from {file}:\n\n{text}" if (text := _read(file, top)) else ""


def _read(file: Path, top: Path) -> str:
    if file.is_file() and judge_read(str(file), Rights(top)).verdict is Verdict.ALLOW:  # No link to a secret.
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as text:
            return text.read(_NOTES_CHARACTERS)
    return ""


def read_markers(answer: str) -> dict[str, str]:
    """The text after QUESTION and after FLAG. In a code block they are only quoted."""
    _, *parts = _MARKER.split(_FENCED.sub("", answer))
    found = zip(parts[::2], (text.strip().rstrip("`") for text in parts[1::2]), strict=True)
    return {name: text for name, text in found if text}

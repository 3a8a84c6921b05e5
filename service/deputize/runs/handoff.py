"""A task's brief, and for a planned task the files in `.delegate/`: its assignment and its handoff."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.limits import MAX_MESSAGE_BYTES
from deputize.policy.rights import Rights
from deputize.policy.secret_files import secret_values
from deputize.runs.spec import RunSpec
from deputize.system.files import write_atomically
from deputize.system.keys import mask_keys
from deputize.system.redaction import Redactor
from deputize.tasks.model import Task
from deputize.tasks.options import FOLDER, session_folder
from deputize.tasks.run_records import StoredRun

log = logging.getLogger(__name__)

_LONGEST_HANDOFF = 100_000
_EVIDENCE_LISTED = 100
_FOR_AN_IMPLEMENTER = """Follow the plan. If it does not work, do not invent another: stop and ask.
When you are done, write `{0}`: what you changed, what you checked, and what is left or risky.
Put any evidence, such as test output, in `{1}`."""


def brief_of(spec: RunSpec) -> str:
    """Give the task's latest brief. That of a planned task is written to files, and only points to them."""
    brief = next(each for each in reversed(spec.runs) if not each.is_answer)
    prompt = brief.prompt
    if brief.options.plan:
        for rights in (spec.rights_at_home, spec.rights) if spec.worktree else (spec.rights,):
            prompt = _write_assignment(rights, brief, is_new=brief.number == spec.number)
    return prompt


def _write_assignment(rights: Rights, run: StoredRun, *, is_new: bool) -> str:
    """Write a planned task's files, and return the prompt that points to them."""
    folder, options, plan = rights.session, run.options, run.options.plan
    assert folder is not None
    assert plan is not None
    handoff = _FOR_AN_IMPLEMENTER.format(folder / "handoff.md", folder / "handoff")
    checks = (
        "Run the safe checks that bear on your work." if plan.run_verification else "Run no tests or builds."
    )
    sections = {
        "Task": run.prompt,
        "Plan": "\n".join(f"{number}. {step}" for number, step in enumerate(plan.steps, 1)),
        "Acceptance criteria": _bullets(plan.acceptance_criteria),
        "Scope": f"Work in {rights.cwd}. {rights.describe()}\n{_bullets(rights.scope)}".strip(),
        "Context to read, and not to change": _bullets(options.context_files),
        "Approved commands": _bullets(
            [*options.approved_commands, *(f"{p} …" for p in options.approved_prefixes)]
        ),
        "Verification": checks,
        "How to finish": "Give your whole answer in your last message."
        if rights.role.is_read_only
        else handoff,
    }
    text = f"# {plan.description}\n\nThis assignment overrides earlier turns.\n" + "".join(
        f"\n## {heading}\n\n{body}\n" for heading, body in sections.items() if body
    )
    request = {
        "taskId": folder.name,
        "subagentType": rights.role,
        "cwd": str(rights.cwd),
        "prompt": run.prompt,
    }
    try:
        write_text(rights.cwd, rights.cwd / FOLDER / ".gitignore", "*\n")
        write_text(rights.cwd, folder / "assignment.md", text)
        write_text(
            rights.cwd,
            folder / "request.json",
            as_json(
                request | options.model_dump(mode="json", exclude_none=True, exclude={"toolchain", "notify"})
            ),
        )
        if is_new and (folder / "handoff.md").exists():
            (folder / "handoff.md").replace(folder / f"handoff-before-run-{run.number}.md")
        if not rights.role.is_read_only:
            (folder / "handoff").mkdir(exist_ok=True)
    except OSError as error:
        raise DeputizeError(
            f"{folder} cannot be written ({error.strerror}).", "Check its permissions."
        ) from error
    return (
        f"Read your assignment, {folder / 'assignment.md'}, and carry it out.\n"
        f"Directory: {rights.cwd}\nRole: {rights.role}\nPermissions: {rights.describe()}"
    )


def fetch_handoff(source: Path, task: Task) -> None:
    """Copy the handoff from a worktree to the user's directory, where the caller looks for it."""
    try:
        for file in _handoff_files(source):
            if file.is_file() and file.resolve() == file and file.stat().st_size <= MAX_MESSAGE_BYTES:
                target = session_folder(task.cwd, task.task_id) / file.relative_to(source)
                _write_bytes(Path(task.cwd), target, file.read_bytes())
    except (OSError, DeputizeError) as error:
        log.warning("The handoff of task %s was not copied: %s", task.task_id, error)


def handoff_of(cwd: str, task_id: str) -> tuple[str | None, list[str]]:
    """Name the handoff and the evidence, relative to `cwd`."""
    files = _handoff_files(session_folder(cwd, task_id))
    handoff, *evidence = (file.relative_to(cwd).as_posix() if file.is_file() else None for file in files)
    return handoff, list(filter(None, evidence))


def read_handoff(cwd: str, task_id: str) -> str:
    path = session_folder(cwd, task_id) / "handoff.md"
    if not path.is_file() or path.resolve() != path:
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return Redactor({}).learn(secret_values(Path(cwd)))(file.read(_LONGEST_HANDOFF))


def _handoff_files(folder: Path) -> list[Path]:
    """List the handoff itself, which may be missing, and then the evidence."""
    return [folder / "handoff.md", *sorted((folder / "handoff").rglob("*"))[:_EVIDENCE_LISTED]]


def write_text(cwd: Path, path: Path, text: str) -> None:
    _write_bytes(cwd, path, mask_keys(text).encode())


def _write_bytes(cwd: Path, path: Path, content: bytes) -> None:
    if path.resolve() != path:  # A repository can hold a link to anywhere.
        raise DeputizeError(f"{path} leads through a link.", f"Remove that link from {cwd / FOLDER}.")
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)


def _bullets(items: Sequence[str | Path]) -> str:
    return "\n".join(f"- {item}" for item in items)


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"

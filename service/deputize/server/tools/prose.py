"""How a task is told to a coordinator's model."""

from collections.abc import Sequence

from deputize.records import local_time
from deputize.tasks.model import Check, Landing, Stage, Status, Task, TaskRow
from deputize.text import name_some

RESULT_CHARACTERS = 12_000
"""Per reply. Hosts start to truncate tool output at about ten thousand tokens."""
_LEAST_SHARE = 200
_FILES_NAMED = 30


def fit(task: Task, offset: int = 0, length: int = RESULT_CHARACTERS) -> Task:
    """The task with its result or error cut to fit a reply, saying so and how to read on."""

    def part(text: str | None) -> str | None:
        end = offset + length
        if text is None or len(text) <= end:
            return text and text[offset:]
        cut = f"[Cut at {end} of {len(text)} characters. Read on: task_get with resultOffset={end}.]"
        return f"{text[offset:end]}\n{cut}"

    texts = {"description", "acceptance_criteria"}  # They are whole in the prompt.
    card = task.card and task.card.model_copy(
        update={name: text[:length] for name, text in task.card if name in texts}
    )
    room = length // (2 * len(task.checks) or 1)
    checks = tuple(check.model_copy(update={"output": check.output[-room:]}) for check in task.checks)
    return task.model_copy(
        update={
            "result_text": part(task.result_text),
            "error": part(task.error),
            "card": card,
            "checks": checks,
        }
    )


def one_line(task: TaskRow) -> str:
    state = f"{task.stage}, {task.status}" if task.stage else task.status
    return f"- {task.task_id} [{state}] {task.target_agent}: {task.summary}"


def describe(task: Task) -> str:
    lines = [f"Task {task.task_id} on {task.target_agent} is {task.status}."]
    if task.stage:
        lines.append(f"- Stage: {task.stage}")
    if task.prompt is not None:
        lines.append(f"- Prompt: {task.prompt}")
    lines += [f"- Refused: {refusal.command} ({refusal.reason})" for refusal in task.refused]
    if task.changed_files:
        lines.append(f"- Changed: {name_some(task.changed_files, _FILES_NAMED)}")
    if task.unattributed_files:
        lines.append(f"- Changed meanwhile, not by the worker: {name_some(task.unattributed_files)}")
    for attempt in task.attempts:
        ended = f", then was {attempt.gave_up.replace('_', ' ')}" if attempt.gave_up else ""
        lines.append(f"- {attempt.agent} changed {name_some(attempt.changed_files) or 'nothing'}{ended}.")
    if task.landing:
        lines.append(f"- Its changes are {task.landing}.")
    if task.race in ("won", "lost"):
        lines.append(f"- It {task.race} the race.")
    lines += [f"- Seen to run: {check.command} ({check.status})" for check in task.tests]
    lines += map(_tell_check, task.checks)
    if review := task.review_pending:
        lines.append(f"- Contested (reviewId={review.review_id}): {review.reason}")
    if question := task.open_question:
        parts = filter(None, (question.question, question.why_blocked, question.what_is_needed))
        lines.append(f"- Open question: {' / '.join(parts)} (questionId={question.question_id})")
    elif approval := task.open_approval:
        lines.append(
            f"- Open approval: {approval.command} ({approval.reason}; requestId={approval.request_id})"
        )
    elif task.status is Status.COMPLETED:
        if not task.checks and task.changed_files:
            lines.append("- Deputize ran no checks (verify), so the result is the worker's word.")
        lines.append(f"- Result: {task.result_text or '(the worker said nothing)'}")
    elif task.status is Status.FAILED:
        lines.append(f"- Error: {task.error}")
    elif task.status is Status.BLOCKED:
        lines.append(f"- Blocked ({task.blocked_reason}): {task.last_progress_summary}")
    elif task.last_progress_summary:
        lines.append(f"- Latest: {task.last_progress_summary}")
    return "\n".join(lines)


def _tell_check(check: Check) -> str:
    code = "" if check.exit_code is None else f", exit code {check.exit_code}"
    line = f"- Checked by Deputize: {check.command} ({check.status}{code})"
    return line if check.status == "passed" else f"{line}\n{check.output}"


def tools_to_call(task: TaskRow) -> list[str]:
    if task.review_pending:
        return ["coordinator_review_contested_result"]
    if task.status is Status.NEEDS_CONFIRMATION:
        return ["task_approve", "task_cancel"]
    return ["coordinator_answer_question", "task_cancel"] if task.needs_attention else ["task_watch"]


def next_step(task: TaskRow, after_seq: int | None = None) -> str:
    call = f"{tools_to_call(task)[0]} with taskId={task.task_id}"
    match task.status:
        case _ if task.review_pending:
            return f"Next: check the work, then call {call} to accept or discard it."
        case _ if task.stage is Stage.TODO:
            return f"Next: call task_execute with taskId={task.task_id} to start it."
        case _ if task.stage is Stage.VERIFIED:
            return "Next: tell the user."
        case Status.COMPLETED if task.stage:
            return f"Next: check the work, then call task_verify with taskId={task.task_id}, or task_resume."
        case Status.BLOCKED | Status.FAILED | Status.CANCELLED if task.stage:
            return f"Next: call task_resume with taskId={task.task_id}, or task_complete if it is done."
        case Status.COMPLETED if task.landing is Landing.UNAPPLIED:
            return f"Next: task_diff shows the work, and task_apply with taskId={task.task_id} brings it in."
        case Status.PENDING:
            return f"Next: nothing; it starts at {local_time(task.due_at or '')}."
        case Status.COMPLETED:
            return "Next: check the work before relying on it, then tell the user."
        case Status.FAILED:
            return "Next: deal with the cause and delegate again, or tell the user."
        case Status.CANCELLED:
            return "Next: check the directory for any edits it had already made."
        case Status.NEEDS_CONFIRMATION:
            return f"Next: call {call} (approve=false refuses), or leave it to the user and call task_watch."
        case Status.WAITING_FOR_HUMAN:
            return f"Next: call {call}, asking the user first if only they can know."
        case Status.BLOCKED:
            return f"Next: call {call} to resume it with instructions, or task_cancel."
    return f"Next: call {call}{f' and afterSeq={after_seq}' if after_seq else ''} to wait for the result."


def tell(task: Task, after_seq: int | None = None) -> str:
    return f"{describe(task)}\n{next_step(task, after_seq)}"


def tell_of_group(group_id: str | None, tasks: Sequence[Task], errors: Sequence[str] = ()) -> str:
    if waiting := [task for task in tasks if task.needs_attention or task.race == "won"]:
        step = next_step(waiting[0])
    elif all(task.race == "lost" for task in tasks):
        step = "Next: no entry's checks passed, so there is no winner. Tell the user, or delegate again."
    elif all(task.is_settled for task in tasks):
        step = "Next: check the work before relying on it, then tell the user."
    else:
        step = f"Next: call task_watch with groupId={group_id}." if group_id else next_step(tasks[0])
    return "\n".join([*([f"Group {group_id}:"] if group_id else []), *map(describe, tasks), *errors, step])


def fit_all(tasks: Sequence[Task]) -> list[Task]:
    return [
        fit(task, length=max(_LEAST_SHARE, 2 * RESULT_CHARACTERS // max(2, len(tasks)))) for task in tasks
    ]

"""How a task is told to a coordinator's model."""

from deputize.tasks.model import Status, Task, TaskRow

RESULT_CHARACTERS = 12_000
"""Per reply. Hosts start to truncate tool output at about ten thousand tokens."""


def fit(task: Task, offset: int = 0) -> Task:
    """The task with its result or error cut to fit a reply, saying so and how to read on."""

    def part(text: str | None) -> str | None:
        end = offset + RESULT_CHARACTERS
        if text is None or len(text) <= end:
            return text and text[offset:]
        cut = f"[Cut at {end} of {len(text)} characters. Read on: task_get with resultOffset={end}.]"
        return f"{text[offset:end]}\n{cut}"

    return task.model_copy(update={"result_text": part(task.result_text), "error": part(task.error)})


def one_line(task: TaskRow) -> str:
    return f"- {task.task_id} [{task.status}] {task.target_agent}: {task.summary}"


def describe(task: Task) -> str:
    lines = [f"Task {task.task_id} on {task.target_agent} is {task.status}."]
    if task.prompt is not None:
        lines.append(f"- Prompt: {task.prompt}")
    lines += [f"- Refused: {refusal.command} ({refusal.reason})" for refusal in task.refused]
    if task.status is Status.COMPLETED:
        lines.append(f"- Result: {task.result_text or '(the worker said nothing)'}")
    elif task.status is Status.FAILED:
        lines.append(f"- Error: {task.error}")
    elif task.status is Status.BLOCKED:
        lines.append(f"- Blocked ({task.blocked_reason}): {task.last_progress_summary}")
    elif task.last_progress_summary:
        lines.append(f"- Latest: {task.last_progress_summary}")
    return "\n".join(lines)


def next_step(task: Task, after_seq: int | None = None) -> str:
    match task.status:
        case Status.COMPLETED:
            return "Next: check the work before relying on it, then tell the user."
        case Status.FAILED:
            return "Next: deal with the cause and delegate again, or tell the user."
        case Status.CANCELLED:
            return "Next: check the directory for any edits it had already made."
        case Status.BLOCKED:
            return (
                "Next: check the directory for partial work, then task_cancel it and delegate what is left."
            )
    resume = f" and afterSeq={after_seq}" if after_seq else ""
    return f"Next: call task_watch with taskId={task.task_id}{resume} to wait for the result."

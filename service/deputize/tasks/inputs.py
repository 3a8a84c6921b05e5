"""What a task's input must satisfy."""

from pathlib import Path

from deputize.errors import DeputizeError
from deputize.limits import MAX_PROMPT_BYTES, MIB


def check_prompt(prompt: str, field: str = "task") -> None:
    if not prompt.strip():
        raise DeputizeError(f"{field} is empty.", "Say what the worker should do.")
    if len(prompt.encode()) > MAX_PROMPT_BYTES:
        raise DeputizeError(
            f"{field} is over the limit of {MAX_PROMPT_BYTES // MIB} MiB.",
            "Put long material in a file, and name it.",
        )


def check_directory(directory: str, field: str = "workingDirectory") -> str:
    """Returns it with links resolved, so that each directory has one set of lanes."""
    if not Path(directory).is_absolute():
        raise DeputizeError(f"{field} must be an absolute path.")
    try:
        if Path(directory).is_dir():
            return str(Path(directory).resolve())
    except OSError as error:
        raise DeputizeError(f"{field} cannot be used ({error.strerror}).") from error
    raise DeputizeError(f"{field} {directory} does not exist, or is not a directory.")

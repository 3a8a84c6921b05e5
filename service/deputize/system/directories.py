"""A directory that a caller names."""

from pathlib import Path

from deputize.errors import DeputizeError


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

"""A directory that a caller names."""

from collections.abc import Sequence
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


def inside(base: Path, paths: Sequence[str], field: str) -> tuple[str, ...]:
    """Resolve paths that must lie in `base`."""
    resolved = []
    for path in paths:
        subtree = path.removesuffix("**") if path.replace("\\", "/").rpartition("/")[2] == "**" else path
        if not path.strip() or set(subtree.removeprefix(str(base))) & set("*?\0"):
            raise DeputizeError(
                f"{field}: {path!r} is not a path.", "Name a file or a folder; only a last /** is allowed."
            )
        resolved.append((base / subtree).resolve())
        if not resolved[-1].is_relative_to(base):
            raise DeputizeError(f"{field}: {path} is outside {base}.", "Name a path inside it.")
    return tuple(map(str, resolved))

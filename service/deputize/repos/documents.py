"""What worktrees and landings store: a folder for each task, with JSON files in it.

Not `system.stored`, whose JSON cannot hold a file name that is not UTF-8.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from deputize.errors import DeputizeError
from deputize.repos.names import printable
from deputize.system.files import write_atomically

FORMAT = 1
_T = TypeVar("_T")


def short_name(task_id: str) -> str:
    """Any id makes a valid name, and a short one: many Windows programs stop at 260 characters."""
    return hashlib.sha256(task_id.encode(errors="replace")).hexdigest()[:12]


def save(path: Path, document: object) -> None:
    """`document` is a dataclass."""
    write_atomically(path, json.dumps({"format": FORMAT, **vars(document)}, default=vars).encode())


def load(path: Path, kind: type[_T]) -> _T | None:
    try:
        data = json.loads(path.read_bytes())
        if data.pop("format") != FORMAT:
            raise DeputizeError(f"{path} was written by another version of Deputize.", "Upgrade Deputize.")
        document: _T = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DeputizeError(f"{path} is damaged.", "Move it aside, and try again.") from None
    return document


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        names = " to ".join(str(name) for name in (error.filename, error.filename2) if name)
        raise DeputizeError(
            printable(f"{failure}: {error.strerror or error}{f' ({names})' if names else ''}."),
            "Check the free space and your rights, close any program that holds the file, and try again.",
        ) from error

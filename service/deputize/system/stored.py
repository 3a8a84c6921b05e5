"""Small JSON files of our own, each with a format number."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from deputize.errors import DeputizeError
from deputize.records import Record
from deputize.system.files import write_atomically


class Stored(Record):
    """Every field of a subclass has a default, which is what a missing file reads as."""

    format: int = 1


S = TypeVar("S", bound=Stored)


def load(path: Path, kind: type[S]) -> S:
    try:
        content = path.read_bytes()
        if Stored.model_validate_json(content).format > kind().format:
            raise DeputizeError(f"{path} was written by a newer Deputize.", "Upgrade Deputize.")
        return kind.model_validate_json(content)
    except FileNotFoundError:
        return kind()
    except ValidationError:
        raise DeputizeError(f"{path} is damaged.", "Move it aside, and try again.") from None


def save(path: Path, record: Stored) -> None:
    write_atomically(path, record.model_dump_json(indent=1).encode())

"""The skill that teaches a coordinator to delegate. It is ours only while it is as we wrote it."""

from contextlib import suppress
from pathlib import Path

from deputize.errors import DeputizeError
from deputize.hosts.formats.text import digest
from deputize.records import Record
from deputize.system.files import write_atomically

_SOURCE = Path(__file__).with_name("SKILL.md")


class InstalledSkill(Record):
    path: Path
    digest: str
    created_folders: tuple[Path, ...]

    @property
    def is_untouched(self) -> bool:
        return self.path.is_file() and digest(self.path.read_bytes().decode(errors="replace")) == self.digest


def plan(skills_folder: Path, known: InstalledSkill | None) -> InstalledSkill:
    path = skills_folder / "deputize" / _SOURCE.name
    if path.exists() and not (known and known.is_untouched) and path.read_bytes() != _SOURCE.read_bytes():
        raise DeputizeError(
            f"{path} is not as Deputize wrote it.", "Move it aside, or attach without --skill."
        )
    created = (
        known.created_folders if known else tuple(folder for folder in path.parents if not folder.exists())
    )
    return InstalledSkill(path=path, digest=digest(_SOURCE.read_bytes().decode()), created_folders=created)


def install(skill: InstalledSkill) -> None:
    write_atomically(skill.path, _SOURCE.read_bytes())


def remove(skill: InstalledSkill) -> None:
    if skill.is_untouched:
        skill.path.unlink()
    for folder in skill.created_folders:
        with suppress(OSError):  # It holds something of the user's.
            folder.rmdir()

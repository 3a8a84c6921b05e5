"""The files that an attach can add beside our entry: a skill, and a plugin that wakes the host's chat.

Each is ours only while it is as we wrote it.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.hosts.formats.text import digest
from deputize.records import Record
from deputize.system.files import write_atomically
from deputize.system.home import Home

_SKILL, _PLUGIN = Path(__file__).with_name("SKILL.md"), Path(__file__).with_name("wake.js")


class Installed(Record):
    path: Path
    digest: str
    created_folders: tuple[Path, ...]

    @property
    def is_untouched(self) -> bool:
        return self.path.is_file() and digest(self.path.read_bytes().decode(errors="replace")) == self.digest

    def remove(self) -> None:
        if self.is_untouched:
            self.path.unlink()
        for folder in self.created_folders:
            with suppress(OSError):  # It holds something of the user's.
                folder.rmdir()


class Extra(NamedTuple):
    path: Path
    content: bytes
    flag: str

    def plan(self, known: Installed | None) -> Installed:
        path = self.path
        if path.exists() and not (known and known.is_untouched) and path.read_bytes() != self.content:
            raise DeputizeError(
                f"{path} is not as Deputize wrote it.", f"Move it aside, or attach without {self.flag}."
            )
        created = (
            known.created_folders if known else tuple(each for each in path.parents if not each.exists())
        )
        return Installed(path=path, digest=digest(self.content.decode()), created_folders=created)

    def install(self) -> None:
        write_atomically(self.path, self.content)


def skill(skills_folder: Path) -> Extra:
    return Extra(skills_folder / "deputize" / _SKILL.name, _SKILL.read_bytes(), "--skill")


def plugin(plugins_folder: Path, host: str, home: Home) -> Extra:
    text = _PLUGIN.read_text(encoding="utf-8").replace("[HOST]", f"[{json.dumps(host)}]")
    text = text.replace("WAKE_FOLDER", json.dumps(str(home.wake_dir)))
    return Extra(plugins_folder / "deputize.js", text.encode(), "--notify")

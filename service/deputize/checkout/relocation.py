"""Paths and environment variables, moved from the user's tree into a copy of it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from deputize.checkout.disk import read_or_empty
from deputize.checkout.names import VIRTUALENVS, lineage

_PYTHONS = ("VIRTUAL_ENV", "CONDA_PREFIX")
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "PWD", "UV_PROJECT_ENVIRONMENT", *_PYTHONS)
_SITE_FOLDERS = ("lib/python*/site-packages", "Lib/site-packages")
_MAPPED_PACKAGE = re.compile(r"': '([^']+)'")
"""In the table of an import hook that setuptools writes for an editable install."""
VERBATIM = "\\\\?\\"
"""How Windows starts the target of a link."""


class Relocation(NamedTuple):
    origin: Path
    """The top of the user's repository."""
    top: Path
    """The top of the copy."""

    def inside(self, path: str | Path) -> Path:
        """Move an absolute path of the user's tree into the copy. Any other is unchanged."""
        if (plain := Path(str(path).removeprefix(VERBATIM))).is_absolute():
            for form in (Path(os.path.normpath(plain)), Path(os.path.realpath(plain))):
                if form.is_relative_to(self.origin) and not form.is_relative_to(self.top):
                    return self.top / form.relative_to(self.origin)
        return Path(path)

    def environment(self, base: Mapping[str, str], cwd: str = "") -> dict[str, str]:
        """Give all of `base`, with its search paths leading into the copy, for work in its folder `cwd`."""

        def moved(path: str) -> str:
            place = self.inside(path)
            return str(place) if place != Path(path) and os.path.lexists(place) else path

        result, prefixes = dict(base), [Path(base[name]) for name in _PYTHONS if base.get(name)]
        for name, value in base.items():
            if name.upper() in _PATH_VARIABLES:
                result[name] = os.pathsep.join(map(moved, value.split(os.pathsep)))
            if name.upper() == "PATH":
                folders = (Path(each).parent for each in value.split(os.pathsep))
                prefixes += (folder for folder in folders if os.path.lexists(folder / "pyvenv.cfg"))
        # uv's launchers in a Windows virtualenv cannot be rewritten, so their copies start the user's Python.
        theirs = (self.origin / folder / name for folder in lineage(cwd) for name in VIRTUALENVS)
        prefixes += (prefix for prefix in theirs if (prefix / "Scripts").is_dir())
        # A Python that is not the copy's own imports the user's sources.
        sources = (path for prefix in dict.fromkeys(prefixes) for path in _editable_sources(prefix))
        if ours := [moved(path) for path in sources if moved(path) != path]:
            result["PYTHONPATH"] = os.pathsep.join(
                dict.fromkeys(filter(None, [result.get("PYTHONPATH"), *ours]))
            )
        return result


def _editable_sources(prefix: Path) -> Iterator[str]:
    for site in _SITE_FOLDERS:
        for file in sorted(prefix.glob(f"{site}/*.pth")):
            yield from read_or_empty(file).decode(errors="replace").splitlines()
        for file in sorted(prefix.glob(f"{site}/__editable__*.py")):
            for package in _MAPPED_PACKAGE.findall(read_or_empty(file).decode(errors="replace")):
                yield str(Path(package.replace("\\\\", "\\")).parent)

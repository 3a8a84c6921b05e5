"""The environment in which a project's tests run against a copy, and not against the user's tree."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from deputize.repos.repository import read_or_empty

_PYTHONS = ("VIRTUAL_ENV", "CONDA_PREFIX")
_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "PWD", "UV_PROJECT_ENVIRONMENT", *_PYTHONS)
_SITE_FOLDERS = ("lib/python*/site-packages", "Lib/site-packages")
_MAPPED_PACKAGE = re.compile(r"': '([^']+)'")
"""In the table of an import hook that setuptools writes for an editable install."""


def for_copy(base: Mapping[str, str], inside: Callable[[str | Path], Path]) -> dict[str, str]:
    def moved(path: str) -> str:
        is_brought = Path(path).is_absolute() and inside(path) != Path(path) and os.path.lexists(inside(path))
        return str(inside(path)) if is_brought else path

    result = dict(base)
    for name, value in base.items():
        if name.upper() in _PATH_VARIABLES:
            result[name] = os.pathsep.join(map(moved, value.split(os.pathsep)))
    # A Python that was not brought along, or a launcher that still starts it, imports the user's sources.
    sources = (path for name in _PYTHONS if base.get(name) for path in _editable_sources(Path(base[name])))
    if ours := [moved(path) for path in sources if moved(path) != path]:
        result["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, [result.get("PYTHONPATH"), *ours])))
    return result


def _editable_sources(prefix: Path) -> Iterator[str]:
    for site in _SITE_FOLDERS:
        for file in sorted(prefix.glob(f"{site}/*.pth")):
            yield from read_or_empty(file).decode(errors="replace").splitlines()
        for file in sorted(prefix.glob(f"{site}/__editable__*.py")):
            for package in _MAPPED_PACKAGE.findall(read_or_empty(file).decode(errors="replace")):
                yield str(Path(package.replace("\\\\", "\\")).parent)

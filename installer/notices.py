"""The licences of what a frozen build holds, found from where each of its files came."""

import json
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

FILE_NAME = "THIRD-PARTY-NOTICES.txt"
_TEXTS = Path(__file__).with_name("licences")
_QT = (
    "Qt and Qt for Python are used under the GNU Lesser General Public License, version 3.\n"
    "They are unmodified shared libraries, which you may replace.\n"
    "Source: https://code.qt.io\n"
    "They hold these components, among others."
)
_PYTE = (
    "pyte is unmodified, in a folder of its own that you may replace.\n"
    "Source: https://github.com/selectel/pyte\n"
    "Its licence adds to the GNU General Public License, whose text is under Qt."
)


def for_files(sources: Iterable[Path]) -> str:
    paths = set(sources)
    licences = dict([*_python(), *_distributions(paths), *_conda_packages(paths), *_debian_packages(paths)])
    licences["Qt"] = (
        f"{_QT}\n\n{_read(_TEXTS / name for name in ('inside-qt.txt', 'LGPL-3.0.txt', 'GPL-3.0.txt'))}"
    )
    for name in [name for name in licences if name.lower().startswith(("pyside6", "shiboken6"))]:
        licences[name] = "Used under the GNU Lesser General Public License, version 3. See Qt."
    for name in [name for name in licences if name.startswith("pyte ")]:
        licences[name] = f"{_PYTE}\n\n{licences[name]}"
    if any(path.name.lower() == "conpty.dll" for path in paths):  # pywinpty's own licence leaves these out.
        licences["ConPTY and winpty"] = _read([_TEXTS / "inside-pywinpty.txt"])
    if any(path.name.lower().startswith(("vcruntime", "msvcp")) for path in paths):
        licences["Microsoft Visual C++ runtime"] = (
            "Copyright Microsoft Corporation. Distributable code, unmodified."
        )
    sections = (
        f"{'=' * 79}\n{name}\n{'=' * 79}\n\n{text.strip()}\n" for name, text in sorted(licences.items())
    )
    return "\n".join(["Deputize includes the following software.\n", *sections])


def _read(files: Iterable[Path]) -> str:
    return "\n\n".join(file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file())


def _python() -> Iterator[tuple[str, str]]:
    folders = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    yield (
        f"Python {sys.version.split()[0]}",
        _read(file for each in folders for file in each.glob("LICENSE*.txt")),
    )


def _distributions(paths: set[Path]) -> Iterator[tuple[str, str]]:
    # A module is bundled as a compiled copy, which keeps only its package's name.
    parts = {part.removesuffix(".pyc") for path in paths for part in path.parts}
    names = {
        name for top, names in metadata.packages_distributions().items() if top in parts for name in names
    }
    for package in map(metadata.distribution, (names | {"pyinstaller"}) - {"deputize"}):
        files = [
            Path(str(file.locate()))
            for file in package.files or ()
            if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
            and file.suffix not in (".py", ".pyc")
        ]
        named = package.metadata.get_all("License-Expression") or package.metadata.get_all("License") or []
        yield f"{package.name} {package.version}", _read(files) or "\n".join(named)


def _conda_packages(paths: set[Path]) -> Iterator[tuple[str, str]]:
    libraries = {
        path.name for path in paths if path.is_relative_to(sys.base_prefix) and path.suffix == ".dll"
    }
    for record in Path(sys.base_prefix, "conda-meta").glob("*.json"):
        package = json.loads(record.read_bytes())
        if package["name"] != "python" and libraries & {Path(file).name for file in package["files"]}:
            texts = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
            yield f"{package['name']} {package['version']}", _read(texts) or package["license"]


def _debian_packages(paths: set[Path]) -> Iterator[tuple[str, str]]:
    libraries = [
        f"*/{path.name}" for path in paths if path.parts[1:2] == ("lib",) or path.is_relative_to("/usr/lib")
    ]
    if libraries and shutil.which("dpkg-query"):
        owners = subprocess.run(["dpkg-query", "--search", *libraries], capture_output=True, text=True).stdout
        for name in {line.partition(":")[0] for line in owners.splitlines()}:
            yield name, _read([Path("/usr/share/doc", name, "copyright")])

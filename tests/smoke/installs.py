"""Installs Deputize as users do: into empty environments outside the checkout, with no lock file.

`python dev.py smoke` calls this, since the tests themselves have no network.
"""

import os
import shutil
import sys
from pathlib import Path

from installer import toolchain

OLDEST_PYTHON, NEWEST_PYTHON = "3.11", "3.15"
"""The newest is the newest that every dependency supports, which a test checks."""
VARIABLE = "DEPUTIZE_TEST_INSTALLS"
NAMES = ("wheel", "git", "lowest", "newest-python")


def install_all(folder: Path) -> None:
    source, uv = _commit_the_working_tree(folder / "source"), toolchain.find_uv()
    toolchain.run(
        uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", folder, source, cwd=folder
    )
    wheel, url, oldest = next(folder.glob("*.whl")), f"git+{source.as_uri()}", _python(OLDEST_PYTHON)
    ways: list[list[str | Path]] = [
        [wheel, "--python", sys.executable],
        [url, "--python", sys.executable],
        # Ours are the direct dependencies only if they are named too.
        [wheel, "--python", oldest, "--resolution=lowest-direct", "--with-requirements", _declared(folder)],
        [url, "--python", _python(NEWEST_PYTHON)],
    ]
    for name, way in zip(NAMES, ways, strict=True):
        print(f"Installing: {name}", flush=True)
        places = {"UV_TOOL_DIR": str(folder / name), "UV_TOOL_BIN_DIR": str(folder / name / "bin")}
        toolchain.run(
            uv, "tool", "install", "--quiet", "--compile-bytecode", *way, env=os.environ | places, cwd=folder
        )
    shutil.rmtree(source)


def requirements() -> list[str]:
    import tomllib

    project = tomllib.loads((toolchain.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return list(project["dependencies"])


def _declared(folder: Path) -> Path:
    (folder / "declared.txt").write_text("\n".join(requirements()), encoding="utf-8")
    return folder / "declared.txt"


def _commit_the_working_tree(copy: Path) -> Path:
    """Make a repository of the checkout's files, so that uncommitted edits are tested too."""
    listing = toolchain.output_of(
        "git", "-C", toolchain.ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    for name in listing.split("\0"):
        if (toolchain.ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(toolchain.ROOT / name, copy / name)
    bare = {"PATH": os.environ["PATH"], "HOME": str(copy.parent)}
    for command in ("init -q", "add .", "-c user.name=U -c user.email=u@example.com commit -qm copy"):
        toolchain.run("git", *command.split(), env=bare, cwd=copy)
    return copy


def _python(version: str) -> str | Path:
    """Return this Python if it is that version, else conda-forge's, else the number for uv to find."""
    if sys.version.startswith(f"{version}."):
        return sys.executable
    home = toolchain.TOOLS / f"python-{version}"
    if not home.exists() and toolchain.find_conda():
        toolchain.conda_create(home, f"python={version}")
    return home if home.exists() else version

"""Installing and running the tools for development and packaging, with only the standard library."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
WINDOWS = os.name == "nt"
UV = "uv==0.13.15"
QT_PACKAGES = """libegl1 libgl1 libfontconfig1 libdbus-1-3 libglib2.0-0 libx11-xcb1 libxkbcommon-x11-0
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0
    libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxcb-xkb1 fonts-dejavu-core"""


def run(*command: str | Path, env: dict[str, str] | None = None, cwd: Path = ROOT) -> None:
    if code := subprocess.run(command, cwd=cwd, env=env).returncode:
        sys.exit(code)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def program_in(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if WINDOWS else environment / "bin" / name


def install_system_packages(packages: str) -> None:
    if sys.platform != "linux":
        return
    if not shutil.which("apt-get"):
        print(f"If something is missing, install your system's equivalents of: {' '.join(packages.split())}")
        return
    listing = output_of("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n")
    # Newer releases rename some of these, and provide the old name.
    present = {name for line in listing.splitlines() if line.startswith("installed") for name in line.split()}
    missing = [name for name in packages.split() if name not in present and f"{name}," not in present]
    if not missing:
        return
    steps = [
        ["apt-get", "update", "-qq"],
        ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *missing],
    ]
    if output_of("id", "-u").strip() != "0":
        if not shutil.which("sudo") or subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode:
            line = " && ".join(f"sudo {shlex.join(step)}" for step in steps)
            sys.exit(f"Some system packages are missing. Run this line, then this command again:\n\n{line}")
        steps = [["sudo", *step] for step in steps]
    for step in steps:
        run(*step, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def find_uv() -> Path:
    uv = program_in(TOOLS / "uv", "uv")
    if not uv.exists():
        try:
            import ensurepip  # noqa: F401
        except ImportError:  # Debian ships it apart from Python.
            install_system_packages("python3-venv")
        venv.create(TOOLS / "uv", with_pip=True, clear=True)
        run(program_in(TOOLS / "uv", "python"), "-m", "pip", "install", "--quiet", UV)
    return uv


def install_project() -> Path:
    """Returns the project's Python."""
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    python = getattr(sys, "_base_executable", sys.executable)
    run(find_uv(), "sync", "--quiet", "--frozen", "--compile-bytecode", "--python", python, env=environment)
    return program_in(ROOT / ".venv", "python")


def find_conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def conda_create(prefix: Path, *what: str) -> None:
    conda = find_conda() or sys.exit(f"Install micromamba first, to get {what[-1]} from conda-forge.")
    run(
        conda,
        "create",
        "--quiet",
        "--yes",
        "--prefix",
        prefix,
        "--override-channels",
        "-c",
        "conda-forge",
        *what,
    )

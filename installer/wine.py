"""Windows Python under Wine, for building and testing on Linux."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from select import select

from installer import debian13, toolchain

PACKAGES = "nsis gcc-mingw-w64-x86-64-win32"
PYTHON_HOME = toolchain.TOOLS / "windows" / "python"
PYTHON = PYTHON_HOME / "python.exe"
STUBS = toolchain.TOOLS / "windows" / "stubs"
"""Test-only DLLs for what Wine lacks. They go into each prefix, and never into a build."""

NODE = toolchain.TOOLS / "windows" / "node" / "node.exe"
CLAUDE = toolchain.TOOLS / "windows-claude" / "claude.exe"
"""For running real agents under Wine."""

_SITE = PYTHON_HOME / "Lib" / "site-packages"
_WHOLE_PIPE = 2**20
_RANDOM = """unsigned char SystemFunction036(void *, unsigned long);
int ProcessPrng(void *buffer, unsigned long long size) { return SystemFunction036(buffer, size); }"""


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def install() -> None:
    """Needs the network, unlike the rest."""
    if debian13.is_usable():
        toolchain.install_system_packages(f"{PACKAGES} {debian13.PACKAGES}")
        debian13.install_wine()
    else:
        toolchain.install_system_packages(f"{PACKAGES} wine wine64")
    lock, stamp = (toolchain.ROOT / "uv.lock").read_bytes(), PYTHON_HOME / "installed-from"
    if not stamp.exists() or stamp.read_bytes() != lock:
        for folder in (PYTHON_HOME, STUBS):
            shutil.rmtree(folder, ignore_errors=True)
        # 3.11: under Wine 8, later ones crash on importing keyring.
        toolchain.conda_create(PYTHON_HOME, "--platform", "win-64", "python=3.11")
        pinned, uv = PYTHON_HOME / "requirements.txt", toolchain.find_uv()
        toolchain.run(uv, "export", "--quiet", "--frozen", "--no-emit-project", "--output-file", pinned)
        target = [
            "--python-platform",
            "windows",
            "--python-version",
            "3.11",
            "--only-binary",
            ":all:",
            "--compile-bytecode",
        ]
        toolchain.run(
            uv,
            "pip",
            "install",
            "--quiet",
            "--python",
            sys.executable,
            *target,
            "--target",
            _SITE,
            "-r",
            pinned,
        )
        _compile_stubs()
        stamp.write_bytes(lock)
    sources = (windows_path(toolchain.ROOT / name) for name in ("service", "desktop"))
    (_SITE / "deputize.pth").write_text("\n".join(sources), encoding="utf-8")


def install_for_tests() -> None:
    if not debian13.is_usable():
        sys.exit("The tests under Wine need Debian on x86-64, such as the container `python:3.11-bookworm`.")
    install()
    debian13.install_git()


def install_node() -> None:
    if not NODE.exists():
        toolchain.conda_create(NODE.parent, "--platform", "win-64", "nodejs>=22")


def _compile_stubs() -> None:
    def doing_nothing(importer: str, pattern: str) -> str:
        imports = toolchain.output_of("x86_64-w64-mingw32-objdump", "-p", _SITE / "PySide6" / importer)
        return "\n".join(f"void *{name}(void) {{ return 0; }}" for name in set(re.findall(pattern, imports)))

    STUBS.mkdir(parents=True)
    for name, source in {
        "bcryptprimitives": _RANDOM,
        "icuuc": doing_nothing("Qt6Core.dll", r"\b(?:ucnv|UCNV)_\w+"),
        "mscms": doing_nothing("plugins/platforms/qwindows.dll", r"\b\w*(?:ColorProfile|IccProfile)\w*"),
    }.items():
        command = ["x86_64-w64-mingw32-gcc", "-shared", "-s", "-xc", "-", "-ladvapi32", "-o"]
        subprocess.run([*command, STUBS / f"{name}.dll"], input=source.encode(), check=True)


class Wine:
    """One Windows machine, with a user of its own."""

    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.drive_c = folder / "prefix" / "drive_c"
        self.environment = {
            "HOME": str(folder),
            "USER": "user",
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.defpath}",
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.drive_c.parent),
            "WINEDEBUG": "-all",
            "WINEPATH": windows_path(debian13.GIT.parent),
            # With a debugger, a crash would wait for ever. The menu builder writes outside the prefix.
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;mscms=n",
            **variables,
        }

    def python(self, *arguments: str, **variables: str) -> int:
        """Run Python in the checkout, and show its output."""
        folders = (PYTHON_HOME, PYTHON_HOME / "Library" / "bin", debian13.GIT.parent)
        path = ";".join(map(windows_path, folders))
        with subprocess.Popen(
            ["wine", PYTHON, "-u", *arguments],
            cwd=toolchain.ROOT,
            env=self.environment | variables | {"WINEPATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # Given a file, Python dies at its start.
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout is not None
            # Not until the pipe's end: any process that the program left behind keeps that open.
            has_ended = False
            while not has_ended:
                has_ended = process.poll() is not None
                if select([process.stdout], [], [], 0.2)[0]:
                    chunk = os.read(process.stdout.fileno(), _WHOLE_PIPE)
                    print(chunk.decode(errors="replace"), end="", flush=True)
        return process.returncode

    def quietly(self, *command: str, seconds: int = 600) -> int:
        nothing = subprocess.DEVNULL
        bounded = ["timeout", "--foreground", "--signal=KILL", str(seconds), *command]
        return subprocess.call(bounded, env=self.environment, stdin=nothing, stdout=nothing, stderr=nothing)


def _write_starters(folder: Path) -> None:
    """Make `wine` and `wineserver` stand for Wine 10."""
    folder.mkdir()
    view = shlex.join(["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(debian13.WINE.resolve()), "/usr"])
    for name, program in {"wine": "wine64", "wineserver": "wineserver64"}.items():
        script = f'#!/bin/sh\nexec {view} /usr/lib/wine/{program} "$@"\n'
        (folder / name).write_text(script, encoding="utf-8")
        (folder / name).chmod(0o755)


@contextmanager
def fresh_machine(folder: Path, **variables: str) -> Iterator[Wine]:
    wine = Wine(folder, variables)
    wine.drive_c.parent.mkdir(parents=True)
    if debian13.is_usable():
        _write_starters(folder / "bin")
    try:
        # Kept up, or its services would start again from some later program, and hold that one's pipes.
        wine.quietly("wineserver", "--persistent")
        if wine.quietly("wine", "wineboot", "--init") or wine.quietly("wine", "winecfg", "-v", "win10"):
            sys.exit("Wine could not make a prefix. Run `wineboot` to see why.")
        shutil.copytree(STUBS, wine.drive_c / "windows" / "system32", dirs_exist_ok=True)
        yield wine
    finally:
        wine.quietly("wineserver", "--kill", seconds=30)  # This prefix's processes, and no others.
        wine.quietly("wineserver", "--wait", seconds=30)
        shutil.rmtree(wine.drive_c.parent, ignore_errors=True)

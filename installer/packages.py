"""Freezing the app, and wrapping the frozen folder for each system."""

import os
import platform
import secrets
import shutil
import sys
import tomllib
from pathlib import Path

from installer import notices, toolchain, wine

HERE = Path(__file__).parent
VERSION: str = tomllib.loads((toolchain.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"][
    "version"
]


def build_name() -> str:
    """Never the same twice, even of the same code: the libraries beside it may differ."""
    return f"{VERSION}-{secrets.token_hex(4)}"


def _pyinstaller(work: str) -> list[str]:
    return [
        "-m",
        "PyInstaller",
        "-y",
        "--log-level=WARN",
        f"--workpath={work}",
        f"--distpath={work}/frozen",
        "build.spec",
    ]


def freeze(python: Path, work: Path) -> Path:
    toolchain.run(python, *_pyinstaller(str(work)), env={**os.environ, "DEPUTIZE_BUILD": build_name()})
    return work / "frozen" / "deputize"


def freeze_under_wine(machine: wine.Wine, work: Path, name: str) -> Path:
    if code := machine.python(*_pyinstaller(wine.windows_path(work)), DEPUTIZE_BUILD=name):
        sys.exit(code)
    return work / "frozen" / "deputize"


def windows_installer(frozen: Path, output: Path, *, compress: bool = True) -> Path:
    installer, (libraries,) = output / f"Deputize-{VERSION}-setup.exe", frozen.glob("lib-*")
    output.mkdir(parents=True, exist_ok=True)
    values = {"VERSION": VERSION, "FROZEN": frozen, "LIBRARIES": libraries.name, "OUTPUT": installer}
    values |= {"ASSETS": toolchain.ROOT / "assets"}
    if not compress:
        values["UNCOMPRESSED"] = "yes"
    if signer := os.environ.get("DEPUTIZE_SIGN"):
        values["SIGNER"] = signer
        for program in frozen.glob("*.exe"):
            toolchain.run(signer, program)
    default = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS", "makensis.exe")
    makensis = shutil.which("makensis") or shutil.which(default) or sys.exit("Install NSIS 3 first.")
    defines = (f"-D{name}={value}" for name, value in values.items())
    toolchain.run(makensis, "-V2", "-WX", "-INPUTCHARSET", "UTF8", *defines, HERE / "deputize.nsi")
    return installer


def linux_archive(frozen: Path, output: Path) -> Path:
    extras = [*(HERE / "linux").iterdir(), toolchain.ROOT / "assets" / "deputize.png"]
    for file in (*extras, *frozen.glob(f"lib-*/{notices.FILE_NAME}")):
        shutil.copy(file, frozen)
    name = output / f"deputize-{VERSION}-linux-{platform.machine()}"
    return Path(shutil.make_archive(str(name), "gztar", frozen.parent, frozen.name))


def disk_image(frozen: Path, output: Path) -> Path:
    image, contents = output / f"Deputize-{VERSION}-{platform.machine()}.dmg", frozen.with_name("image")
    shutil.rmtree(contents, ignore_errors=True)
    shutil.copytree(frozen.with_name("Deputize.app"), contents / "Deputize.app", symlinks=True)
    (contents / "Applications").symlink_to("/Applications")
    output.mkdir(parents=True, exist_ok=True)
    toolchain.run(
        "hdiutil", "create", "-ov", "-format", "ULFO", "-volname", "Deputize", "-srcfolder", contents, image
    )
    return image

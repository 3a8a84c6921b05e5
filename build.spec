"""One folder with the windowed tray app and the console `deputize`. `installer/build.py` runs this."""

import os
import re
import sys
from importlib.metadata import files as files_of
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, get_package_paths

from deputize import __version__

ROOT = Path(SPECPATH)
sys.path.insert(0, str(ROOT))
from installer import notices

ICON = str(ROOT / "assets" / ("deputize.icns" if sys.platform == "darwin" else "deputize.ico"))
SCRIPTS = {
    "deputize": ROOT / "service/deputize/__main__.py",
    "deputize-tray": ROOT / "installer/tray.py",
}
UNUSED = """tkinter unittest pydoc_data setuptools pkg_resources mcp.cli mypy pydantic.mypy PIL
    hypothesis pytest _pytest readline curses xmlrpc PyQt5 PyQt6 PySide2""".split()
UNUSED_FILES = re.compile(
    r"opengl32sw|Qt6?(Qml|Quick|OpenGL|Pdf|Svg|VirtualKeyboard|EglF)|translations/(?!qtbase_zh_CN)"
    r"|plugins/(tls|networkinformation|generic|iconengines|imageformats|egldev|xcbgl|platformthemes/libqgtk)"
    r"|platforms/(lib)?q(direct2d|eglfs|linuxfb|minimal|vkkhr|vnc)"
)
# Qt's would leave its variables to our children, and the others would slow down the bridge's start.
UNUSED_HOOKS = re.compile(r"pyi_rth_(pyside6|multiprocessing|inspect|pkgutil|setuptools|cryptography)")


def conpty_files():
    """pywinpty finds these beside itself. It links winpty.dll too, but we never start that one's agent."""
    if sys.platform != "win32":
        return []
    folder = Path(get_package_paths("winpty")[1])
    return [(str(folder / name), "winpty") for name in ("conpty.dll", "OpenConsole.exe", "winpty.dll")]


def analyse():
    """Once for both programs, which share every module and import only what they use."""
    analysis = Analysis(
        list(map(str, SCRIPTS.values())),
        pathex=[str(ROOT / "service"), str(ROOT / "desktop")],
        binaries=conpty_files(),
        datas=collect_data_files("deputize") + collect_data_files("deputize_desktop"),
        hiddenimports=[
            *(file.name.partition(".")[0] for file in files_of("tomli") if "__mypyc" in file.name),
            *(f"deputize_desktop.pages.{file.stem}" for file in ROOT.glob("desktop/*/pages/[!_]*.py")),
        ],
        excludes=UNUSED,
        # Modules stay outside the program, so a running bridge can still import after an upgrade replaced it.
        noarchive=True,
    )
    if sys.platform == "linux":  # The desktop's own libraries suit it better than ours.
        analysis.exclude_system_libraries(["libssl*", "libcrypto*", "libffi*", "libsqlite*", "libxcb-cursor*"])
    for files in (analysis.binaries, analysis.datas):
        files[:] = [file for file in files if not UNUSED_FILES.search(Path(file[0]).as_posix())]
    analysis.scripts[:] = [script for script in analysis.scripts if not UNUSED_HOOKS.match(script[0])]
    return analysis


def version_details(name, description):
    from PyInstaller.utils.win32 import versioninfo as v

    numbers = (*map(int, __version__.split(".")), 0)
    texts = {"ProductName": "Deputize", "FileDescription": description, "OriginalFilename": f"{name}.exe"}
    texts |= {"FileVersion": __version__, "ProductVersion": __version__}
    table = v.StringTable("040904B0", [v.StringStruct(*pair) for pair in texts.items()])
    return v.VSVersionInfo(
        v.FixedFileInfo(numbers, numbers),
        [v.StringFileInfo([table]), v.VarFileInfo([v.VarStruct("Translation", [0x409, 1200])])],
    )


def program(analysis, name, description, console):
    others = set(SCRIPTS.values()) - {SCRIPTS[name]}
    return EXE(
        PYZ(analysis.pure),
        [script for script in analysis.scripts if Path(script[1]) not in others],
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else ICON,
        version=version_details(name, description) if sys.platform == "win32" else None,
        # Each build has a folder of its own, so an upgrade overwrites nothing that a running bridge uses.
        contents_directory=f"lib-{os.environ.get('DEPUTIZE_BUILD', __version__)}",
        codesign_identity=os.environ.get("DEPUTIZE_SIGN") if sys.platform == "darwin" else None,
    )


analysis = analyse()
files = [*analysis.binaries, *analysis.datas]
notices_file = Path(workpath, notices.FILE_NAME)
notices_file.write_text(notices.for_files(Path(source) for _, source, _ in files), encoding="utf-8")
folder = COLLECT(
    program(analysis, "deputize", "Deputize command line and service", console=True),
    program(analysis, "deputize-tray", "Deputize", console=False),
    [*files, (notices.FILE_NAME, str(notices_file), "DATA")],
    name="deputize",
)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Deputize.app",
        icon=ICON,
        bundle_identifier="app.deputize",
        version=__version__,
        info_plist={"LSUIElement": True, "LSBackgroundOnly": False, "CFBundleExecutable": "deputize-tray"},
    )

"""What is different in a PyInstaller build."""

import os
import sys
from pathlib import Path

IS_FROZEN = bool(getattr(sys, "frozen", False))
TRAY_PROGRAM = "deputize-tray"


def keep_the_bundle_from_children() -> None:
    """Hide our libraries from the programs we start. Call again after importing Qt, which adds to PATH."""
    if not IS_FROZEN:
        return
    bundle = Path(vars(sys)["_MEIPASS"])
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    os.environ.pop("LD_LIBRARY_PATH_ORIG", None)
    for name in os.environ.keys() & {"PATH", "LD_LIBRARY_PATH"}:
        kept = [
            each for each in os.environ.pop(name).split(os.pathsep) if not Path(each).is_relative_to(bundle)
        ]
        if kept:
            os.environ[name] = os.pathsep.join(kept)
    if sys.platform == "win32":
        import ctypes

        os.add_dll_directory(str(bundle))  # Unlike the bootloader's setting, this is not inherited.
        ctypes.windll.kernel32.SetDllDirectoryW(None)

"""A frozen build's place on the machine: its running processes, its menu entry and PATH."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from deputize.system.frozen import IS_FROZEN

_FOLDER = Path(sys.executable).parent


def running_copies(program: str) -> list[psutil.Process]:
    """Other processes of that program of this very installation."""
    wanted, found = Path(sys.executable).with_stem(program), []
    for process in psutil.process_iter() if IS_FROZEN else ():
        if process.pid != os.getpid() and any(_is_at(wanted, way) for way in (process.exe, process.cmdline)):
            found.append(process)
    return found


def _is_at(wanted: Path, read: Callable[[], str | list[str]]) -> bool:
    """Tell whether a process runs that program, even if an upgrade has renamed it."""
    with suppress(psutil.Error, OSError, IndexError):
        path = Path(answer if isinstance(answer := read(), str) else answer[0])
        return (
            path.is_absolute()
            and path.parent.samefile(_FOLDER)
            and path.name.lower().split(".old-")[0] == wanted.name
        )
    return False


if sys.platform == "win32":
    import winreg

    import pywintypes
    import win32con
    import win32gui

    def set_on_path(on: bool) -> None:
        """Add our folder to PATH, or take it out. The installer's strings would cut a long PATH short."""
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            old, kind = "", winreg.REG_EXPAND_SZ
            with suppress(FileNotFoundError):
                old, kind = winreg.QueryValueEx(key, "Path")
            folders = old.split(";") if old else []
            others = [each for each in folders if Path(each) != _FOLDER]
            if on == (others != folders):
                return
            if new := ";".join([*others, str(_FOLDER)] if on else others):
                winreg.SetValueEx(key, "Path", 0, kind, new)
            else:
                winreg.DeleteValue(key, "Path")
        with suppress(pywintypes.error):  # So that new terminals see it.
            message = (win32con.HWND_BROADCAST, win32con.WM_SETTINGCHANGE, 0, "Environment")
            win32gui.SendMessageTimeout(*message, win32con.SMTO_ABORTIFHUNG, 2000)  # type: ignore[arg-type]

    def set_in_menu(on: bool) -> None:
        """The installer makes the Start menu's shortcut."""

else:
    from deputize.system.autostart import desktop_entry
    from deputize.system.files import write_atomically
    from deputize.system.launch import tray_command
    from deputize.system.places import Places

    def set_on_path(on: bool) -> None:
        link = Path.home() / ".local" / "bin" / "deputize"
        if on and os.path.lexists(link) and link.resolve() != Path(sys.executable).resolve():
            print(f"{link} is another program's, and was left. Ours is {sys.executable}.")
        elif on and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(sys.executable)
        elif not on and link.is_symlink() and link.readlink() == Path(sys.executable):
            link.unlink()

    def set_in_menu(on: bool) -> None:
        data = Places.here().folder("XDG_DATA_HOME", Path.home() / ".local" / "share")
        entry = data / "applications" / "deputize.desktop"
        if on and sys.platform == "linux":
            write_atomically(entry, desktop_entry(tray_command(), str(_FOLDER / "deputize.png")).encode())
        else:
            entry.unlink(missing_ok=True)

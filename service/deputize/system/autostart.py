"""Starting the tray app at login."""

import sys
from contextlib import suppress

from deputize.system.home import Home
from deputize.system.launch import tray_command


def _command(home: Home) -> list[str]:
    return [*tray_command(), *home.arguments, "--background"]


if sys.platform == "win32":
    import subprocess
    import winreg

    _KEY, _NAME = r"Software\Microsoft\Windows\CurrentVersion\Run", "Deputize"

    def starts_at_login() -> bool:
        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _KEY) as key:
            return bool(winreg.QueryValueEx(key, _NAME))
        return False

    def set_start_at_login(home: Home, on: bool) -> None:
        with suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _KEY) as key:
            if on:
                winreg.SetValueEx(key, _NAME, 0, winreg.REG_SZ, subprocess.list2cmdline(_command(home)))
            else:
                winreg.DeleteValue(key, _NAME)

else:
    import re
    from pathlib import Path

    from deputize.system.files import write_atomically
    from deputize.system.places import Places

    _LABEL = "app.deputize.tray"

    def starts_at_login() -> bool:
        return _file().exists()

    def set_start_at_login(home: Home, on: bool) -> None:
        if not on:
            with suppress(FileNotFoundError):
                _file().unlink()
        elif sys.platform == "darwin":
            import plistlib  # Its XML parser would weigh on the tray.

            job = {"Label": _LABEL, "ProgramArguments": _command(home), "RunAtLoad": True}
            write_atomically(_file(), plistlib.dumps(job))
        else:
            write_atomically(_file(), desktop_entry(_command(home)).encode())

    def desktop_entry(command: list[str], icon: str = "deputize") -> str:
        # A quoted word is unescaped twice: as a value, then as an argument.
        words = (
            re.sub(r'["`$\\]', r"\\\g<0>", word).replace("\\", "\\\\").replace("%", "%%") for word in command
        )
        line = " ".join(f'"{word}"' for word in words)
        return (
            f"[Desktop Entry]\nType=Application\nName=Deputize\nExec={line}\nIcon={icon}\n"
            "Categories=Development;\n"
            "Comment=Let the coding agent you use hand work to any other\n"
            "Comment[zh_CN]=让你的编程智能体把工作交给其他智能体\n"
        )

    def _file() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
        return Places.here().dot_config / "autostart" / "deputize.desktop"

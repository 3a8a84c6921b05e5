"""The user's folders and programs, as other applications see them."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from deputize.system.environment import find_program
from deputize.system.home import expand


@dataclass(frozen=True)
class Places:
    environment: Mapping[str, str]
    platform: str = sys.platform

    @classmethod
    def here(cls) -> "Places":
        return cls(dict(os.environ))

    @property
    def is_windows(self) -> bool:
        return self.platform == "win32"

    def folder(self, variable: str, default: Path) -> Path:
        named = self.environment.get(variable)
        return expand(named).absolute() if named else default

    @property
    def home(self) -> Path:
        return self.folder("USERPROFILE" if self.is_windows else "HOME", Path.home())

    @property
    def dot_config(self) -> Path:
        """Where command-line tools keep settings, on every system."""
        return self.folder("XDG_CONFIG_HOME", self.home / ".config")

    @property
    def roaming_or_dot_config(self) -> Path:
        return (
            self.folder("APPDATA", self.home / "AppData" / "Roaming") if self.is_windows else self.dot_config
        )

    @property
    def app_settings(self) -> Path:
        """Where desktop applications keep settings."""
        is_mac = self.platform == "darwin"
        return self.home / "Library" / "Application Support" if is_mac else self.roaming_or_dot_config

    def store_app_settings(self, package_pattern: str) -> list[Path]:
        """What a Microsoft Store (MSIX) application sees in place of %APPDATA%."""
        packages = self.folder("LOCALAPPDATA", self.home / "AppData" / "Local") / "Packages"
        found = sorted(packages.glob(package_pattern)) if self.is_windows else []
        return [package / "LocalCache" / "Roaming" for package in found]

    def find_program(self, command: str) -> str | None:
        return find_program(command, self.environment)

    def exists(self, path: str) -> bool:
        return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 (these never raise)

"""Where Deputize keeps its settings and data."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deputize.system.files import make_private
from deputize.system.variables import DATA_VARIABLE, HOME_VARIABLE

_OURS = """tasks.db tasks.db-* service.json keys.json service.lock start.lock hosts.lock
    app.json app.lock npm-agents run-scratch task-snapshots hosts/attached.json hosts/connected.json
    hosts/last-repair.json hosts/backups hosts/launch logs/service.log* logs/tray.log* logs/orphans.log*
    logs/start.log logs/uninstall.log task-landings damaged-*-tasks.db* app.knock agent-state
    checkpoints/store.db* checkpoints/large checkpoints/scratch drafts.json
    switched-on task-images wake-notices keyring.key*"""
SEALING_KEY = "keyring.key"


def expand(path: str | Path) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this leaves `~nobody-of-that-name` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


class Home:
    """One folder for everything if `root` is given, else the platform's config and data folders."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = expand(root).resolve() if root else None

    @classmethod
    def locate(cls, option: str | Path | None = None) -> "Home":
        """The home that `--home` names, else the one the environment names, else the default."""
        named = option or os.environ.get(HOME_VARIABLE)
        return cls(Path(named) if named else None)

    @cached_property
    def config_dir(self) -> Path:
        if self.root:
            return self.root
        import platformdirs  # Slow to import, and the bridge's handshake needs no folder.

        return platformdirs.user_config_path("deputize", appauthor=False, roaming=True)

    @cached_property
    def data_dir(self) -> Path:
        if self.root:
            return self.root
        import platformdirs

        return platformdirs.user_data_path("deputize", appauthor=False)

    @property
    def settings_file(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def database(self) -> Path:
        return self.data_dir / "tasks.db"

    @property
    def damaged_databases(self) -> list[Path]:
        return sorted(self.data_dir.glob("damaged-*-tasks.db"))

    @property
    def endpoint_file(self) -> Path:
        return self.data_dir / "service.json"

    @property
    def service_lock(self) -> Path:
        return self.data_dir / "service.lock"

    @property
    def switch_file(self) -> Path:
        """Exists while the user wants the service on."""
        return self.data_dir / "switched-on"

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"

    @property
    def sealing_key_file(self) -> Path:
        """What we keep in the keyring cannot be read without it."""
        return self.data_dir / SEALING_KEY

    @property
    def log_dir(self) -> Path:
        return self.data_dir / "logs"

    @property
    def hosts_dir(self) -> Path:
        return self.data_dir / "hosts"

    @property
    def keys_file(self) -> Path:
        return self.data_dir / "keys.json"

    @property
    def agents_dir(self) -> Path:
        """Agents that we were asked to install."""
        return self.data_dir / "npm-agents"

    @property
    def images_dir(self) -> Path:
        """Where tasks' pictures are copied. The name is distinctive, as whatever else is there is deleted."""
        return self.data_dir / "task-images"

    @property
    def wake_dir(self) -> Path:
        """Where notices wait for our plugin in a host."""
        return self.data_dir / "wake-notices"

    @property
    def agent_state_dir(self) -> Path:
        """What agents keep for our runs alone, such as conversations that are not the user's own."""
        return self.data_dir / "agent-state"

    @property
    def checkpoints_dir(self) -> Path:
        return self.data_dir / "checkpoints"

    @property
    def worktrees_dir(self) -> Path:
        return self.data_dir / "task-trees"

    @property
    def runs_dir(self) -> Path:
        return self.data_dir / "run-scratch"

    @property
    def link_test_dir(self) -> Path:
        """Where the first-run test runs."""
        return self.data_dir / "link-test"

    @property
    def managed_dirs(self) -> tuple[Path, ...]:
        """The folders whose content is ours to remove."""
        of_tasks = (self.runs_dir, self.checkpoints_dir, self.worktrees_dir)
        return (*of_tasks, self.log_dir, self.hosts_dir, self.agents_dir)

    def clears(self, folder: str | Path) -> bool:
        """Tell whether files put in that folder could be removed by us."""
        return any(Path(folder).resolve().is_relative_to(each.resolve()) for each in self.managed_dirs)

    @property
    def variables(self) -> dict[str, str]:
        """What another process needs besides `arguments` to find this home's data."""
        moved = os.environ.get(DATA_VARIABLE)
        return {DATA_VARIABLE: moved} if moved and not self.root else {}

    @property
    def arguments(self) -> list[str]:
        """What makes another `deputize` process use this home."""
        return ["--home", str(self.root)] if self.root else []

    def create(self) -> None:
        """Make our folders, owner-only, since they quote the user's code.

        An existing home keeps its own mode: it may hold other things.
        """
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in self.managed_dirs:
            folder.mkdir(mode=0o700, exist_ok=True)
            make_private(folder)

    def erase(self) -> None:
        """Delete only what we put there, since a home may be a folder that holds other things."""
        import shutil

        for pattern in _OURS.split():
            for path in self.data_dir.glob(pattern):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink()
        self.settings_file.unlink(missing_ok=True)
        # The worktrees' folder goes only if it is empty: it may hold the one copy of work never applied.
        for folder in (*self.managed_dirs, self.link_test_dir, self.config_dir, self.data_dir):
            with suppress(OSError):
                folder.rmdir()

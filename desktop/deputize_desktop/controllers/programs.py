"""Opening the person's own programs on a task."""

import asyncio
import re
import subprocess
import sys
from collections.abc import Callable, Mapping

from PySide6.QtCore import QObject

from deputize.errors import DeputizeError
from deputize.system.environment import find_program, login_environment
from deputize.system.home import Home
from deputize.system.launch import own_command
from deputize.system.terminal_window import open_terminal
from deputize_desktop.jobs import Jobs

_EDITORS = ("code", "cursor", "windsurf", "zed", "codium", "subl", "idea", "pycharm", "webstorm")
Failed = Callable[[Exception], object]


class Programs(QObject):
    def __init__(self, home: Home, jobs: Jobs) -> None:
        super().__init__()
        self._home, self._jobs = home, jobs

    def open_editor(self, folder: str, failed: Failed) -> None:
        """Open the editor that `VISUAL` names if it is one of ours, or else the first that is installed."""

        def opening(environment: Mapping[str, str]) -> None:
            words = re.findall(r"[a-z]+", re.split(r"[/\\]", environment.get("VISUAL", "").lower())[-1])
            names = sorted(_EDITORS, key=lambda name: name not in words)
            if not (program := next(filter(None, (find_program(name, environment) for name in names)), None)):
                remedy = self.tr("Put one of these on your PATH: {0}.").format(", ".join(_EDITORS))
                raise DeputizeError(self.tr("No editor was found."), remedy)
            flags, nothing = 0, subprocess.DEVNULL
            if sys.platform == "win32":
                flags = subprocess.CREATE_NO_WINDOW
            # The folder is no argument, since on Windows these are batch files, which would parse its name.
            subprocess.Popen(
                [program, "."],
                cwd=folder,
                env=environment,
                stdin=nothing,
                stdout=nothing,
                stderr=nothing,
                start_new_session=True,
                creationflags=flags,
            )

        self._do(opening, failed)

    def take_over(self, task_id: str, failed: Failed) -> None:
        """Continue the worker's conversation by hand, in a terminal window."""
        command = [*own_command(), *self._home.arguments, "tasks", "open", task_id]
        self._do(lambda environment: open_terminal(command, environment), failed)

    def _do(self, work: Callable[[Mapping[str, str]], None], failed: Failed) -> None:
        async def doing() -> None:
            try:
                await asyncio.to_thread(work, await login_environment())
            except (DeputizeError, OSError) as error:
                failed(error)

        self._jobs.spawn(doing())

"""All of the service's terminals."""

import asyncio
import builtins
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from deputize.errors import DeputizeError, ServiceOffError
from deputize.hosts import launch
from deputize.hosts.entry import DEFAULT_NAME
from deputize.hosts.status import Hosts
from deputize.hosts.table import HOSTS
from deputize.records import new_id, now
from deputize.system.environment import overlay, with_our_installs
from deputize.system.home import Home
from deputize.system.places import Places
from deputize.system.processes import nearest_root
from deputize.system.redaction import Redactor
from deputize.system.settings import SettingsFile
from deputize.system.shell import for_a_terminal, shell_command
from deputize.system.variables import (
    HOME_VARIABLE,
    SOURCE_HANDLE_VARIABLES,
    TERMINAL_VARIABLE,
    WORKER_VARIABLES,
)
from deputize.terminals.records import (
    MAX_COMMAND_LENGTH,
    MAX_TERMINALS,
    TerminalInfo,
)
from deputize.terminals.signal import Signal
from deputize.text import shorten

if TYPE_CHECKING:
    from deputize.terminals.terminal import Terminal

_NAME_LENGTH = 80


class Errand(NamedTuple):
    """What a person opens a terminal for, outside any workspace."""

    directory: str
    program: list[str] | None = None
    """None is their shell."""


class Terminals:
    def __init__(self, home: Home, environment: Mapping[str, str]) -> None:
        self._home = home
        self._settings = SettingsFile(home)
        self._environment = environment
        self._open: dict[str, Terminal] = {}
        self._is_closed = False
        self._changed = Signal()
        """A terminal has opened, exited or closed."""

    def list(self, workspace_id: str | None = None) -> list[TerminalInfo]:
        return [each.info for each in self._open.values() if workspace_id in (None, each.info.workspace_id)]

    async def until_changed(self, after: int, seconds: float) -> int:
        """Waits for a list other than version `after`, and returns its version."""
        await self._changed.until(lambda: self._changed.count != after or self._is_closed, seconds)
        if self._is_closed:
            raise ServiceOffError
        return self._changed.count

    def require(self, terminal_id: str) -> "Terminal":
        if terminal_id not in self._open:
            raise DeputizeError(
                f"terminalId: there is no terminal {terminal_id[:_NAME_LENGTH]!r}.",
                "It was closed, or the service has restarted. terminal_list shows the open ones.",
            )
        return self._open[terminal_id]

    def containing(self, pid: int, marker: str | None) -> TerminalInfo | None:
        """Find the terminal that a process runs in, by its ancestors or else by its marker variable."""
        roots = {each.pid: each for each in self._open.values() if each.pid}
        found = nearest_root(pid, roots) or self._open.get(marker or "")
        return found.info if found else None

    async def open(
        self,
        workspace_id: str,
        opened_by: str,
        callers_environment: Mapping[str, str],
        *,
        name: str | None = None,
        directory: str | None = None,
        command: str | None = None,
        host: str | None = None,
        errand: Errand | None = None,
    ) -> TerminalInfo:
        """Open a shell; or `command` in one; or `host`, attached for this launch; or an errand."""
        from deputize.terminals.terminal import Terminal  # With pyte, 4 MiB that most services never need.

        cwd = errand.directory if errand else self._settings.read().directory_in(workspace_id, directory)
        if command and ("\0" in command or len(command) > MAX_COMMAND_LENGTH):
            raise DeputizeError(
                f"command has a NUL, or is over the limit of {MAX_COMMAND_LENGTH} characters.",
                "Put it in a script.",
            )
        terminal_id = new_id()
        environment = self._environment_for(terminal_id, callers_environment)
        program = (errand and errand.program) or shell_command(command, environment)
        if host:
            program, environment = await asyncio.to_thread(self._launch, host, environment)
        mask = Redactor({**environment, **callers_environment})
        title = name or (HOSTS[host].title if host else command) or Path(program[0]).stem
        info = TerminalInfo(
            terminal_id=terminal_id,
            workspace_id=workspace_id,
            name=shorten(mask(title), _NAME_LENGTH),
            working_directory=cwd,
            host=host,
            opened_by=opened_by,
            created_at=now(),
        )
        self._check_room()
        terminal = self._open[terminal_id] = Terminal(info, mask, self._changed.send)
        try:
            await terminal.start(program, environment, os.environ)
        except OSError as error:
            self._open.pop(terminal_id, None)
            raise DeputizeError(
                f"The terminal did not start ({error}).", f"Check that {program[0]} runs in {cwd}."
            ) from error
        finally:
            self._changed.send()
        return info

    async def close(self, terminal_id: str) -> TerminalInfo:
        terminal = self.require(terminal_id)

        async def close() -> None:
            await terminal.close()  # Until then, what runs in it must still be known to be inside.
            self._open.pop(terminal_id, None)
            self._changed.send()

        await asyncio.shield(close())
        return terminal.info

    async def close_all(self) -> None:
        self._is_closed = True
        await asyncio.gather(*(terminal.close() for terminal in self._open.values()))
        self._open.clear()
        self._changed.send()

    def _check_room(self) -> None:
        if self._is_closed:
            raise ServiceOffError
        if len(self._open) >= MAX_TERMINALS:
            raise DeputizeError(
                f"{MAX_TERMINALS} terminals are open, which is the limit.",
                "Close one. Those that have exited count too.",
            )

    def _environment_for(self, terminal_id: str, callers: Mapping[str, str]) -> Mapping[str, str]:
        shared = {name: value for name, value in callers.items() if name in WORKER_VARIABLES}
        environment = for_a_terminal(with_our_installs(self._home, overlay(self._environment, shared)))
        for name in SOURCE_HANDLE_VARIABLES:
            environment.pop(name, None)
        if self._home.root:
            environment[HOME_VARIABLE] = str(self._home.root)
        return environment | {TERMINAL_VARIABLE: terminal_id}

    def _launch(
        self, host: str, environment: Mapping[str, str]
    ) -> tuple[builtins.list[str], Mapping[str, str]]:
        """What `deputize launch` would run. Prepared here, so that a refusal opens nothing."""
        if host not in HOSTS:
            raise DeputizeError(
                f"{host[:_NAME_LENGTH]!r} is not a host that can attach in a terminal. "
                "Agents that can execute tasks are another list, which `deputize agents` shows.",
                f"Choose one of {', '.join(launch.LAUNCHABLE_HOSTS)}.",
            )
        return launch.prepare(Hosts(self._home, Places(environment)), HOSTS[host], [], DEFAULT_NAME, None)

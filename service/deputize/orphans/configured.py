"""The servers that the hosts' configs name, at user level and in the projects where processes run."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from deputize.errors import DeputizeError
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.entry import entries_in
from deputize.hosts.table import HOSTS, Host
from deputize.orphans.commands import Invocation, base_name, unwrap
from deputize.system.places import Places

_PLACEHOLDER = re.compile(r"\$\{|\{env:|%\w+%|^[$~]")
"""The host puts something else there."""


class Configured(NamedTuple):
    host: str
    name: str
    invocation: Invocation
    folder: str | None = None
    """The project, if only that project's config has it."""

    @property
    def is_ambiguous(self) -> bool:
        """Whether it is like `node server.js`, which is a different program in each folder."""
        target = self.invocation.target
        return (
            self.folder is None
            and bool(re.search(r"\.([cm]?[jt]s|py|sh)$", target))
            and not re.match(r"/|\w:/", target)
        )

    def is_run_by(self, running: Invocation, cwd: str) -> bool:
        target = self.invocation.target
        # Split again, as a process title has lost its quoting.
        wanted, given = (" ".join(each.arguments).split() for each in (self.invocation, running))
        if _PLACEHOLDER.search(target):  # Only what follows it is known.
            is_the_program = running.target.endswith(re.split(r"[}%]|^~|^\$\w+", target)[-1] or "\0")
        else:
            is_on_path = "/" not in target and "." not in target
            is_the_program = (base_name(running.target) if is_on_path else running.target) == target
        return (
            is_the_program
            and self.folder in (None, cwd)
            and len(wanted) == len(given)
            and all(
                a == b or (_PLACEHOLDER.search(a) and a.startswith("-") == b.startswith("-"))
                for a, b in zip(wanted, given, strict=True)
            )
        )


class ConfigReader:
    """Parses a file again only when it has changed."""

    def __init__(self, places: Places) -> None:
        self._user_files = [(host, file) for host in HOSTS.values() for file in host.files(places)]
        self._parsed: dict[str, tuple[tuple[int, int], list[Configured]]] = {}

    def read(self, folders: Iterable[str]) -> list[Configured]:
        known, self._parsed = self._parsed, {}
        for path, host, file, folder in self._files(folders):
            try:
                details = os.stat(path)  # noqa: PTH116 (many a scan)
            except OSError:
                continue
            stamp = (details.st_mtime_ns, details.st_size)
            if path in known and known[path][0] == stamp:
                self._parsed.setdefault(path, known[path])
            elif path not in self._parsed:
                file = file.model_copy(update={"path": Path(path)})
                self._parsed[path] = stamp, _servers_in(host, file, folder)
        return [server for _, servers in self._parsed.values() for server in servers]

    def _files(self, folders: Iterable[str]) -> Iterator[tuple[str, Host, ConfigFile, str | None]]:
        yield from ((str(file.path), host, file, None) for host, file in self._user_files)
        for folder in folders:
            for host in HOSTS.values():
                if file := host.project_file:
                    yield os.path.join(folder, file.path), host, file, folder  # noqa: PTH118


def _servers_in(host: Host, file: ConfigFile, folder: str | None) -> list[Configured]:
    try:
        entries = list(entries_in(file.read(), host, file))
    except DeputizeError:
        return []  # `hosts lint` reports it.
    found = (Configured(host.id, entry.path[-1], unwrap(tuple(entry.command)), folder) for entry in entries)
    # A bare `node` or `bash` would claim every one of them.
    return [each for each in found if each.invocation.target and not each.invocation.is_bare_interpreter]

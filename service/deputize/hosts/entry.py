"""Server entries: making ours, and reading anyone's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from deputize.bridge.offline import Catalogue
from deputize.errors import DeputizeError
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.formats.document import ABSENT, Document, KeyPath
from deputize.hosts.table import Host
from deputize.limits import DEFAULT_MAX_WAIT_SECONDS
from deputize.system.home import Home
from deputize.system.launch import own_command

DEFAULT_NAME = "deputize"
BRIDGE = "mcp-stdio"
_REPLY_MARGIN_SECONDS = 30


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", name):
        raise DeputizeError(f"{name!r} cannot name an entry.", "Use up to 32 letters, digits, - and _.")
    return name


def check_toolsets(names: list[str]) -> list[str]:
    known = [name for name in Catalogue().toolsets if name != "worker"]
    if not names or not set(names) <= set(known):
        raise DeputizeError("--tools names an unknown set.", f"Choose from {', '.join(known)}.")
    return names


def our_entry(
    host: Host, home: Home, toolsets: Sequence[str] | None, shared_with: Sequence[Host] = ()
) -> dict[str, Any]:
    """Make our entry, which also suits the hosts that read the same file. It holds no token and no port."""
    readers = (host, *shared_with)
    wait = min(
        each.call_limit - _REPLY_MARGIN_SECONDS if each.call_limit else DEFAULT_MAX_WAIT_SECONDS
        for each in readers
    )
    command = [*own_command(), *home.arguments, BRIDGE, "--max-wait", f"{wait:.0f}"]
    if toolsets:
        command += ["--tools", ",".join(toolsets)]
    keys = {name: value for each in readers for name, value in each.keys.items()}
    # A host may strip or never have had the variable that moved our folder.
    environment = {host.environment_key: home.variables} if home.variables else {}
    return {**command_keys(command, as_list=host.command_is_a_list), **keys, **environment}


def command_keys(command: Sequence[str], *, as_list: bool) -> dict[str, Any]:
    return {"command": list(command)} if as_list else {"command": command[0], "args": list(command[1:])}


@dataclass(frozen=True)
class Entry:
    """One server in a host's file, whoever put it there."""

    path: KeyPath
    fields: dict[str, Any]

    @property
    def _launch(self) -> tuple[KeyPath, str, dict[str, Any]]:
        # Old Zed builds nest `{path, args, env}` in `command`, and Cline nests the usual keys.
        for holder, key in (("command", "path"), ("transport", "command")):
            if isinstance(nested := self.fields.get(holder), dict):
                return (*self.path, holder), key, nested
        return self.path, "command", self.fields

    @property
    def command(self) -> list[str]:
        """The program and its arguments. It is empty for a URL, or an entry that makes no sense."""
        _, key, fields = self._launch
        program, args = fields.get(key), fields.get("args", [])
        words = program if isinstance(program, list) else [program, *args] if isinstance(args, list) else []
        if not words or not all(isinstance(word, str | int | float) for word in words):
            return []
        return [str(word) for word in words]

    @property
    def environment(self) -> dict[str, str]:
        fields = self._launch[2]
        given = fields.get("env") or fields.get("environment")
        return {name: str(value) for name, value in given.items()} if isinstance(given, dict) else {}

    @property
    def private_names(self) -> set[str]:
        """Its variables and headers. Any of them can hold a secret, whatever it is called."""
        tables = (self._launch[2].get(key) for key in ("env", "environment", "headers", "http_headers"))
        return {name for table in tables if isinstance(table, dict) for name in table}

    @property
    def is_enabled(self) -> bool:
        return self.fields.get("enabled") is not False and self.fields.get("disabled") is not True

    @property
    def runs_our_bridge(self) -> bool:
        launcher = self.command[: self.command.index(BRIDGE)] if BRIDGE in self.command else []
        return any(
            re.search(r"(^|[\\/])deputize(\.exe|[\\/]__main__\.py)?$", word, re.I) for word in launcher
        )

    @property
    def home_arguments(self) -> list[str]:
        """Which Deputize home it leads to."""
        return self.command[self.command.index("--home") :][:2] if "--home" in self.command else []

    def edits_for_its_url(self, host: Host) -> dict[KeyPath, Any]:
        """Make an entry whose command is a URL one that is reached by it, if that loses nothing."""
        url, *arguments = self.command
        is_plain = re.fullmatch(r"\S+", url) and not re.search(r"/sse/?(\?|$)", url)  # SSE is another type.
        if not (host.url_keys and is_plain) or arguments or self.environment or self._launch[0] != self.path:
            return {}
        for_a_program = ("command", "args", "env", "environment", "type", "transport")
        gone = [key for key in for_a_program if key in self.fields]
        keys = {key: value or url for key, value in host.url_keys.items()}
        keys |= {key: ABSENT for key in gone if key not in keys}
        return {(*self.path, key): value for key, value in keys.items()}

    def edits_for(self, command: Sequence[str]) -> dict[KeyPath, Any]:
        """What to put where, so that the entry runs `command`, in the shape it has now."""
        holder, key, fields = self._launch
        given = fields[key] if isinstance(fields.get(key), list) else fields.get("args", [])
        as_written = {str(word): word for word in given}  # A port may be a number.
        words = [command[0], *(as_written.get(word, word) for word in command[1:])]
        keys = command_keys(words, as_list=isinstance(fields.get(key), list))
        if not keys.get("args") and "args" not in fields:
            keys.pop("args", None)
        return {(*holder, key if name == "command" else name): value for name, value in keys.items()}


def entries_in(document: Document, host: Host, file: ConfigFile) -> Iterator[Entry]:
    def walk(value: Any, path: KeyPath, pattern: KeyPath) -> Iterator[Entry]:
        if isinstance(value, dict) and not pattern:
            yield Entry(path, value)
        elif isinstance(value, dict):
            for key in value if pattern[0] == "*" else value.keys() & {pattern[0]}:
                yield from walk(value[key], (*path, key), pattern[1:])

    for container in ((file.container,), *host.other_containers):
        yield from walk(document.data, (), (*container, "*"))
